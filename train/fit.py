"""From a corpus to a model."""

import tempfile
from collections.abc import Iterable
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats, Ints
from ..core.errors import HandfarmError, choices
from ..core.files import refuse_foreign
from ..core.jobs import Progress, run_jobs, silent
from ..recognize.descriptors import DESCRIPTORS
from ..recognize.model import Model, is_model
from ..recognize.networks import Networks
from ..recognize.retrieval import Index, as_exemplars
from ..render.corpus import Corpus
from ..render.preview import portraits
from .eigenspace import Eigenspace, Moments
from .judge import MOST_EXAMPLES, fit_judge
from .negatives import describe_negatives
from .real import NONE, describe_real, labelled_frames
from .smoke import smoke_frames
from .vectors import Describer

METHODS = ("eigenspace",)
_EIGENSPACES: dict[str, dict[str, Any]] = {
    "learned": {"n_components": 96, "n_neighbors": 25, "shrinkage": 0.1, "n_axes": 24},
    "pixels": {"n_components": 96, "n_neighbors": 15, "shrinkage": 1.0, "n_axes": 64},
}
_NEGATIVES_A_SAMPLE, _NEGATIVES = 0.45, (300, 16_000)
_ICON_PX = 96


def _describe(describer: Describer, corpus: Corpus, rows: slice, file: Path) -> Moments:
    """A shard's vectors wait in `file` until there is a basis to project them on."""
    vectors, labels = describer.shard(corpus, rows)
    np.savez(file, vectors=vectors.astype(np.float16), labels=labels)
    return Moments.of(vectors, labels, len(corpus.names))


def _gather(
    space: Eigenspace, batches: Iterable[tuple[Floats, Ints]], total: int
) -> tuple[Floats, Ints, Floats]:
    """All exemplars and labels, and the whole points of the first few, for the judge."""
    axes = len(space.basis_[0, : space.n_axes])
    exemplars, labels = np.empty((axes + 1, total), np.float32), np.empty(total, np.int16)
    first = np.empty((min(total, MOST_EXAMPLES), space.basis_.shape[1]), np.float32)
    start = 0
    for vectors, postures in batches:
        points, rows = (
            space.transform(vectors.astype(np.float32)),
            slice(start, start + len(vectors)),
        )
        exemplars[:, rows], labels[rows] = as_exemplars(points[:, :axes]), postures
        first[rows] = points[: len(first[rows])]
        start = rows.stop
    return exemplars, labels, first


def _stored(file: Path) -> tuple[Floats, Ints]:
    with np.load(file) as arrays:
        return arrays["vectors"], arrays["labels"]


def _checked(corpus: Corpus | str | Path, method: str, descriptor: str) -> Corpus:
    for word, words, kind in (method, METHODS, "method"), (descriptor, DESCRIPTORS, "descriptor"):
        if word not in words:
            raise HandfarmError(f'"{word}" is not a {kind}. Use {choices(words)}.')
    corpus = corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)
    if not corpus.names:
        raise HandfarmError(f"{corpus.path}: its poses are unlabelled. Use a recipe with postures.")
    if len(corpus) < len(corpus.names):
        raise HandfarmError(
            f"{corpus.path}: {len(corpus)} samples cannot cover {len(corpus.names)} postures. "
            "Generate it with more --samples."
        )
    return corpus


def train(
    corpus: Corpus | str | Path,
    output: str | Path | None = None,
    *,
    method: str = "eigenspace",
    descriptor: str = "learned",
    real: str | Path | None = None,
    networks: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Fit a model to a corpus, and save it as `output` if that is given.

    `real` is a dataset of labelled frames to mix in, and `networks` a folder from `learn` to use
    in place of the networks that ship.
    """
    corpus = _checked(corpus, method, descriptor)
    if output is not None:
        refuse_foreign(Path(output), is_model, "model")
    names, recipe, graphs = corpus.names, corpus.recipe, Networks.load(networks)
    describer = Describer(descriptor, None if networks is None else Path(networks))
    frames, mixed = [], {}
    if real is not None:
        dataset = Path(real).absolute()
        frames = labelled_frames(dataset, names)
        mixed = describe_real(describer, dataset, frames, len(corpus) // len(names), jobs, progress)
    own = [
        (vectors, np.full(len(vectors), label)) for label, vectors in mixed.items() if label != NONE
    ]

    with tempfile.TemporaryDirectory(prefix="handfarm-") as scratch:
        files = [Path(scratch, f"{rows.start}.npz") for rows in corpus.shards()]
        tasks = [(describer, corpus, *task) for task in zip(corpus.shards(), files, strict=True)]
        parts = run_jobs(_describe, tasks, jobs=jobs, stage="Describing", progress=progress)
        moments = reduce(add, (Moments.of(*batch, len(names)) for batch in own), reduce(add, parts))
        with threadpool_limits(1):
            space = Eigenspace(**_EIGENSPACES[descriptor]).fit_basis(moments)
            batches = (batch for group in (own, map(_stored, files)) for batch in group)
            exemplars, labels, points = _gather(space, batches, int(moments.counts.sum()))

    count = int(np.clip(_NEGATIVES_A_SAMPLE * len(corpus), *_NEGATIVES))
    negatives = describe_negatives(describer, recipe, corpus.seed, count, jobs, progress)
    negatives += [vectors for label, vectors in mixed.items() if label == NONE]
    progress("Fitting", 0, 1)
    with threadpool_limits(1):
        misses = np.concatenate([points[:0], *map(space.transform, negatives)])
        hidden, last, threshold = fit_judge(
            points, labels[: len(points)], misses, len(names), corpus.seed
        )
        index = Index(space.mean_, space.basis_, exemplars, labels, space.n_neighbors, hidden, last)
        smoke = smoke_frames(recipe, describer, index)
    provenance = {
        "recipe": recipe.to_dict(),
        "corpus_digest": corpus.digest,
        "samples": len(corpus),
        "real_frames": len(frames),
    }
    icons = portraits(recipe, np.arange(len(names)), _ICON_PX)
    side = recipe.settings.hands.side
    model = Model(names, descriptor, threshold, side, provenance, index, graphs, icons, *smoke)
    progress("Fitting", 1, 1)
    if output is not None:
        model.save(output)
    return model
