"""Names for array types, joining batches of them, and the decorator that compiles kernels."""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bytes = NDArray[np.uint8]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def stacked(batches: Iterable[Iterable[Array]], enough: float = math.inf) -> tuple[Array, ...]:
    """Batches of a few arrays as one batch. No more are taken once there are `enough` rows."""
    taken, rows = [], 0
    for batch in map(tuple, batches):
        taken.append(batch)
        if (rows := rows + len(batch[0])) >= enough:
            break
    return tuple(map(np.concatenate, zip(*taken, strict=True)))


def _compiled(function: Function, **options: Any) -> Function:
    # Nothing takes a kernel's address, and without a wrapper for that it compiles sooner.
    options |= {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function, *freedoms: str) -> Function:
    """Compile `function` with numba.

    numba's cache notices changes to the kernel's own file only, so a kernel takes everything
    else as an argument and calls no kernel from another file.
    """
    return _compiled(function, fastmath={"nnan", "ninf", "nsz", *freedoms})


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be taken in any order, so that they vectorise."""
    return kernel(function, "reassoc", "contract")


def bare_kernel(function: Function) -> Function:
    """A `kernel` that makes and returns no array, and whose arithmetic may meet NaN.

    It counts no references, so it compiles sooner and its views of arrays cost nothing.
    """
    return _compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A part of the kernels in its file. Only they can call it, so it compiles sooner than one."""
    return register_jitable(forceinline=True, error_model="numpy")(function)
