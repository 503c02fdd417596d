"""How often a model would confuse two postures, judged from a few dozen renders of each."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ...core.arrays import Floats, Ints, stacked
from ...core.draws import Draws
from ...handmodel.posture import Posture
from ...recognize.index.retrieval import project
from ...recognize.stages import Stages
from ...render.recipe import Recipe, Settings
from ...render.samples import Sampler
from ..eigenspace import Eigenspace
from ..features.moments import Moments
from ..features.vectors import Describer
from ..rejection.negatives import pose_places

Variants = tuple[Posture, ...]

_COMPONENTS, _RIDGE = 96, 0.5
_LEAST_OF_A_VARIANT, _MOST_COMPARED, _BATCH = 4, 512, 256
_TURN_MM = 30.0  # What a rotation's entries count for beside fingertips.
_FAR_APART = 7919  # A prime step between rounds, which takes them all over a view sphere.


class Looks(NamedTuple):
    """Some hands in one posture. Its variants take turns."""

    vectors: Floats  # as the descriptor gives them
    poses: Floats  # fingertips and rotation: what a camera that saw all would give
    variants: Ints

    def rows(self, rows: slice | Ints) -> "Looks":
        return Looks(self.vectors[rows], self.poses[rows], self.variants[rows])


def look(
    settings: Settings, name: str, variants: Variants, count: int, earlier: Looks | None = None
) -> Looks:
    """At least `count` hands, with the `earlier` ones. They depend on no other posture."""
    crops = {
        "camera": settings.camera.model_copy(update={"frames": "crop"}),
        "hands": settings.hands.model_copy(update={"perturbations": None}),
    }
    apart: dict[str, Variants] = {str(i): (variant,) for i, variant in enumerate(variants)}
    seed, each = zlib.crc32(name.encode()), len(variants)
    sampler = Sampler(Recipe(name, settings.model_copy(update=crops), apart), seed)
    found = [earlier] if earlier else []
    total = each * max(-(-count // each), _LEAST_OF_A_VARIANT)
    for start in range(len(earlier.variants) if earlier else 0, total, _BATCH):
        rounds, kinds = np.divmod(np.arange(start, min(start + _BATCH, total)), each)
        indices = rounds * _FAR_APART * each + kinds
        made = sampler.draw(indices)
        arrays = made.depth, made.lenses, made.hands[0].joints, made.edges
        vectors = Describer(Stages()).rendered(Draws.of(seed, indices), *arrays)
        tips, turns = pose_places(made.hands[0])
        found.append(Looks(vectors, np.hstack([tips, _TURN_MM * turns]), kinds))
    return Looks(*stacked(found))


def margins(first: Floats, second: Floats) -> Floats:
    """(2, n): how surely each point, left out in turn, is put with its own. Below 0 is wrong.

    Kernel ridge regression gives all those fits in closed form, and errs with a hundred hands
    about as a whole model does with thousands.
    """
    count = min(len(first), len(second), _MOST_COMPARED)
    points, sides = (
        np.vstack([first[:count], second[:count]]).astype(float),
        np.repeat([1, -1], count),
    )
    products = points @ points.T
    squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    kernel = np.exp(-squares / (squares.mean() + 1e-12)) + 1
    inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(points)))
    return np.asarray(1 - sides * (inverse @ sides) / inverse.diagonal()).reshape(2, count)


def error(margins: Floats) -> float:
    """The share of wrong margins. Over a half is chance."""
    return min(float(np.mean(margins < 0)), 0.5)


class Survey:
    """Some hands of each posture, in an eigenspace such as training would find."""

    def __init__(self, looks: Mapping[str, Looks]) -> None:
        self.looks, self.names = dict(looks), list(looks)
        vectors = [own.vectors.astype(float) for own in looks.values()]
        moments = Moments(
            np.array([len(own) for own in vectors], float),
            np.array([own.sum(axis=0) for own in vectors]),
            sum((own.T @ own for own in vectors), np.zeros(1)),
        )
        self._space = Eigenspace(_COMPONENTS).fit_basis(moments)
        centres = [self._centres(own) for own in looks.values()]
        self._starts = np.cumsum([0, *map(len, centres[:-1])])
        self._all_centres = np.concatenate(centres)

    def _points(self, looks: Looks) -> Floats:
        return project(looks.vectors, self._space.mean_, self._space.basis_)

    def _centres(self, looks: Looks) -> Floats:
        points = self._points(looks)
        return np.array([points[looks.variants == k].mean(0) for k in np.unique(looks.variants)])

    def nearest(self, looks: Looks, count: int, without: Sequence[str]) -> list[str]:
        """The postures with a variant nearest to one of these."""
        gaps = cdist(self._centres(looks), self._all_centres).min(axis=0)
        order = np.minimum.reduceat(gaps, self._starts).argsort()[: count + len(without)]
        return [self.names[k] for k in order if self.names[k] not in without][:count]

    def margins(self, first: Looks, second: Looks) -> Floats:
        return margins(self._points(first), self._points(second))
