"""The rate and memory of reading a bag of 10,000 frames, beside its library's bare read.

    python benchmarks/recordings.py [FRAMES]

A bare read takes each message from the file and deserialises it with rosbags, and decodes a
compressed picture with OpenCV. handfarm also makes clean float millimetres of it. The frames are
320x240, with a camera_info each. Times are CPU times. The bags are temporary files.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
from rosbags.highlevel import AnyReader

from handfarm.core.frames.recordings import read_recording

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.bags import Ros, png

WIDTH, HEIGHT = 320, 240


def scene():
    """A slanted wall with noise and holes."""
    random = np.random.default_rng(0)
    depth = 900 + np.arange(WIDTH) + random.normal(0, 1.5, (HEIGHT, WIDTH))
    return (depth * (random.random(depth.shape) > 0.02)).astype(np.uint16)


def bare(path):
    with AnyReader([path]) as bag:
        for connection, _, raw in bag.messages():
            message = bag.deserialize(raw, connection.msgtype)
            if hasattr(message, "format"):
                yield cv2.imdecode(message.data[12:], cv2.IMREAD_UNCHANGED)
            elif hasattr(message, "encoding"):
                yield message.data


def measure(frames, count):
    """Frames a second, and the growth in MB of resident memory after the first tenth."""
    process, start, resident = psutil.Process(), time.process_time(), []
    for number, _ in enumerate(frames, 1):
        if number % (count // 10) == 0:
            resident.append(process.memory_info().rss / 1e6)
    assert number == count
    return count / (time.process_time() - start), max(resident) - resident[0]


def main(count=10_000):
    one, two, depth = Ros(1), Ros(2), scene()
    packed = two.compressed("16UC1; compressedDepth png", bytes(12) + png(depth))
    bags = {
        "ROS 1, 16UC1": (one, one.image(depth), None),
        "ROS 1, 32FC1": (one, one.image(np.float32(depth / 1000), "32FC1"), None),
        ".db3, 16UC1": (two, two.image(depth), "SQLITE3"),
        "MCAP, 16UC1": (two, two.image(depth), "MCAP"),
        "MCAP, compressedDepth": (two, packed, "MCAP"),
    }
    print("| bag | bare, frames/s | handfarm | ratio | growth, MB |\n|---|---|---|---|---|")
    for name, (ros, image, storage) in bags.items():
        info = ros.info((290, 290, 160, 120), (WIDTH, HEIGHT))
        messages = [("/depth/camera_info", info), ("/depth/image_raw", image)] * count
        with tempfile.TemporaryDirectory() as folder:
            path = ros.write(Path(folder, "a.bag" if ros.one else "a"), messages, storage)
            next(read_recording(path)), next(bare(path))  # Imports and compilation.
            library, _ = measure(bare(path), count)
            ours, growth = measure(read_recording(path), count)
        print(f"| {name} | {library:,.0f} | {ours:,.0f} | {ours / library:.2f} | {growth:.1f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
