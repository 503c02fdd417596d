import cv2
import numpy as np
import pytest
import trimesh
from support.commands import handfarm

from handfarm.core.camera import Camera
from handfarm.core.errors import HandfarmError
from handfarm.core.imaging.edges import depth_edges
from handfarm.render.recipe import Recipe
from handfarm.rig.flashes import FLASHES, flash_edges, write_edges
from handfarm.rig.optics.devices import Device
from handfarm.rig.simulator.flashes import photograph_flashes
from handfarm.rig.simulator.lighting import draw
from handfarm.rig.simulator.stills import backdrop, solid, stills

pytestmark = pytest.mark.slow

CAMERA = Device(240, 240, Camera.centred(580, 240, 240))


def near(edges, others):
    """The share of `edges` within a pixel of `others`."""
    return np.mean(cv2.dilate(others, np.ones((3, 3), np.uint8))[edges > 0] > 0)


def card():
    """A card before a wall, both with one bold print, and its outline. Its shadows are shifts."""
    blocks = np.random.default_rng(0).uniform(60, 230, (12, 16))
    printed, mask = np.kron(blocks, np.ones((9, 9))), np.zeros((108, 144), np.uint8)
    mask[30:80, 40:100] = 255
    shifts = (0, 3), (0, -3), (3, 0), (-3, 0)
    pictures = {
        name: (gain * printed * np.where(np.roll(mask, shift, (0, 1)) > mask, 0.2, 1)).astype("u1")
        for name, shift, gain in zip(FLASHES, shifts, (1, 0.7, 0.9, 0.8), strict=True)
    }
    return pictures, mask - cv2.erode(mask, np.ones((3, 3), np.uint8))


def test_an_outline_is_found_on_its_near_side_and_print_is_not():
    pictures, outline = card()
    edges = flash_edges(pictures)
    assert near(edges, outline) == 1 and near(outline, edges) == 1
    assert np.mean(outline[edges > 0] > 0) > 0.95


def test_a_simulated_shadow_is_as_wide_as_geometry_says():
    scene = [backdrop(900), solid(trimesh.creation.box(bounds=[[-50, -50, 600], [0, 50, 601]]))]
    row = photograph_flashes(CAMERA, scene, offset_mm=40)["left"][120, 120:]
    assert np.sum(row < 0.7 * row[-1]) == pytest.approx(580 * 40 * (1 / 600 - 1 / 900), abs=1.5)


def test_hands_give_the_edges_that_are_rendered():
    bare = dict.fromkeys(("body", "wall", "desk", "clutter"), 0)
    scores = []
    for seed, (layers, _) in enumerate(
        stills(Recipe.from_dict({"include": "asl", "scene": bare}), 6, 700)
    ):
        scene = [*layers, backdrop(1000)]
        pictures = photograph_flashes(CAMERA, scene, seed)
        rendered = depth_edges(draw(scene, CAMERA)[0][None])[0]
        for names in (FLASHES, pictures):
            edges = flash_edges({name: pictures[name] for name in names})
            scores.append(2 / (1 / near(edges, rendered) + 1 / near(rendered, edges)))
    assert min(np.mean(scores[0::2]), np.mean(scores[1::2])) >= 0.9


def test_the_command_reads_pictures_as_people_name_them(tmp_path):
    pictures, _ = card()
    names = "IMG_1 Left.PNG", "flash-RIGHT.bmp", "top.tif", "down.png"
    for name, flash in zip(names, FLASHES, strict=True):
        cv2.imwrite(str(tmp_path / name), pictures[flash])
    (tmp_path / "._down.png").write_bytes(b"resource fork")
    assert handfarm("rig", "edges", ".", "-o", "edges.png", cwd=tmp_path).returncode == 0
    written = cv2.imread(str(tmp_path / "edges.png"), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(written, flash_edges(pictures))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"up": None}, "no up.png"),
        ({"top": np.s_[:]}, 'both "up"'),
        ({"up": np.s_[1:]}, "size differs"),
        (dict.fromkeys(FLASHES, np.s_[:2]), "too small"),
        (dict.fromkeys(FLASHES, np.s_[:]), "no shadows"),
    ],
)
def test_bad_folders_name_their_fault(tmp_path, changes, cause):
    pictures, _ = card()
    even = np.max(list(pictures.values()), axis=0)
    for name, picture in (
        pictures | {k: part and even[part] for k, part in changes.items()}
    ).items():
        if picture is not None:
            cv2.imwrite(str(tmp_path / f"{name}.png"), picture)
    with pytest.raises(HandfarmError, match=cause):
        write_edges(tmp_path, tmp_path / "edges.png")
    assert not (tmp_path / "edges.png").exists()
