"""The eigenspace classifier (Malassiotis and Strintzis 2008) as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Array, Floats
from ..recognize.index import search
from .basis import fit_basis
from .moments import Moments


class Eigenspace(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Nearest neighbours by Mahalanobis distance among the principal components.

    n_components: how many principal components span the eigenspace.
    n_neighbors: how many exemplars vote.
    shrinkage: the distance uses the pooled covariance within classes, plus this share of the
        components' mean variance, so that directions of little variance do not swamp it.
    n_axes: if given, neighbours are sought along only this many axes. `transform` gives first
        those along which the classes differ most.
    within: if false, the distance is the paper's equation 8, which divides each component by its
        whole variance. `transform` then gives the components in their own order.
    """

    def __init__(
        self,
        n_components: int = 64,
        n_neighbors: int = 15,
        shrinkage: float = 0.1,
        n_axes: int | None = None,
        within: bool = True,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.n_axes = n_axes
        self.within = within

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """X is (n, D) and y is (n,)."""
        vectors, names = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(names)
        classes, labels = np.unique(names, return_inverse=True)
        self.fit_basis(Moments.of(vectors, labels, len(classes)), vectors.dtype)
        points = self.space_.project(vectors)[:, : self.n_axes]
        self.exemplars_, self.labels_ = search.as_exemplars(points), labels
        self.classes_ = classes
        return self

    def fit_basis(self, moments: Moments, dtype: Any = np.float32) -> Self:
        """Fit enough for `transform`, from vectors that are never in memory together."""
        fitted = fit_basis(
            moments, self.n_components, self.shrinkage, within=self.within, dtype=dtype
        )
        self.mean_, self.basis_, self.loadings_, self.explained_variance_ = fitted
        self.space_, self.n_features_in_ = fitted.space(), len(self.mean_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """(n, D) vectors give (n, d) points, between which distances are Mahalanobis distances."""
        check_is_fitted(self)
        vectors = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return self.space_.project(vectors)

    def predict_proba(self, X: ArrayLike) -> Floats:
        points = np.asarray(self.transform(X))[:, : self.n_axes]
        near = search.nearest(points, self.exemplars_, self.n_neighbors)
        return search.votes(*near, self.labels_, len(self.classes_))

    def predict(self, X: ArrayLike) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
