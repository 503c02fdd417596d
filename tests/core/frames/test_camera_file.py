import json

import cv2
import numpy as np
import pytest

from handfarm.core.camera import Camera
from handfarm.core.errors import HandfarmError
from handfarm.core.frames.cameras.description import CameraFile
from handfarm.core.frames.cameras.file import read_camera_file
from handfarm.core.frames.mount import Mount

LENS = {"fx": 500, "fy": 510, "cx": 300, "cy": 200}
SIZE = {"width": 640, "height": 480}
ROS = """image_width: 640
image_height: 480
camera_name: 0123
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 300, 0, 510, 200, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, 0, 1e-3, 0, 0]}
"""
ECHO = "height: 480\nwidth: 640\nD: [0.1, 0, 0, 0]\nK: [500, 0, 300, 0, 510, 200, 0, 0, 1]\n---\n"
ROWS = "[[500, 0, 300],\n [0, 510, 200],\n [0, 0, 1]]"
OPEN3D = '{"width": 640, "height": 480, "intrinsic_matrix": [500,0,0, 0,510,0, 300,200,1]}'


def read(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return read_camera_file(folder / name)


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.json", '{"fx": 500,\n"FY": 510, "Cx": 300, "cy": "200", "width": null}', LENS),
        ("a.json", '{"fx": 50, "fy": 51, "distortion": [0, 0, 0, 0]}', {"fx": 50, "fy": 51}),
        ("a.JSON", OPEN3D, LENS | SIZE),
        ("a.yaml", ROS, LENS | SIZE | {"distortion": (0.1, 0, 0.001, 0, 0)}),
        ("a.yaml", ECHO, LENS | SIZE | {"distortion": (0.1, 0, 0, 0)}),
        ("a.json", f'{{"extrinsic": [], "intrinsic": {OPEN3D}}}', LENS | SIZE),
        ("a.json", f'{{"camera": {json.dumps(LENS)}, "projector": {{"fx": 1}}}}', LENS),
        (
            "a.json",
            f'{{"mtx": {ROWS}, "dist": [[0, 1, 0, 0]]}}',
            LENS | {"distortion": (0, 1, 0, 0)},
        ),
        ("a.json", ROWS, LENS),
        ("a.txt", ROWS, LENS),
        ("a.txt", json.dumps(LENS), LENS),
        ("a.csv", "500;0;300\n\n0;510;200,5\n0;0;1\n", LENS | {"cy": 200.5}),
        ("a.txt", "# K\n5e2 0 300\n0\t510\t200\n0, 0, 1\n", LENS),
    ],
)
def test_each_form(tmp_path, name, text, expected, windows):
    text = "\ufeff" + text.replace("\n", "\r\n") if windows else text
    assert read(tmp_path, name, text) == CameraFile(**expected)


@pytest.mark.parametrize("name", ["a.yml", "a.json", "a.xml"])
def test_what_opencv_writes_is_read_back(tmp_path, name):
    random = np.random.default_rng(0)
    for count in (4, 5, 8, 12, 14):
        (fx, fy, cx, cy), distortion = random.uniform(100, 900, 4), random.normal(size=(1, count))
        storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
        storage.write("cameraMatrix", np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]))
        storage.writeComment("flags: +fix_k4")
        storage.write("distCoeffs", distortion)
        storage.release()
        stated = read_camera_file(tmp_path / name)
        assert stated.camera(1, 1).lens == pytest.approx([fx, fy, cx, cy])
        assert stated.distortion == pytest.approx(distortion[0])


def test_opencvs_older_first_line(tmp_path):
    assert read(tmp_path, "a.yaml", "%YAML:1.0\n" + ROS).fy == 510
    assert read(tmp_path, "a.yaml", f"# Mine\n%YAML:1.0\n{ROS}".replace("\n", "\r")).fy == 510


def test_the_centre_defaults_to_the_images():
    assert CameraFile(500, 510).camera(640, 480) == Camera(500, 510, 319.5, 239.5)
    assert CameraFile(500, 510, cx=0, cy=-4).camera(64, 48) == Camera(500, 510, 0, -4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "", "not JSON"),
        ("a.json", "500", "no named values"),
        ("a.json", "[500, 500]", "nine numbers"),
        ("a.json", '{"fx": 500}', "fy is missing"),
        ("a.json", '{"fx": 500, "fy": 500, "ppx": 3}', 'no key "ppx".*cx, cy'),
        ("a.json", '{"fx": 500, "fy": 500, "FX": 400}', "twice"),
        ("a.json", '{"fx": -500, "fy": 500}', "fx is -500"),
        ("a.json", '{"fx": 3.6, "fy": 3.6}', "in pixels"),
        ("a.json", '{"fx": NaN, "fy": 500}', "fx is nan"),
        ("a.json", '{"fx": "500,5", "fy": 500}', "fx is '500,5'"),
        ("a.json", '{"fx": 500, "fy": 500, "cx": true}', "cx is True"),
        ("a.json", '{"fx": 500, "fy": 500, "width": 64.5}', "width is 64.5"),
        ("a.json", '{"fx": 500, "fy": 500, "depth_unit_mm": 0}', "depth_unit_mm is 0"),
        ("a.json", '{"fx": 500, "fy": 500, "distortion": [1, 2]}', "4, 5, 8, 12 or 14"),
        ("a.yaml", "camera_matrix: [1,", "line 1: this is not YAML"),
        ("a.yaml", "\0\0", "control characters"),
        ("a.yaml", ROS.replace("plumb_bob", "double_sphere"), "double_sphere"),
        ("a.yaml", ROS.replace("plumb_bob", "mine"), "model 'mine'"),
        ("a.yaml", ROS.replace("0, 0]}", "0, 1]}") + "fisheye_model: 1", "fisheye lens has 4"),
        ("a.json", '{"fx": 500, "fy": 500, "rotation": 45}', "rotation is 45.*clockwise"),
        ("a.json", '{"fx": 500, "fy": 500, "pitch": 91}', "pitch is 91"),
        ("a.json", '{"fx": 500, "fy": 500, "mirrored": "maybe"}', "mirrored"),
        ("a.json", '{"fx": 50, "fy": 50, "cx": 3, "cy": 3, "rotaton": 90}', 'no key "rotaton"'),
        ("a.json", '{"fx": 50, "fy": 50, "ppx": 3, "ppy": 3, "rotaton": 90}', "Use rotation"),
        ("a.ini", "fx = 3", "not an INI"),
        ("a.xml", "<a>", "not XML"),
        ("a.txt", "500 0 0\n0 500 0\n320 240 1", "transposed"),
        ("a.txt", "500 500 320 240", "nine numbers"),
    ],
)
def test_a_mistake_gives_one_line_with_the_file_and_cause(tmp_path, name, text, cause):
    with pytest.raises(HandfarmError, match=f"{name}.*{cause}") as caught:
        read(tmp_path, name, text)
    assert "\n" not in str(caught.value)


def test_a_matrix_may_be_saved_by_numpy(tmp_path):
    np.save(path := tmp_path / "K.npy", np.asfortranarray(json.loads(ROWS), "f4"))
    assert read_camera_file(path) == CameraFile(**LENS)
    for wrong in np.ones((3, 4)), np.full((3, 3), None), np.full((3, 3), "1"):
        np.save(path, wrong)
        with pytest.raises(HandfarmError, match=r"K\.npy: this is no 3x3"):
            read_camera_file(path)


def beside_a_matrix(folder, keys):
    return read(folder, "a.json", json.dumps({"camera_matrix": json.loads(ROWS)} | keys))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"depth_scale": 4000.0}, {"depth_unit_mm": 0.25}),
        ({"depth_scale": 0.0002500000118}, {"depth_unit_mm": 0.25}),
        ({"DepthMapFactor": 5000}, {"depth_unit_mm": 0.2}),
        ({"depth_to_meters": 0.00025}, {"depth_unit_mm": 0.25}),
        ({"depth": {"units": "cm"}}, {"depth_unit_mm": 10}),
        ({"depth_scale": 0.1, "depth_unit_mm": 0.1}, {"depth_unit_mm": 0.1}),
        ({"k1": 0.1, "p2": 0.2}, {"distortion": (0.1, 0, 0, 0.2, *[0] * 8)}),
        ({"coeffs": [0.1, 0, 0, 0, 0]}, {"distortion": (0.1, 0, 0, 0, 0)}),
        ({"rotation": 90, "pitch": -30}, {"mount": Mount(90, -30)}),
        ({"range": True, "mirrored": True}, {"mount": Mount(mirrored=True, range=True)}),
        (
            {"camera_model": "KannalaBrandt8", "k3": 1},
            {"fisheye": True, "distortion": (0, 0, 1, 0)},
        ),
        ({"image_size": [640, 480]}, SIZE),
        ({"shape": [480, 640], "w": 640}, SIZE),
        ({"resolution": "640x480"}, SIZE),
        (
            SIZE | {"binning_x": 2, "binning_y": 0, "roi": {"x_offset": 100, "width": 400}},
            {"fx": 250, "cx": 100, "width": 200, "height": 480},
        ),
    ],
)
def test_a_key_that_states_the_geometry_or_unit_is_obeyed(tmp_path, keys, expected):
    assert beside_a_matrix(tmp_path, keys) == CameraFile(**LENS | expected)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"depth_scale": 0.1}, "depthscale is 0.1.*depth_unit_mm"),
        ({"depth_unit": "inch"}, "inch"),
        ({"depth_units": 100}, "different ways"),
        ({"depth_scale": 4000, "depth_units": 0.001}, "both 0.25 and 1"),
        ({"depthShift": -24}, "depthshift"),
        ({"rotation": 45}, "rotation"),
        ({"flip_vertical": True}, "flipvertical"),
        ({"pitch": 0.3, "yaw": 0}, "radians"),
        ({"decimation": 2}, "decimation"),
        ({"camera_model": "omni"}, "cameramodel"),
        ({"depth_format": "DISPARITY32"}, "depthformat"),
        ({"fx": 250}, "different cameras"),
        ({"depth_camera_matrix": [300, 0, 300, 0, 300, 200, 0, 0, 1]}, "different cameras"),
        ({"P": [450, 0, 300, 0, 0, 450, 200, 0, 0, 0, 1, 0]}, "different cameras"),
        ({"D": [0.1, 0, 0, 0], "dist": [0.2, 0, 0, 0]}, "distortion is both"),
        ({"radial_distortion": [0.1, 0]}, "radialdistortion"),
        ({"width": 640, "resolution": [320, 240]}, "width is both"),
    ],
)
def test_a_key_that_cannot_be_obeyed_is_refused(tmp_path, keys, cause):
    with pytest.raises(HandfarmError, match=f"a.json.*{cause}"):
        beside_a_matrix(tmp_path, keys)


def test_keys_that_change_nothing_are_passed_over(tmp_path):
    keys = {"depth_scale": 1, "rotation": np.eye(3).tolist(), "flip": False, "units": "pixels"}
    keys |= {
        "fx": 500,
        "model": "OmniVision",
        "size": [9, 6],
        "H": [[1]],
        "square_size": 25,
        "range": [0.2, 4],
    }
    assert beside_a_matrix(tmp_path, keys | {"roi": [0, 0, 630, 470]}) == CameraFile(**LENS)


def test_a_unit_beside_an_inner_camera_is_obeyed(tmp_path):
    for outer in f'"intrinsic": {OPEN3D}', f'"camera": {json.dumps(LENS)}, "projector": {{}}':
        assert read(tmp_path, "a.json", f'{{{outer}, "depth_unit_mm": 0.5}}').depth_unit_mm == 0.5
