"""ROS messages as drivers publish them, and bags of them."""

import struct

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

LENS = (60.0, 61.0, 31.5, 23.0)


class Ros:
    """Builds the messages of ROS 1 or ROS 2."""

    def __init__(self, version):
        self.one = version == 1
        self.store = get_typestore(Stores.ROS1_NOETIC if self.one else Stores.ROS2_HUMBLE)

    def _message(self, kind, frame_id, *fields):
        types = self.store.types
        stamp = types["builtin_interfaces/msg/Time"](1, 0)
        header = types["std_msgs/msg/Header"](*[0] * self.one, stamp, frame_id)
        return types[f"sensor_msgs/msg/{kind}"](header, *fields)

    def image(self, pixels, encoding="16UC1", padding=0, frame_id="depth"):
        rows = np.pad(pixels.view(np.uint8).reshape(len(pixels), -1), [(0, 0), (0, padding)])
        big = pixels.dtype.byteorder == ">"
        fields = *pixels.shape[:2], encoding, big, rows.shape[1], rows.ravel()
        return self._message("Image", frame_id, *fields)

    def compressed(self, form, data):
        return self._message("CompressedImage", "depth", form, np.frombuffer(data, np.uint8))

    def info(self, lens=LENS, size=(64, 48), d=(0,) * 5, p=None, binning=0, frame_id="depth"):
        def matrix(fx, fy, cx, cy):
            return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, bool(fx)]], float)

        roi = self.store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        projection = np.c_[matrix(*(p or lens)), np.zeros(3)]
        arrays = (np.ravel(a).astype(float) for a in (d, matrix(*lens), np.eye(3), projection))
        fields = *size[::-1], "plumb_bob", *arrays, binning, binning, roi
        return self._message("CameraInfo", frame_id, *fields)

    def serialised(self, message):
        serialise = self.store.serialize_ros1 if self.one else self.store.serialize_cdr
        return bytes(serialise(message, message.__msgtype__))

    def write(self, path, messages, storage="SQLITE3", compression=None):
        """`messages` are pairs of a topic and a message, and come 10 ms apart."""
        if self.one:
            writer = rosbag1.Writer(path)
        else:
            writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
            if compression:
                mode = rosbag2.CompressionMode[compression]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        with writer:
            connections = {}
            for number, (topic, message) in enumerate(messages):
                if topic not in connections:
                    kind = message.__msgtype__
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], 10**9 + number * 10**7, self.serialised(message))
        return path


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def rvl(pixels):
    """Wilson's codec in text: octal digits are the nibbles' payloads."""
    numbers, previous, rest = [], 0, pixels.ravel().tolist()
    at = 0
    while at < len(rest):
        start = next((i for i in range(at, len(rest)) if rest[i]), len(rest))
        end = next((i for i in range(start, len(rest)) if not rest[i]), len(rest))
        numbers += [start - at, end - start]
        for value in rest[start:end]:
            change, previous = value - previous, value
            numbers.append(2 * change if change >= 0 else -2 * change - 1)
        at = end
    text = ""
    for number in numbers:
        *lower, top = f"{number:o}"[::-1]
        text += "".join(f"{int(digit) + 8:x}" for digit in lower) + top
    words = np.frombuffer(bytes.fromhex(text + "0" * (-len(text) % 8)), ">u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.astype("<u4").tobytes()
