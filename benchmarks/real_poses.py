"""How closely real poses are replayed: python benchmarks/real_poses.py DATA

The error is from each given joint to the one that the generated corpus holds.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from handfarm.handmodel import skeleton as sk
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe


def main(data):
    leap = np.load(data / "leap-postures/hands.npz")["joints_mm"].astype(float)
    lines = (data / "grasp/labels.jsonl").read_text().splitlines()
    grasp = np.array([json.loads(line)["joints_mm"] for line in lines])
    for name, joints, clips in (("leap-postures", leap, False), ("grasp, as a clip", grasp, True)):
        with tempfile.TemporaryDirectory() as folder:
            np.save(file := f"{folder}/poses.npy", joints)
            recipe = Recipe.from_dict({"poses": {"file": file, "clips": clips}})
            corpus = generate(recipe, f"{folder}/corpus", jobs=1)
            drawn, reached, angles = (
                corpus.read(array, slice(None)) for array in ("joints", "pose_reached", "angles")
            )
        errors = np.linalg.norm(drawn - joints, axis=-1)
        bends = [*sk.MCP, *sk.SPREAD, *sk.PIP, *sk.DIP, *sk.THUMB]
        beyond = (np.clip(angles, *sk.LIMITS) - angles)[:, bends]
        print(
            f"{name}: {len(joints):,} poses, mean error {np.nanmean(errors):.2f} mm, worst joint "
            f"{np.nanmax(errors):.1f} mm, {(reached == 0).sum()} out of reach, "
            f"{(abs(beyond) > 0.01).any(axis=1).mean():.0%} beyond the limits of drawn poses"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
