"""From a camera's stored values to millimetres."""

from functools import lru_cache

import numpy as np

from ..arrays import Array, Floats, kernel

METRES_BELOW = 32.0
"""No camera sees a whole scene within so many millimetres, nor beyond so many metres."""

_SATURATED, _SENZ3D_NO_READING = 65535, 32001
_SWAPPED_16 = np.dtype(np.uint16).newbyteorder()
_SAMPLED = 24  # rows and columns
_SPECKLE = 0.05  # So small a share of the readings does not decide the unit.


@kernel
def _swapped(values: Array) -> Array:
    """16-bit values in the other byte order. NumPy takes five times as long."""
    out = np.empty_like(values)
    for i in range(len(values)):
        out[i] = (values[i] << 8) | (values[i] >> 8)
    return out


@kernel
def _scale(values: Array, keys: Array, limit: int, saturated: int, unit: float, out: Array) -> None:
    """`keys` are unsigned integers in the order of the values, so that no NaN is compared."""
    for i in range(len(out)):
        valid = (keys[i] < limit) & (keys[i] != saturated)
        out[i] = np.float32(values[i]) * unit if valid else np.float32(0)


def _limit(unit_mm: float) -> float:
    """In units finer than 1 mm, 32001 is an ordinary distance."""
    return min(_SENZ3D_NO_READING / min(unit_mm, 1.0), 1e30)


@lru_cache(maxsize=8)
def _bounds(unit_mm: float, of_floats: bool) -> tuple[np.number, ...]:
    """The limit and the saturated value, as keys."""
    if of_floats:
        return tuple(np.array([_limit(unit_mm), _SATURATED], np.float32).view(np.uint32))
    return np.uint16(min(np.ceil(_limit(unit_mm)), _SATURATED)), np.uint16(_SATURATED)


def millimetres(array: Array, depth_unit_mm: float | None) -> Floats:
    """A new float32 array, 0 for no reading. Integers default to millimetres, floats to metres."""
    unit = depth_unit_mm or (1000.0 if array.dtype.kind == "f" else 1.0)
    if array.dtype == np.uint16:
        keys = values = array.ravel()
    elif array.dtype == _SWAPPED_16:
        keys = values = _swapped(array.ravel().view(np.uint16))
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.ravel(array).astype(np.float32, copy=False)
        # As integers, negative floats, infinities and NaNs lie above all other floats.
        keys = values.view(np.uint32)
    depth = np.empty(array.shape, np.float32)
    limit, saturated = _bounds(unit, keys is not values)
    _scale(values, keys, limit, saturated, np.float32(unit), depth.ravel())  # type: ignore[arg-type]
    return depth


def unit_of(pixels: Array, stated_mm: float | None) -> float:
    """Floats are metres or the camera's steps, whichever puts the scene at a possible distance."""
    step_mm = stated_mm or 1.0
    if pixels.dtype.kind != "f" or step_mm == 1000:
        return step_mm
    height, width = pixels.shape
    for sample in pixels[:: height // _SAMPLED + 1, :: width // _SAMPLED + 1], pixels:
        # Where there is nothing, renderers put a vast number or the distance of their far plane.
        readings = sample[sample > 0].astype(float)
        readings = readings[readings < _limit(step_mm)]
        furthest = readings.max(initial=0)
        if 0 < furthest < (nearest := METRES_BELOW / max(step_mm, 1.0)):
            return 1000.0
        if scene := np.count_nonzero(readings < furthest):
            return step_mm if np.count_nonzero(readings < nearest) <= _SPECKLE * scene else 1000.0
    return step_mm
