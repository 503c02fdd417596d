"""Measuring a model on a corpus or on labelled frames."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.errors import HandfarmError
from ..core.frames import Frame, FrameError, FrameReader
from ..core.jobs import Progress, here, run_jobs, silent
from ..core.store import OnDisk, place
from ..core.work import Part, workspace, workspace_for
from ..handmodel import skeleton as sk
from ..recognize.model import Model
from ..recognize.recognizer import Hand, Recognizer
from ..render.corpus import Corpus, is_corpus, split
from .real import NONE, labelled_frames

FOUND_MM, MISS_MM = 80.0, 100.0
_TIPS = slice(4, None, 4)
_FRAMES_A_TASK, _CURVE_STEPS = 200, 20

Truth = dict[str, Any]
"""Some of `posture` (None for no posture), `centre_mm`, `joints_mm` and `tips_visible`."""


class Tally:
    """Figures as sums and counts, so that those of separate jobs add up."""

    def __init__(self) -> None:
        self.frames = 0
        self.sums: dict[str, float] = defaultdict(float)
        self.counts: Counter[str] = Counter()
        self.guesses: Counter[tuple[str, str | None]] = Counter()
        self.confidences: Counter[tuple[bool, int]] = Counter()  # by whether a posture is shown
        self.errors: list[str] = []

    def _note(self, figure: str, value: float) -> None:
        self.sums[figure] += value
        self.counts[figure] += 1

    def add(self, truth: Truth, hands: list[Hand]) -> None:
        self.frames += 1
        if "centre_mm" in truth:
            near = [
                h for h in hands if np.linalg.norm(h.centre_mm - truth["centre_mm"]) <= FOUND_MM
            ]
            self._note("found", bool(near))
            for tip in np.arange(len(sk.JOINTS))[_TIPS][
                np.flatnonzero(truth.get("tips_visible", ()))
            ]:
                miss = (
                    np.linalg.norm(near[0].joints_mm[tip] - truth["joints_mm"][tip])
                    if near and near[0].joints_mm is not None
                    else MISS_MM
                )
                self._note("fingertip_mm", min(float(miss), MISS_MM))
        if "posture" not in truth:
            return
        step = int(_CURVE_STEPS * max((hand.confidence for hand in hands), default=0))
        self.confidences[truth["posture"] is not None, step] += 1
        if (posture := truth["posture"]) is None:
            self._note("false_postures", any(hand.posture is not None for hand in hands))
            return
        first, reported = (hands[0].candidates[0][0], hands[0].posture) if hands else (None, None)
        self._note("top1", first == posture)
        self._note("reported_right", reported == posture)
        self._note("reported_wrong", reported not in (posture, None))
        self.guesses[posture, first] += 1

    def merge(self, other: "Tally") -> None:
        self.frames += other.frames
        self.counts += other.counts
        self.guesses += other.guesses
        self.confidences += other.confidences
        self.errors += other.errors
        for figure, value in other.sums.items():
            self.sums[figure] += value

    def _curve(self) -> list[dict[str, float]]:
        """The shares of frames with and without a posture that each threshold would accept."""
        steps = range(_CURVE_STEPS + 1)
        counts = np.array([[self.confidences[shown, k] for k in steps] for shown in (True, False)])
        above = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        true, false = (above / above[:, :1]).round(4).tolist()
        return [
            {"threshold": k / _CURVE_STEPS, "true_positives": true[k], "false_positives": false[k]}
            for k in steps[1:-1]
        ]

    def figures(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"frames": self.frames}
        summary |= {name: round(self.sums[name] / count, 4) for name, count in self.counts.items()}
        confusion: dict[str, dict[str, int]] = defaultdict(dict)
        for (posture, first), count in self.guesses.items():
            confusion[posture]["none" if first is None else first] = count
        if confusion:
            summary["top1_by_posture"] = {
                name: round(fmean([k == name for k in row], list(row.values())), 2)
                for name, row in confusion.items()
            }
            summary["confusion"] = dict(confusion)
            if "false_postures" in summary:
                summary["roc"] = self._curve()
        return summary | ({"errors": self.errors} if self.errors else {})


@lru_cache(maxsize=1)
def _unpacked(model: Part) -> Model:
    return Model.read(io.BytesIO(model.load()["model"].tobytes()), str(model.file))


def _on_corpus(packed: Part, corpus: Corpus, rows: slice) -> Tally:
    model = _unpacked(packed)
    recognizer, tally, names = Recognizer(model), Tally(), corpus.names
    arrays = (corpus.read(name, rows) for name in ("depth", "camera", "joints", "posture"))
    for depth, lens, joints, posture in zip(*arrays, strict=True):
        centre = sk.palm_centre(joints)
        truth = {"centre_mm": centre, "joints_mm": joints, "tips_visible": [True] * 5}
        if posture >= 0:
            truth["posture"] = names[posture] if names[posture] in model.postures else None
        frame = Frame(str(corpus.path), depth.astype(np.float32), Camera(*lens.tolist()))
        tally.add(truth, recognizer.recognize(frame))
    return tally


def _on_frames(packed: Part, dataset: Path, frames: list[tuple[Path, Truth]]) -> Tally:
    recognizer, reader, tally = Recognizer(_unpacked(packed)), FrameReader(dataset=dataset), Tally()
    for path, truth in frames:
        try:
            tally.add(truth, recognizer.recognize(reader.read(path)))
        except FrameError as error:
            tally.add(truth, [])
            tally.errors.append(str(error))
    return tally


def read_truths(dataset: Path, postures: list[str]) -> list[tuple[Path, Truth]]:
    """Each frame of a dataset, with what is known of it."""
    if not (labels := dataset / "labels.jsonl").is_file():
        frames = labelled_frames(dataset, postures)
        return [(path, {"posture": None if k == NONE else postures[k]}) for path, k in frames]
    truths = []
    try:
        for line in filter(str.strip, labels.read_text(encoding="utf-8-sig").splitlines()):
            row = json.loads(line)
            truth: Truth = {"centre_mm": np.array(row["centre_mm"], float).reshape(3)}
            if "tips_visible" in row:
                truth["joints_mm"] = np.array(row["joints_mm"], float).reshape(len(sk.JOINTS), 3)
                truth["tips_visible"] = np.array(row["tips_visible"], bool).reshape(5)
            truths.append((dataset / row["file"], truth))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise HandfarmError(
            f"{labels}: label {len(truths) + 1} cannot be read ({error!r}). "
            'Give one JSON object a line, with "file" and "centre_mm".'
        ) from None
    return truths


def _figures(tallies: Iterable[Tally]) -> dict[str, Any]:
    total = Tally()
    for tally in tallies:
        total.merge(tally)
    return total.figures()


def evaluate(
    model: Model | str | Path,
    data: Corpus | str | Path,
    *,
    work: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Recognise every frame of a corpus or dataset, and give the figures that its labels allow.

    Workers fetch the model from a work folder: `work`, or one that is removed in the end.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    content = {"model": np.frombuffer(model.to_bytes(), np.uint8)}
    run = partial(run_jobs, stage="Evaluating", progress=progress)
    if isinstance(data, Corpus) or is_corpus(data) or not isinstance(place(data), OnDisk):
        corpus = data if isinstance(data, Corpus) else Corpus.open(data)
        with workspace_for(corpus.folder, None, work, jobs) as parts:
            packed = parts.put(content)
            shards = [(packed, corpus, rows) for rows in corpus.shards()]
            steps = [rows.stop - rows.start for *_, rows in shards]
            return _figures(run(_on_corpus, shards, jobs=jobs, steps=steps))
    dataset = Path(data).absolute()
    frames = read_truths(dataset, model.postures)
    with workspace() as parts:
        packed = parts.put(content)
        tasks = [(packed, dataset, frames[i]) for i in split(slice(0, len(frames)), _FRAMES_A_TASK)]
        steps = [len(some) for *_, some in tasks]
        return _figures(run(_on_frames, tasks, jobs=here(jobs), steps=steps))
