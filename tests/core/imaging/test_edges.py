import itertools

import numpy as np
import pytest

from handfarm.core.imaging.edges import STEP_MM, depth_edges


def edges(depth):
    return depth_edges(np.array([depth], np.float32))[0]


@pytest.mark.parametrize(("behind", "marked"), [(0, True), (520, True), (504, False)])
def test_a_square_is_outlined_on_its_near_side(behind, marked):
    depth, outline = np.full((12, 15), behind), np.zeros((12, 15))
    depth[3:9, 4:11], outline[3:9, 4:11], outline[4:8, 5:10] = 500, 255 * marked, 0
    assert np.array_equal(edges(depth), outline)


def test_a_steep_slope_is_no_edge():
    y, x = np.indices((20, 20))
    assert not edges(500 + 1.8 * STEP_MM * x - 1.5 * STEP_MM * y).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 9), (9, 1), (9, 2)])
def test_an_image_that_is_all_border_has_no_edges(shape):
    assert not edges(np.random.default_rng(0).integers(2, size=shape) * 500).any()


@pytest.mark.parametrize("seed", range(4))
def test_random_images_follow_the_rule_pixel_by_pixel(seed):
    random = np.random.default_rng(seed)
    depth = random.integers(500, 516, (2, 11, 37)) * (random.random((2, 11, 37)) > 0.1)
    expected = np.zeros_like(depth)
    for n, y, x in itertools.product(range(2), range(1, 10), range(1, 36)):
        for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            before, own, after = (depth[n, y + k * dy, x + k * dx] for k in (-1, 0, 1))
            slope = np.clip(own - before, 0, STEP_MM) if before else 0
            if own and (not after or after - own > STEP_MM + slope):
                expected[n, y, x] = 255
    assert np.array_equal(depth_edges(depth.astype(np.float32)), expected)
