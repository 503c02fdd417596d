"""`recognize` of a folder on every core, against one: python benchmarks/recognition_folder.py MODEL

The frames are 640x480 PNG files. Times are by the wall clock, the best of three, so the machine
must be quiet.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
from recognition import drifting, scene

from handfarm.api import Model, recognize_files


def seconds(model, folder, jobs):
    start = time.perf_counter()
    assert all(answer.hands for answer in recognize_files(model, folder, jobs=jobs))
    return time.perf_counter() - start


def main(model, folder):
    depths = drifting(scene("structured-light").depth[0])
    (folder / "camera.json").write_text('{"fx": 580, "fy": 580}')
    print("| frames | one job, s | every core, s | times as fast |\n|---|---|---|---|")
    for first, count in (0, 10), (10, 40), (40, 400):
        for i in range(first, count):
            cv2.imwrite(str(folder / f"{i}.png"), depths[i % len(depths)])
        rounds = [[seconds(model, folder, jobs) for jobs in (1, None)] for _ in range(3)]
        one, every = map(min, zip(*rounds, strict=True))
        print(f"| {count} | {one:.3f} | {every:.3f} | {one / every:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Model.load(sys.argv[1]), Path(scratch))
