import json
from itertools import product

import cv2
import numpy as np
import pytest

from handfarm.core.camera import Camera, unproject
from handfarm.core.errors import HandfarmError
from handfarm.core.frames import Frame, FrameReader
from handfarm.core.frames.cameras.description import CameraFile
from handfarm.core.frames.cameras.file import camera_from
from handfarm.core.frames.frame import make_frame
from handfarm.core.frames.mount import Mount

DEPTH = np.random.default_rng(0).integers(300, 3000, (24, 32)).astype(np.float32)
CAMERA = Camera(40, 44, 13.2, 9.7)


def points_of(depth, camera):
    pixels = np.indices(depth.shape)[::-1].transpose(1, 2, 0)
    return unproject(camera.lens, pixels, depth).reshape(-1, 3)


def in_order(points):
    return points[np.lexsort(points.round(2).T)]


@pytest.mark.parametrize(("rotation", "mirrored"), list(product([0, 90, 180, 270], [False, True])))
def test_the_points_turn_with_the_image(rotation, mirrored):
    colour = np.dstack([DEPTH % 256] * 3).astype(np.uint8)
    frame = Frame("", DEPTH, CAMERA, colour=colour).mounted(Mount(rotation, mirrored=mirrored))
    image = np.rot90(DEPTH, -rotation // 90)
    assert np.array_equal(frame.depth, image[:, ::-1] if mirrored else image)
    assert np.array_equal(frame.colour[..., 0], frame.depth % 256)
    turn = cv2.Rodrigues(np.radians([0, 0, rotation]))[0]  # With y down, this is clockwise.
    expected = points_of(DEPTH, CAMERA) @ turn.T * [-1 if mirrored else 1, 1, 1]
    np.testing.assert_allclose(
        in_order(points_of(frame.depth, frame.camera)), in_order(expected), atol=1e-3
    )


def test_range_becomes_z():
    ranges = np.linalg.norm(points_of(DEPTH, CAMERA), axis=1).reshape(DEPTH.shape)
    stated = CameraFile(**vars(CAMERA), mount=Mount(range=True))
    np.testing.assert_allclose(make_frame("", ranges, stated).depth, DEPTH, rtol=1e-5)


def test_what_a_ceiling_camera_looks_at_lies_below_it():
    frame = Frame("", DEPTH, CAMERA, pitch_deg=90)
    assert frame.level_from_camera @ [0, 0, 1] == pytest.approx([0, 1, 0])
    assert frame.pixels_of(np.array([0, 700, 0])) == pytest.approx([CAMERA.cx, CAMERA.cy])


def test_a_saved_frame_is_read_back_as_it_was():
    frame = Frame("", DEPTH, CAMERA).mounted(Mount(90, -30, mirrored=True, range=True))
    again = make_frame("", frame.depth, camera_from(frame.camera_file().to_json(), ""))
    assert np.array_equal(again.depth, frame.depth)
    assert (again.camera, again.pitch_deg) == (frame.camera, -30)


def test_options_override_only_their_own_keys(tmp_path):
    (tmp_path / "camera.json").write_text(json.dumps(vars(CAMERA) | {"rotation": 180, "pitch": 9}))
    np.save(tmp_path / "a.npy", DEPTH)
    frame = FrameReader(mount={"rotation": 0, "pitch": None}).read(tmp_path / "a.npy")
    assert np.array_equal(frame.depth, DEPTH) and frame.pitch_deg == 9
    for wrong in {"rotation": 45}, {"pitch": 100}, {"pitch": np.nan}:
        with pytest.raises(HandfarmError, match=f"`{next(iter(wrong))}=` is"):
            FrameReader(mount=wrong)


@pytest.mark.parametrize("distortion", [(), (0.05, -0.02, 0.01, 0.001)])
def test_a_fisheyes_rays_land_where_a_pinhole_has_them(distortion):
    """Each pixel stores its ray's angle off the axis, by the equidistant model's definition."""
    y, x = np.ogrid[:200, :200]
    angles = np.linspace(0, 1.5, 1000)
    radii = 100 * angles * (1 + sum(k * angles ** (2 * i + 2) for i, k in enumerate(distortion)))
    pixels = 1000 + 1000 * np.interp(np.hypot(x - 99.5, y - 99.5), radii, angles)
    frame = make_frame("", pixels, CameraFile(100, 100, distortion=distortion, fisheye=True))
    points = points_of(frame.depth, frame.camera)[frame.depth.ravel() > 0]
    seen = np.arctan2(np.hypot(*points.T[:2]), points[:, 2])
    np.testing.assert_allclose(points[:, 2], 1000 + 1000 * seen, atol=8)
    assert seen.max() > 1.1
