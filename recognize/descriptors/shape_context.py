"""Shape context: a log-polar histogram of depth edges by their direction (Mori and others 2005)."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats, kernel
from ...core.imaging.crop import EMPTY, HAND_CUBE, behind_mm
from ...core.imaging.edges import depth_edges
from ..detection import HandCrops
from .base import Descriptor

RINGS, SECTORS, DIRECTIONS = 4, 16, 4
SIZE = RINGS * SECTORS * DIRECTIONS

_CANVAS_PX, _REACH = 48, 1.75  # The canvas shows this many of the edges' radii around their centre.
_KNEE = 1.5  # Rings widen with the logarithm of the distance plus this many radii.
_BLUR_PX = 0.8
_WINDOW, _STEPS, _MOST_POINTS = 1.2, 8, 1000
_HAND_MM, _BEHIND_MM = 112.0, 90.0  # A crop's hand lies within this of its centre.
_SMOOTH_PX = 5  # Less, and a noisy camera's hand is all edges.
_LINE = (np.arange(HAND_CUBE.pixels) + 0.5 - HAND_CUBE.pixels / 2) / HAND_CUBE.pixels
_DISC = np.hypot(_LINE, _LINE[:, None]) * HAND_CUBE.side_mm < _HAND_MM


def _bins() -> Floats:
    """(pixels, RINGS * SECTORS): the share of each of the canvas's pixels that each bin takes."""
    y, x = (np.indices((_CANVAS_PX, _CANVAS_PX)).reshape(2, -1, 1) + 0.5) * 2 / _CANVAS_PX - 1
    ring = np.log1p(np.hypot(x, y) * _REACH / _KNEE) / np.log1p(_REACH / _KNEE) * RINGS - 0.7
    sector = np.arctan2(y, x) * SECTORS / (2 * np.pi) - np.arange(SECTORS)
    rings = np.maximum(1 - abs(ring - np.arange(RINGS)), 0)
    sectors = np.maximum(1 - abs((sector + SECTORS / 2) % SECTORS - SECTORS / 2), 0)
    return np.asarray(rings[:, :, None] * sectors[:, None], np.float32).reshape(len(x), -1)


_BINS = _bins()


@kernel
def _locate(points: Array) -> tuple[float, float, float]:
    """The centre and radius of (n, 2) edge pixels, where they are dense.

    Each step weighs them by a Gaussian of the last, so that a forearm or a speck counts little.
    """
    x = y = 0.0
    square = 1e30
    for _ in range(_STEPS):
        total = across = down = spread = 0.0
        for i in range(0, len(points), -(-len(points) // _MOST_POINTS)):
            u, v = points[i, 0] - x, points[i, 1] - y
            weight = np.exp(-(u * u + v * v) / (2 * _WINDOW**2 * square))
            total, spread = total + weight, spread + weight * (u * u + v * v)
            across, down = across + weight * u, down + weight * v
        x, y = x + across / total, y + down / total
        square = max(spread / total - (across**2 + down**2) / total**2, 1.0)
    return x, y, np.sqrt(square)


@kernel
def _draw(points: Array, x: float, y: float, radius: float, canvas: Floats) -> None:
    scale, middle = len(canvas) / (2 * _REACH * radius), (len(canvas) - 1) / 2
    for i in range(len(points)):
        u, v = (points[i, 0] - x) * scale + middle, (points[i, 1] - y) * scale + middle
        if 0 <= u < len(canvas) - 1 and 0 <= v < len(canvas) - 1:
            column, row, a, b = int(u), int(v), u % 1, v % 1
            canvas[row, column] += (1 - a) * (1 - b)
            canvas[row, column + 1] += a * (1 - b)
            canvas[row + 1, column] += (1 - a) * b
            canvas[row + 1, column + 1] += a * b


@kernel
def _directions(canvas: Array, out: Floats) -> None:
    """Share each pixel's slope between the two nearest of four directions, 45 degrees apart."""
    for y in range(1, len(canvas) - 1):
        for x in range(1, len(canvas) - 1):
            u, v = canvas[y, x + 1] - canvas[y, x - 1], canvas[y + 1, x] - canvas[y - 1, x]
            nearness = 1 / np.sqrt(u * u + v * v + np.float32(1e-12))
            upright, slanted = (u * u - v * v) * nearness, 2 * u * v * nearness
            out[0, y, x], out[2, y, x] = max(upright, 0), max(-upright, 0)
            out[1, y, x], out[3, y, x] = max(slanted, 0), max(-slanted, 0)


def shape_context(edges: Array) -> Floats:
    """The (256,) vector of a picture whose edge pixels are not 0, wherever and however large.

    Its squares add up to 1, unless there is no edge.
    """
    canvas = np.zeros((_CANVAS_PX, _CANVAS_PX), np.float32)
    if (found := cv2.findNonZero((edges != 0).view(np.uint8))) is not None:
        points = found.reshape(-1, 2)
        _draw(points, *_locate(points), canvas)
    slopes = np.zeros((DIRECTIONS, *canvas.shape), np.float32)
    _directions(cv2.GaussianBlur(canvas, (5, 5), _BLUR_PX), slopes)
    histogram = (slopes.reshape(DIRECTIONS, -1) @ _BINS).ravel()
    return np.asarray(np.sqrt(histogram / (histogram.sum() or 1)))


def crop_edges(crops: Bytes) -> Bytes:
    """The depth edges of the hand in each of (n, H, W) crops."""
    crops = np.array([cv2.medianBlur(codes, _SMOOTH_PX) for codes in crops])
    behind = behind_mm(crops)
    depth = (behind + np.float32(HAND_CUBE.side_mm)) * ((crops > EMPTY) & (behind < _BEHIND_MM))
    return np.asarray(depth_edges(depth) * _DISC)


@dataclass(frozen=True)
class ShapeContext(Descriptor):
    finders = ("network",)
    reads_edges = True
    shrinkage = 2.0

    def describe(self, hands: HandCrops) -> Floats:
        return np.array([shape_context(edges) for edges in crop_edges(hands.crops)])

    def describe_edges(self, edges: Array) -> Floats:
        return shape_context(edges)
