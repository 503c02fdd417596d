"""Would fitting the hand model to the depth, after the network, give better fingertips?

    python benchmarks/fitting.py MODEL DATASET

DATASET has a labels.jsonl in time order. The skeleton's place, turn and angles are fitted by
Gauss-Newton steps, at the network's size steadied over the last frames: first to the network's
joints, and then also to the depth, with capsules for flesh.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from handfarm.core.camera import unproject
from handfarm.core.frames.reader import FrameReader
from handfarm.core.transforms import MIRROR, rotation_from_yz, unit
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.kinematics import reference_joints
from handfarm.recognize.finders.network.finding import find_hands
from handfarm.recognize.model import Model

BONES = np.array([(0 if j % 4 == 1 else j - 1, j) for j in range(1, 21)])
RADII = sk.DEPTH_PER_BREADTH * sk.RADII_MM.ravel()
STEPS, POINTS, REACH_MM, TRACK = 4, 400, 14.0, 15
DEPTH_WEIGHTS = 0, 0.1, 0.3, 1


def posed(states, linear, size):
    turns = Rotation.from_rotvec(states[:, 3:6]).as_matrix() @ linear
    return size * reference_joints(states[:, 6:]) @ turns.mT + states[:, None, :3]


def surface_rows(joints, slopes, points, size):
    """Each point's distance from the nearest capsule, and how the state changes that."""
    start, run = joints[BONES[:, 0]], np.diff(joints[BONES], axis=1)[:, 0]
    along = np.clip(((points[:, None] - start) * run).sum(-1) / (run * run).sum(-1), 0, 1)
    offsets = points[:, None] - start - along[..., None] * run
    gaps = np.linalg.norm(offsets, axis=-1) - size * RADII
    at = np.arange(len(points)), gaps.argmin(axis=1)
    share, ends = along[at][:, None], BONES[at[1]].T
    moves = (1 - share) * slopes[:, ends[0]] + share * slopes[:, ends[1]]
    weights = np.maximum(1 - (gaps[at] / REACH_MM) ** 2, 0)
    return (moves * unit(offsets[at])).sum(-1).T * weights[:, None], gaps[at] * weights


def fitted(reading, points, size, weight):
    wanted, trust = reading.joints[0], np.exp(-reading.uncertainty[0]).repeat(3) / 10
    linear = rotation_from_yz(*reading.axes[0]) * (MIRROR if reading.left[0] > 0.5 else 1)
    state = start = np.concatenate([wanted[0], np.zeros(3), reading.angles[0]])
    stiffness = np.append(np.zeros(6), np.full(len(sk.ANGLES), 2.0))
    for step in range(2 * STEPS):
        nudged = posed(state + 1e-4 * np.eye(len(state) + 1, len(state), -1), linear, size)
        joints, slopes = nudged[0], (nudged[1:] - nudged[0]) / 1e-4
        rows = [slopes.reshape(len(state), -1).T * trust[:, None], np.diag(stiffness)]
        misses = [(wanted - joints).ravel() * trust, (start - state) * stiffness]
        if step >= STEPS and weight:
            more, gaps = surface_rows(joints, slopes, points, size)
            rows, misses = [*rows, weight * more], [*misses, weight * gaps]
        rows = np.vstack(rows)
        state = state + np.linalg.solve(rows.T @ rows, rows.T @ np.concatenate(misses))
    return posed(state[None], linear, size)[0]


def main(model, dataset):
    networks, reader, sizes, errors, spent = (
        Model.load(model).pipeline.finder.networks,
        FrameReader(),
        [],
        [],
        [],
    )
    for label in map(json.loads, Path(dataset, "labels.jsonl").read_text().splitlines()):
        frame = reader.read(Path(dataset, label["file"]))
        for reading in find_hands(networks, frame)[:1]:
            y, x = np.nonzero(frame.depth)
            points = unproject(frame.camera.lens, np.column_stack([x, y]), frame.depth[y, x])
            points = points[np.linalg.norm(points - reading.joints[0].mean(0), axis=1) < 115]
            points = points[:: len(points) // POINTS + 1]
            sizes.append(reading.size[0])
            size, start = np.median(sizes[-TRACK:]), time.process_time()
            fits = [fitted(reading, points, size, weight) for weight in DEPTH_WEIGHTS]
            spent.append((time.process_time() - start) / len(fits))
            apart = np.linalg.norm(
                np.array([reading.joints[0], *fits]) - label["joints_mm"], axis=2
            )
            errors += list(np.minimum(apart[:, sk.FINGERTIPS], 100).T[label["tips_visible"]])
    names = "the network", *(f"fitted, with a weight of {w} on depth" for w in DEPTH_WEIGHTS)
    for name, error in zip(names, np.mean(errors, axis=0), strict=True):
        print(f"{name}: {error:.2f} mm")
    print(f"a fit takes {1000 * np.mean(spent):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
