"""Models whose postures are taught from a few real frames and never described.

    python benchmarks/teach.py DATA [letters|counting|leap|digits]... [--samples N] [--keep FOLDER]

letters    the first 3 frames of each letter, scored on the last half of each recording
counting   the one time-of-flight frame of each posture, scored on those frames when turned
leap       3 hands of one person, scored on all the other people's
digits     3 people's hands, scored on all the other people's
"""

import argparse
import json
import tempfile
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from handfarm.api import JointFrame, Recipe, Recognizer, TrackedHand, teach, train
from handfarm.core.frames.datasets import read_dataset
from handfarm.core.frames.reader import FrameReader
from handfarm.core.joints import joint_rows

SHOWN = 3


def letters(data, _):
    for name, paths in read_dataset(data / "asl-letters").items():
        yield name, paths[:SHOWN], map(FrameReader().read, paths[len(paths) // 2 :])


def _turned(frame, degrees):
    turn = cv2.getRotationMatrix2D((frame.camera.cx, frame.camera.cy), degrees, 1)
    depth = cv2.warpAffine(frame.depth, turn, frame.depth.shape[::-1], flags=cv2.INTER_NEAREST)
    return replace(frame, depth=depth)


def counting(data, _):
    for name, paths in read_dataset(data / "tof-counting").items():
        frame = FrameReader().read(paths[0])
        yield name, paths, [_turned(frame, degrees) for degrees in (-25, -15, -5, 5, 15, 25)]


def _tracked(file, scratch):
    arrays = np.load(file)
    key = "joints_mm" if "joints_mm" in arrays else "joints_px"
    joints, names = arrays[key].astype(float), arrays["name"]
    people = arrays["person"] if "person" in arrays else np.arange(len(names))
    for name in np.unique(names).tolist():
        own = np.flatnonzero(names == name)
        lines = (json.dumps({"hands": [{key: joint_rows(joints[i])}]}) for i in own[:SHOWN])
        (stream := scratch / f"{name}.jsonl").write_text("\n".join(lines))
        others = joints[own[~np.isin(people[own], people[own[:SHOWN]])]]
        yield name, [stream], (JointFrame(0, (TrackedHand(j, key == "joints_px"),)) for j in others)


def leap(data, scratch):
    return _tracked(data / "leap-postures/hands.npz", scratch)


def digits(data, scratch):
    return _tracked(data / "digits/hands.npz", scratch)


def measure(postures, samples, kept):
    text = "\n".join(str(teach(shown, name)) for name, shown, _ in postures)
    kept.write_text(text)
    recipe = Recipe.from_dict(tomllib.loads(text))
    recognizer = Recognizer(train(recipe, samples=samples and samples * len(postures), jobs=1))
    rows = [
        (name, *((hands[0].candidates[0][0], hands[0].posture) if hands else (None, None)))
        for name, _, frames in postures
        for hands in map(recognizer.recognize, frames)
    ]
    digits = [
        value for own in recipe.postures.values() for value in (*own[0].fingers, own[0].thumb)
    ]
    return {
        "frames": len(rows),
        "top1": round(np.mean([name == first for name, first, _ in rows]), 3),
        "reported_right": round(np.mean([name == said for name, _, said in rows]), 3),
        "digits_in_words": round(np.mean([isinstance(own, str) for own in digits]), 2),
        "mistakes": dict(Counter(f"{a}>{b}" for a, b, _ in rows if a != b).most_common(8)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["letters", "counting", "leap", "digits"])
    parser.add_argument("--samples", type=int, help="for each posture")
    parser.add_argument("--keep", type=Path, help="a folder for the recipes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.sets:
            postures = list(globals()[name](given.data, Path(scratch)))
            kept = (given.keep or Path(scratch)) / f"{name}.toml"
            print(name, json.dumps(measure(postures, given.samples, kept)), flush=True)
