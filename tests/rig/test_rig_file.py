import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from handfarm.core.camera import Camera
from handfarm.core.errors import HandfarmError
from handfarm.rig.optics.devices import Device
from handfarm.rig.optics.pattern import Pattern, default_pattern, pattern_picture
from handfarm.rig.optics.photos import noise_level, read_photo
from handfarm.rig.rig_file import read_rig, write_rig

RIG = {
    "camera": {"width": 640, "height": 480, "fx": 800, "fy": 810},
    "projector": {"width": 128, "height": 96, "fx": 150, "fy": 150, "cx": 64, "cy": 90},
    "projector_from_camera": {
        "rotation": [[0.985, 0, 0.174], [0, 1, 0], [-0.174, 0, 0.985]],
        "translation_mm": [-170, 0, 30],
    },
    "pattern": {"colours": "RGBCMYWR", "first_column": 7.5, "pitch": 14, "gaps": True},
}
TEXT = json.dumps(RIG, indent=1)


def read(folder, text, encoding="utf-8"):
    (folder / "größe 1.json").write_bytes(text.encode(encoding))
    return read_rig(folder / "größe 1.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rig_is_read_as_people_type_it(tmp_path, encoding):
    text = TEXT.replace("\n", "\r\n").replace("camera", "Camera").replace("fx", "FX ")
    rig = read(tmp_path, text.replace("RGBCMYWR", "rgb cmy wr"), encoding)
    assert rig.camera == Device(640, 480, Camera(800, 810, 319.5, 239.5))
    assert rig.pattern == Pattern("RGBCMYWR", 7.5, 14, True)
    turn = cv2.Rodrigues(np.array([0, np.arctan2(0.174, 0.985), 0]))[0]
    np.testing.assert_allclose(rig.projector_from_camera, np.c_[turn, [-170, 0, 30]], atol=1e-12)


def test_a_written_rig_reads_back_and_replaces_only_a_rig(tmp_path):
    rig, path = read(tmp_path, TEXT), tmp_path / "new.json"
    rig = replace(rig, camera=replace(rig.camera, distortion=(0.1, -0.2, 0.0, 0.0, 0.3)))
    for _ in range(2):
        write_rig(path, rig)
    again = read_rig(path)
    assert (again.camera, again.projector, again.pattern) == (
        rig.camera,
        rig.projector,
        rig.pattern,
    )
    np.testing.assert_allclose(again.projector_from_camera, rig.projector_from_camera, atol=1e-12)
    assert json.loads(path.read_text())["version"] == 1
    path.write_text('{"fx": 580}')
    with pytest.raises(HandfarmError, match="not a RIG"):
        write_rig(path, rig)
    assert path.read_text() == '{"fx": 580}'


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"fy": 810', '"fz": 810', 'camera has no key "fz"'),
        ('"fx": 800,', "", "camera.fx is missing"),
        ('"fx": 800', '"fx": 800, "FX": 700', "twice"),
        ('"fx": 800', '"fx": NaN', "camera.fx"),
        ('"fx": 800', '"fx": 3.6', "camera.fx"),
        ('"fx": 800', '"fx": 800, "distortion": [0.1]', "k1, k2"),
        ('"width": 640', '"width": 64000', "camera.width"),
        ('"camera":', '"version": 2, "camera":', "version 2"),
        ("0.985", "0.5", "not a rotation"),
        ("-170,\n   0,\n   30", "-0.17, 0, 0.03", "millimetres"),
        ("RGBCMYWR", "RGBCMYWO", '"O"'),
        ("RGBCMYWR", "RGBCMYWK", "black line"),
        ("RGBCMYWR", "RGB", "3 stripes"),
        ('"pitch": 14', '"pitch": 20', "ends at 127"),
        ('"gaps": true', '"gaps": true,', "not JSON"),
    ],
)
def test_a_bad_rig_names_its_fault(tmp_path, old, new, cause):
    assert old in TEXT
    with pytest.raises(HandfarmError, match=f"größe 1.json.*{cause}") as caught:
        read(tmp_path, TEXT.replace(old, new))
    assert "\n" not in str(caught.value)


def test_rays_undo_opencv_s_distortion():
    device = Device(640, 480, Camera(500, 510, 300, 250), (-0.3, 0.1, 0.002, -0.001, 0.0))
    rays = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 2))
    still = np.zeros(3)
    pixels = cv2.projectPoints(
        np.c_[rays, np.ones(50)], still, still, device.matrix, np.array(device.distortion)
    )[0]
    np.testing.assert_allclose(device.rays(pixels[:, 0]), rays, atol=1e-5)


def test_stripes_lie_on_their_columns():
    lines = pattern_picture(Pattern("RGY", 7.5, 14, True), 44, 2)
    expected = np.zeros((2, 44, 3), np.uint8)
    expected[:, 4:12, 2] = expected[:, 18:26, 1] = expected[:, 32:40, 1:] = 255
    assert np.array_equal(lines, expected)
    adjoining = pattern_picture(Pattern("RKC", 2, 3, False, horizontal=True), 2, 11)
    red, cyan, black = [0, 0, 255], [255, 255, 0], [0, 0, 0]
    assert adjoining[:, 1].tolist() == [black] + [red] * 3 + [black] * 3 + [cyan] * 3 + [black]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(64, 4096), st.floats(0.05, 5))
def test_the_default_pattern_is_crisp_and_no_four_lines_recur(width, magnification):
    pattern = default_pattern(width, magnification)
    runs = [pattern.colours[i : i + 4] for i in range(len(pattern.colours) - 3)]
    assert len(set(runs)) == len(runs) >= 5
    row = pattern_picture(pattern, width, 1)[0].max(axis=1)
    assert set(row.tolist()) == {0, 255}
    steps = np.flatnonzero(np.diff(np.r_[0, row, 0]))
    np.testing.assert_allclose((steps[::2] + steps[1::2] - 1) / 2, pattern.marks()[0])


def test_photos_are_read_as_the_sensor_saw_them(tmp_path):
    bgr = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(bgr[..., ::-1]).convert("RGBA").save(tmp_path / "a.PNG", exif=turned)
    cv2.imwrite(str(tmp_path / "deep.png"), bgr.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "grey.png"), bgr[..., 0].astype(np.uint16) * 257)
    assert np.array_equal(read_photo(tmp_path / "a.PNG"), bgr)
    assert np.array_equal(read_photo(tmp_path / "deep.png"), bgr)
    assert np.array_equal(read_photo(tmp_path / "grey.png", grey=True), bgr[..., 0])
    (tmp_path / "cut.png").write_bytes((tmp_path / "deep.png").read_bytes()[:90])
    cv2.imwrite(str(tmp_path / "long.png"), np.zeros((2, 5000), np.uint8))
    for name, cause in (("cut", "cannot read"), ("absent", "No such file"), ("long", "5000x2")):
        with pytest.raises(HandfarmError, match=cause):
            read_photo(tmp_path / f"{name}.png")


def test_noise_is_measured_through_stripes():
    stripes = np.tile([40.0, 40, 200, 200], (200, 100))
    noisy = np.random.default_rng(0).normal(stripes, 4).round().astype(np.uint8)
    assert noise_level(noisy) == pytest.approx(4, abs=0.3)
