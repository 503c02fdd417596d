import numpy as np
import pytest

from handfarm.core.frames import Frame
from handfarm.core.imaging.crop import EMPTY
from handfarm.recognize.descriptors import DESCRIPTORS
from handfarm.recognize.descriptors.colour_fourier import skin_silhouette
from handfarm.recognize.finders.clusters.finder import ClusterFinder

UP = np.array([0.0, -1.0])


def boxes(*corners):
    mask = np.zeros((96, 96), bool)
    for top, bottom, left, right in corners:
        mask[top:bottom, left:right] = True
    return mask


PALM, FINGERS = (45, 78, 32, 62), [(15, 45, 34, 40), (15, 45, 43, 49)]
HAND, FOREARM = boxes(PALM, *FINGERS), boxes((78, 96, 36, 58))
BY_DEPTH = boxes(PALM, (20, 45, 33, 41), (20, 45, 42, 50))  # The fingers are short and fat.


@pytest.mark.parametrize("wall", [(200, 200, 200), (25, 25, 25), (60, 90, 160)])
@pytest.mark.parametrize("skin", [(245, 215, 200), (200, 150, 110), (120, 80, 55), (50, 36, 30)])
@pytest.mark.parametrize("light", [(1, 1, 1), (0.6, 0.8, 1)])
def test_colour_restores_the_outline_for_any_tone_and_light(skin, wall, light):
    shading = np.linspace(0.8, 1, 96)[:, None, None]
    picture = np.where((HAND | FOREARM)[..., None], skin, wall) * shading * light
    picture += np.random.default_rng(0).normal(0, 0.7, picture.shape)
    found = skin_silhouette(picture.clip(0, 255).astype(np.uint8), BY_DEPTH, UP)
    assert (found != HAND).sum() < (BY_DEPTH != HAND).sum() / 10


@pytest.mark.slow
def test_the_finder_crops_colour_with_the_depth_and_none_gives_efd_a(whole_frames):
    (frame,), _ = whole_frames([1])
    plain = ClusterFinder().find(frame)[0]
    near = (frame.depth > 0) & (frame.depth < plain.centre_mm[2] + 100)
    colour = np.where(near[..., None], (200, 150, 110), (20, 60, 90)).astype(np.uint8)
    seen = ClusterFinder().find(Frame("", frame.depth, frame.camera, colour=colour))[0].seen
    assert np.mean(seen.colours[seen.crops > EMPTY][:, 0] > 110) > 0.95
    efd_a, efd_b = DESCRIPTORS["fourier"](10), DESCRIPTORS["colour-fourier"](10)
    assert np.array_equal(efd_b.describe(plain.seen), efd_a.describe(plain.seen))
    assert 0 < abs(efd_b.describe(seen) - efd_a.describe(seen)).max() < 0.1
