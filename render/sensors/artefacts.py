"""Applying a depth camera's faults to a clean image."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.ndimage import gaussian_filter

from ...core.arrays import Array, Floats, Ints, kernel
from .multipath import deepen_hollows

TILE_PX = 512
NOISE_FIELDS = 9
NEVER = 9.0
"""A threshold that unit noise does not reach."""
_FAR_MM, _EDGE_MM = np.float32(2e4), np.float32(14)
_FADE_MM = np.float32(55)  # Readings fade out in patches around the end of the range.
_VECTOR_PX = 16  # as many as a vector register or a cache line holds
_SQUARE = np.ones((3, 3), np.uint8)
_GRAINS_PX = (0.0, 1.1, 2.2, 5.0)
# The grain of each field: gaps, fattening, two for raggedness, rims, holes, noise, ripple, speckle.
# numba would compile `_row` anew for each plain int.
_FIELDS = np.arange(NOISE_FIELDS)
_GAPS, _FATTEN, _RAGGED_X, _RAGGED_Y, _RIMS, _HOLES, _NOISE, _RIPPLE, _SPECKLE = _FIELDS
_GRAIN_OF = np.array([3, 2, 1, 1, 1, 2, 0, 2, 0])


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
        return np.inf if self.speckle_above < NEVER else self.range_mm + 5 * float(_FADE_MM)


_FAULTS = len(Faults._fields)


@cache
def _noise(height: int, width: int) -> Floats:
    """Unit noise of each grain, repeated so that an image fits at any offset within a tile."""
    white = np.random.default_rng(0).standard_normal((len(_GRAINS_PX), TILE_PX, TILE_PX))
    tiles = np.array(
        [gaussian_filter(w, g, mode="wrap") for w, g in zip(white, _GRAINS_PX, strict=True)]
    )
    tiles /= tiles.std(axis=(1, 2), keepdims=True)
    return np.pad(tiles.astype(np.float32), ((0, 0), (0, height), (0, width)), mode="wrap")


def _emit_prefetch(context: Any, build: Any, signature: Any, arguments: Any) -> None:
    (array, at), word = arguments, ir.IntType(32)
    data = context.make_array(signature.args[0])(context, build, array).data
    address = build.bitcast(build.gep(data, [at]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    prefetch = build.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    build.call(prefetch, [address, word(0), word(3), word(1)])  # to read, soon, as data


_prefetch: Any = extending.intrinsic(
    lambda _, array, at: (types.void(array, types.intp), _emit_prefetch)
)
"""Start loading an array's flat index `at`, which may lie beyond it, into the cache."""


@kernel
def _row(noise: Floats, offsets: Ints, field: Any, y: int) -> Floats:
    """The noise is larger than the cache, in rows too short for the processor to foresee."""
    grain, top, left = _GRAIN_OF[field], offsets[field, 0] + y, offsets[field, 1]
    ahead = (grain * noise.shape[1] + top + 2) * noise.shape[2] + left
    for line in range(9):  # a crop's width
        _prefetch(noise, ahead + _VECTOR_PX * line)
    return noise[grain, top, left:]


@kernel
def _far_where_empty(depth: Floats) -> Floats:
    height, width = depth.shape
    out = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            out[y, x] = depth[y, x] if depth[y, x] > np.float32(0) else _FAR_MM
    return out


@kernel
def _misshape(
    depth: Floats, closed: Floats, grown: Floats, noise: Floats, offsets: Ints, faults: Faults
) -> Floats:
    """Close gaps, fatten and fray outlines. The result has a border of one pixel."""
    height, width = depth.shape
    shaped = np.empty((height, width), np.float32)
    for y in range(height):
        gaps, fatten = _row(noise, offsets, _GAPS, y), _row(noise, offsets, _FATTEN, y)
        for x in range(width):
            own, shut, spread = depth[y, x], closed[y, x], grown[y, x]
            z = shut if gaps[x] > faults.gap_above else own
            spreads = (fatten[x] > faults.fatten_above) & (z - spread > _EDGE_MM)
            shaped[y, x] = spread if spreads else z
    out, half = np.empty((height + 2, width + 2), np.float32), np.float32(0.5)
    right, bottom, zero = np.float32(width - 1), np.float32(height - 1), np.float32(0)
    # Finding the sources vectorises, given whole vectors, and fetching them does not.
    sources, flat = (
        np.empty(-(-(width + 2) // _VECTOR_PX) * _VECTOR_PX, np.uint32),
        shaped.reshape(-1),
    )
    for y in range(height + 2):
        across, along = _row(noise, offsets, _RAGGED_X, y), _row(noise, offsets, _RAGGED_Y, y)
        for x in range(len(sources)):
            u = np.float32(np.int32(x)) - half + across[x] * faults.ragged_px
            v = np.float32(y) - half + along[x] * faults.ragged_px
            u, v = np.floor(min(max(u, zero), right)), np.floor(min(max(v, zero), bottom))
            sources[x] = np.int32(np.int32(v) * np.int32(width) + np.int32(u))
        for x in range(width + 2):
            out[y, x] = flat[sources[x]]
    return out


@kernel
def _blur(image: Floats, passes: int, limit: float) -> None:
    source, target = image.reshape(-1), np.empty(image.size, np.float32)
    for step in range(2 * passes):  # An even number of swaps leaves the result in the image.
        stride = image.shape[1] if step % 2 else 1
        before, own, after = source[: -2 * stride], source[stride:-stride], source[2 * stride :]
        blurred = target[stride:-stride]
        for i in range(len(own)):
            a, b = before[i] - own[i], after[i] - own[i]
            a, b = a if abs(a) < limit else np.float32(0), b if abs(b) < limit else np.float32(0)
            blurred[i] = own[i] + (a + b) * np.float32(0.27)
        for i in range(stride):
            target[i], target[len(source) - 1 - i] = source[i], source[len(source) - 1 - i]
        source, target = target, source


@kernel
def _shadow(line: Floats, depth: Floats, shift: Any, spare: Floats) -> None:
    """Walking away from the projector, a point is in shadow if it lies in a projector column
    that a nearer point has already passed."""
    width, reach = len(line), np.float32(-1e9)
    for x in range(width):
        spare[0, x] = (
            np.float32(np.int32(x if shift > 0 else width - 1 - x)) + abs(shift) / depth[x]
        )
    for i in range(width):
        x = np.uint64(i if shift > 0 else width - 1 - i)  # type: ignore[assignment]
        spare[1, x], reach = reach, max(reach, spare[0, x])
    for x in range(width):
        line[x] *= np.float32(spare[0, x] >= spare[1, x] - np.float32(1))


@kernel
def _read(
    image: Floats, noise: Floats, offsets: Ints, faults: Faults, focal: Any, hand_mm: Any
) -> Floats:
    """What the camera reports of a bordered image."""
    height, width = image.shape[0] - 2, image.shape[1] - 2
    out, zero, one = np.empty((height, width), np.float32), np.float32(0), np.float32(1)
    spare = np.empty((2, width), np.float32)
    for y in range(height):
        above, row, below, line = image[y], image[y + 1], image[y + 2], out[y]
        rims, holes = _row(noise, offsets, _RIMS, y), _row(noise, offsets, _HOLES, y)
        white, ripple = _row(noise, offsets, _NOISE, y), _row(noise, offsets, _RIPPLE, y)
        sparks, patches = _row(noise, offsets, _SPECKLE, y), _row(noise, offsets, _GAPS, y)
        for x in range(width):
            z = row[x + 1]
            drop = max(row[x], row[x + 2], above[x + 1], below[x + 1]) - z
            rim, unseen = drop > _EDGE_MM, z + patches[x] * _FADE_MM > faults.range_mm
            weak = min(max(z / hand_mm, one), np.float32(2.5))
            z += (white[x] * faults.noise_mm + ripple[x] * faults.ripple_mm) * weak
            z += faults.sag_mm * min(drop / _EDGE_MM, one)
            floats = min(drop, np.float32(200)) * faults.flying * max(sparks[x], zero)
            z += floats * np.float32(0.5) if rim else zero
            lost = (rim & (rims[x] > faults.rim_above)) | (holes[x] > faults.hole_above)
            lost |= unseen | (sparks[x] < -faults.dropout_above)
            false = unseen & (np.float32(0.6) * sparks[x] + patches[x] > faults.speckle_above)
            guess = hand_mm * (np.float32(1.2) + np.float32(0.006) * faults.speckle_mm * ripple[x])
            guess += white[x] * faults.speckle_mm
            line[x] = max(np.float32(guess), zero) if false else (zero if lost else z)
        if faults.disparity_step > 0:
            for x in range(width):
                steps = np.rint(one / (max(line[x], one) * faults.disparity_step))
                line[x] = one / (max(steps, one) * faults.disparity_step) if line[x] > 0 else zero
        if faults.step_mm > 0:
            for x in range(width):
                line[x] = np.rint(line[x] / faults.step_mm) * faults.step_mm
        if faults.baseline_mm != 0:
            _shadow(line, row[1:], np.float32(faults.baseline_mm * focal), spare)
    return out


@kernel
def _fill_holes(depth: Floats, reach: int, source: int) -> None:
    """As a camera's own software does: each lost pixel takes from those before it."""
    ages = np.zeros(depth.shape[1], np.int32)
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


@kernel
def _spoil(
    depth: Floats, closed: Floats, grown: Floats, noise: Floats, offsets: Ints, numbers: Floats
) -> Floats:
    """`numbers` are the faults, the focal length and the hand's depth: a tuple is slow to pass."""
    faults = Faults(*to_fixed_tuple(numbers, _FAULTS))  # type: ignore[call-arg]
    image = _misshape(depth, closed, grown, noise, offsets, faults)
    _blur(image, int(faults.blurs), faults.blur_mm)
    read = _read(image, noise, offsets, faults, numbers[-2], numbers[-1])
    if faults.fill_px > 0:
        _fill_holes(read, int(faults.fill_px), int(faults.fill_from))
    return read


def sense(
    depth: Floats,
    faults: Faults,
    offsets: Ints,
    focal: float,
    hand_mm: float,
    canvas: tuple[int, int],
) -> Floats:
    """A clean (H, W) float32 image as a camera reads it.

    `offsets`, (NOISE_FIELDS, 2) below TILE_PX, choose the noise. `canvas` bounds the image's size.
    """
    noise, depth = _noise(canvas[0] + 2, canvas[1] + 2 + _VECTOR_PX), _far_where_empty(depth)
    if faults.hollow_gain:
        deepen_hollows(depth, hand_mm, faults.hollow_px, faults.hollow_gain, faults.sunk_mm)
    grown: Array = cv2.erode(depth, _SQUARE)
    wide = grown if faults.gap_px == 1 else cv2.erode(depth, _SQUARE, iterations=int(faults.gap_px))
    closed: Array = cv2.dilate(wide, _SQUARE, iterations=int(faults.gap_px))
    numbers = np.array((*faults, focal, hand_mm), np.float32)
    return _spoil(depth, closed, grown, noise, offsets, numbers)
