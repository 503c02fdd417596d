"""From a corpus, a dataset or both to a model."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Array, Bytes
from ..core.errors import HandfarmError
from ..core.frames.reader import FrameReader, camera_file_in, read_dataset
from ..core.imaging.shading import relief
from ..core.jobs.cache import workspace_for
from ..core.jobs.runner import Progress, Runner, silent
from ..core.storage.files import refuse_foreign
from ..core.storage.places import place
from ..recognize.finders.network.networks import Networks
from ..recognize.model import Model, is_model
from ..render.corpus.reader import Corpus, is_corpus
from ..render.preview import portraits
from ..render.samples import CROP_MM, CROP_PX
from . import selftest as smoke
from .evaluate.overlap import training_record
from .features.outliers import without_strays
from .features.vectors import Describer
from .judged import judged_index
from .labelled import labelled_frames, require_frames
from .options import plan
from .paper import paper_index
from .rejection import roc

_ICON_PX = 96


def _opened(source: Corpus | str | Path) -> Corpus | None:
    """The corpus, or None for what looks like a dataset."""
    if not isinstance(source, Corpus):
        if not is_corpus(source) and camera_file_in(Path(source)):
            return None
        source = Corpus.open(source)
    if not source.names:
        raise HandfarmError(f"{source.path}: its poses are unlabelled. Use a recipe with postures.")
    if len(source) < len(source.names):
        raise HandfarmError(
            f"{source.path}: {len(source)} samples cannot cover {len(source.names)} postures. "
            "Generate it with more --samples."
        )
    return source


def _postures(dataset: Path) -> list[str]:
    require_frames(dataset.glob("[!.]*"), found := read_dataset(dataset))
    folders = (name.strip() for name in found)
    if names := [name for name in dict.fromkeys(folders) if name.casefold() != "none"]:
        return names
    raise HandfarmError(f"{dataset}: it has only none/. Add a folder of frames for each posture.")


def _icon(depth: Array) -> Bytes:
    picture = 255.0 * relief(depth, CROP_MM / CROP_PX) * (depth > 0)
    return cv2.resize(picture, (_ICON_PX, _ICON_PX), interpolation=cv2.INTER_AREA).astype(np.uint8)


def _illustrated(
    model: Model, renders: Corpus | None, dataset: Path, frames: list[tuple[Path, int]]
) -> Model:
    """The model with an icon and a test frame for each posture."""
    postures = len(model.postures)
    with threadpool_limits(1):
        if renders:
            depths, lenses = smoke.best_frames(model, smoke.rendered_frames(renders.recipe))
            icons = portraits(renders.recipe, np.arange(postures), _ICON_PX)
        else:
            captured = smoke.captured_frames(dataset, frames, postures)
            depths, lenses = smoke.best_frames(model, captured)
            icons = np.array([_icon(depth) for depth in depths])
    return replace(model, icons=icons, smoke_depth=depths, smoke_cameras=lenses)


def train(
    corpus: Corpus | str | Path,
    output: str | Path | None = None,
    *,
    method: str = "eigenspace",
    descriptor: str | None = None,
    finder: str | None = None,
    pca: str | None = None,
    size: int | None = None,
    components: int | None = None,
    views: int | None = None,
    real: str | Path | None = None,
    networks: str | Path | None = None,
    work: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Fit a model to a corpus, and save it as `output` if that is given.

    `real` is a dataset of labelled frames to mix in, and `networks` a folder from `learn` to use
    in place of the networks that ship. A model with no network may have a dataset as its `corpus`.
    Finished parts wait in a work folder, so a run that is stopped goes on where it was. That is
    removed in the end, unless `work` names it.
    """
    renders = _opened(corpus)
    chosen = plan(
        method=method, descriptor=descriptor, finder=finder, pca=pca, size=size,
        components=components, views=views, own_networks=networks is not None,
        from_dataset=renders is None,
    )  # fmt: skip
    if renders is None and real is not None:
        raise HandfarmError(f"{corpus}: this is a dataset already. Drop --real, or give a corpus.")
    if output is not None:
        refuse_foreign(output, is_model, "model")
    stages = chosen.stages
    graphs = Networks.load(networks) if stages.finder == "network" else None
    dataset = Path(str(corpus) if renders is None else real or "").absolute()
    names = _postures(dataset) if renders is None else renders.names
    frames = labelled_frames(dataset, names) if renders is None or real is not None else []
    FrameReader(dataset=dataset).try_first(path for path, _ in frames)
    provenance = training_record(renders, (path for path, _ in frames))
    provenance |= {"samples": len(renders or frames), "real_frames": len(frames)}

    if renders:
        renders.check(jobs, progress)
    with workspace_for(
        renders.folder if renders else place(dataset), output, work, Runner(jobs)
    ) as parts:
        own = None if networks is None else graphs
        if renders and frames:  # By the best reader that there is, whichever the model will have.
            reader = Describer.of(plan().stages, own, parts)
            frames = without_strays(reader, renders, dataset, frames, parts, jobs, progress)
        rest = dataset, frames, parts, jobs, progress
        if graphs and renders:
            describer = Describer.of(stages, own, parts)
            index, threshold = judged_index(chosen, describer, renders, *rest)
        else:
            index, provenance["roc"] = paper_index(chosen, names, renders, *rest)
            threshold = roc.THRESHOLD
        side = renders.recipe.settings.hands.side if renders else "either"
        blank = np.empty(0, np.uint8)
        model = Model(
            names, stages, threshold, side, provenance, index, graphs, blank, blank, np.empty(0)
        )
        model = _illustrated(model, renders, dataset, frames)
        progress("Fitting", 1, 1)
        if output is not None:
            model.save(output)
    return model
