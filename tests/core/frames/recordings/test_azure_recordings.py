import struct
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.pixels import FrameError
from handfarm.core.frames.recordings import read_recording

MM = (500 + np.arange(288 * 320) % 700).astype(np.uint16).reshape(288, 320)
# The factory's lens is in shares of the whole sensor: cx, cy, fx, fy, then ten of distortion.
CALIBRATION = b"""{"CalibrationInformation": {"Cameras": [{
 "Intrinsics": {"ModelParameterCount": 14,
  "ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
  "ModelParameters": [0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]},
 "Location": "CALIBRATION_CameraLocationD0", "Purpose": "CALIBRATION_CameraPurposeDepth",
 "SensorWidth": 1024, "SensorHeight": 1024}]}}\0"""


def element(name, *parts):
    """A Matroska element, by its identifier in hexadecimal."""
    body = b"".join(p.to_bytes(4) if isinstance(p, int) else p for p in parts)
    return bytes.fromhex(name) + (1 << 56 | len(body)).to_bytes(8) + body


def track(number, title, fourcc):
    bitmap = struct.pack("<IiiHH4s20x", 40, 320, 288, 1, 16, fourcc)
    return element(
        "ae", element("d7", number), element("73c5", number), element("83", 1),
        element("536e", title), element("86", b"V_MS/VFW/FOURCC"), element("63a2", bitmap),
        element("e0", element("b0", 320), element("ba", 288)),
    )  # fmt: skip


def recording(title=b"DEPTH", fourcc=b"b16g", order=">u2", maker=b"Azure Kinect"):
    """Three captures of infrared and depth, laid out as k4arecorder does."""
    file = element("466e", b"calibration.json"), element("4660", b"application/octet-stream")
    parts = [
        element("1549a966", element("2ad7b1", 1000), element("7ba9", maker)),
        element("1654ae6b", track(1, b"IR", fourcc), track(2, title, fourcc)),
        element("1941a469", element("61a7", *file, element("465c", CALIBRATION))),
    ]
    for i in range(3):
        images = (b"\x81", 0 * MM), (b"\x82", MM + i)
        blocks = (
            element("a3", n, b"\0\0\x80", image.astype(order).tobytes()) for n, image in images
        )
        parts.append(element("1f43b675", element("e7", 5000 + 200_000 * i), *blocks))
    return element("1a45dfa3", element("4282", b"matroska")) + element("18538067", *parts)


@pytest.mark.parametrize("form", [{}, {"fourcc": b"YUY2", "order": "<u2"}])
def test_depth_is_read_with_the_factorys_camera(tmp_path, form):
    (path := tmp_path / "größe 1.MKV").write_bytes(recording(**form))
    frames = list(read_recording(path))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.2, 0.4])
    assert all(np.array_equal(frame.depth, MM + number) for number, _, frame in frames)
    # The binned narrow view starts at (96, 90) of a sensor of 512x512.
    assert frames[0].frame.camera.lens.tolist() == [256, 256, 159.5, 165.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (recording()[:-1], "cut short"),
        (b"", "cut short"),
        (recording(title=b"COLOR"), "no depth track"),
        (recording(fourcc=b"MJPG"), "re-encoded"),
        (recording(maker=b"a phone"), "ordinary video"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause_before_any_frame(tmp_path, capfd, content, cause):
    (path := tmp_path / "a.mkv").write_bytes(content)
    with pytest.raises(FrameError, match=cause):
        next(read_recording(path))
    assert capfd.readouterr().err == ""


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    (path := tmp_path / "a.mkv").write_bytes(recording())
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(HandfarmError, match="extra `kinect`"):
        next(read_recording(path))


@settings(
    derandomize=True, deadline=None, max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)  # fmt: skip
@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_header_gives_frames_or_our_error(tmp_path, changes):
    content = bytearray(recording())
    for at, value in changes:
        content[at] = value
    (path := tmp_path / "a.mkv").write_bytes(content)
    with suppress(HandfarmError):
        assert 0 < len(list(read_recording(path))) <= 6
