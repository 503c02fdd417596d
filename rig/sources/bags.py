"""RealSense recordings, .bag and .db3, read without the SDK, whose playback drops frames."""

import io
import re
import sqlite3
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import zstd
from PIL import PngImagePlugin
from rosbags.rosbag1 import Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ...core.arrays import Array
from ...core.errors import HandfarmError
from ...core.frames.cameras.file import CameraFile
from ...core.frames.reader import Frame, FrameError, check_unit, make_frame
from ..stream import TimedFrame
from .realsense import stated_camera

_TOPICS = re.compile(
    r"/device_0/sensor_\d+/(?:option/Depth[ _]Units/(?P<unit>value)"
    r"|Depth_0/(?:info/)?(?P<camera>camera_info)|Depth_0/image/(?P<image>data)(?:/compressedDepth)?)"
)
_PNG_START = 12  # ROS puts a header of this many bytes before a compressed depth image.
_UNIT_BYTES = 4  # Later SDKs append the depth unit to each of ROS's images.
_ZSTD = b"\x28\xb5\x2f\xfd"  # SDK 2.58 compresses each message whole, and only this start tells.
_Z16 = ("mono16", "16UC1")  # ROS's names for the SDK's plain depth.

Messages = Generator[tuple[str, int, Any], None, None]
"""In order of time: a group's name from `_TOPICS`, nanoseconds and the message."""


def _kind(topic: str) -> str:
    match = _TOPICS.fullmatch(topic)
    return (match and match.lastgroup) or ""


def _bag_messages(path: Path) -> Messages:
    read = get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
    with Reader(path) as bag:
        if wanted := [connection for connection in bag.connections if _kind(connection.topic)]:
            for connection, time_ns, raw in bag.messages(wanted):
                try:
                    message = read(raw, connection.msgtype)
                except SerdeError:
                    message = read(raw[:-_UNIT_BYTES], connection.msgtype)
                yield _kind(connection.topic), time_ns, message


def _db3_messages(path: Path) -> Messages:
    read = get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr
    # rosbags' own reader takes a # or ? in the file's name for part of an address.
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as db:
        topics = db.execute("SELECT id, name, type FROM topics").fetchall()
        wanted = {key: (_kind(name), form) for key, name, form in topics if _kind(name)}
        for key, time_ns, raw in db.execute(
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({', '.join('?' * len(wanted))}) ORDER BY timestamp, id",
            list(wanted),
        ):
            plain = zstd.decompress(raw) if raw.startswith(_ZSTD) else raw
            yield wanted[key][0], time_ns, read(plain, wanted[key][1])


def _intrinsics(message: Any) -> tuple[tuple[int, int], list[float], str, list[float]]:
    if hasattr(message, "K"):
        lens = message.K[[0, 4, 2, 5]].tolist()
        return (message.width, message.height), lens, message.distortion_model, message.D.tolist()
    stated = dict(pair.split("=", 1) for pair in message.data.split(";"))
    return (
        (int(stated["width"]), int(stated["height"])),
        [float(stated[key]) for key in ("fx", "fy", "ppx", "ppy")],
        stated["model"],
        [float(number) for number in stated["coeffs"].split(",")],
    )


def _pixels(message: Any, stated: CameraFile) -> Array | None:
    """The depth, unless it is in another encoding or of another size than its camera."""
    size = stated.width, stated.height
    if hasattr(message, "step"):
        if message.encoding not in _Z16 or (message.width, message.height) != size:
            return None
        rows: Array = message.data.view("<u2").reshape(message.height, -1)
        return rows[:, : message.width]
    with PngImagePlugin.PngImageFile(io.BytesIO(message.data[_PNG_START:])) as png:
        return np.asarray(png) if png.size == size else None


def _frame(name: str, message: Any, stated: CameraFile) -> Frame | FrameError:
    try:
        pixels = _pixels(message, stated)
    except (OSError, SyntaxError, ValueError):  # As Pillow calls a bad header.
        return FrameError(f"{name}: the frame is damaged. Copy the file again.")
    if pixels is None:
        return FrameError(
            f"{name}: this is not Z16 depth of {stated.width}x{stated.height}, its camera's size. "
            "Record in Z16, at one resolution."
        )
    return make_frame(name, pixels, stated)


def bag_frames(
    path: str | Path, depth_unit_mm: float | None = None
) -> Generator[TimedFrame, None, None]:
    """Every depth frame of a recording, timed as it was recorded but read without waiting."""
    check_unit(depth_unit_mm)
    path, index, start_ns = Path(path), 0, 0
    messages = _bag_messages(path) if path.suffix.lower() == ".bag" else _db3_messages(path)
    camera, unit_m = None, depth_unit_mm and depth_unit_mm / 1000
    try:
        for kind, time_ns, message in messages:
            if kind == "camera":
                camera = _intrinsics(message)
            elif kind == "unit":
                unit_m = unit_m if depth_unit_mm else float(message.data)
            elif camera and not unit_m:
                raise HandfarmError(f"{path}: it states no depth unit. Pass `depth_unit_mm=`.")
            elif camera and unit_m:
                name, start_ns = f"{path}, frame {index}", start_ns if index else time_ns
                frame = _frame(name, message, stated_camera(str(path), *camera, unit_m))
                yield TimedFrame(index, (time_ns - start_ns) / 1e9, frame)
                index += 1
    except HandfarmError:
        raise
    except Exception as error:  # The readers and decompressors share no narrower base.
        raise HandfarmError(
            f"{path}: the recording is cut short or damaged ({error}). Copy or record it again."
        ) from error
    finally:
        messages.close()
    if not index:
        raise HandfarmError(
            f"{path}: it holds no RealSense depth stream. Record with the RealSense Viewer or SDK, "
            "with depth switched on."
        )
