"""A hand's pose from its points, and its picture from another direction (section 5)."""

from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Array, Bytes, Floats
from ....core.imaging.crop import EMPTY, HAND_CUBE, behind_mm, crop
from ....core.imaging.zbuffer import draw_triangles
from ....core.transforms import MIRROR, mirrored, rotation_from_yz, unit
from .clouds import moments, weighted_moments
from .hands import Cutout

_HALF_WEIGHT_MM = 45.0  # A point this far from the palm's centre counts half.
_TRIPLES = np.random.default_rng(0).random((96, 3))  # Fixed, so that a frame has one answer.
_MOST_POINTS = 400
_INLIER_SIGMAS, _LEAST_SIGMA_MM = 2.5, 12.0  # Folded fingers are relief, and no outliers.
_ARM_PULL = 1.0  # The arm's direction counts as this share of the hand's own scatter.

_BRIDGE_MM = 50.0  # No triangle spans a deeper step.
_PIXELS, _PITCH_MM = HAND_CUBE.pixels, HAND_CUBE.side_mm / HAND_CUBE.pixels
_STAGE = np.array([[0.0, 0.0, 700.0]])  # Where a hand is drawn again.
_STAGE_LENS = np.array([[*[_STAGE[0, 2] / _PITCH_MM] * 2, *[(_PIXELS - 1) / 2] * 2]])
_UPRIGHT = rotation_from_yz((0, -1, 0), (0, 0, -1))


class Sighting(NamedTuple):
    """A hand as the paper's chain sees it."""

    crop: Bytes  # of the hand alone, around `centre`
    centre: Floats  # (3,) the mean of its points
    turn: Floats  # (3, 3) the crop's `camera_from_view`
    palm: Floats  # (3,)
    rotation: Floats  # (3, 3) `camera_from_hand`: y to the fingers, and z to the camera's side
    extent: Floats = np.zeros(4)  # mm: the root of its area, and its deviations along its axes

    def mirrored(self) -> "Sighting":
        """The other hand, in the mirrored place."""
        flipped = np.ascontiguousarray(self.crop[:, ::-1])
        return Sighting(
            flipped,
            self.centre * MIRROR,
            mirrored(self.turn),
            self.palm * MIRROR,
            mirrored(self.rotation),
            self.extent,
        )


def plane_inliers(points: Floats, weights: Floats) -> Array:
    """The points near the plane with the least weighted median of squares (Rousseeuw 1987)."""
    shares = weights.cumsum() / weights.sum()
    a, b, c = points[np.searchsorted(shares[:-1], _TRIPLES.T)]
    normals = unit(np.cross(b - a, c - a))
    misses = abs(normals @ points.T - (normals * a).sum(axis=1, keepdims=True))
    # Evenly spaced draws by weight turn a weighted median into a plain one.
    drawn = np.searchsorted(shares[:-1], (np.arange(101) + 0.5) / 101)
    medians = np.where(normals.any(axis=1), np.sort(misses[:, drawn])[:, 50], np.inf)
    sigma = max(1.4826 * medians.min(), _LEAST_SIGMA_MM)
    return np.asarray(misses[medians.argmin()] <= _INLIER_SIGMAS * sigma)


def estimate_rotation(points: Floats, palm: Floats, way: Floats) -> Floats:
    """`camera_from_hand` for a hand's (n, 3) points, whose fingers lie about along `way`."""
    points = points[:: -(-len(points) // _MOST_POINTS)].copy()
    weights = 1 / (1 + np.square(points - palm).sum(axis=1) / _HALF_WEIGHT_MM**2)
    scatter = weighted_moments(points, weights * plane_inliers(points, weights))[1]
    # A fist is as wide as it is long, so alone its principal direction would spin between frames.
    normal, _, along = np.linalg.eigh(scatter + _ARM_PULL * np.trace(scatter) * np.outer(way, way))[
        1
    ].T
    return rotation_from_yz(
        np.copysign(1, along @ way) * along, np.copysign(1, -normal @ palm) * normal
    )


def sight(hand: Cutout) -> Sighting:
    centre, covariance = moments(hand.points)
    side = np.sqrt(np.count_nonzero(hand.depth)) * hand.palm[2] / hand.lens[0]
    extent = np.append(side, np.sqrt(np.linalg.eigvalsh(covariance)))
    crops, turns = crop(hand.depth, hand.lens, centre[None], HAND_CUBE)
    rotation = estimate_rotation(hand.points, hand.palm, hand.way)
    return Sighting(crops[0], centre, turns[0], hand.palm, rotation, extent)


def _mesh(hand: Sighting) -> tuple[Floats, Array]:
    """The crop's (V, 3) points about its centre, and triangles over neighbours on one surface."""
    closed = cv2.morphologyEx(hand.crop, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    codes = np.where(hand.crop > EMPTY, hand.crop, closed)
    rows, columns = np.nonzero(codes > EMPTY)
    z = behind_mm(codes[rows, columns])
    scale = _PITCH_MM * (1 + z / np.linalg.norm(hand.centre))
    x, y = (np.stack([columns, rows]) - (_PIXELS - 1) / 2) * scale
    index, own = np.full((_PIXELS + 1, _PIXELS + 1), -1), np.arange(len(z))
    index[rows, columns] = own
    right, below = index[rows, columns + 1], index[rows + 1, columns]
    left, above = index[rows, columns - 1], index[rows - 1, columns]
    faces = np.hstack([[own, below, right], [own, above, left]])
    whole = (faces.min(axis=0) >= 0) & (np.ptp(z[faces], axis=0) < _BRIDGE_MM)
    return np.column_stack([x, y, z]), np.ascontiguousarray(faces[:, whole].T, np.uint32)


def redraw(hand: Sighting, rotations: Floats, shifts: Floats | float = 0.0) -> Bytes:
    """Crops of the hand after each of k rigid motions about its centre, in its crop's view.

    `rotations` are (k, 3, 3), and `shifts` (k, 1, 3) mm. What was hidden stays unknown.
    """
    (points, faces), count = _mesh(hand), len(rotations)
    vertices = points @ rotations.swapaxes(1, 2) + shifts + _STAGE
    lenses, sizes = _STAGE_LENS.repeat(count, 0), np.full((count, 2), _PIXELS)
    mesh = vertices, faces, np.zeros(len(faces), np.uint8), np.ones(count)
    depth, _ = draw_triangles([mesh], lenses, sizes, (_PIXELS, _PIXELS))
    return np.concatenate([crop(image, lenses[0], _STAGE, HAND_CUBE)[0] for image in depth])


def compensated(hand: Sighting) -> Bytes:
    """The hand's crop as it would look upright and square to the camera."""
    return np.asarray(redraw(hand, (_UPRIGHT @ hand.rotation.T @ hand.turn)[None])[0])
