"""Reading a long folder of frames: its rate beside the library's bare read, and its memory.

    python benchmarks/folder.py FRAME [COUNT] [SUFFIX...]

FRAME is a 16-bit PNG, which is saved in each format and linked COUNT times. Rates are in frames a
second of processor time, and handfarm's includes finding and sorting the files.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from handfarm.core.frames import FrameReader

BLOCK = 100  # The two readers take turns, so that a busy machine slows both alike.


def seconds(function, items):
    start = time.process_time()
    for item in items:
        function(item)
    return time.process_time() - start


def opencv(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


FORMATS = {  # how to write a frame, and the bare read
    ".png": (cv2.imwrite, opencv),
    ".tif": (cv2.imwrite, opencv),
    ".pgm": (cv2.imwrite, opencv),
    ".npy": (np.save, np.load),
    ".npz": (np.savez_compressed, lambda path: np.load(path)["arr_0"]),
}


def measure(folder, depth, count, suffix):
    write, bare = FORMATS[suffix]
    (folder / "camera.json").write_text('{"fx": 580, "fy": 580}')
    write(str(first := folder / f"0{suffix}"), depth)
    for number in range(1, count):
        (folder / f"{number}{suffix}").hardlink_to(first)
    (reader := FrameReader()).read(first)
    start = time.process_time()
    paths = reader.find(folder)
    ours, theirs, memory = time.process_time() - start, 0.0, []
    for at in range(0, count, BLOCK):
        ours += seconds(reader.read, paths[at : at + BLOCK])
        theirs += seconds(bare, paths[at : at + BLOCK])
        memory.append(psutil.Process().memory_info().rss / 2**20)
    rates = f"{count / ours:.0f} | {count / theirs:.0f} | {theirs / ours:.2f}"
    print(f"| `{suffix}` | {rates} | {max(memory) - memory[0]:.0f} MB |", flush=True)


def main(frame, count="10000", *suffixes):
    print(f"| {count} frames | handfarm | bare read | ratio | memory grew by |")
    print("|---|---|---|---|---|")
    for suffix in suffixes or FORMATS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), opencv(frame), int(count), suffix)


if __name__ == "__main__":
    main(*sys.argv[1:])
