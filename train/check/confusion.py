"""How often a model would confuse two postures, estimated from a few dozen renders of each."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist

from ...core.arrays import Floats, Ints, stacked
from ...core.draws import Draws
from ...handmodel.posture import Posture
from ...recognize.descriptors.learned import Learned
from ...render.recipe import Recipe, Settings
from ...render.samples import Sampler
from ..basis import fit_basis
from ..features.extractor import Renders
from ..features.network import NetworkExtractor
from ..moments import Moments
from ..rejection.negatives import pose_places

Variants = tuple[Posture, ...]

_COMPONENTS, _RIDGE = 96, 0.5
_LEAST_OF_A_VARIANT, _MOST_COMPARED, _BATCH = 4, 512, 256
_TURN_MM = 30.0  # What a rotation's entries count for beside fingertips.
_FAR_APART = 7919  # A prime step between rounds, which takes them all over a view sphere.


class Examples(NamedTuple):
    """Some hands in one posture. Its variants take turns."""

    vectors: Floats  # as the descriptor gives them
    poses: Floats  # fingertips and rotation: what a camera that saw all would give
    variants: Ints

    def rows(self, rows: slice | Ints) -> "Examples":
        return Examples(self.vectors[rows], self.poses[rows], self.variants[rows])


def draw_examples(
    settings: Settings, name: str, variants: Variants, count: int, earlier: Examples | None = None
) -> Examples:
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
        renders = Renders.unlabelled(Draws.of(seed, indices), made)
        vectors = NetworkExtractor(Learned()).describe_renders(renders).vectors
        tips, turns = pose_places(made.hands[0])
        found.append(Examples(vectors, np.hstack([tips, _TURN_MM * turns]), kinds))
    return Examples(*stacked(found))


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
    # The inverse is root.T @ root. Only its diagonal and one product with it are needed.
    root = dtrtri(np.linalg.cholesky(kernel + _RIDGE * np.eye(len(points))), lower=1)[0]
    return np.asarray(1 - sides * (root @ sides @ root) / (root**2).sum(axis=0)).reshape(2, count)


def error(margins: Floats) -> float:
    """The share of wrong margins. Over a half is chance."""
    return min(float(np.mean(margins < 0)), 0.5)


class PostureSpace:
    """Some hands of each posture, in an eigenspace such as training would find."""

    def __init__(self, examples: Mapping[str, Examples]) -> None:
        self.examples, self.names = dict(examples), list(examples)
        vectors = [own.vectors.astype(float) for own in examples.values()]
        moments = Moments(
            np.array([len(own) for own in vectors], float),
            np.array([own.sum(axis=0) for own in vectors]),
            sum((own.T @ own for own in vectors), np.zeros(1)),
        )
        self._space = fit_basis(moments, _COMPONENTS).space()
        centres = [self._centres(own) for own in examples.values()]
        self._starts = np.cumsum([0, *map(len, centres[:-1])])
        self._all_centres = np.concatenate(centres)

    def _points(self, examples: Examples) -> Floats:
        return self._space.project(examples.vectors)

    def _centres(self, examples: Examples) -> Floats:
        points = self._points(examples)
        return np.array(
            [points[examples.variants == k].mean(0) for k in np.unique(examples.variants)]
        )

    def nearest(self, examples: Examples, count: int, without: Sequence[str]) -> list[str]:
        """The postures with a variant nearest to one of these."""
        gaps = cdist(self._centres(examples), self._all_centres).min(axis=0)
        order = np.minimum.reduceat(gaps, self._starts).argsort()[: count + len(without)]
        return [self.names[k] for k in order if self.names[k] not in without][:count]

    def margins(self, first: Examples, second: Examples) -> Floats:
        return margins(self._points(first), self._points(second))
