"""The hand's surface: a coarse cage, subdivided and drawn tight over a sculpted volume."""

from typing import NamedTuple

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from ..core.arrays import Floats
from ..core.transforms import rotation_from_yz, unit
from . import skeleton as sk

_BLEND_MM = 2.0  # The width over which neighbouring masses flow together.
_PALMAR = (0.0, 0.0, 1.0)

# The cage's cross-sections from elbow to knuckles: y, centre x, half breadth, half depth.
_SECTIONS_MM = np.array(
    [[-258, -2, 36, 34], [-185, -2, 44, 38], [-55, -2, 32, 24],
     [-14, -2, 30, 21], [3, -2, 31, 21], [18, -2, 36, 23], [41, -4, 40, 24], [68, -6, 43, 18],
     [85, -7, 43, 16]]
)  # fmt: skip
_COLUMNS = 9  # Three a finger, shared between neighbours, on the back and again on the palm.
_THUMB_SECTION = 5  # The thumb grows from the two bands of the cage above this section.


class Mass(NamedTuple):
    """A tapered capsule, squeezed to `depth` times its breadth along `normal`."""

    start: ArrayLike
    end: ArrayLike
    start_radius: float
    end_radius: float
    depth: float = 1.0
    normal: ArrayLike = _PALMAR


def _anatomy(points: Floats, pads: Floats) -> list[list[Mass]]:
    """Groups of masses. Those of one group join without a fillet."""
    digits = []
    for ends, radii, pad in zip(points[sk.CHAINS[:, 1:]], sk.RADII_MM, pads, strict=True):
        digits.append(
            [Mass(ends[i], ends[i + 1], radii[i], radii[i + 1], sk.DEPTH_PER_BREADTH, pad)
             for i in range(3)]
        )  # fmt: skip
    knuckles, bases = points[sk.CHAINS[1:, 1]], points[sk.CHAINS[1:, 0]]
    cmc, thumb_mcp = points[1], points[2]
    web_normal = unit(np.cross(thumb_mcp - cmc, knuckles[0] - cmc))
    shafts = [
        Mass(base, knuckle, 12.5, radius - 0.4, 1.1)
        for base, knuckle, radius in zip(bases, knuckles, sk.RADII_MM[1:, 0], strict=True)
    ]
    knuckle_bumps = [Mass(k - [0, 9, 4.5], k - [0, 0, 5], 5, 7) for k in knuckles]
    forearm = [
        Mass((-2, -225, 0), (-2, -190, 0), 41, 43, 0.92),
        Mass((-2, -190, 0), (-2, -60, 0), 43, 31.5, 0.8),
        Mass((-2, -60, 0), (-2, 6, 1), 31.5, 29.5, 0.72),
        Mass((-2, 6, 1), (-4, 32, 1), 29, 31, 0.55),
    ]
    return [
        *digits,
        *([shaft] for shaft in shafts),
        knuckle_bumps,
        forearm,
        [Mass((-6, 42, 1.5), (-7, 62, 1.5), 30, 30, 0.43)],  # between the metacarpals
        [Mass((-17, 18, 12), (-34, 60, 9), 16.5, 13, 0.95)],  # the little finger's mound
        [Mass((11, 21, 12), thumb_mcp - [15, -3, 5], 17.5, 17)],  # the thumb's mound
        [Mass(thumb_mcp - [5, -5, 1], knuckles[0] - [1, 18, -4], 12, 15, 0.8, web_normal)],
        [  # the pads under the knuckles, which reach up to the webs
            Mass(knuckles[i] + shift, knuckles[i + 1] + shift, 11, 10.5, 0.72)
            for i in range(3)
            for shift in ([0, 2, 9], [0, 11, 6])
        ],
    ]


def _distance(points: Floats, group: list[Mass]) -> tuple[Floats, Floats]:
    """Roughly the signed distance from (V, 3) points to a group, and its gradient."""
    start, end, first, last, depth, normal = (
        np.array(column, float)[:, None] for column in zip(*group, strict=True)
    )
    axis, offset = end - start, points - start
    along = np.clip((offset * axis).sum(-1) / (axis * axis).sum(-1), 0, 1)
    squeeze = (1 / depth - 1)[..., None] * normal

    def stretch(vectors: Floats) -> Floats:
        return np.asarray(vectors + (vectors * normal).sum(-1, keepdims=True) * squeeze)

    offset = stretch(offset - along[..., None] * axis)
    gradient = stretch(unit(offset))
    excess = np.linalg.norm(offset, axis=-1) - first - along * (last - first)
    distance = excess / np.maximum(np.linalg.norm(gradient, axis=-1), 1e-6)
    nearest = distance.argmin(axis=0), np.arange(len(points))
    return distance[nearest], unit(gradient[nearest])


class _Cage:
    """A closed surface of quads, grown from loops that run anticlockwise about their direction."""

    def __init__(self) -> None:
        self.vertices: list[Floats] = []
        self.faces: list[tuple[int, int, int]] = []

    def add(self, points: ArrayLike) -> list[int]:
        first = len(self.vertices)
        self.vertices.extend(np.asarray(points, float))
        return list(range(first, len(self.vertices)))

    def bridge(self, lower: list[int], upper: list[int], skip: tuple[int, ...] = ()) -> None:
        for i in range(len(lower)):
            if i not in skip:
                a, b, c, d = lower[i - 1], lower[i], upper[i], upper[i - 1]
                self.faces += [(a, b, c), (a, c, d)]

    def cap(self, loop: list[int], apex: ArrayLike) -> None:
        (top,) = self.add([np.asarray(apex)])
        self.faces += [(loop[i - 1], loop[i], top) for i in range(len(loop))]

    def grow(self, loop: list[int], chain: Floats, radii: Floats, stations: list[float]) -> None:
        """Extend `loop` into a digit, with rings at `stations` counted in bones along `chain`."""
        across = rotation_from_yz(chain[3] - chain[0], _PALMAR)[:, [2, 0]]
        base = np.array([self.vertices[i] for i in loop])
        turns = np.exp(2j * np.pi * np.arange(len(loop)) / len(loop))
        phase = ((base - base.mean(axis=0)) @ across @ [1, 1j] / turns).sum()
        turns *= phase / abs(phase)
        circle = np.column_stack([turns.real, turns.imag]) @ across.T
        for station in stations:
            *centre, radius = (np.interp(station, range(4), row) for row in (*chain.T, radii))
            ring = self.add(np.array(centre) + radius * circle)
            self.bridge(loop, ring)
            loop = ring
        self.cap(loop, chain[3] + 2 * unit(chain[3] - chain[2]))


def _cage(points: Floats) -> _Cage:
    cage, chains = _Cage(), points[sk.CHAINS[:, 1:]]
    chains[:, 3] += unit(chains[:, 3] - chains[:, 2]) * sk.RADII_MM[:, 3:]
    # A section starts at the thumb's edge, crosses the back, and returns across the palm.
    columns = np.linspace(0.92, -0.92, _COLUMNS)
    bulge = np.sqrt(1 - columns**2) ** 0.7
    outline = np.column_stack(
        [[1, *columns, -1, *columns[::-1]], np.zeros(2 * _COLUMNS + 2), [0, *-bulge, 0, *bulge]]
    )
    loops = [
        cage.add(outline * [breadth, 0, depth] + [x, y, 2]) for y, x, breadth, depth in _SECTIONS_MM
    ]
    for vertex in loops[-1]:  # The knuckles fall away towards the little finger.
        x = cage.vertices[vertex][0]
        cage.vertices[vertex][1] += np.interp(x, chains[:0:-1, 0, 0], chains[:0:-1, 0, 1]) - 85
    cage.cap(loops[0][::-1], (-2, -268, 0))
    for i in range(len(loops) - 1):
        opening = (0, 2 * _COLUMNS + 1) if i - _THUMB_SECTION in (0, 1) else ()
        cage.bridge(loops[i], loops[i + 1], skip=opening)
    low, mid, high = loops[_THUMB_SECTION : _THUMB_SECTION + 3]
    socket = [low[-2], low[-1], low[0], mid[0], high[0], high[-1], high[-2], mid[-2]]
    cage.grow(socket, chains[0], sk.RADII_MM[0], [0.72, 0.93, 1.15, 1.45, 1.78, 2.05, 2.4, 2.82])

    centres = chains[1:, 0] + unit(chains[1:, 1] - chains[1:, 0]) * 20
    rim = np.empty((_COLUMNS, 3))
    rim[1::2], rim[2:-1:2] = centres, (centres[1:] + centres[:-1]) / 2
    rim[0], rim[-1] = centres[0] + [9, 0, 0], centres[-1] - [8, 0, 0]
    top = cage.add(
        [rim[0] + [3, 0, 0], *(rim - [0, 3, 10]), rim[-1] - [3, 0, 0], *(rim[::-1] + [0, 2, 11])]
    )
    cage.bridge(loops[-1], top)
    back, palm = top[1 : _COLUMNS + 1], top[: _COLUMNS + 1 : -1]
    sides = [top[0], *cage.add(rim[2:-1:2] + np.array([0, 3, 2])), top[_COLUMNS + 1]]
    for f in range(4):
        span = slice(2 * f, 2 * f + 3)
        loop = [sides[f], *back[span], sides[f + 1], *palm[span][::-1]]
        stations = [0.66, 0.86, 1.06, 1.48, 1.92, 2.34, 2.82]
        cage.grow(loop, chains[f + 1], sk.RADII_MM[f + 1], stations)
    return cage


def sculpt(points: Floats, pads: Floats) -> trimesh.Trimesh:
    """The skin around (26, 3) points of straight, spread digits whose (5, 3) pads face `pads`."""
    cage = _cage(points)
    coarse = trimesh.Trimesh(cage.vertices, cage.faces, process=False)
    coarse.remove_unreferenced_vertices()
    mesh = coarse.subdivide_loop(1)
    neighbours = trimesh.smoothing.laplacian_calculation(mesh).tocsr()
    vertices, groups = np.array(mesh.vertices), _anatomy(points, pads)
    # The cage fits worst around the thumb's socket, so the skin slides most freely there.
    socket = (points[1] + points[2] + points[5]) / 3
    slack = np.interp(np.linalg.norm(vertices - socket, axis=1), [35, 55], [1, 0.25])[:, None]
    for relaxation in [0.0] * 2 + [0.6] * 8 + [0.0] * 2:
        vertices += relaxation * slack * (neighbours @ vertices - vertices)
        distances, gradients = map(
            np.array, zip(*(_distance(vertices, group) for group in groups), strict=True)
        )
        distance = -_BLEND_MM * logsumexp(-distances / _BLEND_MM, axis=0)
        gradient = (softmax(-distances / _BLEND_MM, axis=0)[..., None] * gradients).sum(axis=0)
        vertices -= np.clip(distance, -4, 4)[:, None] * unit(gradient)
    return trimesh.Trimesh(vertices, mesh.faces, process=False)
