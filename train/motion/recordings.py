"""Recorded joints whose gestures are labelled: a folder that holds `hands.npz`."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Floats
from ...core.errors import HandfarmError
from ...recognize.motion.detector import GestureDetector
from ...recognize.motion.model import GestureModel
from .scoring import GestureScore, Report, Truth

FILE = "hands.npz"
_STILL_S, _UNSEEN_S = 0.3, 0.5  # Before and after each clip, and then until its hand is forgotten.
_FORM = (
    "joints_mm or joints_px (frames, 21, 3), fps, clip_start (clips,), and name, start and stop "
    "(gestures,)"
)


@dataclass(frozen=True, eq=False)
class Recording:
    """One clip, with its first and last frames held for a moment and then no hand."""

    times: Floats  # 0 is the time of the clip's own first frame
    joints: Array
    in_pixels: bool
    truths: list[Truth]
    own: slice  # the frames that were recorded
    frame_s: float


def is_recording(path: object) -> bool:
    return isinstance(path, str | Path) and Path(path, FILE).is_file()


def _arrays(file: Path) -> dict[str, Array]:
    try:
        with np.load(file) as stored:
            data = dict(stored)
        joints = data["joints_mm" if "joints_mm" in data else "joints_px"]
        firsts, starts, stops = data["clip_start"], data["start"], data["stop"]
        fits = joints.shape[1:] == (21, 3) and 1 <= float(data["fps"]) <= 1000 and firsts[0] == 0
        fits &= data["name"].shape == starts.shape == stops.shape and joints.dtype.kind in "fi"
        if fits and (np.diff([*firsts, len(joints)]) > 0).all() and (starts < stops).all():
            return data | {"joints": joints}
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error):
        pass
    raise HandfarmError(f"{file}: this is not a set of labelled clips. Give the arrays {_FORM}.")


def read_recordings(folder: str | Path) -> Iterator[Recording]:
    data = _arrays(Path(folder, FILE))
    fps, firsts = float(data["fps"]), data["clip_start"].astype(int)
    still, unseen = round(_STILL_S * fps), np.full((round(_UNSEEN_S * fps), 21, 3), np.nan)
    for first, clip in zip(firsts, np.split(data["joints"], firsts[1:]), strict=True):
        joints = np.concatenate([clip[[0] * still], clip, clip[[-1] * still], unseen])
        truths = []
        for row in np.flatnonzero((data["start"] >= first) & (data["start"] < first + len(clip))):
            start_s, end_s = (
                (data["start"][row] - first) / fps,
                (data["stop"][row] - 1 - first) / fps,
            )
            truths.append(Truth(str(data["name"][row]), float(start_s), float(end_s), float(end_s)))
        times, own = (np.arange(len(joints)) - still) / fps, slice(still, still + len(clip))
        yield Recording(times, joints, "joints_mm" not in data, truths, own, 1 / fps)


def score_recordings(model: GestureModel, recordings: Iterator[Recording]) -> GestureScore:
    """Run the detector over each clip a frame at a time, as the loop does."""
    score = GestureScore()
    for clip in recordings:
        detector, reports = GestureDetector(model), []
        unseen = np.asarray(np.isnan(clip.joints[..., 0]).all(axis=1))
        for time_s, joints, lost in zip(clip.times.tolist(), clip.joints, unseen, strict=True):
            if name := detector.update(time_s, None if lost else joints, in_pixels=clip.in_pixels):
                reports.append(Report(time_s, name))
        truths = [
            truth if truth.name in model.names else truth._replace(name="") for truth in clip.truths
        ]
        score.add(truths, reports, clip.times[clip.own], clip.frame_s)
    return score
