"""Recording a dataset: a user is led through the postures, and frames with a hand are kept."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.distances import DISTANCE_MM
from ..core.errors import HandfarmError
from ..core.frames.cameras.file import read_camera_file
from ..core.frames.datasets import SIMULATED_MARK, is_simulated_dataset
from ..core.frames.frame import Frame
from ..core.imaging.stored_depth import stored_depth
from ..core.interrupts import until_interrupted
from ..core.joints import is_joint_file
from ..core.storage.files import refuse_foreign, replacing
from ..recognize.finders.network.finding import find_hands
from ..recognize.finders.network.networks import Networks
from .defaults import FRAMES, READY_S, Say, logged
from .sources.opening import open_source
from .sources.options import SourceLike, SourceOptions, is_simulated
from .stream import TimedFrame

NONE = "none"
_APART_S = 0.1  # Frames that are closer in time show the same thing.
_REMIND_S = 3.0
_NO_HAND = f"no hand is in view. Hold it clear of your body, within {DISTANCE_MM[1] / 1000:g} m."
_UNFIT = set('/\\:*?"<>|')  # In a folder's name, on one system or another.
_SIMULATED_NOTE = b"These frames show handfarm's simulated person, and no real hand.\n"


def _nothing(_: Path) -> bool:
    return False


class _Dataset:
    """Adds frames to a dataset, new or old, and replaces no file."""

    def __init__(self, folder: Path, simulated: bool) -> None:
        self._simulated = simulated
        self.counts, self._numbers = Counter[str](), Counter[str]()
        self._folder, self._file, self._networks = folder, folder / "camera.json", Networks.load()
        self._camera = read_camera_file(self._file) if self._file.is_file() else None
        if self._camera is None:
            refuse_foreign(self._file, _nothing, "dataset")
            if any(folder.glob("[!.]*")):
                raise HandfarmError(
                    f"{folder}: this holds files but no camera.json, so it is not a dataset. "
                    "Choose another folder."
                )

    def _write(self, path: Path, content: bytes) -> None:
        with replacing(path, _nothing, "dataset") as partial:
            partial.write_bytes(content)

    def _check_camera(self, frame: Frame) -> None:
        height, width = frame.depth.shape
        if self._camera is None:
            self._camera = frame.camera_file()
            self._write(self._file, json.dumps(self._camera.to_json()).encode())
        known = self._camera
        if (
            known.distortion
            or known.fisheye
            or known.mount != frame.camera_file().mount
            or known.depth_unit_mm not in (None, 1)
            or (known.width or width, known.height or height) != (width, height)
            or not np.allclose(known.camera(width, height).lens, frame.camera.lens, atol=0.5)
        ):
            raise HandfarmError(
                f"{self._file}: this is not the camera of {frame.source or 'these frames'}. "
                "Record into another folder."
            )

    def add(self, name: str, frame: Frame) -> bool:
        """Keep the frame if it shows a hand. Frames labelled "none" are always kept."""
        if name != NONE and not find_hands(self._networks, frame):
            return False
        self._check_camera(frame)
        if self._simulated and not is_simulated_dataset(self._folder):
            self._write(self._folder / SIMULATED_MARK, _SIMULATED_NOTE)
        folder = self._folder / name
        if name not in self._numbers:
            stems = (path.stem for path in folder.glob("*"))
            self._numbers[name] = max((int(s) for s in stems if s.isdecimal()), default=0)
        self._numbers[name] += 1
        png = cv2.imencode(".png", stored_depth(frame.depth))[1]
        self._write(folder / f"{self._numbers[name]:04}.png", png.tobytes())
        self.counts[name] += 1
        return True


def _check_name(name: str, dataset: Path) -> None:
    if not name.strip() or name[0] == "." or _UNFIT & set(name) or not name.isprintable():
        raise HandfarmError(f"{dataset}: {name!r} cannot name a folder. Rename that posture.")


def _guide(
    dataset: _Dataset,
    name: str,
    stream: Iterator[TimedFrame],
    frames: int,
    ready_s: float,
    say: Say,
) -> None:
    """Give the user time to form one posture, and then take `frames` of it."""
    due_s, remind_s, goal = None, 0.0, dataset.counts[name] + frames
    for timed in stream:
        if due_s is None:
            due_s, remind_s = timed.time_s + ready_s, -1.0
        if timed.time_s < due_s or not isinstance(timed.frame, Frame):
            continue
        if remind_s < 0:
            say("recording", "move and turn the hand slowly.")
            remind_s = timed.time_s + _REMIND_S
        if dataset.add(name, timed.frame):
            due_s, remind_s = timed.time_s + _APART_S, timed.time_s + _REMIND_S
            if dataset.counts[name] == goal:
                return
        elif timed.time_s > remind_s:
            say("warning", _NO_HAND)
            remind_s = timed.time_s + _REMIND_S
    raise HandfarmError(f'the camera stopped during "{name}". The frames so far are kept.')


def record(
    source: SourceLike,
    output: str | Path,
    postures: Sequence[str] = (),
    *,
    frames: int = FRAMES,
    ready_s: float = READY_S,
    recipe: dict[str, Any] | None = None,
    options: SourceOptions | None = None,
    say: Say = logged,
) -> dict[str, int]:
    """Add labelled frames to the dataset `output`, and return how many each posture got.

    With a live source, `say` prompts the user for each of `postures` and then for none. A recording
    must show a single posture. The simulated person, who knows `recipe`, labels its own frames.
    Ctrl-C stops early and keeps what was taken.
    """
    output = Path(output)
    if frames < 1 or not ready_s >= 0:
        raise HandfarmError("`frames=` must be 1 or more, and `ready_s=` 0 or more.")
    for name in postures:
        _check_name(name, output)
    if is_joint_file(source):
        raise HandfarmError(f"{source}: a joint stream has no depth frames to record.")
    dataset = _Dataset(output, is_simulated(source))
    with (
        until_interrupted(),
        open_source(source, options, recipe=recipe, say=say) as opened,
    ):
        if opened.live:
            names, stream = list(dict.fromkeys([*postures, NONE])), iter(opened.frames)
            for number, name in enumerate(names, 1):
                wish = "let the hand do anything else" if name == NONE else f'show "{name}"'
                say(f"{number} of {len(names)}", f"{wish}. Recording starts in {ready_s:g} s.")
                _guide(dataset, name, stream, frames, ready_s, say)
        elif len(postures) != 1 and not is_simulated(source):
            raise HandfarmError(
                f"{source}: all frames of a recording get the same label. Name the one posture "
                "that it shows with `postures=`, or record from a camera."
            )
        else:
            for timed in opened.frames:
                label = timed.truth if is_simulated(source) else postures[0]
                if label and isinstance(timed.frame, Frame):
                    _check_name(label, output)
                    dataset.add(label, timed.frame)
            if not dataset.counts:
                raise HandfarmError(f"{source}: no frame shows a hand. Check its camera file.")
    return dict(dataset.counts)
