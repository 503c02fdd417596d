"""Measuring a model on a corpus or on labelled frames."""

import io
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import HandfarmError
from ...core.frames.datasets import is_simulated_dataset
from ...core.frames.frame import Frame
from ...core.frames.listing import files_under
from ...core.frames.pixels import FrameError
from ...core.frames.reader import FrameReader
from ...core.jobs.cache import Part, workspace, workspace_for
from ...core.jobs.runner import Progress, Runner, silent
from ...core.storage.places import OnDisk, place
from ...handmodel import skeleton as sk
from ...recognize.model import Model
from ...recognize.recognizer import Hand, Recognizer
from ...render.corpus.reader import Corpus, is_corpus, split
from ..labelled import NONE, labelled_frames, posture_folders
from ..motion.recordings import is_recording, read_recordings, score_recordings
from ..motion.scoring import GestureScore
from .gestures import gestures_of, score_clips
from .labels import LABELS, read_labels
from .metrics import Metrics, Truth
from .overlap import Overlap, corpus_overlap, frames_overlap
from .report import Origin, Subject, check_report_path, write_report

_FRAMES_A_TASK = 200
_log = logging.getLogger(__name__)


@lru_cache(maxsize=1)
def _unpacked(model: Part) -> Model:
    return Model.read(io.BytesIO(model.load()["model"].tobytes()), str(model.file))


def _frames(corpus: Corpus, rows: slice) -> Iterator[Frame]:
    for depth, lens in zip(
        corpus.read("depth", rows, pinhole=True),
        corpus.read("camera", rows, pinhole=True),
        strict=True,
    ):
        yield Frame.of(depth, lens, str(corpus.path))


def _sample(corpus: Corpus, row: str | int) -> Frame:
    return next(_frames(corpus, slice(int(row), int(row) + 1)))


def _on_corpus(packed: Part, corpus: Corpus, rows: slice) -> Metrics:
    model = _unpacked(packed)
    recognizer, metrics, names = Recognizer(model), Metrics(), corpus.names
    arrays = (corpus.read(name, rows) for name in ("joints", "rotation", "posture"))
    samples = zip(_frames(corpus, rows), *arrays, strict=True)
    for row, (frame, joints, rotation, posture) in enumerate(samples, rows.start):
        truth = {"centre_mm": sk.palm_centre(joints), "rotation": rotation}
        truth |= {"joints_mm": joints, "tips_visible": [True] * 5}
        if posture >= 0:
            truth["posture"] = names[posture] if names[posture] in model.postures else None
        metrics.add(truth, recognizer.recognize(frame), row)
    return metrics


def _as_labelled(hand: Hand, frame: Frame) -> Hand:
    """Labels, distances and views are in the axes of the camera as it is pitched."""
    return replace(
        hand,
        centre_mm=frame.from_level(hand.centre_mm),
        rotation=frame.level_from_camera.T @ hand.rotation,
        joints_mm=None if hand.joints_mm is None else frame.from_level(hand.joints_mm),
    )


def _on_frames(packed: Part, reader: FrameReader, frames: list[tuple[Path, Truth]]) -> Metrics:
    recognizer, metrics = Recognizer(_unpacked(packed)), Metrics()
    for path, truth in frames:
        try:
            frame = reader.read(path)
        except FrameError as error:
            metrics.add_unreadable(truth, str(error))
        else:
            hands = [_as_labelled(hand, frame) for hand in recognizer.recognize(frame)]
            metrics.add(truth, hands, str(path))
            metrics.units.see(frame, bool(hands))
    return metrics


def read_truths(dataset: Path, postures: list[str]) -> list[tuple[Path, Truth]]:
    """Each frame of a dataset, with what its folder and its line of labels.jsonl tell."""
    labels = read_labels(dataset / LABELS) if (dataset / LABELS).is_file() else []
    if labels and not any(any(files_under(f)) for f in posture_folders(dataset, postures)):
        return labels
    frames = labelled_frames(dataset, postures, {path for path, _ in labels})
    named = {path: {"posture": None if k == NONE else postures[k]} for path, k in frames}
    return [(path, truth | named.pop(path, {})) for path, truth in labels] + list(named.items())


def _shortener(dataset: Path, frames: list[Path]) -> Callable[[str], str]:
    """What takes this machine's folders out of a text, since a report is passed on."""
    outside = {path.parent for path in frames if not path.is_relative_to(dataset)}
    # A camera file may lie a folder higher, and is named by its plain path.
    folders = {dataset, *outside}
    folders |= {Path(os.path.normpath(f / up)) for f in folders for up in (".", "..")}
    starts = sorted((f"{f}{os.sep}" for f in folders if f != f.parent), key=len, reverse=True)
    return partial(re.compile("|".join(map(re.escape, starts))).sub, "")


def _unit_warning(metrics: Metrics) -> str | None:
    """A unit that is wrong by a small factor leaves the scene within reach, but with no hand."""
    shown = metrics.counts["top1"] + metrics.counts["found"]
    if (
        metrics.units.hint
        or metrics.with_hands
        or not shown
        or len(metrics.errors) == metrics.frames
    ):
        return metrics.units.hint
    return "No hand was found in any frame. Check the camera file, and `depth_unit_mm=`."


def _total(parts: Iterable[Metrics]) -> Metrics:
    total = Metrics()
    for part in parts:
        total.merge(part)
    return total


def evaluate(
    model: Model | str | Path,
    data: Corpus | str | Path,
    *,
    depth_unit_mm: float | None = None,
    report: str | Path | None = None,
    work: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Recognise every frame of a corpus or dataset, and give the figures that its labels allow.

    Moving gestures are scored on a corpus's clips, or on a folder of recorded ones.
    What trained the model is left out, unless the data is the training set itself.
    `depth_unit_mm` overrides a dataset's. `report` names an HTML page to write. Workers fetch the
    model from a work folder: `work`, or one that is removed in the end.
    """
    runner = Runner(jobs, progress)
    if report is not None:
        check_report_path(report)
    name = "A model" if isinstance(model, Model) else Path(model).name
    model = model if isinstance(model, Model) else Model.load(model)
    content = {"model": np.frombuffer(model.to_bytes(), np.uint8)}
    moving: GestureScore | None = None
    if not isinstance(data, Corpus) and is_recording(data):
        moving = score_recordings(gestures_of(model, data), read_recordings(data))
        metrics, overlap = Metrics(), Overlap()
        subject = Subject(name, Path(data).absolute().name, "real")
    elif isinstance(data, Corpus) or is_corpus(data) or not isinstance(place(data), OnDisk):
        corpus = data if isinstance(data, Corpus) else Corpus.open(data)
        if depth_unit_mm is not None:
            raise HandfarmError(
                f"{corpus.path}: a corpus is in millimetres. Drop `depth_unit_mm=`."
            )
        warning = None
        if corpus.recipe.gestures_alone or (corpus.recipe.gestures and model.gestures):
            moving, warning = score_clips(model, corpus, runner)
        overlap = (
            corpus_overlap(model.provenance, corpus) if len(corpus) else Overlap(warning=warning)
        )
        first = len(overlap.left_out)
        fresh = [slice(max(r.start, first), r.stop) for r in corpus.shards() if r.stop > first]
        with workspace_for(corpus.folder, None, work, runner) as cache:
            packed = cache.put(content)
            shards = [(packed, corpus, rows) for rows in fresh]
            steps = [rows.stop - rows.start for *_, rows in shards]
            metrics = _total(runner.map(_on_corpus, shards, "Evaluating", steps))
        subject = Subject(name, Path(corpus.path).name, "renders", partial(_sample, corpus))
    else:
        dataset = Path(data).absolute()
        reader = FrameReader(depth_unit_mm=depth_unit_mm, dataset=dataset)
        frames = read_truths(dataset, model.postures)
        paths = [path for path, _ in frames]
        overlap = frames_overlap(model.provenance, dataset, paths)
        frames = [frame for i, frame in enumerate(frames) if i not in overlap.left_out]
        reader.try_first(path for path, _ in frames)
        with workspace() as cache:
            packed, groups = cache.put(content), split(slice(0, len(frames)), _FRAMES_A_TASK)
            tasks = [(packed, reader, frames[group]) for group in groups]
            steps = [len(some) for *_, some in tasks]
            metrics = _total(runner.local.map(_on_frames, tasks, "Evaluating", steps))
        origin: Origin = "simulated" if is_simulated_dataset(dataset) else "real"
        short = _shortener(dataset, paths)
        subject = Subject(name, dataset.name, origin, lambda f: reader.read(str(f)), short)
        metrics.warnings += filter(None, [_unit_warning(metrics)])
    metrics.warnings += filter(None, [overlap.warning])
    for warning in metrics.warnings:
        _log.warning("%s", warning)
    if report is not None:
        write_report(report, model, metrics, subject, progress, moving)
    if moving is None:
        return metrics.figures()
    return (metrics.figures() if metrics.frames else {}) | moving.to_json()
