import numba
import numpy as np
import pytest

from handfarm.core import lanes

ROW = np.random.default_rng(0).normal(0, 40, lanes.LANES).astype(np.float32)


@pytest.mark.slow
def test_lanes_give_what_numpy_gives():
    @numba.njit
    def compute(row, places, out):
        a = lanes.load(row, 0)
        results = (
            (2 - a) * a / 3,
            lanes.where((a > 0) & (a <= 30), lanes.sqrt(a), lanes.floor(a)),
            lanes.clip(a, -5, 7),
            lanes.floats(lanes.ints(a) >> 1 | lanes.counting(3)),
            lanes.running_maximum(lanes.flipped(a)),
            lanes.last(a),
            lanes.gather(row, lanes.load(places, 0)),
        )
        for i, result in enumerate(results):
            lanes.store(out, (i, 0), result)
        return lanes.bits(a < 0)

    places, out = np.arange(16, dtype=np.uint8) * 5 % 16, np.empty((7, 16), np.float32)
    bits = compute(ROW, places, out)
    assert bits == sum(1 << int(i) for i in np.flatnonzero(ROW < 0))
    expected = (
        (2 - ROW) * ROW / 3,
        np.where((ROW > 0) & (ROW <= 30), np.sqrt(abs(ROW)), np.floor(ROW)),
        ROW.clip(-5, 7),
        ROW.astype(int) >> 1 | np.arange(3, 19),
        np.maximum.accumulate(ROW[::-1]),
        np.full(16, ROW[-1]),
        ROW[places],
    )
    assert np.array_equal(out, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint16])
def test_lanes_within_a_row_touch_nothing_beyond_it(dtype):
    @numba.njit
    def copy(source, x, target, loaded):
        lanes.store(loaded, 0, lanes.load_within(source, (0, x)))
        lanes.store_within(target, (0, x), lanes.load_within(source, (0, x)))

    source = (np.arange(42).reshape(2, 21) - 9).astype(dtype)
    for x in 0, 5, 6, 20:
        target, loaded = np.zeros_like(source), np.ones(16, dtype)
        copy(source, x, target, loaded)
        own = source[0, x : x + 16]
        assert np.array_equal(loaded, np.pad(own, (0, 16 - len(own))))
        assert np.array_equal(target[0, x : x + 16], own) and not target[1].any()


@pytest.mark.parametrize("count", [0, 1, 16, 37])
def test_blocks_hold_a_row_in_each_lane(count):
    rows = np.arange(count * 6.0).reshape(count, 2, 3)
    blocks = lanes.in_blocks(rows)
    assert all(np.array_equal(blocks[i // 16, :, i % 16], rows[i].ravel()) for i in range(count))
    assert blocks.sum() == rows.sum() and len(blocks) == -(-count // 16)
