"""Depth edges from the shadows of four flashes around a lens (Raskar et al. 2004).

A flash casts a thin shadow beyond each depth edge that faces away from it. Dividing its picture by
the brightest of all four removes texture and colour, and leaves those shadows.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Array, Bytes
from ..core.errors import HandfarmError, choices
from ..core.imaging.pictures import check_picture_path, write_picture
from .optics.photos import noise_level, photos_in, read_photo

FLASHES = ("left", "right", "up", "down")
"""Where each flash stands, seen from behind the camera."""
AMBIENT = "ambient"
_AWAY = ((1, 0), (-1, 0), (0, 1), (0, -1))  # Where each one's shadows fall.
_OTHER_NAMES = {"top": "up", "bottom": "down"}
_DARK = 0.08  # What returns less than this share of the brightest surfaces' light is far behind.
_WEAK, _STRONG = 0.04, 0.12  # Falls in the ratio from one pixel to the next.
_NOISE_SIGMAS = 2.0
_SMOOTHING_PX, _SHORTEST_PX = 0.5, 8
_AT_WIDTH_PX = 1200  # In larger pictures a shadow's edge is spread over more pixels.
_UNIT = 4096


def flash_edges(pictures: Mapping[str, Bytes]) -> Bytes:
    """255 on the near side of each depth edge, from a grey picture for each of `FLASHES`.

    A picture with no flash, named `AMBIENT`, is taken off the others if there is one.
    """
    scale = max(max(pictures[FLASHES[0]].shape) / _AT_WIDTH_PX, 1)
    smooth: dict[str, Array] = {
        name: cv2.GaussianBlur(picture.astype(np.float32), (0, 0), _SMOOTHING_PX * scale)
        for name, picture in pictures.items()
    }
    lit = np.maximum([smooth[name] - smooth.get(AMBIENT, 0) for name in FLASHES], 0)
    strengths = np.maximum(lit[:, ::4, ::4].mean(axis=(1, 2), keepdims=True), 1e-3)
    lit *= strengths.mean() / strengths  # No two flashes are equally strong.
    brightest = lit.max(axis=0)
    brightest = np.maximum(brightest, max(_DARK * np.quantile(brightest[::4, ::4], 0.99), 1))
    noise = _NOISE_SIGMAS * noise_level(pictures[FLASHES[0]]) / scale**2 / brightest
    left, right, up, down = (
        np.maximum(_fall(ratio, *away) - noise, 0)
        for ratio, away in zip(lit / brightest, _AWAY, strict=True)
    )
    dx, dy = ((_UNIT * scale * fall).astype(np.int16) for fall in (left - right, up - down))
    edges = cv2.Canny(dx, dy, _UNIT * _WEAK, _UNIT * _STRONG, L2gradient=True)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(edges)
    long = stats[:, cv2.CC_STAT_AREA] >= _SHORTEST_PX * scale
    return np.asarray(edges * long[labels], np.uint8)


def _fall(ratio: Array, dx: int, dy: int) -> Array:
    """How much darker the next pixel is, in this direction."""
    weights = np.zeros((3, 3), np.float32)
    weights[1, 1], weights[1 + dy, 1 + dx] = 1, -1
    return cv2.filter2D(ratio, -1, weights, borderType=cv2.BORDER_REPLICATE)


def read_flashes(folder: Path) -> dict[str, Bytes]:
    """The grey pictures in `folder` whose names hold one of `FLASHES`, or `AMBIENT`."""
    paths: dict[str, Path] = {}
    for path in photos_in(folder):
        words = {_OTHER_NAMES.get(word, word) for word in re.findall("[a-z]+", path.stem.lower())}
        if len(named := words & {*FLASHES, AMBIENT}) == 1:
            other = paths.setdefault(name := named.pop(), path)
            if other != path:
                raise HandfarmError(
                    f'{folder}: {other.name} and {path.name} are both "{name}". Keep one.'
                )
    if missing := [f"{name}.png" for name in FLASHES if name not in paths]:
        raise HandfarmError(
            f"{folder}: there is no {choices(missing)}. Name each picture after its flash's place."
        )
    pictures = {name: read_photo(path, grey=True) for name, path in paths.items()}
    for name, picture in pictures.items():
        if min(picture.shape) < _SHORTEST_PX:
            raise HandfarmError(f"{paths[name]}: it is too small to hold an edge. Give it whole.")
        if picture.shape != pictures[FLASHES[0]].shape:
            raise HandfarmError(
                f"{paths[name]}: its size differs from that of {paths[FLASHES[0]].name}. "
                "Take all the pictures with one camera, without moving it."
            )
    return pictures


def write_edges(folder: Path, output: Path) -> Bytes:
    """Write the depth edges of the flash pictures in `folder`, white on black."""
    check_picture_path(output)
    edges = flash_edges(read_flashes(folder))
    if not edges.any():
        raise HandfarmError(
            f"{folder}: the flashes cast no shadows. Fire one for each picture, a few centimetres "
            "from the lens, in a dim room."
        )
    write_picture(output, edges)
    return edges
