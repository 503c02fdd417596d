"""A model's H-ISOSOM, grown by jobs that read described samples from the work folder."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Ints, stacked
from ...core.draws import Draws
from ...core.jobs.cache import Arrays, Cache, Part
from ...handmodel import skeleton as sk
from ...handmodel.repair import valid_angles
from ...recognize.index.maps import MapIndex
from ...recognize.index.pose_maps import ANGLES, FEATURES, LEFT, POSE, PoseMaps
from ...recognize.index.search import Tree, as_exemplars, nearest
from ...recognize.index.space import Space
from ..features.batches import Batch, Features
from ..features.extractor import Metric
from ..training import Training
from .blocks import Block, decode, scales, spread
from .growth import Growth, assign, fit_map, graft, grow, unit_sums

CODE = 32
"""While maps grow, a vector starts with so many numbers for its posture, which keep units pure."""

_MOST_UNITS = 150_000  # Beyond so many a unit stands for more samples.
_FIRST_SAMPLES = 20_000  # These set the blocks' scales, and the top map is drawn from them.
_SAMPLES_A_TASK = 65_536
_VOTERS = 9


def blocks_of(features: int) -> list[Block]:
    """The posture's code, the features, the angles, the view and the side."""
    pose = Block("linear", len(sk.ANGLES), 0.3), Block("rotation", 9, 0.3), Block("linear", 1, 0.2)
    return [Block("linear", CODE, 0.5), Block("linear", features), *pose]


def posture_codes(labels: Ints) -> Floats:
    """(n, CODE) numbers by which any two postures lie about equally far apart."""
    return np.sign(Draws.of(0, labels).normal(CODE), dtype=np.float32)


def _joined(parts: Sequence[Part], space: Space) -> tuple[Floats, Ints]:
    """The vectors of `blocks_of`, and their postures. A captured hand's pose is NaN."""
    batches = (
        (np.hstack([posture_codes(b.labels), space.project(b.vectors), b.poses]), b.labels)
        for b in map(Batch.read, parts)
    )
    joined, labels = stacked(batches)
    return joined, labels


def _borrow_poses(joined: Floats, labels: Ints, posed: Floats, its_labels: Ints) -> None:
    """Give each sample with no pose that of the most alike among the `posed` of its posture."""
    unknown = np.isnan(joined[:, LEFT])
    for label in np.unique(labels[unknown]):
        rows, own = unknown & (labels == label), posed[its_labels == label]
        own = own if len(own) else posed
        alike = nearest(joined[rows, FEATURES], as_exemplars(own[:, FEATURES]), 1)[0][:, 0]
        joined[rows, -POSE:] = own[alike, -POSE:]


def _counts(units: Ints, labels: Ints, shape: tuple[int, int]) -> Ints:
    return np.bincount(units * shape[1] + labels, minlength=math.prod(shape)).reshape(shape)


def _as_hands(units: Floats) -> Floats:
    """The units without their codes, each with the nearest pose that a hand can have."""
    units = decode(units[:, CODE:], blocks_of(units.shape[1] - CODE - POSE)[1:])
    units[:, ANGLES], units[:, LEFT] = valid_angles(units[:, ANGLES]), units[:, LEFT] > 0.5
    return units


class _Sorted(NamedTuple):
    """Some samples, by the unit of the top map that they are nearest to."""

    unit_sums: Floats
    counts: Ints  # (units, postures)
    parts: dict[int, Part]


def _sort(cache: Cache, parts: list[Part], top: Part, postures: int) -> _Sorted:
    given = top.load()
    joined, labels = _joined(parts, Space(given["mean"], given["basis"]))
    _borrow_poses(joined, labels, given["posed"], given["labels"])
    units, (best, squares) = len(given["units"]), assign(joined, given["units"], given["scale"])
    halved = joined.astype(np.float16)
    kept = {
        unit: cache.put({"joined": halved[best == unit], "labels": labels[best == unit]})
        for unit in np.unique(best).tolist()
    }
    return _Sorted(unit_sums(best, squares, units), _counts(best, labels, (units, postures)), kept)


def _branch(
    parts: list[Part], scale: Floats, power: float, how: Growth, seed: tuple[int, ...]
) -> Arrays:
    """The tree below one unit of the top map, and the commonest posture of each of its units."""
    joined, labels = stacked(part.load().values() for part in parts)
    tree, last = grow(joined.astype(np.float32), scale, power, how, seed)
    counts = _counts(last, labels, (len(tree.units), int(labels.max()) + 1))
    for unit in np.flatnonzero(tree.below >= 0)[::-1]:
        first, rows, columns = tree.maps[tree.below[unit]]
        counts[unit] = counts[first : first + rows * columns].sum(axis=0)
    return tree._asdict() | {"units": _as_hands(tree.units), "labels": counts.argmax(axis=1)}


def _rendered(parts: Sequence[Part], space: Space, seed: int) -> Iterator[tuple[Floats, Ints]]:
    """The rendered samples of each part, in a random order of the parts."""
    for i in np.random.default_rng(seed).permutation(len(parts)):
        joined, labels = _joined([parts[i]], space)
        posed = ~np.isnan(joined[:, LEFT])
        yield joined[posed], labels[posed]


def fit_maps(training: Training, metric: Metric, features: Features) -> MapIndex:
    parts, counts, seed = features.parts, features.moments.counts, training.seed
    space, cache = metric.space.leading(metric.pose_axes), training.cache
    total, random = int(counts.sum()), np.random.default_rng(seed)
    each = min(Growth.samples_per_unit, counts.min() / _VOTERS)  # The rarest can win a vote.
    how = Growth(samples_per_unit=max(each, total / _MOST_UNITS, 1))
    with threadpool_limits(1):
        posed, labels = stacked(_rendered(parts, space, seed), _FIRST_SAMPLES)
        scale, shape = scales(posed, blocks_of(space.basis.shape[1])), how.lattice(total)
        power = spread(posed * scale) ** 2
        some = random.permutation(len(posed))[: how.max_samples]
        units = fit_map(posed[some], scale, shape, how, random).units
    arrays = {"mean": space.mean, "basis": space.basis, "units": units, "scale": scale}
    top = cache.put(arrays | {"posed": posed[some], "labels": labels[some]})

    step = max(_SAMPLES_A_TASK * len(parts) // total, 1)
    tasks = [(cache, parts[i : i + step], top, len(counts)) for i in range(0, len(parts), step)]
    piles = list(training.runner.map(_sort, tasks, "Sorting"))
    sums = np.sum([pile.unit_sums for pile in piles], axis=0)
    postures = np.sum([pile.counts for pile in piles], axis=0)
    divided = np.flatnonzero(how.divides(sums, power)).tolist()
    branches = [
        ([pile.parts[k] for pile in piles if k in pile.parts], scale, power, how, (seed, k + 1))
        for k in divided
    ]
    grown = [part.load() for part in cache.run(training.runner, _branch, branches, "Mapping")]
    labels = np.concatenate([postures.argmax(axis=1), *(own.pop("labels") for own in grown)])
    trees = zip(divided, (Tree(**own) for own in grown), strict=True)
    maps = PoseMaps(*graft(_as_hands(units), shape, sums[0] > 0, trees), scale[CODE:])
    return MapIndex(labels.astype(np.int16), _VOTERS, maps)
