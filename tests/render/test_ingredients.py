"""Each recipe setting of the generator, turned from off to always."""

import hashlib

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, binary_erosion
from support.plain import PLAIN

from handfarm.core.camera import unproject
from handfarm.core.draws import Draws
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import FOREARM_PART, PALM_PART, SCENE_PART
from handfarm.render.recipe import Recipe, SensorSettings, load_recipe
from handfarm.render.samples import SAMPLER, Sampler
from handfarm.render.sensors.artefacts import NOISE_FIELDS, TILE_PX, Sensor
from handfarm.render.sensors.models import draw_faults
from handfarm.render.visibility import visible_joints

FLAT = dict.fromkeys(sk.FINGERS, "straight") | {"thumb": "out", "spread": "apart"}
OFF = PLAIN | {
    "hands": PLAIN["hands"] | {"surface_mm": 0},
    "scene": PLAIN["scene"] | dict.fromkeys(("body", "wall", "desk", "clutter"), 0),
    "camera": {"focal": 600},
    "views": {"distance_mm": 600, "tilt": 15},
}
SIDEWAYS = np.ones((1, 3, 3), bool)


def draw(model="ideal", posture=FLAT, count=32, **changes):
    sections = {name: table | changes.get(name, {}) for name, table in OFF.items()}
    sections["sensor"]["model"] = model
    recipe = Recipe.from_dict({"postures": {"p": posture}} | sections)
    return Sampler(recipe, 5).draw(range(count))


def gaps_to_scene(made):
    """For each sample, from its nearest joint to the scene that is seen."""
    gaps = []
    for i, joints in enumerate(made.hands[0].joints):
        y, x = np.nonzero(made.parts[i] == SCENE_PART)
        points = unproject(made.lenses[i], np.column_stack([x, y]), made.depth[i, y, x])
        gaps.append(np.linalg.norm(points[:, None] - joints, axis=-1).min(initial=1e3))
    return np.array(gaps)


def test_the_samplers_version_stands_for_its_samples():
    """If this fails, samples have changed: raise SAMPLER, and add its digest."""
    digest = hashlib.sha256()
    for name in "asl", "free":
        made = Sampler(load_recipe(name), 1).draw(range(48))
        for array in (
            made.depth,
            made.edges,
            made.parts,
            np.rint(made.hands[0].joints).astype("<i4"),
        ):
            digest.update(array.tobytes())
    assert digest.hexdigest()[:16] == {3: "2af3ee5e2dbb5109"}[SAMPLER]


def test_a_lost_forearm_leaves_the_hand():
    kept, lost = draw("stereo"), draw("stereo", sensor={"lost_forearm": 1})
    arm, fingers = kept.parts == FOREARM_PART, kept.parts > PALM_PART
    assert (lost.depth[arm] > 0).mean() < 0.6 and (kept.depth[arm] > 0).mean() > 0.9
    assert np.mean(lost.depth[fingers] == kept.depth[fingers]) > 0.99


def test_a_cleared_background_leaves_the_hand():
    scene = {"wall": 1}
    kept, cleared = draw("stereo", scene=scene), draw("stereo", scene=scene, sensor={"cleared": 1})
    wall, hand = kept.parts == SCENE_PART, kept.parts >= PALM_PART
    assert (cleared.depth[wall] > 0).mean() < 0.1 and (kept.depth[wall] > 0).mean() > 0.5
    assert np.mean(cleared.depth[hand] == kept.depth[hand]) > 0.99


def test_multipath_deepens_a_hollow_and_makes_all_skin_a_little_late():
    plate = np.full((96, 96), 600, np.float32)
    plate[44:52, 44:52] += 12

    def lateness(share):
        draws, sensor = (
            Draws.of(0, range(40)),
            SensorSettings(model="time-of-flight", multipath=share),
        )
        faults = draw_faults(draws, sensor, np.full(40, 600.0), np.full(40, 2.4))[1]
        offsets = draws.integers(TILE_PX, NOISE_FIELDS, 2)
        whole, own = np.s_[0:96, 0:96], zip(faults, offsets, strict=True)
        read = [Sensor(plate.shape).read(plate, whole, *each, 250.0, 600.0) for each in own]
        late = np.array(read) - plate
        return np.median(late[:, 46:50, 46:50]), np.median(late[:, 10:20, 10:20])

    (hollow, flat), (late_hollow, late_flat) = lateness(0), lateness(1)
    assert hollow < flat + 1 and flat + 2 < late_flat < flat + 6 and late_hollow > late_flat + 5


def test_whole_disparities_leave_a_hand_few_levels():
    def levels(share):
        made = draw("stereo", sensor={"whole_disparities": share})
        inner = binary_erosion(made.parts >= PALM_PART, SIDEWAYS, 2)
        return np.median([len(np.unique(d[i])) for d, i in zip(made.depth, inner, strict=True)])

    assert levels(1) < 9 and levels(0) > 25


def test_filling_gives_holes_a_neighbours_depth_and_changes_nothing_else():
    holed, filled = (draw("stereo", scene={"wall": 1}, sensor={"filled_holes": s}) for s in (0, 1))
    read = holed.depth > 0
    beside = binary_dilation(holed.parts >= PALM_PART, SIDEWAYS, 3) & ~read
    assert np.array_equal(filled.depth[read], holed.depth[read])
    assert (filled.depth[beside] > 0).mean() > 0.5
    assert all(np.isin(a, b).all() for a, b in zip(filled.depth, holed.depth, strict=True))


def test_smoothing_joins_fingers():
    def area(share):
        return (draw("structured-light", sensor={"smoothing": share}).depth > 0).sum()

    assert area(1) > 1.08 * area(0)


def test_skins_differ_by_about_the_height_asked():
    plain, varied = draw(), draw(hands={"surface_mm": 2})
    palm = binary_erosion(plain.parts == PALM_PART, SIDEWAYS, 3)
    change = (varied.depth.astype(float) - plain.depth) * palm
    assert 1.2 < change[palm].std() < 3.5 and abs(change[palm].mean()) < 0.6
    assert np.array_equal(plain.hands[0].joints, varied.hands[0].joints)


@pytest.mark.parametrize(
    ("thing", "setting"), [("desk", "resting"), ("body", "face"), ("body", "other_hand")]
)
def test_a_hand_touches_what_it_is_asked_to(thing, setting):
    apart, touching = (gaps_to_scene(draw(scene={thing: 1, setting: share})) for share in (0, 1))
    assert np.median(touching) < 35 and np.median(apart) > 60


def test_a_second_person_adds_to_the_scene_and_hides_no_hand():
    whole = {"frames": "whole", "width": 160, "height": 120, "focal": 110}
    alone, two = (draw(camera=whole, scene={"body": 1, "second_person": s}) for s in (0, 1))
    assert (two.parts == SCENE_PART).sum() > 1.2 * (alone.parts == SCENE_PART).sum()
    assert np.array_equal(two.parts >= PALM_PART, alone.parts >= PALM_PART)


def test_a_flat_hand_shows_its_tips_and_the_back_of_a_fist_does_not():
    assert visible_joints(draw())[:, sk.FINGERTIPS].mean() > 0.95
    behind = visible_joints(draw(posture={"palm": "away"}))
    assert behind[:, 8::4].mean() < 0.05 and behind[:, 5::4].mean() > 0.9
