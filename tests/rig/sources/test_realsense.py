"""The SDK's software device stands in for a camera, and the SDK's recorder writes the .db3."""

import gc
import sqlite3
import struct
import threading
import time
from contextlib import closing, suppress

import numpy as np
import pyrealsense2 as rs
import pytest
from numcodecs import Zstd
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.frame import Frame
from handfarm.core.frames.pixels import FrameError
from handfarm.core.frames.recordings import read_recording
from handfarm.rig.sources.live import Outage
from handfarm.rig.sources.opening import open_source
from handfarm.rig.sources.realsense import realsense_frames

pytestmark = pytest.mark.slow

LENS = [60, 61, 31.5, 23]
SR300 = (0.14, 0.07, 0.004, 0.002, 0.08)  # Distortion of about that camera's size.
PIXELS = (4000 + np.arange(48 * 64)).astype(np.uint16).reshape(48, 64)


class Camera:
    def __init__(self, unit_m=0.000125, serial="123", coefficients=(0,) * 5, model="brown_conrady"):
        self.device, self.number = rs.software_device(), 0
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.sensor = self.device.add_sensor("Depth")
        self.sensor.add_read_only_option(rs.option.depth_units, unit_m)
        i, stream = rs.intrinsics(), rs.video_stream()
        i.width, i.height, i.fx, i.fy, i.ppx, i.ppy = 64, 48, *LENS
        i.model, i.coeffs = getattr(rs.distortion, model), coefficients
        stream.type, stream.fmt, stream.intrinsics = rs.stream.depth, rs.format.z16, i
        stream.width, stream.height, stream.fps, stream.bpp = 64, 48, 30, 2
        self.profile = self.sensor.add_video_stream(stream).as_video_stream_profile()

    def send(self, pixels=PIXELS):
        frame, self.number = rs.software_video_frame(), self.number + 1
        frame.pixels, frame.stride, frame.bpp, frame.profile = pixels, 128, 2, self.profile
        frame.frame_number, frame.timestamp = self.number, 33.0 * self.number
        self.sensor.on_video_frame(frame)


class Hub:
    """A context whose software device streams while it is plugged in."""

    def __init__(self):
        self.context, self._held, self._thread = rs.context({"dds": False}), [], None
        self.context.set_devices_changed_callback(lambda e: self._held.append(e.get_new_devices()))

    def plug(self, camera):
        def stream():
            while not self._stop.wait(0.005):
                with suppress(RuntimeError):
                    camera.send()

        camera.device.add_to(self.context)
        self._stop, self._thread = threading.Event(), threading.Thread(target=stream, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._stop.set()
            self._thread.join()
        self._held.clear()

    def frames(self, serial="123"):
        return realsense_frames(serial, self.context)


@pytest.fixture
def hub():
    yield (hub := Hub())
    hub.unplug()


def test_frames_come_in_the_devices_unit_and_may_be_held(hub):
    hub.plug(Camera())
    with closing(hub.frames()) as frames:
        held = [next(frames) for _ in range(40)]
    assert all(np.array_equal(frame.depth, PIXELS / 8) for frame in held)
    assert held[0].camera.lens.tolist() == LENS


@pytest.mark.parametrize("model", ["brown_conrady", "inverse_brown_conrady", "none"])
def test_distortion_is_undone_as_the_sdk_projects(hub, model):
    hub.plug(camera := Camera(0.001, coefficients=SR300, model=model))
    with closing(hub.frames()) as frames:
        frame = next(frames)
    depth = frame.depth[round(frame.camera.cy - LENS[3]) :, round(frame.camera.cx - LENS[2]) :]
    for x, y in (6, 5), (57, 8), (30, 40), (8, 42):
        ray = [(x - LENS[2]) / LENS[0], (y - LENS[3]) / LENS[1], 1]
        u, v = rs.rs2_project_point_to_pixel(camera.profile.get_intrinsics(), ray)
        assert depth[y, x] == PIXELS[round(v), round(u)]


def test_a_fisheye_model_is_refused_live_and_recorded(hub, tmp_path):
    hub.plug(Camera(coefficients=SR300, model="kannala_brandt4"))
    write_db3(tmp_path / "a.db3", coefficients=SR300, model="kannala_brandt4")
    for frames in hub.frames(), read_recording(tmp_path / "a.db3"):
        with pytest.raises(HandfarmError, match=r"(?i)lens model 'kannala.brandt4'"):
            next(frames)


def test_a_missing_camera_is_named(hub):
    hub.plug(Camera())
    with (
        pytest.raises(
            HandfarmError, match=r"no depth camera with the serial number 9 is connected.*L515"
        ),
        open_source(lambda: hub.frames("9")),
    ):
        pass


def test_a_camera_that_is_plugged_in_again_is_asked_for_its_unit_again(hub):
    hub.plug(Camera(0.001))
    with open_source(hub.frames) as source:
        frames = (timed.frame for timed in source.frames)
        assert next(frames).depth[0, 0] == 4000
        hub.unplug()
        assert any(isinstance(frame, Outage) for frame in frames)
        while len(hub.context.query_devices()):
            gc.collect()
            time.sleep(0.05)
        hub.plug(Camera(0.00025))
        assert next(frame for frame in frames if isinstance(frame, Frame)).depth[0, 0] == 1000


def write_db3(path, compress=True, **settings):
    camera = Camera(**settings)
    recorder = rs.recorder(str(path), camera.device, compress)
    sensor, arrived = recorder.query_sensors()[0], threading.Semaphore(0)
    sensor.open(sensor.get_stream_profiles()[0])
    sensor.start(lambda _: arrived.release())
    for number in range(3):
        camera.send(pixels := PIXELS + 8 * number)
        assert arrived.acquire(timeout=30) and pixels.size
        time.sleep(0.02)
    sensor.stop()
    sensor.close()


def write_db3_of_sdk_2_58(path, _):
    write_db3(path, compress=False)
    gc.collect()
    with closing(sqlite3.connect(path)) as db, db:
        db.create_function("zstd", 1, Zstd().encode)
        db.execute("UPDATE messages SET data = zstd(data)")


def write_bag(path, tail=b"", stream="Depth_0", form=(48, 64, 6, b"mono16")):
    """The messages, packed as the SDK's documents and its own files have them."""
    header, store = struct.pack("<4I", 0, 0, 0, 0), get_typestore(Stores.ROS1_NOETIC)
    matrix = [LENS[0], 0, LENS[2], 0, LENS[1], LENS[3], 0, 0, 1]
    info = struct.pack("<4I5d9d", 48, 64, 0, 5, *[0] * 5, *matrix) + bytes(21 * 8 + 25)
    image = header + struct.pack("<3I6sB2I", *form, 0, 128, PIXELS.nbytes)
    with Writer(path) as bag:
        unit, camera, images = (
            bag.add_connection(f"/device_0/sensor_0/{topic}", kind, typestore=store)
            for topic, kind in (
                ("option/Depth Units/value", "std_msgs/msg/Float32"),
                (f"{stream}/info/camera_info", "sensor_msgs/msg/CameraInfo"),
                (f"{stream}/image/data", "sensor_msgs/msg/Image"),
            )
        )
        bag.write(unit, 1, struct.pack("<f", 0.000125))
        bag.write(camera, 1, header + info)
        for number in range(3):
            bag.write(images, 500 + number * 10**8, image + (PIXELS + 8 * number).tobytes() + tail)


@pytest.mark.parametrize(
    ("suffix", "write", "form"),
    [
        (".db3", write_db3, True),
        (".db3", write_db3, False),
        (".db3", write_db3_of_sdk_2_58, None),
        (".bag", write_bag, b""),
        (".bag", write_bag, struct.pack("<f", 0.000125)),
    ],
)
def test_every_recorded_frame_is_read(tmp_path, suffix, write, form):
    write(path := tmp_path / f"plain{suffix}", form)
    path = path.rename(tmp_path / f"größe #1?{suffix.upper()}")
    with open_source(path) as source:
        steps = list(source.frames)
    assert [step.index for step in steps] == [0, 1, 2]
    assert 0 == steps[0].time_s < steps[1].time_s < steps[2].time_s < 30
    for number, step in enumerate(steps):
        assert np.array_equal(step.frame.depth, PIXELS / 8 + number)
        assert step.frame.camera.lens.tolist() == LENS
    assert next(read_recording(path, depth_unit_mm=0.25)).frame.depth[0, 0] == 1000


def test_a_frame_that_is_not_its_cameras_depth_is_not_read_as_that(tmp_path):
    write_bag(tmp_path / "a.bag", form=(96, 32, 6, b"mono16"))
    assert "is for 64x48" in str(next(read_recording(tmp_path / "a.bag")).frame)
    write_bag(tmp_path / "b.bag", form=(48, 64, 6, b"yuv422"))
    with pytest.raises(HandfarmError, match="no depth images"):
        next(read_recording(tmp_path / "b.bag"))


def test_damage_and_the_lack_of_depth_are_named(tmp_path):
    write_bag(tmp_path / "colour.bag", stream="Color_0")
    (tmp_path / "cut.bag").write_bytes((tmp_path / "colour.bag").read_bytes()[:9000])
    (tmp_path / "text.db3").write_text("hello" * 100)
    for name, cause in (
        ("colour.bag", "no depth images"),
        ("cut.bag", "cut"),
        ("text.db3", "damaged"),
    ):
        with pytest.raises(HandfarmError, match=f"{name}: .*{cause}"):
            list(read_recording(tmp_path / name))

    write_db3(path := tmp_path / "one.db3")
    with closing(sqlite3.connect(path)) as db, db:
        key, raw = [row for row in db.execute("SELECT id, data FROM messages") if b"PNG" in row[1]][
            1
        ]
        db.execute("UPDATE messages SET data = ? WHERE id = ?", (raw.replace(b"PNG", b"GNP"), key))
    assert [type(step.frame) for step in read_recording(path)] == [Frame, FrameError, Frame]
