"""Pictures of what was recognised: the frame, each hand's skeleton, its posture and its score."""

import os
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Bytes, Floats, Ints
from ..core.frames.frame import Frame
from ..core.imaging.pictures import is_our_picture
from ..core.imaging.shading import caption, colourise
from ..core.joints import TrackedHand
from ..core.storage.files import refuse_foreign, refuse_inputs
from ..handmodel import skeleton as sk
from .joints.completion import completed
from .recognizer import Hand

_LEAST_PX = 360  # Smaller frames are enlarged until their longer side is about this.
_LIVE_MM = (350.0, 1800.0)
_REASON_SCALE, _LETTER_PX, _LINE_PX = 0.45, 6.6, 19
_TRACKED_PX_PER_MM = 1.4
_AXES_MM = np.array([[-35, 35], [0, 90]])
_DIGITS = [[0, *range(tip - 3, tip + 1)] for tip in range(len(sk.JOINTS))[sk.FINGERTIPS]]


def _strokes(hand: Hand) -> Floats:
    """(lines, points, 3): the skeleton or, without joints, the hand's x and y axes."""
    if hand.joints_mm is not None:
        return hand.joints_mm[_DIGITS]
    return np.asarray(hand.centre_mm + hand.rotation.T[:2, None] * _AXES_MM[..., None])


def _draw_lines(picture: Bytes, pixels: Ints) -> None:
    for colour, width in ((0, 0, 0), 3), ((255, 255, 255), 1):
        cv2.polylines(picture, list(pixels), False, colour, width, cv2.LINE_AA)
        for x, y in pixels.reshape(-1, 2).tolist():
            cv2.circle(picture, (x, y), 2 + width // 2, colour, -1, cv2.LINE_AA)


def draw_tracked(hands: Sequence[TrackedHand]) -> Bytes:
    """A BGR picture of hands side by side, since a joint stream does not say where its image is."""
    picture = np.full((_LEAST_PX, 2 * _LEAST_PX, 3), 48, np.uint8)
    skeletons = [completed(hand.joints[None])[0] for hand in hands]
    for i, joints in enumerate(sorted(skeletons, key=lambda joints: joints[sk.WRIST, 0])):
        place = _LEAST_PX * np.array([(2 * i + 1) / len(hands), 0.5])
        offsets = (joints - sk.crop_centre(joints))[:, :2] / sk.hand_size(joints)
        _draw_lines(picture, (place + _TRACKED_PX_PER_MM * offsets)[_DIGITS].astype(np.int32))
    return picture


def _write_reasons(picture: Bytes, hands: Sequence[Hand]) -> None:
    """Along the bottom, and on no more than half of the picture."""
    columns = int(picture.shape[1] / _LETTER_PX)
    lines = [
        line
        for hand in hands
        for text in [str(hand)] * (len(hands) > 1 and hand.is_rejected) + hand.explanation()
        for line in textwrap.wrap(text, max(columns, 8), subsequent_indent="  ")
    ][: len(picture) // (2 * _LINE_PX)]
    for number, line in enumerate(lines, -len(lines)):
        caption(picture, line, 0, len(picture) + _LINE_PX * number, _REASON_SCALE)


def draw_overlay(frame: Frame, hands: Sequence[Hand], *, live: bool = False) -> Bytes:
    """A BGR picture of the frame with its hands drawn in, and why any were rejected.

    A `live` one has no captions, and its colours do not follow the hands, which would flicker.
    """
    depths = [float(z) for hand in hands for z in frame.from_level(_strokes(hand))[..., 2].flat]
    near, far = (min(depths) - 30, max(depths) + 160) if hands else (200, 3000)
    if live:
        near, far = _LIVE_MM
    picture = colourise(frame.depth, near, far, max(near, 200) / frame.camera.fx)
    zoom = -(-_LEAST_PX // max(frame.depth.shape))
    picture = picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
    for hand in hands:
        pixels = np.clip((frame.pixels_of(_strokes(hand)) + 0.5) * zoom, -1e4, 1e4).astype(np.int32)
        _draw_lines(picture, pixels)
        if not live:
            left, top = pixels.min(axis=(0, 1)).tolist()
            caption(picture, str(hand), left, top - 34)
    if not live:
        _write_reasons(picture, hands)
    return picture


def overlay_paths(frames: Sequence[Path], folder: Path) -> list[Path]:
    """Where in `folder` each frame's picture goes, keeping the folders that tell them apart.

    It raises if one would replace anything but a picture that handfarm drew for people to see.
    """
    places = [Path(os.path.abspath(frame)) for frame in frames]  # noqa: PTH100  (keeps links)
    root = os.path.commonpath([place.parent for place in places])
    names = [place.relative_to(root) for place in places]
    # Some disks ignore letter case.
    taken = {str(above).casefold() for name in names for above in name.parents}
    pictures: dict[Path, Path] = {}
    for name in sorted(set(names), key=lambda name: (len(name.name), name)):
        picture = str(name) if name.suffix == ".png" else f"{name}.png"
        while picture.casefold() in taken:  # x.tif has taken x.tif.png.
            picture += ".png"
        taken.add(picture.casefold())
        pictures[name] = folder / picture
    refuse_inputs(pictures.values(), frames)
    for path in pictures.values():
        _refuse_foreign(path)
    return [pictures[name] for name in names]


def numbered(picture: Path, number: int) -> Path:
    """Where one frame of a recording is drawn, given the recording's own overlay path."""
    _refuse_foreign(path := picture.with_stem(f"{picture.stem}#{number:06}"))
    return path


def _refuse_foreign(path: Path) -> None:
    refuse_foreign(path, partial(is_our_picture, in_colour=True), "drawing")
