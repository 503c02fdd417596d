from collections import deque
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
import trimesh

from handfarm.handmodel.mesh import PALM_PART
from handfarm.rig.simulator.lighting import Studio
from handfarm.rig.simulator.stills import backdrop, solid
from handfarm.rig.simulator.stripes import photograph_stripes, photograph_white, simulated_rig
from handfarm.rig.sources.live import Arrival, Outage
from handfarm.rig.sources.opening import open_source
from handfarm.rig.sources.options import SourceOptions
from handfarm.rig.sources.striped import with_colour
from handfarm.rig.stripes.alternation import Pair, best_pair
from handfarm.rig.stripes.reader import StripeReader

pytestmark = pytest.mark.slow
BALL = solid(trimesh.creation.icosphere(3, 60).apply_translation([170, 110, 800]), PALM_PART)
SCENE = [BALL, backdrop(1100)]


@pytest.fixture(scope="module")
def pair():
    rig = simulated_rig()
    return Pair(photograph_stripes(rig, SCENE), photograph_white(rig, SCENE))


class Bench:
    """A projector, and a camera whose pictures lag, and are torn when the slide changes."""

    def __init__(self, pair, lag):
        self._pair, self._slides = pair, deque([False] * (lag + 2), lag + 2)

    def show(self, slide):
        self._slides.append(bool(slide.all()))

    def arrivals(self):
        for number in count():
            old, new = (self._pair[white] for white in islice(self._slides, 2))
            yield Arrival(number, number / 30, np.vstack([old[:300], new[300:]]))


@pytest.mark.parametrize("lag", range(5))
def test_each_cycle_gives_whole_pictures_whatever_the_lag(pair, lag):
    bench = Bench(pair, lag)
    frames = with_colour(bench.arrivals(), bench, np.zeros((2, 2, 3), np.uint8), Pair)
    for timed in islice(frames, 2, 5):
        assert np.array_equal(timed.frame, pair)


def test_without_white_light_there_is_no_colour_and_an_outage_passes_through(pair):
    assert best_pair([pair.striped] * 4).white is None
    (timed,) = with_colour([Arrival(0, 0, lost := Outage())], None, pair.striped, Pair)
    assert timed.frame is lost


def test_colour_lies_on_the_depth_through_a_distorting_lens():
    rig = simulated_rig()
    rig = replace(rig, camera=replace(rig.camera, distortion=(-0.4, 0, 0, 0)))
    white = photograph_white(rig, SCENE, studio=Studio(lamp=0.7))  # so that no colour clips
    frame = StripeReader(rig)(photograph_stripes(rig, SCENE), white=white)
    red, _, blue = np.moveaxis(frame.colour.astype(float), 2, 0)
    ball, wall = (frame.depth > 0) & (frame.depth < 900), frame.depth > 1000
    assert np.mean((red > 1.15 * blue)[ball]) > 0.95 and np.mean((red > 1.15 * blue)[wall]) < 0.02


def test_the_simulator_gives_colour_when_asked():
    with open_source("sim:a", SourceOptions(colour=True)) as source:
        frame = next(iter(source.frames)).frame
    assert frame.colour.shape == (*frame.depth.shape, 3)
