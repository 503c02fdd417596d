"""Camera files in vendors' layouts. The numbers are made up, and the layouts are real."""

import copy
import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handfarm.core.errors import HandfarmError
from handfarm.core.frames import FrameError, FrameReader
from handfarm.core.frames.cameras.description import CameraFile
from handfarm.core.frames.cameras.file import camera_from, read_camera_file
from handfarm.core.frames.mount import Mount

LENS = {"fx": 500, "fy": 510, "cx": 300, "cy": 200}
SIZE = {"width": 640, "height": 480}
ROWS = [[500, 0, 300], [0, 510, 200], [0, 0, 1]]
SDK = SIZE | {"fx": 500, "fy": 510, "ppx": 300, "ppy": 200}
WIDE = {"width": 1280, "height": 720, "fx": 900, "fy": 900, "cx": 640, "cy": 360}
FIVE, FOUR = [0.1, 0.2, 0.01, 0.02, 0.3], [0.1, 0.2, 0.3, 0.4]
ORBBEC = {"k1": 1, "k2": 2, "k3": 3, "k4": 4, "k5": 5, "k6": 6, "p1": 7, "p2": 8}
FROM_ORBBEC = {"distortion": (1, 2, 7, 8, 3, 4, 5, 6, 0, 0, 0, 0)}
FISHEYE = {"fisheye": True, "distortion": tuple(FOUR)}


def azure_camera(purpose, width, height):
    intrinsics = {"ModelParameters": [0.5, 0.52, 0.49, 0.48, 1, 2, 3, 4, 5, 6, 0, 0, 8, 7]}
    size = {"SensorWidth": width, "SensorHeight": height}
    return {"Intrinsics": intrinsics, "Purpose": f"CALIBRATION_CameraPurpose{purpose}"} | size


def oak_camera(focal, width=1280, height=800):
    matrix = [[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]
    return {"intrinsicMatrix": matrix, "width": width, "height": height, "distortionCoeff": FIVE}


def viewer_row(number, camera):
    return {f"rectified.{number}.{key}": str(value) for key, value in camera.items()}


AZURE = {
    "CalibrationInformation": {
        "Cameras": [azure_camera("Depth", 1024, 1024), azure_camera("PhotoVideo", 4096, 3072)]
    }
}
OAK = {
    "cameraData": [[0, oak_camera(1500, 1920, 1080)], [1, oak_camera(800)], [2, oak_camera(810)]]
}
LAYOUTS = {
    "realsense": (
        SDK | {"model": "distortion.inverse_brown_conrady", "coeffs": FIVE},
        {"distortion": tuple(FIVE)},
    ),
    "realsense scale": (
        SDK | {"depth_scale": 0.00025000001, "serial": "1"},
        {"depth_unit_mm": 0.25},
    ),
    "realsense fisheye": (SDK | {"model": 5, "coeffs": [*FOUR, 0]}, FISHEYE),
    "realsense streams": (
        {"color_intrinsics": WIDE, "depth_intrinsics": SDK, "depth_scale": 0.0001},
        {"depth_unit_mm": 0.1},
    ),
    "nested streams": ({"streams": {"color": WIDE, "depth": {"intrinsics": SDK}}}, {}),
    "realsense model as distortion": (
        SDK | {"distortion": "Inverse Brown Conrady", "coeffs": FIVE},
        {"distortion": tuple(FIVE)},
    ),
    "pairs": (SIZE | {"focal_length": [500, 510], "principal_point": {"y": 200, "x": 300}}, {}),
    "deep modes": (
        {"streams": {"color": {"modes": [WIDE]}, "depth": {"unaligned": {"modes": [SDK]}}}},
        {},
    ),
    "azure structure": (
        {
            "depth_camera_calibration": {
                "intrinsics": {"parameters": {"param": LENS | ORBBEC}},
                "resolution_width": 640,
                "resolution_height": 480,
            }
        },
        FROM_ORBBEC,
    ),
    "early record3d": ({"w": 1920, "h": 1440, "K": [1500, 0, 0, 0, 1530, 0, 900, 600, 1]}, {}),
    **{
        key: (SDK | {key: value}, {"depth_unit_mm": 0.2})
        for key, value in {
            "png_depth_scale": 5000,
            "factor_depth": 5000,
            "integer_depth_scale": 0.0002,
            "depth_unit_scale_factor": 0.0002,
            "depth_scale_m_per_unit": 0.0002,
            "depth_scale_mm_per_unit": 0.2,
        }.items()
    },
    "viewer": (
        viewer_row(1, SDK | {"width": 848}) | viewer_row(2, SDK) | viewer_row(3, SDK | {"fx": 0}),
        {},
    ),
    "orbbec": (
        SIZE | LENS | ORBBEC | {"depth_scale": 0.125},
        FROM_ORBBEC | {"depth_unit_mm": 0.125},
    ),
    "orbbec parameters": (
        {
            "depthIntrinsic": SIZE | LENS,
            "depthDistortion": ORBBEC,
            "rgbIntrinsic": WIDE,
            "isMirrored": False,
        },
        FROM_ORBBEC,
    ),
    "bop camera": (SIZE | LENS | {"depth_scale": 0.1}, {"depth_unit_mm": 0.1}),
    "cleargrasp": (LENS | {"xres": 640, "yres": 480, "camera_name": "D415"}, {}),
    "record3d": (
        {"w": 1920, "h": 1440, "dw": 640, "dh": 480, "K": [1500, 0, 0, 0, 1530, 0, 900, 600, 1]},
        {},
    ),
    "kalibr": (
        {
            "cam0": {
                "intrinsics": [500, 510, 300, 200],
                "resolution": [640, 480],
                "distortion_model": "equidistant",
                "distortion_coeffs": FOUR,
            }
        },
        FISHEYE,
    ),
    "ros fisheye": (SIZE | {"k": ROWS, "d": FOUR, "distortion_model": "equidistant"}, FISHEYE),
    "orb-slam": (
        {f"Camera.{k}": v for k, v in (SIZE | LENS).items()} | {"DepthMapFactor": 5000},
        {"depth_unit_mm": 0.2},
    ),
    "prefixed": (SIZE | {"depth_K": ROWS, "depth_scale": 1000}, {"depth_unit_mm": 1}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_its_camera_and_takes_a_mount(name):
    content, rest = LAYOUTS[name]
    assert camera_from(content, name, (640, 480)) == CameraFile(**LENS | SIZE | rest)
    mounted = camera_from(content | {"rotation": 180, "pitch": 20}, name, (640, 480))
    assert mounted == CameraFile(**LENS | SIZE | rest, mount=Mount(180, 20))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "500 0 300 0\n0 510 200 0\n0 0 1 0\n0 0 0 1"),
        ("a.txt", "500,0,300,0\n0,510,200,0\n0,0,1,0"),
        ("a.txt", "fx: 500\nfy = 510\nppx, 300\nppy: 200"),
        ("a.txt", "Fx: 500\nFy: 510\nPPX: 300\nPPY: 200\nDistortion: None\nCoeffs: 0 \t0 0 0 0"),
        (
            "a.txt",
            "header:\n  seq: 1\nK: [500, 0, 300, 0, 510, 200, 0, 0, 1]\nroi:\n  width: 0",
        ),
        ("a.ini", "[DepthIntrinsic]\nfx=500\nfy=510\ncx=300\ncy=200\n[DepthDistortion]\nk1=0"),
    ],
)
def test_text_layouts(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert read_camera_file(tmp_path / name) == CameraFile(**LENS)


def test_the_suggested_name_chooses_a_camera(tmp_path):
    content = {"depth_camera_calibration_data": SDK, "color": SDK | {"fx": 600}}
    (tmp_path / "a.json").write_text(json.dumps(content))
    with pytest.raises(HandfarmError, match="several") as error:
        read_camera_file(tmp_path / "a.json")
    suggested = str(error.value).rpartition("as in ")[2].removesuffix(".")
    assert read_camera_file(suggested) == CameraFile(**LENS | SIZE)


@pytest.mark.parametrize(
    "text",
    [
        "[ 640x480  p[300 200]  f[500 510]  Inverse Brown Conrady [0.1 0.2 0.01 0.02 0.3] ]",
        f"width: 640, height: 480, ppx: 300, ppy: 200, fx: 500, fy: 510, model: 4, coeffs: {FIVE}",
    ],
)
def test_the_realsense_sdks_printed_forms(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_camera_file(tmp_path / "a.txt") == CameraFile(**LENS | SIZE, distortion=tuple(FIVE))


def test_a_list_of_cameras():
    for content in [WIDE, SDK], {"cameras": [WIDE, SDK]}:
        assert camera_from(content, "a", (640, 480)) == CameraFile(**LENS | SIZE)


def test_opencvs_tutorial_saves_an_archive(tmp_path):
    np.savez(tmp_path / "a.npz", mtx=ROWS, dist=[FIVE], rvecs=np.zeros((90, 3, 1)))
    assert read_camera_file(tmp_path / "a.npz") == CameraFile(**LENS, distortion=tuple(FIVE))


@pytest.mark.parametrize(
    ("size", "lens"),
    [
        ((640, 576), [501.76, 491.52, 319.5, 351.98]),
        ((320, 288), [250.88, 245.76, 159.5, 175.74]),
        ((512, 512), [250.88, 245.76, 255.5, 265.74]),
        ((1280, 720), [627.2, 460.8, 639.5, 378.7]),
    ],
)
def test_an_azure_kinects_mode_follows_from_the_size(size, lens):
    stated = camera_from(AZURE, "a", size)
    assert stated.camera(*size).lens == pytest.approx(lens)
    assert stated.distortion == (1, 2, 7, 8, 3, 4, 5, 6)


def test_several_cameras_are_listed_and_chosen_by_name(tmp_path):
    (path := tmp_path / "oak.json").write_text(json.dumps(OAK))
    assert read_camera_file(path, (1920, 1080)).fx == 1500
    with pytest.raises(
        HandfarmError, match=r"right \(640x400, fx 405.0\) and left.*oak.json#right"
    ):
        read_camera_file(path, (640, 400))
    assert read_camera_file(f"{path}#Right", (640, 400)) == CameraFile(405, 405, 640, 400, 320, 200)
    assert read_camera_file(f"{path}#left", (1280, 720)).cy == 360
    with pytest.raises(FrameError, match="none of its cameras is for frames of 64x64"):
        read_camera_file(path, (64, 64))
    with pytest.raises(HandfarmError, match=r'no camera "rear".*colour'):
        read_camera_file(f"{path}#rear")


def test_depth_and_colour_of_one_size_are_not_guessed_between():
    with pytest.raises(HandfarmError, match="several of its cameras"):
        camera_from({"depth": SDK, "color": SDK | {"fx": 600}}, "a", (640, 480))


def test_bop_has_a_camera_and_a_scale_for_each_frame(tmp_path):
    scene = {n: {"cam_K": [50 + n, 0, 4, 0, 50, 4, 0, 0, 1], "depth_scale": 0.1} for n in (0, 7)}
    (path := tmp_path / "scene_camera.json").write_text(json.dumps(scene))
    cv2.imwrite(str(tmp_path / "000007.png"), np.full((8, 8), 7000, np.uint16))
    frame = FrameReader(path).read(tmp_path / "000007.png")
    assert frame.camera.fx == 57 and frame.depth.max() == pytest.approx(700)


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("content", [AZURE, OAK, *(content for content, _ in LAYOUTS.values())])
@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(
    place=st.integers(0, 999),
    value=st.sampled_from([None, 0, -1, 1e-320, 10**400, np.nan, True, "", "\ud800", [], {}, [[]]]),
)
def test_a_wrong_value_anywhere_is_read_or_refused(content, place, value):
    spots = list(places(content := copy.deepcopy(content)))
    table, key = spots[place % len(spots)]
    table[key] = value
    with suppress(HandfarmError):
        assert camera_from(content, "a", (640, 480)).fx >= 10
