"""Applying a depth camera's faults to a clean image."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.ndimage import gaussian_filter

from ...core import lanes
from ...core.arrays import Array, Floats, Ints, bare_kernel, inlined
from ...core.imaging.windows import Window
from ...core.lanes import LANES, Lanes, whole_lanes
from .multipath import deepen_hollows

TILE_PX = 512
NOISE_FIELDS = 9
NEVER = 9.0
"""A threshold that unit noise does not reach."""
_FAR_MM, _EDGE_MM = 2e4, 14.0
_FADE_MM = 55.0  # Readings fade out in patches around the end of the range.
_GRAINS_PX = (0.0, 1.1, 2.2, 5.0)
_NOISE_STEP = 1 / 28  # Noise is kept in bytes, so that it stays in the cache.
_GAPS, _FATTEN, _RAGGED_X, _RAGGED_Y, _RIMS, _HOLES, _NOISE, _RIPPLE, _SPECKLE = range(NOISE_FIELDS)
_GRAIN_OF = (3, 2, 1, 1, 1, 2, 0, 2, 0)
_PLANES = 4


class Faults(NamedTuple):
    """One camera's faults. A fault named `*_above` strikes where unit noise exceeds that value."""

    gap_px: float  # gaps up to twice this wide close
    gap_above: float
    fatten_above: float  # near surfaces spread by a pixel
    ragged_px: float
    blurs: float  # passes of a 3x3 blur that stops at steps of `blur_mm`
    blur_mm: float
    flying: float  # how far edge pixels float towards the surface behind
    baseline_mm: float  # to the projector or second camera, along x
    rim_above: float  # pixels at an edge are lost
    hole_above: float
    dropout_above: float  # single pixels are lost
    range_mm: float  # nothing is read beyond it
    noise_mm: float
    ripple_mm: float
    sag_mm: float  # light that bounces twice pushes rims back
    speckle_above: float  # false readings where there is no signal
    disparity_step: float  # in 1 / mm
    step_mm: float
    speckle_mm: float  # how far false readings scatter
    hollow_px: float  # light bounces about in hollows up to this wide
    hollow_gain: float  # and deepens them by so many times their depth
    sunk_mm: float  # it also sinks into skin
    fill_px: float  # holes are filled for so many pixels
    fill_from: float  # 0 for the left, 1 for the furthest neighbour and 2 for the nearest

    @property
    def furthest_mm(self) -> float:
        """Nothing beyond this changes the readings. It is infinite if there may be false ones."""
        return np.inf if self.speckle_above < NEVER else self.range_mm + 5 * _FADE_MM


_FAULTS = len(Faults._fields)


@cache
def _noise(width: int) -> Array:
    """Unit noise of each grain, repeated so that a row fits at any offset within a tile."""
    white = np.random.default_rng(0).standard_normal((len(_GRAINS_PX), TILE_PX, TILE_PX))
    tiles = np.array(
        [gaussian_filter(w, g, mode="wrap") for w, g in zip(white, _GRAINS_PX, strict=True)]
    )
    steps = np.rint(tiles / (tiles.std(axis=(1, 2), keepdims=True) * _NOISE_STEP)).clip(-127, 127)
    return np.pad(steps.astype(np.int8), ((0, 0), (0, 0), (0, width)), mode="wrap")


@inlined
def _row(noise: Array, offsets: Ints, field: int, y: int) -> int:
    """Where among all the noise a field's row begins."""
    line = _GRAIN_OF[field] * TILE_PX + (offsets[field, 0] + y & TILE_PX - 1)
    return line * noise.shape[2] + offsets[field, 1]  # type: ignore[no-any-return]


@inlined
def _unit(noise: Array, at: int) -> Lanes:
    return lanes.floats(lanes.load(noise, (0, 0, at))) * _NOISE_STEP


@inlined
def _across(image: Floats, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """Pixels between their neighbours. At the border, a pixel is its own neighbour."""
    own, columns = lanes.load(image, (y, x)), lanes.counting(x)
    left = lanes.where(columns > 0, lanes.load(image, (y, x - 1)), own)
    return left, own, lanes.where(columns < image.shape[1] - 1, lanes.load(image, (y, x + 1)), own)


@inlined
def _around(image: Floats, y: int) -> tuple[int, int]:
    return y - (y > 0), y + (y + 1 < len(image))


@bare_kernel
def _far_where_empty(depth: Floats, top: int, left: int, width: int, out: Floats) -> None:
    """Columns of `out` beyond `width` repeat the last."""
    for y in range(len(out)):
        for x in range(0, out.shape[1], LANES):
            z = lanes.load_within(depth, (top + y, left + x))
            z = lanes.where(lanes.counting(x) < width, z, depth[top + y, left + width - 1])
            lanes.store(out, (y, x), lanes.where(z > 0, z, _FAR_MM))


@bare_kernel
def _spread(image: Floats, sign: float, out: Floats) -> None:
    """Each pixel becomes the nearest of the nine around it or, if `sign` is -1, the furthest."""
    for y in range(len(image)):
        above, below = _around(image, y)
        before = own = lanes.filled(np.inf)
        for x in range(0, image.shape[1] + LANES, LANES):
            after = lanes.filled(np.inf)
            if x < image.shape[1]:
                over, under = lanes.load(image, (above, x)), lanes.load(image, (below, x))
                after = lanes.minimum(sign * over, sign * under)
                after = lanes.minimum(after, sign * lanes.load(image, (y, x)))
            if x:
                z = lanes.minimum(lanes.to_the_left(before, own), lanes.to_the_right(own, after))
                lanes.store(out, (y, x - LANES), sign * lanes.minimum(z, own))
            before, own = own, after


@bare_kernel
def _misshape(
    depth: Floats,
    closed: Floats,
    grown: Floats,
    noise: Array,
    offsets: Ints,
    gap_above: float,
    fatten_above: float,
) -> None:
    """Close gaps and fatten outlines, in place."""
    for y in range(len(depth)):
        gaps, fatten = _row(noise, offsets, _GAPS, y), _row(noise, offsets, _FATTEN, y)
        for x in range(0, depth.shape[1], LANES):
            shut, spread = lanes.load(closed, (y, x)), lanes.load(grown, (y, x))
            z = lanes.where(_unit(noise, gaps + x) > gap_above, shut, lanes.load(depth, (y, x)))
            spreads = (_unit(noise, fatten + x) > fatten_above) & (z - spread > _EDGE_MM)
            lanes.store(depth, (y, x), lanes.where(spreads, spread, z))


@bare_kernel
def _fray(depth: Floats, noise: Array, offsets: Ints, ragged_px: float, out: Floats) -> None:
    """Each pixel comes from a little way off."""
    height, width = depth.shape
    for y in range(height):
        across, along = (
            _row(noise, offsets, _RAGGED_X, y + 1),
            _row(noise, offsets, _RAGGED_Y, y + 1),
        )
        for x in range(0, width, LANES):
            u = lanes.floats(lanes.counting(x)) + 0.5 + _unit(noise, across + x + 1) * ragged_px
            v = y + 0.5 + _unit(noise, along + x + 1) * ragged_px
            column, row = (
                lanes.ints(lanes.clip(u, 0, width - 1)),
                lanes.ints(lanes.clip(v, 0, height - 1)),
            )
            lanes.store(out, (y, x), lanes.gather(depth, row * width + column))


@inlined
def _blurred(before: Lanes, own: Lanes, after: Lanes, limit: float) -> Lanes:
    a, b = before - own, after - own
    a, b = (
        lanes.where(lanes.absolute(a) < limit, a, 0),
        lanes.where(lanes.absolute(b) < limit, b, 0),
    )
    return own + (a + b) * 0.27


@bare_kernel
def _blur(image: Floats, passes: int, limit: float, spare: Floats) -> None:
    for _ in range(passes):
        for y in range(len(image)):
            for x in range(0, image.shape[1], LANES):
                left, own, right = _across(image, y, x)
                lanes.store(spare, (y, x), _blurred(left, own, right, limit))
        for y in range(len(image)):
            above, below = _around(image, y)
            for x in range(0, image.shape[1], LANES):
                over, under = lanes.load(spare, (above, x)), lanes.load(spare, (below, x))
                lanes.store(image, (y, x), _blurred(over, lanes.load(spare, (y, x)), under, limit))


@bare_kernel
def _read(
    image: Floats, noise: Array, offsets: Ints, numbers: Floats, furthest_mm: float, out: Floats
) -> None:
    """What the camera reports. `numbers` are the faults and the hand's depth: a tuple is slow."""
    faults, hand_mm = Faults(*to_fixed_tuple(numbers, _FAULTS)), numbers[_FAULTS]  # type: ignore[call-arg]
    for y in range(len(image)):
        above, below = _around(image, y)
        rims, holes = _row(noise, offsets, _RIMS, y), _row(noise, offsets, _HOLES, y)
        whites, ripples = _row(noise, offsets, _NOISE, y), _row(noise, offsets, _RIPPLE, y)
        sparks, patches = _row(noise, offsets, _SPECKLE, y), _row(noise, offsets, _GAPS, y)
        for x in range(0, image.shape[1], LANES):
            left, z, right = _across(image, y, x)
            if not lanes.bits(z < furthest_mm):
                lanes.store(out, (y, x), lanes.filled(0))
                continue
            white, ripple = _unit(noise, whites + x), _unit(noise, ripples + x)
            spark, patch = _unit(noise, sparks + x), _unit(noise, patches + x)
            drop = lanes.maximum(lanes.load(image, (above, x)), lanes.load(image, (below, x)))
            drop = lanes.maximum(drop, lanes.maximum(left, right)) - z
            rim, unseen = drop > _EDGE_MM, z + patch * _FADE_MM > faults.range_mm
            weak = lanes.clip(z * (1 / hand_mm), 1, 2.5)
            z += (white * faults.noise_mm + ripple * faults.ripple_mm) * weak
            z += faults.sag_mm * lanes.minimum(drop * (1 / _EDGE_MM), 1)
            floats = lanes.minimum(drop, 200) * (faults.flying / 2) * lanes.maximum(spark, 0)
            z += lanes.where(rim, floats, 0)
            lost = unseen | rim & (_unit(noise, rims + x) > faults.rim_above)
            lost |= (_unit(noise, holes + x) > faults.hole_above) | (spark < -faults.dropout_above)
            z = lanes.where(lost, 0, z)
            if faults.speckle_above < NEVER:
                false = unseen & (0.6 * spark + patch > faults.speckle_above)
                guess = hand_mm * (1.2 + 0.006 * faults.speckle_mm * ripple)
                z = lanes.where(false, lanes.maximum(guess + white * faults.speckle_mm, 0), z)
            if faults.disparity_step > 0:
                steps = lanes.rint(1 / (lanes.maximum(z, 1) * faults.disparity_step))
                z = lanes.where(z > 0, 1 / (lanes.maximum(steps, 1) * faults.disparity_step), 0)
            if faults.step_mm > 0:
                z = lanes.rint(z / faults.step_mm) * faults.step_mm
            lanes.store(out, (y, x), z)


@bare_kernel
def _shadow(image: Floats, shift: float, read: Floats) -> None:
    """Walking away from the projector, a point is in shadow if it lies in a projector column
    that a nearer point has already passed."""
    width = image.shape[1]
    for y in range(len(image)):
        reach = lanes.filled(-np.inf)
        for walked in range(0, width, LANES):
            at = y, walked if shift > 0 else width - LANES - walked
            z = lanes.load(image, at) if shift > 0 else lanes.flipped(lanes.load(image, at))
            column = lanes.floats(lanes.counting(walked)) + abs(shift) / z
            passed = lanes.maximum(lanes.running_maximum(column), reach)
            reach, behind = lanes.last(passed), passed - column
            behind = behind if shift > 0 else lanes.flipped(behind)
            lanes.store(read, at, lanes.load(read, at) * lanes.where(behind <= 1, 1, 0))


@bare_kernel
def _fill_holes(depth: Floats, reach: float, source: float, ages: Ints) -> None:
    """As a camera's own software does: each lost pixel takes from those before it."""
    for y in range(1, len(depth)):
        for x in range(1, depth.shape[1]):
            if depth[y, x] > 0:
                ages[x] = 0
                continue
            left, above = depth[y, x - 1], depth[y - 1, x]
            upwards = source > 0 and above > 0 and (left == 0 or (above > left) == (source == 1))
            ages[x] = 1 + (ages[x] if upwards else ages[x - 1])
            if ages[x] <= reach:
                depth[y, x] = above if upwards else left


class Sensor:
    """Reads clean images of one shape. Each reading lasts until the next."""

    def __init__(self, shape: tuple[int, int]) -> None:
        width = whole_lanes(shape[1])
        self._room, self._noise = (
            lanes.aligned((_PLANES * shape[0] * width,)),
            _noise(width + 2 * LANES),
        )

    def read(
        self,
        clean: Floats,
        window: Window,
        faults: Faults,
        offsets: Ints,
        focal: float,
        hand_mm: float,
    ) -> Floats:
        """A window of a contiguous float32 image, as a camera reads it.

        `offsets`, (NOISE_FIELDS, 2) below TILE_PX, choose the noise.
        """
        (rows, columns), noise = window, self._noise
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if rows.start or columns.start:
            offsets = offsets + (rows.start, columns.start)
        room = self._room[: _PLANES * height * whole_lanes(width)].reshape(_PLANES, height, -1)
        depth, grown, closed, spare = room[0], room[1], room[2], room[3]
        _far_where_empty(clean, rows.start, columns.start, width, depth)
        if faults.hollow_gain:
            deepen_hollows(depth, hand_mm, faults.hollow_px, faults.hollow_gain, faults.sunk_mm)
        if min(faults.gap_above, faults.fatten_above) < NEVER:
            _spread(depth, 1.0, shut := grown)
            gap = int(faults.gap_px) * (faults.gap_above < NEVER)
            for sign in (1.0,) * (gap - 1) + (-1.0,) * gap:
                _spread(shut, sign, closed)
                shut, closed, spare = closed, spare, closed
            _misshape(depth, shut, grown, noise, offsets, faults.gap_above, faults.fatten_above)
        image, read = grown, depth
        _fray(depth, noise, offsets, faults.ragged_px, image)
        _blur(image, int(faults.blurs), faults.blur_mm, read)
        numbers = np.array((*faults, hand_mm), np.float32)
        _read(image, noise, offsets, numbers, faults.furthest_mm, read)
        if faults.baseline_mm:
            _shadow(image, faults.baseline_mm * focal, read)
        if faults.fill_px:
            _fill_holes(read, faults.fill_px, faults.fill_from, np.zeros(read.shape[1], np.int32))
        return np.asarray(read[:, :width])


def rehearse_sensor() -> None:
    """Run every kernel of the sensor, so that a second process can compile them."""
    clean, every = np.full((LANES, LANES), 600, np.float32), Faults(*[1.0] * _FAULTS)
    offsets, whole = np.zeros((NOISE_FIELDS, 2), np.int64), slice(0, LANES)
    Sensor(clean.shape).read(clean, (whole, whole), every, offsets, 500.0, 600.0)
