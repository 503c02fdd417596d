import numpy as np
import pytest
from scipy.spatial import ConvexHull, KDTree

from handfarm.core.draws import Draws
from handfarm.core.imaging.skinning import skin
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.contact import parting
from handfarm.handmodel.grasp import SOLIDS
from handfarm.handmodel.mesh import PARTS, hand_mesh
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import Recipe
from handfarm.render.scene.company import further_hands
from handfarm.render.scene.solids import mesh_of
from handfarm.render.scene.staging import hand_layer


def draw(count, **recipe):
    indices, sampler = np.arange(count), HandSampler(Recipe.from_dict(recipe))
    return sampler, sampler.draw(Draws.of(3, indices), indices, np.tile([0.0, 0, 600], (count, 1)))


def test_the_drawn_skin_touches_the_drawn_thing_and_is_not_deep_in_it():
    hands = draw(60, free=True, hands={"holding": 1})[1]
    assert hands.holding.all()
    mesh, gaps = hand_mesh(), []
    fingers = np.unique(mesh.faces[mesh.parts >= PARTS.index("index_1")])
    for vertices, things in zip(hand_layer(hands).vertices, hands.things, strict=True):
        body = np.flatnonzero(things[..., :3].any(axis=(1, 2)))[0]
        corners = skin(mesh_of([SOLIDS[body]], [1]), things[None, [body]])[0]
        planes = ConvexHull(corners.astype(float)).equations
        gaps.append((vertices[fingers] @ planes[:, :3].T + planes[:, 3]).max(axis=1).min())
    assert np.quantile(gaps, 0.95) < 4 and np.median(gaps) > -6 and min(gaps) > -14


@pytest.mark.parametrize("share", [0, 0.3])
def test_only_unlabelled_hands_hold_things_and_as_often_as_asked(share):
    assert draw(600, free=True, hands={"holding": share})[1].holding.mean() == pytest.approx(
        share, abs=0.05 * bool(share)
    )
    assert not draw(50, postures={"a": {}}, hands={"holding": 1})[1].holding.any()


@pytest.mark.parametrize("seed", range(3))
def test_parting_stops_where_the_last_pair_is_just_apart(seed):
    fixed, moving = np.random.default_rng(seed).normal(0, 12, (2, 20, 9, 3))
    way = np.tile([0.6, 0, 0.8], (20, 1))
    moved = moving + (parting(fixed, moving, way, 25)[:, None] * way)[:, None]
    nearest = np.linalg.norm(fixed[:, :, None] - moved[:, None], axis=-1).min(axis=(1, 2))
    assert nearest == pytest.approx(25)


def test_hands_that_are_to_touch_do():
    sampler, first = draw(40, include="everyday")
    rows = np.arange(40)
    second = further_hands(sampler, Draws.of(4, rows), rows, [first], rows % 2 == 0)
    skins = zip(hand_layer(first).vertices, hand_layer(second).vertices, strict=True)
    gaps = np.array([KDTree(a).query(b)[0].min() for a, b in skins])
    assert np.median(gaps[::2]) < 12 and np.median(gaps[1::2]) > 60


def test_children_have_short_hands_that_are_broad_for_their_length():
    shapes = draw(1500, postures={"a": {}}, hands={"children": 0.5})[1].shapes
    length, build = shapes["length_mm"], shapes["breadth_mm"] / shapes["length_mm"]
    assert 110 <= length.min() < 113 and 215 < length.max() <= 230
    assert np.mean(length < 150) == pytest.approx(0.5 * 40 / 55, abs=0.04)
    assert build[length > 175].mean() < build[length < 130].mean() < 0.49
    narrow = draw(300, postures={"a": {}}, hands={"length_mm": [110, 140]})[1]
    assert narrow.shapes["length_mm"].mean() == pytest.approx(125, abs=3)
    assert sk.hand_size(narrow.joints).mean() == pytest.approx(125 / sk.LENGTH_MM, abs=0.03)
