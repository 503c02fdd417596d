from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.commands import handfarm
from support.plain import plainly

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.listing import find_frames
from handfarm.core.transforms import affine, compose, invert, rotation_about
from handfarm.handmodel.mesh import PALM_PART
from handfarm.render.recipe import Recipe
from handfarm.rig.optics.pattern import COLOURS, Pattern, pattern_picture
from handfarm.rig.rig_file import write_rig
from handfarm.rig.simulator.lighting import Studio, draw
from handfarm.rig.simulator.stills import backdrop, solid, stills
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.rig.stripes.decoder import Decoder, Misplaced, NoStripes
from handfarm.rig.stripes.files import decode_file
from handfarm.rig.stripes.geometry import choose_pattern
from handfarm.rig.stripes.marks import find_marks

pytestmark = pytest.mark.slow

ASL = Recipe.from_dict(plainly({"include": "asl"}))
RIG = simulated_rig()
CENTRE, RADIUS = np.array([60.0, -40, 1100]), 100.0
BALL = [solid(trimesh.creation.icosphere(5, RADIUS).apply_translation(CENTRE), PALM_PART)]
CHANGES = np.random.default_rng(0).integers(1, 8, 125)
ADJOINING = Pattern("".join(COLOURS[i] for i in np.bitwise_xor.accumulate(CHANGES)), 14, 8, False)


def box(low, high, part=PALM_PART):
    return solid(trimesh.creation.box(bounds=[low, high]), part)


def assert_finds_the_ball(frame, rms_mm=1.0, cover=0.75):
    y, x = np.nonzero(frame.depth)
    lens = frame.camera
    rays = np.column_stack([(x - lens.cx) / lens.fx, (y - lens.cy) / lens.fy, np.ones(len(x))])
    errors = np.linalg.norm(rays * frame.depth[y, x, None] - CENTRE, axis=1) - RADIUS
    assert np.sqrt(np.mean(errors**2)) < rms_mm
    assert len(x) > cover * np.pi * (lens.fx * RADIUS / CENTRE[2]) ** 2


@pytest.mark.parametrize("pattern", [RIG.pattern, ADJOINING], ids=["lines", "adjoining"])
@pytest.mark.parametrize(
    "faults",
    [
        {},
        {"skin": (0.06, 0.09, 0.18)},
        {"crosstalk": 0.3},
        {"ambient": 0.5},
        {"lamp": 4},
        {"lamp": 0.4, "ambient": 0.02},
        {"gamma": 1, "blur_px": 1},
    ],
    ids=str,
)
def test_a_ball_at_a_metre_is_measured_to_a_millimetre(pattern, faults):
    rig = replace(RIG, pattern=pattern)
    assert_finds_the_ball(Decoder(rig).decode(photograph_stripes(rig, BALL, 0, Studio(**faults))))


@pytest.mark.parametrize("degrees", [20, 90, 180, 270])
def test_the_camera_and_the_projector_may_each_be_turned(degrees):
    roll = affine(rotation_about(2, np.radians(degrees)), np.zeros(3))
    placed = RIG.projector_from_camera
    for placement in (compose(placed, roll), compose(roll, placed)):
        pattern = choose_pattern(RIG.camera, RIG.projector, placement)
        rig = replace(RIG, projector_from_camera=placement, pattern=pattern)
        assert_finds_the_ball(Decoder(rig).decode(photograph_stripes(rig, BALL)))


@pytest.mark.parametrize("factor", [0.3, 0.5, 2, 3])
def test_stripes_are_identified_though_the_rig_misjudges_their_size(factor):
    rig = replace(RIG, pattern=ADJOINING)
    picture, lens = photograph_stripes(rig, BALL), rig.projector.pinhole
    poor = replace(
        rig, projector=replace(rig.projector, pinhole=replace(lens, fx=factor * lens.fx))
    )
    right, found = (d.columns(d.identify(picture)) for d in map(Decoder, (rig, poor)))
    assert np.mean(abs(found - right)[np.isfinite(right)] < 1) > 0.9


def test_both_lenses_may_distort():
    rig = replace(
        RIG,
        camera=replace(RIG.camera, distortion=(-0.25, 0.1, 0.002, -0.001, 0.0)),
        projector=replace(RIG.projector, distortion=(0.15, -0.1, 0.003, 0.002, 0.0)),
    )
    picture = photograph_stripes(rig, [backdrop(1000), *BALL])
    frame, lens = Decoder(rig).decode(picture), rig.camera
    left, top = (frame.camera.lens - lens.pinhole.lens)[2:].round().astype(int)
    depth = frame.depth[top + 20 : top + lens.height - 20, left + 20 : left + lens.width - 20]
    assert np.mean(abs(depth - 1000) < 2) > 0.97
    assert np.mean(abs(Decoder(RIG).decode(picture).depth - 1000) < 2) < 0.4
    assert_finds_the_ball(Decoder(rig).decode(photograph_stripes(rig, BALL)))


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.5, 1), min_size=3, max_size=3))
def test_white_balance_and_jpeg_do_no_harm(gains):
    picture = (photograph_stripes(RIG, BALL) * gains).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    assert_finds_the_ball(Decoder(RIG).decode(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(5, 20), st.floats(0, 1), st.booleans())
def test_marks_are_located_to_a_tenth_of_a_pixel(pitch, offset, gaps):
    colours = (RIG.pattern if gaps else ADJOINING).colours[:12]
    pattern = Pattern(colours, 2 * pitch + offset, pitch, gaps)
    away = np.arange(16 * pitch)[:, None] - (pattern.first_column + pitch * np.arange(12))
    half = pitch / (4 if gaps else 2)
    profile = np.tanh((half - away) * 8 / pitch) + np.tanh((half + away) * 8 / pitch)
    row = np.rint(20 + 100 * profile @ pattern.bgr).astype(np.uint8)
    marks = find_marks(np.tile(row, (9, 1, 1)), pitch, gaps)
    found, columns = marks.x[marks.starts[4] : marks.starts[5]], pattern.marks()[0]
    found = found[(found > columns[0] - pitch / 2) & (found < columns[-1] + pitch / 2)]
    np.testing.assert_allclose(found, columns, atol=0.1 * pitch / 5)


@settings(max_examples=12, derandomize=True, deadline=None)
@example(25, 0)
@given(st.floats(18, 400), st.floats(-80, 80))
def test_nothing_is_filled_across_a_step(step_mm, left):
    scene = [backdrop(900 + step_mm), box([left, -150, 900], [left + 120, 150, 901])]
    depth = Decoder(RIG).decode(photograph_stripes(RIG, scene)).depth
    assert not np.any((depth > 907) & (depth < 893 + step_mm))
    true = draw(scene, RIG.camera)[0]
    assert np.mean(abs(depth - true)[true < 905] < 3) > 0.85


def test_a_shadow_and_the_stripes_before_it_are_where_geometry_puts_them():
    scene = [backdrop(1200), box([0, -100, 800], [100, 100, 801])]
    clean = Studio(noise=0, blur_px=0, ambient=0, crosstalk=0)
    dark = np.flatnonzero(photograph_stripes(RIG, scene, 0, clean)[288, 250:384].max(axis=1))
    # From x = 180, light grazes the board's left edge and meets the wall at x = -90.
    assert 250 + dark.max() == pytest.approx(383.5 - 90 / 1.2, abs=3.5)


def test_fingers_too_narrow_for_a_unique_run_are_read():
    five = dict.fromkeys(("index", "middle", "ring", "little"), "straight") | {"spread": "apart"}
    recipe = Recipe.from_dict({"postures": {"five": five}, "views": {"tilt": 15}})
    decoder, errors, fingers = Decoder(RIG), [], []
    for seed, (layers, _) in enumerate(stills(recipe, 6, 1000)):
        depth = decoder.decode(photograph_stripes(RIG, layers, seed)).depth
        true, parts = draw(layers, RIG.camera)
        errors.append((depth - true)[(depth > 0) & (parts >= PALM_PART) & (parts < 255)])
        fingers.append(depth[(parts > PALM_PART + 3) & (parts < 255)] > 0)
    errors = np.concatenate(errors)
    assert np.mean(np.concatenate(fingers)) > 0.6
    assert np.mean(abs(errors) > 10) < 0.01
    assert np.sqrt(np.mean(errors[abs(errors) <= 10] ** 2)) < 1


@pytest.fixture(scope="module")
def hand_errors():
    """Of six hands before a wall: with their rims, and without."""
    decoder, errors, measured = Decoder(RIG), [], []
    for seed, (layers, _) in enumerate(stills(ASL, 6, 1000, seed=1)):
        scene = [backdrop(1500), *layers[1:]]
        stripes = decoder.identify(photograph_stripes(RIG, scene, seed))
        true, parts = draw(scene, RIG.camera)
        for found, rim_rows in ((errors, 0), (measured, 2)):
            depth = decoder.depth(stripes, rim_rows)
            found.extend((depth - true)[(depth > 0) & (parts >= PALM_PART) & (parts < 255)])
        assert np.mean(abs(depth - 1500)[true > 1499] < 5) > 0.75
    return errors, measured


def test_a_hand_takes_no_depth_from_the_wall_behind_it(hand_errors):
    errors, measured = hand_errors
    assert max(errors) < 200 and len(measured) > 0.8 * len(errors)
    assert np.quantile(np.abs(measured), 0.68) < 1


@pytest.mark.xfail(reason="A dozen pixels of two hands are 55 mm off.", strict=True)
def test_hands_without_their_rims_are_measured_to_a_millimetre(hand_errors):
    assert np.sqrt(np.mean(np.square(hand_errors[1]))) < 1


def test_the_slits_between_a_hands_fingers_are_not_filled():
    decoder, errors = Decoder(RIG), []
    for seed, (layers, _) in enumerate(stills(ASL, 24, 1000)):
        depth = decoder.decode(photograph_stripes(RIG, layers[1:], seed)).depth
        true, parts = draw(layers[1:], RIG.camera)
        errors.extend(np.where(depth, depth - true, np.nan)[(parts >= PALM_PART) & (parts < 255)])
    assert np.mean(np.isfinite(errors)) > 0.7
    assert np.mean(np.abs(errors) > 10) < 0.0006  # They are three times as many otherwise.


@pytest.mark.parametrize("pattern", [RIG.pattern, ADJOINING], ids=["lines", "adjoining"])
def test_clipped_stripes_give_no_reading_rather_than_a_wrong_one(pattern):
    rig, scene = replace(RIG, pattern=pattern), [backdrop(1300), *BALL]
    depth = (
        Decoder(rig).decode(photograph_stripes(rig, scene, 0, Studio(lamp=6, ambient=1.2))).depth
    )
    assert np.mean(depth > 0) > 0.2
    assert np.mean(abs(depth - draw(scene, rig.camera)[0])[depth > 0] > 20) < 0.001
    with pytest.raises(NoStripes, match="overexposed"):
        Decoder(rig).decode(photograph_stripes(rig, scene, 0, Studio(lamp=60)))


def test_pictures_without_this_pattern_give_no_depth():
    scene, decoder = [backdrop(1300), *BALL], Decoder(RIG)
    picture = photograph_stripes(RIG, scene)
    noise = np.random.default_rng(0).integers(0, 256, picture.shape, np.uint8)
    other = photograph_stripes(replace(RIG, pattern=ADJOINING), scene)
    for bad in (0 * picture, noise, other, picture[:, ::-1], picture[..., ::-1]):
        with pytest.raises(NoStripes, match=r"shot: .*no stripes"):
            decoder.decode(bad, "shot")
    with pytest.raises(HandfarmError, match="700x576, but the simulated rig is for 768x576"):
        decoder.decode(picture[:, :700])


@pytest.fixture
def shot(tmp_path):
    write_rig(tmp_path / "rig.json", RIG)
    cv2.imwrite(str(tmp_path / "shot.png"), photograph_stripes(RIG, [backdrop(1000)]))
    return tmp_path


def test_the_commands_write_the_pattern_depth_and_columns(shot):
    assert handfarm("rig", "pattern", "rig.json", "-o", "p.png", cwd=shot).returncode == 0
    assert np.array_equal(cv2.imread(str(shot / "p.png")), pattern_picture(RIG.pattern, 1024, 768))
    arguments = "rig.json", "shot.png", "-o", "out/d.png", "--columns", "c.npy"
    assert handfarm("rig", "decode", *arguments, cwd=shot).returncode == 0
    depth = cv2.imread(str(shot / "out/d.png"), cv2.IMREAD_UNCHANGED)
    assert depth.dtype == np.uint16 and np.mean(abs(depth - 1000.0) <= 1) > 0.95
    assert find_frames([shot / "out"]) == [shot / "out/d.png"]
    columns = np.load(shot / "c.npy")
    assert np.array_equal(np.isnan(columns), depth == 0)
    across = np.arange(768) - 383.5 - 180  # On the wall, in mm from the projector.
    expected = 511.5 + 1250 * np.tan(np.arctan(across / 1000) + np.arctan(0.18))
    assert np.sqrt(np.nanmean((columns - expected) ** 2)) < 0.15


def test_a_rig_that_gives_no_depth_is_named(shot):
    rig, picture = shot / "rig.json", shot / "shot.png"
    write_rig(rig, replace(RIG, projector_from_camera=RIG.projector_from_camera * [1, 1, 1, -1]))
    with pytest.raises(HandfarmError, match=r"rig\.json gives them no depth"):
        decode_file(rig, picture, shot / "d.png")
    assert not (shot / "d.png").exists()
    assert not decode_file(rig, picture, shot / "d.png", shot / "c.npy").any()
    assert np.isfinite(np.load(shot / "c.npy")).mean() > 0.9


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("degrees", [0, 10, 25])
def test_a_transform_typed_the_wrong_way_round_is_named(axis, degrees, request):
    if (axis, degrees) == (0, 25):
        request.applymarker(pytest.mark.xfail(reason="One such scene in eight is missed."))
    place, turn = np.array([[0, -180.0, 0], [180, 0, 0]][axis]), np.radians(-degrees)
    placement = invert(affine(rotation_about(axis, turn), place))
    pattern = choose_pattern(RIG.camera, RIG.projector, placement)
    rig = replace(RIG, projector_from_camera=placement, pattern=pattern)
    picture = photograph_stripes(rig, next(stills(ASL, 1, 750))[0])
    assert Decoder(rig).decode(picture).depth.any()
    for wrong in invert(placement), affine(placement[:, :3], place):
        with pytest.raises(Misplaced, match=r"shot: .*simulated rig .*not inverted"):
            Decoder(replace(rig, projector_from_camera=wrong)).decode(picture, "shot")


def test_a_rooms_corner_and_a_hand_in_an_alcove_are_not_taken_for_that():
    corner = trimesh.creation.box([1200, 2000, 1200])
    corner.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 4, [0, 1, 0]))
    alcove = trimesh.creation.cylinder(600, 2000, sections=200)
    alcove.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0]))
    hand = next(stills(ASL, 1, 750))[0][1:]
    for room, things in (corner, []), (alcove, hand):
        room.invert()
        room.update_faces(room.triangles_center[:, 2] > 1)
        scene = [solid(room.apply_translation([0, 0, 700]), PALM_PART), *things]
        assert np.mean(Decoder(RIG).decode(photograph_stripes(RIG, scene)).depth > 1100) > 0.4


def test_decoding_writes_over_its_own_files_only(shot):
    rig, picture = shot / "rig.json", shot / "shot.png"
    for _ in range(2):
        decode_file(rig, picture, shot / "d.png", shot / "c.npy")
    np.save(shot / "mine.npy", np.ones((576, 768), np.float32))
    for output, columns in ((picture, None), (shot / "new.png", shot / "mine.npy")):
        with pytest.raises(HandfarmError, match="that handfarm made"):
            decode_file(rig, picture, output, columns)
    assert np.load(shot / "mine.npy").all() and not (shot / "new.png").exists()
