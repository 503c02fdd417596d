"""Reading pictures of a hand's depth edges, such as a multi-flash camera gives."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..core.arrays import Bools, Bytes
from ..core.camera import LARGEST_SIDE_PX
from ..core.frames.pixels import FrameError
from ..core.imaging.shading import caption

_MOST_INK = 0.35  # Of the picture. Lines cover less, and a photograph or a silhouette may not.
_FRAME = 0.95  # Of a row or column.
_THICKEST = 0.08  # Of the edges' extent.
_LEAST_PX = 360  # Smaller pictures are drawn at least this large.


def _grey(path: Path) -> Image.Image:
    with Image.open(path) as picture:
        if max(picture.size) > LARGEST_SIDE_PX:
            raise FrameError(f"{path}: the picture is over {LARGEST_SIDE_PX} a side. Shrink it.")
        if picture.mode[0] in "IF":
            raise FrameError(
                f"{path}: this holds depth. Drop `edges=True`, or give an 8-bit picture."
            )
        grey, opacity = ImageOps.exif_transpose(picture).convert("LA").split()
    # Lines on a transparent ground may be of any colour.
    return opacity if np.mean(np.asarray(opacity) == 0) > 1 - _MOST_INK else grey


def read_edges(path: Path) -> Bools:
    """Where an 8-bit picture has lines, whether light on dark or dark on light."""
    try:
        grey = np.asarray(_grey(path))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FrameError(f"{path}: cannot read the picture. Save it again, as PNG.") from error
    edges = grey > cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0]
    edges = ~edges if edges.mean() > 0.5 else edges
    for lines in edges, edges.T:  # A frame round the picture is no part of the hand.
        lines[lines.mean(axis=1) > _FRAME] = False
    marks = np.pad(edges, 1).view(np.uint8)
    thickness = 2 * cv2.distanceTransform(marks, cv2.DIST_L2, 3).max() - 1
    if edges.mean() > _MOST_INK or thickness > max(
        _THICKEST * max(cv2.boundingRect(marks)[2:]), 12
    ):
        raise FrameError(
            f"{path}: this shows areas, not lines. Give a picture of edges, as `rig edges` writes."
        )
    return edges


def draw_edges(edges: Bools, text: str) -> Bytes:
    """A BGR picture of the edges, under a caption."""
    zoom = -(-_LEAST_PX // max(edges.shape))
    edges = edges.repeat(zoom, axis=0).repeat(zoom, axis=1)
    picture = np.pad(255 * edges.view(np.uint8), ((24, 0), (0, 0)))[..., None].repeat(3, axis=2)
    caption(picture, text, 0, 0)
    return picture
