import numpy as np
import pytest

from handfarm.core.camera import Camera
from handfarm.core.imaging.crop import CENTRE, EMPTY, HAND_CUBE, OUTSIDE, crop, crop_each

RADIUS = 60.0


def ball(camera, centre, size=(480, 640)):
    y, x = np.indices(size)
    rays = np.dstack([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, np.ones(size)])
    a, b = (rays**2).sum(-1), rays @ centre
    square = b**2 - a * (centre @ centre - RADIUS**2)
    return np.where(square > 0, (b - np.sqrt(abs(square))) / a, 0)


@pytest.mark.parametrize("seed", range(6))
def test_a_ball_looks_the_same_wherever_it_is_and_whatever_the_lens(seed):
    random = np.random.default_rng(seed)
    camera = Camera(*random.uniform(380, 520, 2), 322.0, 236.5)
    centre = np.array([*random.uniform(-0.25, 0.25, 2), 1]) * random.uniform(400, 900)
    (codes,), (turn,) = crop(ball(camera, centre), camera.lens, centre[None], HAND_CUBE)

    distance, pitch = np.linalg.norm(centre), HAND_CUBE.side_mm / HAND_CUBE.pixels
    outline = RADIUS * distance / np.sqrt(distance**2 - RADIUS**2)
    rows, columns = np.nonzero(codes > EMPTY)
    assert len(rows) * pitch**2 == pytest.approx(np.pi * outline**2, rel=0.03)
    assert [rows.mean(), columns.mean()] == pytest.approx([47.5, 47.5], abs=0.3)
    assert (int(codes.max()) - CENTRE) * HAND_CUBE.side_mm / 254 == pytest.approx(RADIUS, abs=1)
    assert turn[:, 2] == pytest.approx(centre / distance)


def test_the_border_is_told_from_the_background():
    camera = Camera.centred(500, 40, 40)
    (codes,), _ = crop(np.full((40, 40), 2000.0), camera.lens, np.array([[0, 0, 500.0]]), HAND_CUBE)
    assert set(np.unique(codes)) == {OUTSIDE, EMPTY}
    assert (codes == EMPTY).sum() == 16 * 16


def test_a_step_is_not_smeared_into_depths_between():
    depth = np.where(np.arange(200) < 100, 460.0, 560.0) * np.ones((200, 1))
    (codes,), _ = crop(
        depth, Camera.centred(300, 200, 200).lens, np.array([[0, 0, 500.0]]), HAND_CUBE
    )
    assert len(np.unique(codes)) == 2


def test_crops_of_many_images_are_those_of_each_alone():
    random = np.random.default_rng(0)
    images = [(random.uniform(450, 550, (n, 70)), np.array([130.0, 130, 35, 30])) for n in (50, 64)]
    centres, zooms = random.normal([0, 0, 500], 20, (2, 3)), random.uniform(0.8, 1.2, (2, 3))
    for i, made in enumerate(zip(*crop_each(images, centres, HAND_CUBE, zooms), strict=True)):
        alone = crop(*images[i], centres[i : i + 1], HAND_CUBE, zooms[i])
        assert made[0].std() > 9 and all(map(np.array_equal, made, (own[0] for own in alone)))


def test_an_image_with_no_pixels_lies_outside_every_crop():
    codes, _ = crop(np.zeros((0, 5), "f4"), [500, 500, 2, 0], np.array([[0, 0, 600]]), HAND_CUBE)
    assert (codes == OUTSIDE).all()
