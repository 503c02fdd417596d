"""A model file's members, checked as each stage takes its own.

Checksums cannot tell whether parts fit each other, and compiled kernels check no bounds.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array

FLOATS, INTEGERS = ("f4", "f8"), ("i2", "i4", "i8")
_LARGEST = 1e15


def require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the rest")


def checked(name: str, array: Array, types: tuple[str, ...], *shape: int | None) -> Array:
    """The array, if it is finite and has this shape. None stands for any length above 0."""
    require(array.dtype in map(np.dtype, types) and array.ndim == len(shape), name)
    require(all(n == m or (m is None and n) for n, m in zip(array.shape, shape, strict=True)), name)
    require(array.min(initial=0) > -_LARGEST and array.max(initial=0) < _LARGEST, name)
    return array


def as_members(arrays: Mapping[str, Array], prefix: str = "") -> dict[str, bytes]:
    """The .npy files that `Members.array` reads."""
    files = {}
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        files[f"{prefix}{name}.npy"] = buffer.getvalue()
    return files


@dataclass(frozen=True)
class Members:
    files: Mapping[str, bytes]
    prefix: str = ""  # of the arrays' names

    def array(self, name: str, types: tuple[str, ...], *shape: int | None) -> Array:
        """Raises KeyError if it is missing, and ValueError if it fails `checked`."""
        name = self.prefix + name
        stored = np.lib.format.read_array(io.BytesIO(self.files[f"{name}.npy"]))
        return checked(name, stored, types, *shape)
