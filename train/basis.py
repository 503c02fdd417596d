"""An eigenspace's basis, apart from its estimator so that training need not import scikit-learn."""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ..core.arrays import Floats
from ..recognize.index.space import Space
from .moments import Moments


class Basis(NamedTuple):
    mean: Floats
    axes: Floats  # (D, d), in which distances are Mahalanobis distances
    loadings: Floats  # (D, d), which fill a vector's gaps
    variances: Floats  # of the principal components, from the largest

    def space(self, *, with_gaps: bool = False) -> Space:
        return Space(self.mean, self.axes, self.loadings if with_gaps else self.loadings[:0, :0])


def fit_basis(
    moments: Moments,
    components: int,
    shrinkage: float = 0.1,
    *,
    within: bool = True,
    dtype: Any = np.float32,
) -> Basis:
    """From vectors that are never in memory together. `Eigenspace` explains the settings."""
    total, mean = moments.counts.sum(), moments.sums.sum(axis=0) / moments.counts.sum()
    covariance = moments.scatter / total - np.outer(mean, mean)
    size = min(components, len(mean))
    variances, axes = scipy.linalg.eigh(
        covariance, subset_by_index=(len(mean) - size, len(mean) - 1)
    )
    centres = (moments.sums / np.maximum(moments.counts, 1)[:, None] - mean) @ axes
    between = centres.T * (moments.counts / total) @ centres
    floor = shrinkage * variances.mean() + 1e-9
    variances = np.maximum(variances, 1e-9 * variances[-1] + 1e-12)
    if within:
        basis = axes @ scipy.linalg.eigh(between, np.diag(variances + floor) - between)[1]
    else:
        basis = axes / np.sqrt(variances)
    basis = basis[:, ::-1]
    basis *= np.sign(basis[abs(basis).argmax(axis=0), np.arange(basis.shape[1])])
    noise = (np.trace(covariance) - variances.sum()) / max(len(mean) - size, 1)
    loadings = (axes * np.sqrt(variances / max(noise, 1e-5 * variances[-1])))[:, ::-1]
    basis = np.ascontiguousarray(basis, dtype)
    return Basis(mean.astype(dtype), basis, loadings.astype(dtype), variances[::-1])
