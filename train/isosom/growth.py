"""Growing one ISOSOM (section 2.2), and a tree of them (section 2.3)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from ...core.arrays import Bools, Floats, Ints, stacked
from ...recognize.index.search import LEAF, UNUSED, Tree, as_exemplars, nearest
from .embedding import embed
from .som import best_units, fit_som

_NEIGHBOURS_TO_INTERPOLATE = (1, 100)
_RIDGE, _CORRECTIONS = 0.1, 4  # The first is of the neighbours' mean variance.
_LEAST_UNITS = 3  # A unit whose samples would fill fewer gets no map.
_SUBSAMPLE_A_UNIT = 25
_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True)
class Growth:
    """How maps are made. The estimators say what each of these means."""

    n_components: int = 16
    n_neighbors: int = 10
    n_landmarks: int = 64
    n_epochs: int = 10
    max_units: int = 64
    samples_per_unit: float = 10.0
    max_samples: int = 5000
    max_error: float = 0.0
    min_snr_db: float = 30.0

    def lattice(self, samples: int) -> tuple[int, int]:
        """The first map of so many samples, such that all levels' maps are about as large."""
        wanted = max(samples / self.samples_per_unit, 2)
        levels = math.ceil(math.log(wanted, self.max_units) - 1e-9)
        units = wanted ** (1 / levels) + 1e-9
        rows = math.isqrt(int(units))
        return rows, min(round(units / rows), self.max_units // rows)

    def subsample(self, samples: int, random: np.random.Generator) -> Ints:
        """The samples from which their first map is made."""
        enough = max(_SUBSAMPLE_A_UNIT, self.samples_per_unit) * math.prod(self.lattice(samples))
        return np.sort(random.choice(samples, int(min(samples, enough, self.max_samples)), False))

    def divides(self, sums: Floats, power: float) -> Bools:
        """Which units get a map, given their `unit_sums`.

        `power` is the whole data's variance: the signal, beside which a unit's error is noise.
        """
        counts, errors, squares = sums
        coarse = errors > self.max_error * counts
        noisy = squares * 10 ** (self.min_snr_db / 10) > power * counts
        room = (counts >= _LEAST_UNITS * self.samples_per_unit) & (counts < counts.sum())
        return np.asarray(coarse & noisy & room)


class Fitted(NamedTuple):
    places: Floats  # (n, d) the samples in the embedding
    unit_places: Floats  # (M, d)
    units: Floats  # (M, D)


def interpolate(wanted: Floats, places: Floats, points: Floats, count: int) -> Floats:
    """Local linear interpolation: the points that would lie at the (m, d) `wanted` places.

    Each mixes those of the `count` nearest `places`, by the weights that best rebuild its own.
    None is negative, so that a mixture stays within the limits that the points keep.
    """
    rows = nearest(wanted, as_exemplars(places), count)[0]
    near, dimensions = places[rows].astype(float), places.shape[1]
    offsets = near - near.mean(axis=1, keepdims=True)
    scatter = offsets.mT @ offsets
    ridge = _RIDGE * np.trace(scatter, axis1=1, axis2=2) / dimensions + 1e-30
    levers = np.linalg.solve(scatter + ridge[:, None, None] * np.eye(dimensions), offsets.mT)
    weights = np.full((len(rows), 1, rows.shape[1]), 1 / rows.shape[1])
    for _ in range(_CORRECTIONS):
        weights = np.maximum(weights + (wanted[:, None] - weights @ near) @ levers, 0)
        weights /= weights.sum(axis=2, keepdims=True)
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    mixture = csr_array(
        (weights.ravel().astype(points.dtype), rows.ravel(), starts), (len(rows), len(points))
    )
    return np.asarray(mixture @ points)


def fit_map(
    points: Floats, scale: Floats, shape: tuple[int, int], how: Growth, random: np.random.Generator
) -> Fitted:
    """An ISOSOM of (n, D) points, whose distances are taken after multiplying by `scale`."""
    places = embed(points * scale, how.n_components, how.n_neighbors, how.n_landmarks, random)
    unit_places = fit_som(places, shape, how.n_epochs, random)
    count = np.clip(round(len(points) / len(unit_places)), *_NEIGHBOURS_TO_INTERPOLATE)
    return Fitted(places, unit_places, interpolate(unit_places, places, points, int(count)))


def assign(points: Floats, units: Floats, scale: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest unit, and its squared distance."""
    starts = range(0, len(points), _ROWS_AT_ONCE)
    found = (best_units(points[i : i + _ROWS_AT_ONCE] * scale, units * scale) for i in starts)
    best, squares = stacked(found)
    return best, squares


def unit_sums(best: Ints, squares: Floats, units: int) -> Floats:
    """(3, units): each one's samples, and the sums of their distances and of their squares."""
    return np.array([np.bincount(best, w, units) for w in (None, np.sqrt(squares), squares)])


def graft(
    units: Floats, shape: tuple[int, int], used: Bools, branches: Iterable[tuple[int, Tree]]
) -> Tree:
    """One map with a tree below some of its units. The trees' units follow its own, in turn."""
    trees = [Tree(units, np.array([[0, *shape]]), np.where(used, LEAF, UNUSED))]
    first_unit, first_map = len(units), 1
    for unit, (its_units, maps, below) in branches:
        trees[0].below[unit] = first_map
        trees.append(
            Tree(its_units, maps + np.array([first_unit, 0, 0]), below + first_map * (below >= 0))
        )
        first_unit, first_map = first_unit + len(its_units), first_map + len(maps)
    return Tree(*stacked(trees))


class Level(NamedTuple):
    """One map, and how it divides some samples."""

    units: Floats
    shape: tuple[int, int]
    best: Ints
    divided: Ints  # the units that get a map

    def joined(self, grown: Sequence[tuple[Tree, Ints]]) -> tuple[Tree, Ints]:
        """The tree and each sample's last unit, given those of the divided units."""
        last, first_unit = self.best.copy(), len(self.units)
        for unit, (tree, own) in zip(self.divided, grown, strict=True):
            last[self.best == unit] = own + first_unit
            first_unit += len(tree.units)
        used = np.bincount(self.best, minlength=len(self.units)) > 0
        branches = zip(self.divided, (tree for tree, _ in grown), strict=True)
        return graft(self.units, self.shape, used, branches), last


def first_level(
    points: Floats, scale: Floats, power: float, how: Growth, seed: tuple[int, ...]
) -> Level:
    random, shape = np.random.default_rng(seed), how.lattice(len(points))
    units = fit_map(points[how.subsample(len(points), random)], scale, shape, how, random).units
    best, squares = assign(points, units, scale)
    divided = np.flatnonzero(how.divides(unit_sums(best, squares, len(units)), power))
    return Level(units, shape, best, divided)


def _grow(
    points: Floats, scale: Floats, power: float, how: Growth, seed: tuple[int, ...]
) -> tuple[Tree, Ints]:
    level = first_level(points, scale, power, how, seed)
    parts = ((points[level.best == unit], (*seed, unit + 1)) for unit in level.divided)
    return level.joined([_grow(own, scale, power, how, its_seed) for own, its_seed in parts])


def grow(
    points: Floats, scale: Floats, power: float, how: Growth, seed: tuple[int, ...]
) -> tuple[Tree, Ints]:
    """A tree of ISOSOMs over (n, D) points, and each point's last unit."""
    with threadpool_limits(1):  # A parallel sum changes its last digits with the thread count.
        return _grow(points, scale, power, how, seed)
