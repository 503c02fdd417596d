"""Whether `diagnose` names each fault in real frames, and whether its camera file cures it.

    python benchmarks/diagnose.py DATA ASL_MODEL EVERYDAY_MODEL [PART...]

The parts are good, cases, units, lenses, turns and places.
`cases` are DATA's own. The others are made here from each set that shows a hand. "same" is the
share of frames whose first candidate, with the corrected file, is the one in the unspoilt frame.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from handfarm.api import HandfarmError, Model, Recognizer, diagnose, recognize_files
from handfarm.core.frames.frame import make_frame
from handfarm.core.frames.listing import find_frames
from handfarm.core.frames.reader import FrameReader
from handfarm.core.thinning import spread

WITH_HANDS = ["asl-letters", "standing-person", "open-hand", "tof-counting", "fingertips", "grasp"]
GOOD = [*WITH_HANDS, "busy-hands", "empty-room", "shelf", "cases/people-without-hands"]
GOOD += [f"cases/{name}/frames" for name in ("small-hands", "no-forearm", "whole-disparities")]
GOOD += [f"cases/{name}/frames" for name in ("frame-edge", "on-a-table", "wide-lens")]
FRAMES = 8


def firsts(model, frames, camera=None):
    try:
        answers = list(recognize_files(model, frames, camera=camera))
    except HandfarmError:
        return [None] * len(find_frames(frames))
    return [answer.hands[0].candidates[0][0] if answer.hands else None for answer in answers]


def report(label, model, frames, kind, right=None, camera=None):
    """`right` are the answers to the unspoilt frames."""
    with tempfile.TemporaryDirectory() as scratch:
        found = diagnose(model, frames, fixed := Path(scratch, "camera.json"), camera=camera)
        kinds, cured = [problem.kind for problem in found.problems], ""
        if right and found.camera:
            before, after = (
                np.mean([a == b for a, b in zip(firsts(model, frames, file), right, strict=True)])
                for file in (camera, fixed)
            )
            keys = "fx", "depth_unit_mm", "rotation"
            cured = f"same {before:.2f} -> {after:.2f} {[found.camera.get(key) for key in keys]}"
    named = kinds[:1] == [kind] * bool(kind)
    print("ok  " if named else "MISS", label, kinds, cured or found.sensor, flush=True)
    return named


def good(data, models):
    for name in GOOD:
        for key, model in models.items():
            yield report(f"{name} ({key})", model, data / name, None)


def cases(data, models):
    asl, everyday, folder = models["asl"], models["everyday"], data / "cases"
    for model, case, frames, kind in (
        (everyday, "aligned-to-colour", "frames", "focal-length"),
        (asl, "upside-down", "frames", "rotation"),
        (asl, "upside-down", "on-its-side", "rotation"),
    ):
        right = firsts(model, folder / case / "control")
        yield report(f"{case}/{frames}", model, folder / case / frames, kind, right)
    yield report("byte-swapped-pgm", everyday, folder / "byte-swapped-pgm", "byte-order", ["five"])
    for frame in "half.png", "third.png", "quarter.png":
        for camera in "full-size.yaml", "unsized.txt", "focal-only.json", None:
            file, given = folder / "decimated" / frame, camera and folder / "decimated" / camera
            yield report(
                f"decimated/{frame} {camera}", everyday, file, "focal-length", ["five"], given
            )


def spoilt(data, models, faults, sets=WITH_HANDS):
    """Each fault takes stored pixels and their camera, and gives spoilt ones."""
    for name in sets:
        model = models["asl" if name == "asl-letters" else "everyday"]
        paths = spread(find_frames(data / name), FRAMES)
        raws, right = list(map(FrameReader().read_raw, paths)), firsts(model, paths)
        for label, (kind, fault) in faults.items():
            with tempfile.TemporaryDirectory() as scratch:
                for i, raw in enumerate(raws):
                    stated = replace(raw.stated, depth_unit_mm=raw.stated.depth_unit_mm or 1)
                    pixels, stated = fault(np.where(raw.pixels == 32001, 0, raw.pixels), stated)
                    np.save(Path(scratch, f"{i}.npy"), pixels)
                Path(scratch, "camera.json").write_text(json.dumps(stated.to_json()))
                yield report(f"{name}, {label}", model, scratch, kind, right)


def units(data, models):
    def stated(k):
        return lambda pixels, c: (pixels, replace(c, depth_unit_mm=c.depth_unit_mm * k))

    def stored(k):
        return lambda pixels, c: (np.rint(pixels.astype(float) * k).astype(np.int32), c)

    factors = [k**way for k in (4, 8, 10, 1000) for way in (1, -1)]
    faults = {f"unit x{k:g}": ("depth-unit", stated(k)) for k in factors}
    faults |= {f"values x{k:g}": ("depth-unit", stored(k)) for k in (4, 8, 10, 0.1)}
    return spoilt(data, models, faults)


def thinner(k, corrected):
    def fault(pixels, c):
        lens = np.array([c.fx, c.fy]) / (k if corrected else 1)
        return pixels[::k, ::k], replace(c, fx=lens[0], fy=lens[1], **UNSIZED)

    return fault


UNSIZED = dict.fromkeys(("cx", "cy", "width", "height"))


def lenses(data, models):
    def focal(k):
        return lambda pixels, c: (pixels, replace(c, fx=c.fx * k, fy=c.fy * k))

    faults = {f"focal x{k}": ("focal-length", focal(k)) for k in (0.5, 0.63, 1.6)}
    faults |= {f"every {k} px": ("focal-length", thinner(k, False)) for k in (2, 3)}
    return spoilt(data, models, faults)


def turns(data, models):
    def turned(k):
        def fault(pixels, c):
            return np.rot90(pixels, k), replace(c, **UNSIZED)

        return fault

    faults = {f"turned {90 * k}": ("rotation", turned(k)) for k in (1, 2, 3)}
    faults["swapped"] = "byte-order", lambda pixels, c: (pixels.astype("u2").byteswap(), c)
    return spoilt(data, models, faults, WITH_HANDS[:4])


def places(data, models):
    def moved(to_mm):
        """The scene slides along the axis, under a lens that keeps the hand's size."""

        def fault(pixels, c):
            depth = (frame := make_frame("", pixels, c)).depth
            hand = Recognizer(models["everyday"]).recognize(frame)[0].centre_mm[2]
            k = to_mm / hand
            depth = np.where(depth > 0, depth + to_mm - hand, 0).clip(0)
            return depth.astype("u2"), replace(c, fx=c.fx * k, fy=c.fy * k, depth_unit_mm=1)

        return fault

    faults = {f"at {mm} mm": ("distance", moved(mm)) for mm in (110, 1900, 2600)}
    faults["every 5 px"] = "resolution", thinner(5, True)
    return spoilt(data, models, faults, WITH_HANDS[:4])


def main(data, asl, everyday, *parts):
    models = {"asl": Model.load(asl), "everyday": Model.load(everyday)}
    for part in good, cases, units, lenses, turns, places:
        if part.__name__ in parts or not parts:
            named = list(part(Path(data), models))
            print(f"{part.__name__}: {sum(named)} of {len(named)} right\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
