import json

import cv2
import numpy as np
import pytest

from handfarm.core.frames.reader import FrameReader

WIDE = [0.55, -0.02, 0, 0, -0.003, 0.89, 0.086, -0.014]  # like an Azure Kinect's


def read(folder, depth, focal, distortion):
    np.save(folder / "a.npy", depth)
    stated = {"fx": focal, "fy": focal, "distortion": distortion}
    (folder / "camera.json").write_text(json.dumps(stated))
    frame = FrameReader().read(folder / "a.npy")
    y, x = np.indices(frame.depth.shape)
    return frame, (x - frame.camera.cx) / frame.camera.fx, (y - frame.camera.cy) / frame.camera.fy


def test_it_follows_the_radial_formula_and_blends_nothing(tmp_path):
    frame, x, y = read(tmp_path, 1000 + 10 * np.mgrid[-50:51, -60:61][1], 100, [-0.2, 0, 0, 0])
    bent = 100 * np.array([x, y]) * (1 - 0.2 * (x * x + y * y))
    inside = (abs(bent[0]) < 60) & (abs(bent[1]) < 50) & (x * x + y * y < 1.6)
    assert np.abs((frame.depth - 1000) / 10 - bent[0])[inside].max() <= 0.501
    assert (frame.depth % 10 == 0).all()


@pytest.mark.parametrize("way", [(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7)])
def test_the_edge_of_a_wide_view_is_kept_in_its_place(tmp_path, way):
    ray, still = np.array([[1.4 * way[0], 1.4 * way[1], 1]]), np.zeros(3)  # 54 degrees off
    matrix = np.array([[126, 0, 127.5], [0, 126, 127.5], [0, 0, 1]])
    pixel = cv2.projectPoints(ray, still, still, matrix, np.array(WIDE))[0].ravel()
    depth = cv2.circle(np.zeros((256, 256), "u2"), pixel.round().astype(int), 2, 600, -1)
    frame, x, y = read(tmp_path, depth, 126, WIDE)
    seen = frame.depth > 0
    assert seen.any() and frame.camera.fx == 126
    assert [x[seen].mean(), y[seen].mean()] == pytest.approx(ray[0, :2], abs=0.03)


def test_nothing_shows_twice_where_the_formula_turns_back(tmp_path):
    frame, x, y = read(tmp_path, np.full((100, 120), 600), 100, [-0.5, 0, 0, 0])
    assert np.hypot(x, y)[frame.depth > 0].max() == pytest.approx(np.sqrt(2 / 3), abs=0.01)
