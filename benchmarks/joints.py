"""Postures from real trackers' joints, against floors just under the published figures.

    python benchmarks/joints.py DATA [SEED]

Only the part of a model that reads joints is trained, as `train` would for a default corpus. Each
set is also scored with joints taken away. It fails if a figure of a whole set is under its floor.
"""

import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from handfarm.core.jobs.cache import workspace
from handfarm.core.jobs.runner import Runner
from handfarm.recognize.joints.features import describe_joints
from handfarm.render.recipe import load_recipe
from handfarm.train.generated import FromRecipe, Group
from handfarm.train.joints.fit import fit_joint_classifier

# By set: its recipe, and the least top1 and reported_right.
SETS = {"digits": ("asl-digits", 0.98, 0.93), "leap-postures": ("everyday", 0.9, 0.8)}
TAKEN_AWAY = {
    "as tracked": [],
    "no wrist or thumb base": [0, 1],
    "three points a digit, no knuckles": [0, 1, 5, 9, 13, 17],
    "three points a digit, no last joints": [0, 1, 7, 11, 15, 19],
}


def figures(classifier, postures, joints, in_pixels, truth):
    described = describe_joints(joints, np.full(len(joints), in_pixels), np.zeros(len(joints)))
    scores = classifier.scores(described.vectors)
    right = np.array(postures)[scores.postures.argmax(axis=1)] == truth
    reported = scores.confidence >= classifier.threshold
    return {
        "top1": right.mean(),
        "reported_right": (right & reported).mean(),
        "reported_wrong": (~right & reported).mean(),
    }


def main(data, seed):
    failures = 0
    for name, (recipe, least_top1, least_reported) in SETS.items():
        recipe, arrays = load_recipe(recipe), np.load(data / name / "hands.npz")
        start = time.process_time()
        with workspace() as cache:
            group = Group.of(recipe, seed, recipe.default_samples)
            classifier = fit_joint_classifier([group], cache, Runner(1))
            print(f"{name}: trained in {time.process_time() - start:.1f} s")
            quick = fit_joint_classifier(FromRecipe(recipe, seed).groups, cache, Runner(1))
        in_pixels = "joints_px" in arrays
        cases = [(case, classifier, lacking) for case, lacking in TAKEN_AWAY.items()]
        for case, reader, lacking in [*cases, ("trained with no corpus", quick, [])]:
            joints = arrays["joints_px" if in_pixels else "joints_mm"].astype(float)
            joints[:, lacking] = np.nan
            got = figures(reader, recipe.names, joints, in_pixels, arrays["name"])
            print(f"  {case}: " + ", ".join(f"{key} {value:.3f}" for key, value in got.items()))
            if not lacking and (got["top1"] < least_top1 or got["reported_right"] < least_reported):
                failures += 1
                print(f"  FAILED: the floors are {least_top1} and {least_reported}")
    return failures


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(bool(main(Path(sys.argv[1]), int([*sys.argv, 0][2]))))
