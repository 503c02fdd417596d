"""ISOSOM and H-ISOSOM as scikit-learn estimators, for any vectors."""

import math
from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Ints
from ...recognize.index.pose_maps import BEAM
from ...recognize.index.search import Tree, descend
from . import blocks as blocking
from .growth import Growth, assign, first_level, fit_map, graft, grow

MAX_FLAT_SAMPLES, MAX_FLAT_BYTES = 100_000, 4 << 30
"""The neighbour graph takes time with the square of the samples."""

_SPREAD_SAMPLES = 20_000
_FLOATS = [np.float64, np.float32]
_COUNTS = {
    "n_components": 1, "n_neighbors": 1, "n_landmarks": 2, "n_epochs": 1, "max_units": 2,
    "max_samples": 2, "beam": 1,
}  # fmt: skip
_AMOUNTS = {"samples_per_unit": 1, "max_error": 0, "min_snr_db": 0}


class Retrieved(NamedTuple):
    """The nearest units to each of n queries, best first."""

    units: Ints  # (n, N) rows of `units_`
    distances: Floats  # (n, N) over the components that were given, with the blocks' weights
    vectors: Floats  # (n, N, D) the units, whole


class _Maps(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    blocks: Sequence[Sequence[Any]] | None
    random_state: Any

    def _grow(self, coded: Floats, how: Growth, seed: int) -> tuple[Tree, Ints]:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """X is (n, D). y is ignored. float32 is kept, and is faster but less exact."""
        settings = self.get_params()
        for kind, floors in (Integral, _COUNTS), (Real, _AMOUNTS):
            for name in floors.keys() & settings.keys():
                if math.isnan(check_scalar(settings[name], name, kind, min_val=floors[name])):
                    raise ValueError(f"{name} is NaN. Give a number.")
        vectors = validate_data(self, X, dtype=_FLOATS, order="C")
        plain = [("linear", vectors.shape[1])]
        self.blocks_ = blocking.checked(self.blocks or plain, vectors.shape[1])
        coded = blocking.encode(vectors, self.blocks_)
        self.scale_ = blocking.scales(_some(coded), self.blocks_)
        self._unit = 1.0 if self.blocks else 1 / float(self.scale_[0])  # of a distance
        settings["max_error"] = settings.get("max_error", 0) / self._unit
        how = Growth(**{f.name: settings[f.name] for f in fields(Growth) if f.name in settings})
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        tree, self.labels_ = self._grow(coded, how, seed)
        self.units_ = blocking.decode(tree.units, self.blocks_)
        self.tree_ = tree._replace(units=blocking.encode(self.units_, self.blocks_))
        return self

    def retrieve(self, X: ArrayLike, mask: ArrayLike | None = None, n: int = 1) -> Retrieved:
        """The n nearest units to each (n, D) query, or as many as there are.

        `mask` is (D,): true for each component that is known, or how much more than usual it
        counts. The others may hold anything, or be left out of X.
        """
        check_is_fitted(self)
        check_scalar(n, "n", Integral, min_val=1)
        size = self.n_features_in_
        given = np.ones(size) if mask is None else np.asarray(mask, float)
        if given.shape != (size,) or not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError(f"The mask should be {size} booleans, or weights of 0 or more.")
        weights = blocking.widened(np.sqrt(given), self.blocks_) * self.scale_
        if not weights.any():
            raise ValueError("The mask is empty. Give at least one component that has a weight.")
        queries, known = np.asarray(X, float), np.flatnonzero(given)
        if queries.ndim != 2 or queries.shape[1] not in (size, len(known)):
            raise ValueError(
                f"X has shape {queries.shape}. Give a row for each query, as long as the map's "
                f"vectors ({size}) or as the mask's known components ({len(known)})."
            )
        whole = np.zeros((len(queries), size))
        whole[:, known] = queries[:, known] if queries.shape[1] == size else queries
        if not np.isfinite(whole).all():
            raise ValueError("X has a NaN or an infinity in a known component. Mask it out.")
        coded, count = blocking.encode(whole, self.blocks_), min(n, len(self.units_))
        rows, squares = descend(self.tree_, coded, weights, count, getattr(self, "beam", 1))
        if not rows.shape[1]:
            raise ValueError("X lies too far from the map to measure. Check its units.")
        return Retrieved(rows, np.sqrt(squares) * self._unit, self.units_[rows])

    def _best(self, X: ArrayLike) -> tuple[Retrieved, Any]:
        check_is_fitted(self)
        vectors = validate_data(self, X, reset=False, dtype=_FLOATS)
        return self.retrieve(vectors), vectors.dtype

    def predict(self, X: ArrayLike) -> Ints:
        """The (n,) best matching units."""
        return self._best(X)[0].units[:, 0]

    def transform(self, X: ArrayLike) -> Floats:
        """(n, D): each vector's best matching unit in its place."""
        found, dtype = self._best(X)
        return found.vectors[:, 0].astype(dtype)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean quantisation error, negated so that more is better."""
        return -float(self._best(X)[0].distances.mean())


def _some(coded: Floats) -> Floats:
    return coded[np.random.default_rng(0).permutation(len(coded))[:_SPREAD_SAMPLES]]


class ISOSOM(_Maps):
    """A self-organising map in the Isomap embedding, carried back to the vectors' own space.

    shape: the lattice's rows and columns.
    blocks: (kind, size, weight) for each run of components; see `Block`. Without any, distances
        are Euclidean in X as it is.
    n_components: the embedding's dimensions.
    n_neighbors: the graph's edges from each sample.
    n_landmarks: paths are measured from so many samples. With all of them the MDS is exact.
    n_epochs: of the SOM.

    Fitting gives `units_` (M, D), row by row; `labels_` (n,), each sample's unit; `embedding_`
    (n, d) and `unit_embedding_` (M, d). A unit that is nearest to no sample is never retrieved.
    """

    def __init__(
        self,
        shape: tuple[int, int] = (30, 30),
        *,
        blocks: Sequence[Sequence[Any]] | None = None,
        n_components: int = Growth.n_components,
        n_neighbors: int = Growth.n_neighbors,
        n_landmarks: int = 200,
        n_epochs: int = Growth.n_epochs,
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.blocks = blocks
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _grow(self, coded: Floats, how: Growth, seed: int) -> tuple[Tree, Ints]:
        if np.shape(self.shape) != (2,):
            raise ValueError(f"shape is {self.shape!r}. Give rows and columns, as in (30, 30).")
        rows, columns = (check_scalar(side, "shape", Integral, min_val=1) for side in self.shape)
        count, size = coded.shape
        graph = count * (min(how.n_landmarks, count) + 6 * min(how.n_neighbors, count))
        lattice = rows * columns * (2 * size + 4 * how.n_components**2) + max(rows, columns) ** 2
        needed = 16 * count * size + 8 * (graph + lattice + 4 * min(how.n_landmarks, count) ** 2)
        if count > MAX_FLAT_SAMPLES or needed > MAX_FLAT_BYTES:
            raise ValueError(
                f"A flat map of {count:,} samples and {math.prod(self.shape):,} units would need "
                f"{needed / 2**30:.1f} GiB. It takes up to {MAX_FLAT_SAMPLES:,} samples and "
                f"{MAX_FLAT_BYTES >> 30} GiB. Use HierarchicalISOSOM."
            )
        self.embedding_, self.unit_embedding_, units = fit_map(
            coded, self.scale_, (rows, columns), how, np.random.default_rng(seed)
        )
        best = assign(coded, units, self.scale_)[0]
        return graft(units, (rows, columns), np.bincount(best, minlength=len(units)) > 0, ()), best


class HierarchicalISOSOM(_Maps):
    """ISOSOMs of subsamples, each below the unit whose samples it divides.

    max_units: the most in one map.
    samples_per_unit: the last maps are sized to have about this many.
    max_samples: the largest subsample, the paper's Nmax.
    max_error, min_snr_db: a unit gets no map if its samples' mean distance is at most the first,
        or the data's variance over their mean squared distance is at least the second.
    beam: a query follows so many units of each level.
    n_jobs: joblib's, for the maps below the first. The result does not depend on it.

    The rest is as in `ISOSOM`. `units_` holds those of every map, and `tree_` says which lie
    below which. Only units with no map below them are retrieved.
    """

    def __init__(
        self,
        *,
        blocks: Sequence[Sequence[Any]] | None = None,
        max_units: int = Growth.max_units,
        samples_per_unit: float = Growth.samples_per_unit,
        max_samples: int = Growth.max_samples,
        max_error: float = Growth.max_error,
        min_snr_db: float = Growth.min_snr_db,
        beam: int = BEAM,
        n_components: int = Growth.n_components,
        n_neighbors: int = Growth.n_neighbors,
        n_landmarks: int = Growth.n_landmarks,
        n_epochs: int = Growth.n_epochs,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.blocks = blocks
        self.max_units = max_units
        self.samples_per_unit = samples_per_unit
        self.max_samples = max_samples
        self.max_error = max_error
        self.min_snr_db = min_snr_db
        self.beam = beam
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.n_epochs = n_epochs
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _grow(self, coded: Floats, how: Growth, seed: int) -> tuple[Tree, Ints]:
        rest = self.scale_, blocking.spread(_some(coded) * self.scale_) ** 2, how
        with threadpool_limits(1):
            level = first_level(coded, *rest, (seed,))
        tasks = (
            delayed(grow)(coded[level.best == unit], *rest, (seed, unit + 1))
            for unit in level.divided
        )
        return level.joined(Parallel(self.n_jobs, max_nbytes=None)(tasks))
