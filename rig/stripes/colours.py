"""What a mark's colour says about which of the pattern's marks it is.

Brightness is ignored. The camera's gains and crosstalk are learned from each picture and undone,
and what is left, the surface's own colour, may weaken a channel but cannot turn it on or over.
"""

import cv2
import numpy as np

from ...core.arrays import Floats, Ints, kernel

_LANES = 64  # The table is padded to whole vectors, with places that match nothing.
_STEPS = 8  # A channel is rounded to so many steps of the strongest one, in either direction.
_SIDE = 2 * _STEPS + 1
_OFF_SIGMA = 0.2  # What remains in a channel that is off.
_WEAKEST_ON, _ON_SOFTNESS = 0.3, 0.07
_STRAY = 0.03  # The share of true marks whose colour is spoilt altogether.
_IDENTITY, _PRIOR_MARKS = np.eye(3), 5


def likelihood_table(colours: Floats) -> Floats:
    """(cells, n): how much likelier each cell is for each of the pattern's marks than for any."""
    kinds, kind_of, counts = np.unique(colours, axis=0, return_inverse=True, return_counts=True)
    cells = np.indices((_SIDE,) * 3).reshape(3, -1).T / _STEPS - 1
    seen, on = cells[:, None], kinds != 0
    off = np.exp(-0.5 * (seen / _OFF_SIGMA) ** 2) / (_OFF_SIGMA * np.sqrt(2 * np.pi))
    lit = 1 / (1 + np.exp((_WEAKEST_ON - seen * kinds) / _ON_SOFTNESS)) / (1 - _WEAKEST_ON)
    # One of the channels that are on is the strongest, and so is 1 by definition.
    likely = np.where(on, lit, off).prod(axis=2) * (1 - _WEAKEST_ON) / on.sum(axis=1)
    anything = likely @ (counts / counts.sum()) + _STRAY / 3
    table = ((1 - _STRAY) * likely / anything[:, None] + _STRAY).astype(np.float32)
    padding = (0, 0), (0, -len(colours) % _LANES)
    return np.ascontiguousarray(np.pad(table[:, kind_of.ravel()], padding))


@kernel
def colour_cells(colours: Floats, unmixing: Floats) -> Ints:
    """Each of (n, 3) colours' rows in the likelihood table."""
    cells, flat, m = np.empty(len(colours), np.uint16), colours.ravel(), unmixing.ravel()
    middle = np.float32(_STEPS + 0.5)
    for i in range(len(cells)):
        x, y, z = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        b = m[0] * x + m[1] * y + m[2] * z
        g = m[3] * x + m[4] * y + m[5] * z
        r = m[6] * x + m[7] * y + m[8] * z
        scale = np.float32(_STEPS) / max(abs(b), abs(g), abs(r), np.float32(1e-9))
        cell = np.int32(b * scale + middle) * _SIDE + np.int32(g * scale + middle)
        cells[i] = cell * _SIDE + np.int32(r * scale + middle)
    return cells


def balancing(seen: Floats, pattern: Floats) -> Floats:
    """A first unmixing, which makes each channel as strong in `seen` as it is in `pattern`."""
    wanted = (pattern.T @ pattern).diagonal() / len(pattern) + 0.01
    found = (seen.T @ seen).diagonal() / len(seen) + 1e-3
    return np.asarray(_IDENTITY * np.sqrt(wanted / found), np.float32)


def fit_unmixing(seen: Floats, projected: Floats, before: Floats) -> Floats:
    """The (3, 3) unmixing that best explains identified marks. Few of them leave it as `before`."""
    prior = _PRIOR_MARKS * _IDENTITY
    # It is the inverse of the mixing that least squares gives. OpenCV is quick on small matrices.
    crossed = (before @ seen.T) @ projected + prior
    inverse = cv2.invert(crossed, flags=cv2.DECOMP_SVD)[1]
    return np.asarray((projected.T @ projected + prior) @ inverse @ before, np.float32)
