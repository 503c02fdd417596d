"""Faults that keep frames from being read: their byte order, and a camera file for other frames."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.frames.cameras.description import CameraFile
from ...core.frames.cameras.fit import WHOLE_SIZES, misfit
from ...core.frames.pixels import is_byte_swapped
from .findings import Problem
from .lenses import adult_factor, refocused
from .trials import Change, Shot, Trial

_FOCALS = (0.8, 0.45, 1.4, 2.5, 4.5)  # in widths of the frame, from the commonest
_PADDING_PX = 4  # A RealSense pads a decimated frame's sides to a multiple of this.
_CENTRED = 0.06
_BETTER = 0.3  # in clarity, for a later guess to replace an earlier and likelier one
BY_HAND_SIZE = (
    "The new focal length assumes an adult's hand, so it may be a tenth off. The camera's software "
    "can tell you the exact one."
)


def swapped(shot: Shot) -> CameraFile:
    return replace(shot.camera, byte_swapped=not shot.camera.byte_swapped)


BYTE_ORDER = Problem(
    "byte-order",
    "The two bytes of each reading are swapped, which turns the depth into noise. Some recorders "
    "write little-endian PGM files, although that format is big-endian.",
)


def check_byte_order(trial: Trial) -> tuple[Trial, Problem] | None:
    noise = sum(is_byte_swapped(shot.camera.in_order(shot.pixels)) for shot in trial.shots)
    return (trial.changed(swapped), BYTE_ORDER) if 2 * noise >= len(trial.shots) else None


def _likeliest(trial: Trial, changes: list[Change]) -> Trial:
    trials = list(map(trial.changed, changes))
    most = max(len(own.hands) for own in trials)
    merits = [own.clarity(most) - own.oddness - _BETTER * (own is not trials[0]) for own in trials]
    return trials[int(np.argmax(merits))]


def _guessed(trial: Trial, cause: str) -> tuple[Trial, Problem]:
    width = float(np.median([shot.size[0] for shot in trial.shots]))

    def guess(shot: Shot, widths: float) -> CameraFile:
        return refocused(shot.camera, widths * width / shot.camera.fx)

    best = _likeliest(trial, [partial(guess, widths=widths) for widths in _FOCALS])
    factor = adult_factor(best)
    basis = BY_HAND_SIZE if best.hands else "With no hand in view, its focal length is a guess."
    fitted = best.changed(lambda shot: refocused(shot.camera, factor))
    return fitted, Problem("focal-length", f"{cause}. {basis}")


def without_camera_file(trial: Trial) -> tuple[Trial, Problem]:
    return _guessed(trial, "These frames have no camera file")


def _meant_for(shot: Shot) -> tuple[int, int]:
    """The size of frame that the camera file describes: as it states, or as its centre shows."""
    camera = shot.camera
    if camera.width or camera.height:
        return camera.width or shot.size[0], camera.height or shot.size[1]
    twice = 2 * camera.camera(*shot.size).lens[2:] + 1
    nearest = min(sorted(WHOLE_SIZES), key=lambda size: abs(twice / size - 1).max())
    width, height = nearest if abs(twice / nearest - 1).max() < 2 * _CENTRED else twice
    return max(round(width), 1), max(round(height), 1)


def _resized(shot: Shot, axis: int | None) -> CameraFile:
    """For frames that keep the whole view along an axis, or else were cut from the middle."""
    if not misfit(shot.camera, *shot.size):
        return shot.camera
    meant, factor = _meant_for(shot), 1.0
    if axis is not None:
        step = max(round(meant[axis] / shot.size[axis]), 1)
        decimated = abs(meant[axis] / step - shot.size[axis]) < _PADDING_PX
        factor = 1 / step if decimated else shot.size[axis] / meant[axis]
    off_centre = shot.camera.camera(*meant).lens[2:] - (np.array(meant) - 1) / 2
    cx, cy = ((np.array(shot.size) - 1) / 2 + factor * off_centre).round(2).tolist()
    width, height = shot.size
    return replace(refocused(shot.camera, factor), cx=cx, cy=cy, width=width, height=height)


def _transposed(shot: Shot) -> CameraFile:
    camera = _resized(shot, None)
    return replace(camera, fx=camera.fy, fy=camera.fx, cx=None, cy=None)


def check_size(trial: Trial) -> tuple[Trial, Problem] | None:
    """Whether the camera file is for frames of another size."""
    if not (shot := next((s for s in trial.shots if misfit(s.camera, *s.size)), None)):
        return None
    if (meant := _meant_for(shot)) == shot.size:
        return _guessed(trial, f"A focal length of {shot.camera.fx:g} pixels is far too short")
    sizes = "The frames are {}x{}, but the camera file is for {}x{}".format(*shot.size, *meant)
    if meant == shot.size[::-1]:
        text = f"{sizes}, so they were turned by 90 degrees before they were saved."
        return trial.changed(_transposed), Problem("rotation", text)
    # A sensor's narrower modes usually keep its whole height.
    fitted = _likeliest(trial, [partial(_resized, axis=axis) for axis in (1, 0, None)])
    focal = fitted.shots[[own is shot for own in trial.shots].index(True)].camera.fx
    text = (
        f"{sizes}, so its focal length of {shot.camera.fx:g} pixels should be {focal:g}. "
        "Decimating or resizing frames changes the focal length with them."
    )
    if focal == shot.camera.fx:
        return fitted, Problem("frame-size", f"{sizes}. They seem to be cut from such frames.")
    return fitted, Problem("focal-length", text)
