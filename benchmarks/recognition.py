"""One 640x480 frame on one core, against MediaPipe Hands in the same run.

    python benchmarks/recognition.py MODEL PYTHON_WITH_MEDIAPIPE [FOLDER_OF_FRAMES]

MediaPipe needs colour, so it gets the rendered hand lit and tinted like skin, and must find it in
every frame. It looks for one hand, which is its fastest setting. handfarm gets the same scene's
depth, as 16-bit integers; a folder of real frames is timed too if one is given. Both are timed in
processor time.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from handfarm.core.camera import Camera
from handfarm.core.frames.frame import Frame, clean_depth
from handfarm.core.frames.listing import find_frames
from handfarm.core.frames.reader import FrameReader
from handfarm.core.imaging.shading import relief
from handfarm.handmodel.mesh import SCENE_PART
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler

ROUNDS, FRAMES = 7, 40
SMALL = Camera.centred(580 / 3, 180, 144)  # The range-data paper's size.
SKIN = np.array([232, 178, 150])


def scene(sensor):
    five = load_recipe("everyday").to_dict()["postures"]["five"][0]
    recipe = {
        "postures": {"five": five | {"palm": "camera", "pointing": "up", "tilt": 10}},
        "camera": {"frames": "whole", "focal": 580},
        "views": {"distance_mm": 600},
        "scene": {"body": 1, "wall": 1, "clutter": 1},
        "sensor": {"model": sensor},
    }
    return Sampler(Recipe.from_dict(recipe)).draw([0])


def drifting(image):
    return [np.roll(image, round(12 * np.sin(i * 2 * np.pi / FRAMES)), 1) for i in range(FRAMES)]


def mean_ms(function, items):
    """The mean, so that the full searches that tracking makes now and then are counted."""
    start = time.process_time()
    for item in items:
        function(item)
    return 1000 * (time.process_time() - start) / len(items)


def main(model, peer_python, folder=None):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    clean, sensed = scene("ideal"), scene("structured-light")
    light = cv2.GaussianBlur(relief(clean.depth[0], 1.0), (0, 0), 1.5)[..., None]
    colour = np.where(clean.parts[0, ..., None] > SCENE_PART, SKIN, [70, 80, 95]) * light
    recognizer, camera = Recognizer(model), Camera(*sensed.lenses[0])
    depths = drifting(sensed.depth[0])

    def answer(method):
        def run(depth):
            assert method(Frame("", clean_depth(depth), camera)), "handfarm found no hand"

        return run

    ours = {"scratch": answer(recognizer.recognize), "tracking": answer(recognizer.track)}
    times = {mode: [] for mode in ours}
    with tempfile.TemporaryDirectory() as scratch:
        np.save(file := Path(scratch, "colour.npy"), drifting(colour.astype(np.uint8)))
        command = [peer_python, Path(__file__).with_name("mediapipe_peer.py"), file]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as peer:
            for _ in range(ROUNDS):
                for mode, run in ours.items():
                    print(mode, file=peer.stdin, flush=True)
                    times[mode].append((float(peer.stdout.readline()), mean_ms(run, depths)))
    medians = {mode: np.median(pairs[1:], axis=0) for mode, pairs in times.items()}
    for mode, (theirs, own) in medians.items():
        print(
            f"{mode:9} MediaPipe {theirs:.2f} ms, handfarm {own:.2f} ms, ratio {own / theirs:.2f}"
        )
    small = [Frame("", clean_depth(d[24:456:3, 50:590:3]), SMALL) for d in depths]
    print(
        f"180x144 from scratch: {1000 / mean_ms(recognizer.recognize, small):.0f} frames a second"
    )
    if folder:
        frames = [FrameReader().read(path) for path in find_frames([folder])]
        own = np.median([mean_ms(recognizer.recognize, frames) for _ in range(ROUNDS)])
        print(f"{folder}: {own:.2f} ms from scratch, ratio {own / medians['scratch'][0]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
