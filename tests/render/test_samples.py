from functools import cache

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, binary_erosion

from handfarm.core.camera import project
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import PALM_PART, SCENE_PART
from handfarm.render.recipe import SENSORS, Recipe
from handfarm.render.samples import Sampler

WHOLE = {"frames": "whole", "width": 320, "height": 240, "focal": 280}
BARE = {"body": 0, "wall": 0, "desk": 0, "clutter": 0}
UNPROCESSED = {"cleared": 0, "lost_forearm": 0, "filled_holes": 0}
SIDEWAYS = np.ones((1, 3, 3), bool)


def sampler(seed=0, **settings):
    return Sampler(Recipe.from_dict({"include": "everyday", **settings}), seed)


@cache
def sensed(model):
    """The same hands before the same walls, near enough to be read at the crop's pitch."""
    near = {"camera": {"focal": 600}, "views": {"distance_mm": [500, 900]}}
    return sampler(sensor=UNPROCESSED | {"model": model}, scene=BARE | {"wall": 1}, **near).draw(
        range(96)
    )


def faults(model):
    """Shares of pixels, by what became of them."""
    ideal, depth = sensed("ideal"), sensed(model).depth.astype(float)
    clean, hand = ideal.depth.astype(float), ideal.parts >= PALM_PART
    centre = ideal.hands[0].centre[:, 2, None, None]
    wall = (ideal.parts == SCENE_PART) & (clean > centre + 150)
    inner = binary_erosion(hand, SIDEWAYS, 3)
    rim, ring = hand & ~binary_erosion(hand, SIDEWAYS), binary_dilation(hand, SIDEWAYS) & wall
    beside = binary_dilation(hand, np.ones((1, 1, 9), bool)) & wall
    distant = wall & ~binary_dilation(ideal.parts > SCENE_PART, SIDEWAYS, 25)
    floating = (depth > clean + 25) & (depth < clean + 120)
    return {
        "noise": np.mean((depth != clean)[inner]),
        "error_mm": np.median(abs(depth - clean)[inner]),
        "holes": np.mean(depth[inner] == 0),
        "shadows": np.mean(depth[beside] == 0) - np.mean(depth[distant] == 0),
        "fattened": np.mean(abs(depth - centre)[ring] < 100),
        "flying": np.mean(floating[rim]),
        "speckle": np.mean(((depth > 0) & (depth < clean - 100))[distant]),
    }


@pytest.mark.parametrize("settings", [{}, {"camera": WHOLE}, {"include": [], "free": True}])
@pytest.mark.slow
def test_a_sample_does_not_depend_on_its_batch(settings):
    together, rows = sampler(**settings).draw(range(24)), [17, 2, 23]
    for batch in (rows, rows[:1]):
        apart = sampler(**settings).draw(batch)
        for name in ("depth", "edges", "parts", "lenses", "sensor"):
            assert np.array_equal(getattr(apart, name), getattr(together, name)[batch]), name
        assert np.array_equal(apart.hands[0].points, together.hands[0].points[batch])
    assert not np.array_equal(sampler(1, **settings).draw(rows).depth, together.depth[rows])


def test_the_default_draws_from_the_three_real_sensors():
    assert {SENSORS[i] for i in sampler().draw(range(40)).sensor} == set(SENSORS) - {"ideal"}


def test_the_ideal_sensor_reports_exactly_what_was_drawn():
    ideal, drawn = sampler(sensor={"model": "ideal"}, camera=WHOLE), []
    render = ideal.renderer

    def spy(*arguments):
        depth, parts = render(*arguments)
        drawn.append(depth.copy())
        return depth, parts

    ideal.renderer = spy
    samples = ideal.draw(range(16))
    assert abs(samples.depth - np.concatenate(drawn)).max() <= 0.501
    assert np.array_equal(samples.depth > 0, samples.parts > 0)


@pytest.mark.parametrize(
    ("model", "least"),
    [
        ("structured-light", {"shadows": 0.15}),
        ("time-of-flight", {"flying": 0.03, "speckle": 0.001}),
        ("stereo", {"fattened": 0.2, "holes": 0.002, "shadows": 0.1}),
    ],
)
def test_each_sensor_shows_its_faults_and_still_shows_the_hand(model, least):
    found = faults(model)
    assert all(found[name] > share for name, share in least.items()), found
    assert found["noise"] > 0.3 and found["error_mm"] < 6 and found["holes"] < 0.1, found
    assert np.array_equal(sensed(model).parts, sensed("ideal").parts)
    assert np.array_equal(sensed(model).edges, sensed("ideal").edges)


def test_structured_light_reads_distant_walls_in_steps():
    def levels(samples):
        far = (samples.parts == SCENE_PART) & (samples.depth > 1500)
        return sum(len(np.unique(d[f])) for d, f in zip(samples.depth, far, strict=True))

    assert 0 < levels(sensed("structured-light")) < levels(sensed("ideal")) / 3


@pytest.mark.parametrize("camera", [{"focal": 600}, WHOLE | {"focal": 500}])
def test_joints_lie_within_the_drawn_hand(camera):
    ideal = {"sensor": {"model": "ideal"}, "views": {"distance_mm": [600, 900]}}
    samples = sampler(camera=camera, scene=BARE, **ideal).draw(range(48))
    joints = samples.hands[0].joints.copy()
    tips, before = sk.CHAINS[:, -1], sk.CHAINS[:, -2]
    joints[:, tips] += 0.3 * (joints[:, before] - joints[:, tips])  # A tip is on the outline.
    x, y = np.rint(project(samples.lenses[:, None], joints)).astype(int).transpose(2, 0, 1)
    seen = (x >= 0) & (y >= 0) & (x < samples.depth.shape[2]) & (y < samples.depth.shape[1])
    at = np.nonzero(seen)[0], y[seen], x[seen]
    assert seen.mean() > 0.95 and (samples.parts[at] > SCENE_PART).all()
    under = joints[seen][:, 2] - samples.depth[at]
    assert under.min() > 0 and 5 < np.median(under) < 25


def test_edges_outline_the_hand_and_mark_nothing_of_the_scene():
    samples = sensed("ideal")
    assert not samples.edges[samples.parts <= SCENE_PART].any()
    cross = np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]])
    outline = (samples.parts >= PALM_PART) & binary_dilation(samples.parts <= SCENE_PART, cross)
    assert (samples.edges[outline] == 255).mean() > 0.98
    assert samples.edges[(samples.parts >= PALM_PART) & ~outline].any()  # Finger over palm.
