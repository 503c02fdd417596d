"""Gray-code pictures of a chessboard, and its corners as the camera and the projector see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats
from ...core.camera import LARGEST_SIDE_PX
from ...core.errors import HandfarmError
from ..optics.devices import LEAST_SIDE_PX

Size = tuple[int, int]
_SEARCH_PX = 1600  # A larger picture is searched for the board at this width.
_LIT = 0.25  # A pixel is read if white exceeds black by this share of what it does near by.
_LEAST_CONTRAST = 8  # Grey levels.
_LEAST_PIXELS = 30
_STRAY_PX = 2.0  # Projector pixels between a reading and the plane that its neighbours agree on.


@dataclass(frozen=True)
class Board:
    """A chessboard, by its inner corners, where four squares meet."""

    across: int
    down: int

    def __post_init__(self) -> None:
        if not (3 <= self.across <= 50 and 3 <= self.down <= 50):
            raise HandfarmError(f"the board is {self}. Give 3 to 50 inner corners each way.")

    def __str__(self) -> str:
        return f"{self.across}x{self.down}"

    def points(self, square_mm: float) -> Floats:
        """(n, 3) corners on the board, in the order in which `find` gives them."""
        x, y = np.meshgrid(np.arange(self.across), np.arange(self.down))
        return np.asarray(np.stack([x, y, 0 * x], axis=-1).reshape(-1, 3) * square_mm, np.float32)

    def find(self, grey: Bytes) -> Floats | None:
        """(n, 2) corners in a picture, or None unless all of them are there."""
        scale = max(max(grey.shape) / _SEARCH_PX, 1)
        small = cv2.resize(grey, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        found, corners = cv2.findChessboardCorners(small, (self.across, self.down))
        if not found:
            return None
        corners = ((corners.reshape(-1, 2) + 0.5) * scale - 0.5).astype(np.float32)
        half = max(round(self.square_px(corners) / 4), 2)
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.01)
        return np.asarray(cv2.cornerSubPix(grey, corners, (half, half), (-1, -1), stop), np.float32)

    def square_px(self, corners: Array) -> float:
        """The shortest side of any square."""
        grid = corners.reshape(self.down, self.across, 2)
        return min(float(np.linalg.norm(np.diff(grid, axis=i), axis=2).min()) for i in (0, 1))


def check_projector(size: Size) -> None:
    if not all(LEAST_SIDE_PX <= side <= LARGEST_SIDE_PX for side in size):
        raise HandfarmError(
            f"the projector is {size[0]}x{size[1]}. "
            f"Give {LEAST_SIDE_PX} to {LARGEST_SIDE_PX} pixels a side."
        )


def _bits(length: int) -> int:
    return (length - 1).bit_length()


def picture_count(size: Size) -> int:
    return 2 * (_bits(size[0]) + _bits(size[1])) + 2


def gray_pictures(size: Size) -> Iterator[Bytes]:
    """OpenCV's sequence for a projector of `size`, then white and black.

    That is the columns' bits and then the rows', highest first, each followed by its inverse.
    """
    width, height = size
    for index in (np.arange(width)[None], np.arange(height)[:, None]):
        for bit in reversed(range(_bits(index.size))):
            on = np.broadcast_to((index ^ index >> 1) >> bit & 1, (height, width))
            yield (255 * on).astype(np.uint8)
            yield (255 - 255 * on).astype(np.uint8)
    yield np.full((height, width), 255, np.uint8)
    yield np.zeros((height, width), np.uint8)


def _numbers(pairs: Array) -> Array:
    """The numbers that (2 * bits, n) readings of pictures and their inverses spell."""
    binary = np.logical_xor.accumulate(pairs[0::2] > pairs[1::2])
    return np.asarray(2 ** np.arange(len(binary))[::-1] @ binary)


def projector_corners(pictures: Sequence[Bytes], corners: Floats, reach: int, size: Size) -> Floats:
    """Where the projector sees (n, 2) `corners`, or NaN where it does not light them.

    Each comes from a homography fitted within `reach` pixels of it (Moreno and Taubin 2012), so
    it is finer than a pixel and follows both lenses' distortion.
    """
    found, split = np.full(corners.shape, np.nan, np.float32), 2 * _bits(size[0])
    for i, corner in enumerate(corners):
        left, top = np.maximum(corner.round().astype(int) - reach, 0)
        window = np.s_[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
        patch = np.array([picture[window] for picture in pictures], np.int16)
        contrast = patch[-2] - patch[-1]
        y, x = np.nonzero(contrast > max(_LIT * contrast.max(), _LEAST_CONTRAST))
        if len(x) < max(_LEAST_PIXELS, contrast.size / 4):
            continue
        readings = patch[:-2, y, x]
        seen = np.column_stack([x + left, y + top]) - corner
        cast = np.column_stack([_numbers(readings[:split]), _numbers(readings[split:])])
        plane, agree = cv2.findHomography(seen, cast.astype(float), cv2.RANSAC, _STRAY_PX)
        if plane is not None and agree.mean() > 0.5:
            # RANSAC's own choice of pixels leans to the side of its best four.
            near = cv2.perspectiveTransform(seen[None], plane)[0] - cast
            kept = np.linalg.norm(near, axis=1) < 2 * _STRAY_PX
            plane = cv2.findHomography(seen[kept], cast[kept].astype(float))[0]
            found[i] = np.nan if plane is None else plane[:2, 2] / plane[2, 2]
    return found
