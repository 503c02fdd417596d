"""The labels of every hand, and the camera that a recipe takes from a file."""

import hashlib
import json

import cv2
import numpy as np
import pytest
from support.sight import seen_by_trimesh

from handfarm.core.errors import HandfarmError
from handfarm.core.frames import FrameReader
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import PALM_PART, posed_hand
from handfarm.render.corpus.batches import Batches
from handfarm.render.corpus.reader import Corpus
from handfarm.render.generate import generate
from handfarm.render.labels import HAND, HELD, HIDDEN, OUTSIDE, VISIBLE
from handfarm.render.meshes import sample_mesh
from handfarm.render.preview import contact_sheet
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler

ALL = slice(None)
BUSY = {
    "free": True,
    "camera": {"frames": "whole", "width": 320, "height": 240, "focal": 300},
    "views": {"distance_mm": [450, 700]},
    "hands": {"count": [1, 3], "holding": 0.5},
    "labels": {"clean_depth": True},
}
CAMERA = {"fx": 224.5, "fy": 230.5, "cx": 150, "cy": 126, "width": 320, "height": 240}
LENSES = {
    "pinhole": {},
    "brown": {"distortion": [-0.3, 0.1, 0.004, -0.003, 0]},
    "fisheye": {"distortion": [0.05, -0.01, 0, 0], "fisheye": True},
}


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("busy")
    return generate(Recipe.from_dict(BUSY), folder, samples=32, jobs=1, shard_samples=8)


def on_masks(labels):
    """For each visible keypoint, whether its pixel is its hand's."""
    image, hand, joint = np.nonzero(labels["visibility"] == VISIBLE)
    x, y = np.rint(labels["keypoints"][image, hand, joint]).astype(int).T
    return labels["instances"][image, y, x] == HAND + hand


def with_camera(folder, camera, keys='frames = "whole"', rest=""):
    (folder / "camera.json").write_text(json.dumps(camera))
    text = f'[postures.a]\nindex = "straight"\n[camera]\nfile = "camera.json"\n{keys}\n{rest}'
    (folder / "mine.toml").write_text(text)
    return load_recipe(folder / "mine.toml")


def test_every_hand_has_a_mask_a_box_and_keypoints_on_it(busy):
    labels = busy.labels(ALL)
    assert set((labels["hand_visibility"] > 0).sum(axis=1)) == {1, 2, 3}
    assert len(on_masks(labels)) > 400 and on_masks(labels).mean() > 0.98
    for (image, hand), state in np.ndenumerate(labels["hand_visibility"]):
        y, x = np.nonzero(labels["instances"][image] == HAND + hand)
        assert (state == VISIBLE) == (len(x) > 0)
        box = [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1] if len(x) else [0] * 4
        assert labels["boxes"][image, hand].tolist() == box
        held = (labels["instances"][image] == HELD + hand).any()
        assert not held or labels["hand_holds"][image, hand]
    assert (labels["instances"] >= HELD).any()


def test_a_hand_that_is_not_seen_is_flagged(busy):
    labels = busy.labels(ALL)
    unseen = labels["hand_visibility"] == HIDDEN
    assert unseen.any() and labels["hand_joints"][unseen].all()
    assert not (labels["visibility"][unseen] == VISIBLE).any()
    assert (labels["visibility"][labels["hand_visibility"] == 0] == OUTSIDE).all()


@pytest.mark.slow
def test_visibility_agrees_with_trimesh(busy):
    sampler, states, agreed = Sampler(busy.recipe), busy.read("visibility", ALL), []
    for index in range(8):
        seen = seen_by_trimesh(sampler, index)
        own = states[index, : len(seen)]
        agreed += ((own == VISIBLE) == seen)[own != OUTSIDE].tolist()
    assert len(agreed) > 200 and np.mean(agreed) >= 0.99


def test_a_row_gives_back_the_mesh_that_the_clean_depth_shows(busy):
    instances, depth = busy.read("instances", ALL), busy.read("clean_depth", ALL)
    assert (depth != busy.read("depth", ALL)).mean() > 0.1
    for row, hand in np.argwhere(busy.read("boxes", ALL)[..., 2] > 30)[:6]:
        y, x = (axis[::40] for axis in np.nonzero(instances[row] == HAND + hand))
        points = np.column_stack([(x - 159.5) / 300, (y - 119.5) / 300, np.ones(len(x))])
        mesh = sample_mesh(busy, row, hand)
        assert mesh.volume > 0
        assert mesh.nearest.on_surface(points * depth[row, y, x, None])[1].max() < 0.7
    angles, shape = (busy.read(name, slice(1))[0] for name in ("angles", "shape"))
    assert posed_hand(angles, shape).volume == pytest.approx(sample_mesh(busy, 0).volume, rel=0.1)
    with pytest.raises(HandfarmError, match="30 values"):
        posed_hand(angles, shape[:5])
    with pytest.raises(HandfarmError, match="no such hand"):
        sample_mesh(busy, 0, 3)


@pytest.mark.slow
def test_labels_change_no_sample_and_those_worked_out_are_nearly_the_same(tmp_path):
    plain = {"include": "everyday", "scene": {"other_hand": 0.5}}
    basic, full = (
        generate(Recipe.from_dict(plain | more), tmp_path / str(len(more)), samples=60, jobs=1)
        for more in ({}, {"labels": {"every_hand": True}})
    )
    assert len(basic.arrays) == 11
    assert all(np.array_equal(basic.read(n, ALL), full.read(n, ALL)) for n in basic.arrays)
    worked_out, stored = basic.labels(ALL), full.labels(ALL)
    assert on_masks(worked_out).mean() > 0.99 and on_masks(stored).mean() > 0.97
    assert np.allclose(basic.read("keypoints", ALL)[:, 0], stored["keypoints"][:, 0], atol=0.01)
    assert np.mean(worked_out["visibility"][:, 0] == stored["visibility"][:, 0]) > 0.93
    batch = Batches(basic, 16, ("keypoints", "depth"))[1]
    assert np.array_equal(batch["keypoints"], worked_out["keypoints"][16:32])
    other = stored["instances"] == HAND + 1  # The person's other hand is scene in `parts`.
    assert other.any() and (full.read("parts", ALL)[other] < PALM_PART).all()


def test_a_preview_draws_the_labels(busy):
    def green(sheet):
        return (sheet == (90, 255, 90)).all(axis=2).sum()

    assert (
        green(contact_sheet(busy.path, labels=True)) > 5000 > 50 > green(contact_sheet(busy.path))
    )


@pytest.mark.parametrize("lens", LENSES)
def test_frames_are_those_of_the_camera_in_a_file(tmp_path, lens):
    rest = '[sensor]\nmodel = "ideal"\n[views]\ndistance_mm = [350, 500]'
    recipe = with_camera(tmp_path, CAMERA | LENSES[lens], rest=rest)
    generate(recipe, tmp_path / "corpus", samples=12, jobs=1)
    digest = hashlib.sha256((tmp_path / "camera.json").read_bytes()).hexdigest()
    cv2.imwrite(str(tmp_path / "0.png"), Corpus.open(tmp_path / "corpus").read("depth", ALL)[0])
    frame = FrameReader().read(tmp_path / "0.png")
    (tmp_path / "camera.json").unlink()

    corpus = Corpus.open(tmp_path / "corpus")
    assert corpus.recipe == recipe and list(corpus.attributes["files"].values()) == [digest]
    assert corpus.read("depth", ALL).shape == (12, 240, 320)
    assert (corpus.read("camera", ALL) == [224.5, 230.5, 150, 126]).all()
    assert on_masks(corpus.labels(ALL)).mean() > 0.97
    # Read as a user's frame is, each image is the pinhole view of its joints.
    depth, camera, parts = (corpus.read(n, ALL, pinhole=True) for n in ("depth", "camera", "parts"))
    assert np.array_equal(depth[0], frame.depth) and np.allclose(camera[0], frame.camera.lens)
    image, joint = np.nonzero(corpus.read("visibility", ALL)[:, 0] == VISIBLE)
    points = corpus.read("joints", ALL)[image, joint]
    x, y = np.rint(points[:, :2] / points[:, 2:] * camera[0, :2] + camera[0, 2:]).astype(int).T
    assert np.mean(parts[image, y, x][joint != sk.WRIST] >= PALM_PART) > 0.97


@pytest.mark.parametrize("mount", [{"rotation": 90}, {"rotation": 270, "mirrored": True}])
def test_a_turned_camera_gives_its_upright_image(tmp_path, mount):
    lens = [-0.2, 0.05, 0.01, -0.02, 0, 0, 0, 0, 0.01, 0.002, -0.02, 0.003]
    camera = with_camera(tmp_path, CAMERA | {"distortion": lens} | mount).settings.camera
    assert (camera.width, camera.height) == (240, 320)

    def pixel(ray, own, coefficients):
        matrix = np.array([[own["fx"], 0, own["cx"]], [0, own["fy"], own["cy"]], [0, 0, 1]])
        still = np.zeros(3)
        return cv2.projectPoints(np.array([ray]), still, still, matrix, np.array(coefficients))[0][
            0, 0
        ]

    x, y = pixel([0.4, 0.3, 1], CAMERA, lens)
    ray, expected = (
        ([-0.3, 0.4, 1], (239 - y, x)) if len(mount) == 1 else ([-0.3, -0.4, 1], (239 - y, 319 - x))
    )
    upright = camera.calibration
    assert pixel(ray, dict(upright), upright.distortion) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("camera", "keys", "words"),
    [
        (CAMERA, "focal = 300", "Drop focal"),
        (CAMERA, "width = 640", "Drop width"),
        (CAMERA | {"width": 2048}, "", "1,920"),
        ({"fx": 224, "fy": 230, "cx": 160, "cy": 120}, "", "Give width and height"),
        ({"fy": 230}, "", "fx"),
    ],
)
def test_a_camera_file_that_does_not_fit_is_refused(tmp_path, camera, keys, words):
    with pytest.raises(HandfarmError, match=words):
        with_camera(tmp_path, camera, keys)


def test_a_size_or_a_name_chooses_among_a_files_cameras(tmp_path):
    colour = {"width": 640, "height": 480, "fx": 600, "fy": 600, "cx": 320, "cy": 240}
    file = tmp_path / "both.json"
    file.write_text(json.dumps({"depthIntrinsic": CAMERA, "colorIntrinsic": colour}))

    def chosen(**keys):
        recipe = Recipe.from_dict({"free": True, "camera": keys})
        assert Recipe.from_dict(recipe.to_dict()) == recipe
        return recipe.settings.camera.calibration.fx

    with pytest.raises(HandfarmError, match=r"as in \S+both.json#depth\.$"):
        chosen(file=str(file))
    assert chosen(file=f"{file}#depth") == CAMERA["fx"]
    assert chosen(file=str(file), width=640, height=480) == 600


def test_fx_and_fy_given_as_a_range_are_pointed_to_a_file(caplog):
    Recipe.from_dict({"free": True, "camera": {"focal": [220, 260]}})
    assert not caplog.text
    Recipe.from_dict({"free": True, "camera": {"focal": [224.5, 230.5]}})
    assert 'file = "camera.json"' in caplog.text
    with pytest.raises(HandfarmError, match="file = "):
        Recipe.from_dict({"free": True, "camera": {"focal": [230.5, 224.5]}})
