import numpy as np
import pytest

from handfarm.core.camera import Camera, project
from handfarm.recognize.finders.seeds import find_seeds, without_pinholes


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 3), (4, 4), (37, 70)])
@pytest.mark.parametrize("lost", [0.2, 0.7])
def test_pinholes_are_filled_as_one_pixel_after_another_would_be(shape, lost):
    random = np.random.default_rng(0)
    depth = (random.uniform(300, 900, shape) * (random.random(shape) > lost)).astype("f4")
    wanted = depth.copy()
    for y, x in np.argwhere(depth[1:-2, 1:-2] == 0) + 1:
        if wanted[y, x - 1] and depth[y, x + 1 : x + 3].any():
            wanted[y, x] = wanted[y, x - 1]
        elif depth[y + 1 : y + 3, x].any():
            wanted[y, x] = wanted[y - 1, x]
    assert np.array_equal(without_pinholes(depth), wanted)


def test_things_before_a_wall_are_seeds_and_the_wall_is_none():
    lens, depth = Camera.centred(300, 320, 240).lens, np.full((240, 320), 1400, np.float32)
    depth[60:100, 60:100], depth[150:180, 220:250] = 600, 900
    seeds = find_seeds(depth, lens)
    columns, rows = project(lens, seeds).round().astype(int).T
    assert seeds[:, 2] == pytest.approx(depth[rows, columns])
    assert seeds[0, 2] == 600 and 900 in seeds[:3, 2]
    assert not np.any((abs(columns - 160) < 100) & (abs(rows - 120) < 60) & (seeds[:, 2] == 1400))
    assert find_seeds(0 * depth, lens).shape == (0, 3)
