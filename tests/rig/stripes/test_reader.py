"""Inference against enumeration, widening, and the frames that recognition gets."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import convolve2d

from handfarm.core.transforms import affine, compose, rotation_about
from handfarm.handmodel.mesh import PALM_PART
from handfarm.rig.simulator.lighting import draw
from handfarm.rig.simulator.stills import backdrop, solid
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.rig.stripes.geometry import choose_pattern
from handfarm.rig.stripes.inference import UNKNOWN, Graph, infer
from handfarm.rig.stripes.reader import StripeReader
from handfarm.rig.stripes.segments import Segments
from handfarm.rig.stripes.widening import widened_depth

pytestmark = pytest.mark.slow

RIG = simulated_rig()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6))
def test_places_on_a_tree_are_those_that_enumeration_finds(seed):
    random, count, stripes = np.random.default_rng(seed), 5, 6
    table = np.pad(random.lognormal(0, 2, (count, stripes)), [(0, 0), (0, 58)]).astype("f4")
    pairs = [random.permutation([k, random.integers(k)]) for k in range(1, count)]
    joints = np.c_[pairs, random.integers(3, size=count - 1)].astype("u4")
    trust = random.uniform(0.1, 0.99, count - 1).astype("f4")
    every = np.array(list(product(range(stripes), repeat=count)))
    odds = table[np.arange(count), every].prod(axis=1, dtype=float)
    for (a, b, step), holds in zip(joints, trust, strict=True):
        odds *= holds * stripes * (every[:, b] - every[:, a] == step) + 1 - holds
    chances = np.array([np.bincount(column, odds) for column in every.T]) / odds.sum()

    segments = Segments(None, None, np.zeros((count, 4), "u4"), joints, None, None, None)
    graph, places = (
        Graph(segments, trust, np.arange(count - 1), None),
        np.full(count, UNKNOWN, "i2"),
    )
    infer(graph, table, stripes, np.arange(count, dtype="u2"), places, 0.6)
    assert list(places) == list(np.where(chances.max(1) > 0.6, chances.argmax(1), UNKNOWN))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 30), st.integers(1, 40), st.integers(0, 4), st.floats(0.01, 0.5))
def test_widening_fills_a_gap_with_the_mean_of_the_readings_around(bands, width, reach, share):
    random, band = np.random.default_rng(0), max(reach, 1)
    rows = reach and random.integers(1, 4, width)[-1]
    near = (random.random((bands, width)) < share) / random.uniform(300, 900, (bands, width))
    window, height = np.ones((2 * rows + 1, 2 * reach + 1)), bands * band - band // 2
    mean = convolve2d(near, window, "same") / np.maximum(convolve2d(near > 0, window, "same"), 1)
    expected = np.where(near > 0, near, mean).repeat(band, axis=0)[:height]
    depth = widened_depth(near.astype("f4"), band, reach, rows, height)
    np.testing.assert_allclose(depth * expected, expected > 0, atol=1e-5)
    assert not depth[expected == 0].any()


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_a_slanting_board_is_read_where_it_is_however_the_camera_is_turned(degrees):
    roll = affine(rotation_about(2, np.radians(degrees)), np.zeros(3))
    placement = compose(RIG.projector_from_camera, roll)
    pattern = choose_pattern(RIG.camera, RIG.projector, placement)
    rig = replace(RIG, projector_from_camera=placement, pattern=pattern)
    board = trimesh.creation.box([300, 300, 1])
    board.apply_transform(trimesh.transformations.rotation_matrix(0.7, [1, 1, 0]))
    scene = [solid(board.apply_translation([0, 0, 900]))]
    errors = StripeReader(rig)(photograph_stripes(rig, scene)).depth - draw(scene, rig.camera)[0]
    assert abs(errors[220:360, 310:450].mean()) < 0.1 and errors[220:360, 310:450].std() < 0.6


def test_lone_fingers_that_show_three_lines_in_a_row_are_read_before_a_wall():
    found = []
    for seed, x in enumerate(range(-150, 200, 50)):
        finger = trimesh.creation.cylinder(7, segment=[[x, -30, 750], [x + 30, 30, 750]])
        scene = [backdrop(1400), solid(finger, PALM_PART)]
        true, depth = (
            draw(scene, RIG.camera)[0],
            StripeReader(RIG)(photograph_stripes(RIG, scene, seed)).depth,
        )
        found.append(np.mean(abs(depth - true)[true < 800] < 10))
    assert min(found) > 0.5


def test_a_fingers_shadow_takes_the_depth_of_the_palm_but_a_gap_between_fingers_stays():
    def block(left, right, z):
        return solid(trimesh.creation.box(bounds=[[left, -50, z], [right, 50, z + 1]]), PALM_PART)

    scene = [block(-200, 0, 760), block(-40, -20, 700), block(24, 44, 740)]
    depth = StripeReader(RIG)(photograph_stripes(RIG, scene)).depth[260:320]
    # The shadow is 20 pixels wide, and ends at x = 326. The gap is from 384 to 416.
    assert np.all(abs(depth[:, 300:320] - 760) < 5)
    assert not depth[:, 390:410].any()
