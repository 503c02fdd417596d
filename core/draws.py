"""Random numbers that depend on (seed, sample index) and never on the batch."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from .arrays import Bools, Floats, Ints, bare_kernel, inlined

Words = NDArray[np.uint64]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _mix(words: Any) -> Any:
    """The SplitMix64 finaliser (Steele, Lea and Flood 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


@bare_kernel
def _fill(keys: Words, drawn: int, units: Floats) -> None:
    """With the numbers between 0 and 1 that follow the first `drawn` of each stream."""
    for n in range(len(keys)):
        for k in range(units.shape[1]):
            word = _mix(keys[n] + _GOLDEN * np.uint64(drawn + 1 + k)) >> np.uint64(12)
            units[n, k] = (np.int64(word) + 0.5) * 2.0**-52


class Draws:
    """One random stream a sample. Every draw has the samples along its first axis."""

    def __init__(self, keys: Words, seed: int) -> None:
        self._keys, self.seed = keys, seed
        self._drawn = 0

    @classmethod
    def of(cls, seed: int, indices: ArrayLike) -> "Draws":
        root = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        return cls(_mix(root + _GOLDEN * np.asarray(indices, np.uint64)), seed)

    def __len__(self) -> int:
        return len(self._keys)

    def fork(self, name: str, rows: Ints | slice = slice(None)) -> "Draws":
        """Independent streams for `rows`, whatever has been drawn from these."""
        return Draws(_mix(self._keys[rows] ^ np.uint64(zlib.crc32(name.encode()))), self.seed)

    def _units(self, shape: tuple[int, ...]) -> Floats:
        _fill(self._keys, self._drawn, units := np.empty((len(self._keys), math.prod(shape))))
        self._drawn += units.shape[1]
        return units.reshape(len(units), *shape)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, *shape: int) -> Floats:
        return np.asarray(np.add(low, self._units(shape) * np.subtract(high, low)))

    def log_uniform(self, low: float, high: float, *shape: int) -> Floats:
        return np.exp(self.uniform(math.log(low), math.log(high), *shape))

    def normal(self, *shape: int) -> Floats:
        return np.asarray(ndtri(self._units(shape)))

    def chance(self, probability: ArrayLike, *shape: int) -> Bools:
        return np.less(self._units(shape), probability)

    def integers(self, count: ArrayLike, *shape: int) -> Ints:
        return self.uniform(0.0, count, *shape).astype(np.int64)
