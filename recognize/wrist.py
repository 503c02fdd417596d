"""The wrist's bend, from where the forearm lies in a depth frame.

The network's crop shows too little of the arm, so its own wrist angles are mostly a guess. Here
each possible forearm is compared with the depth along its length.
"""

import numpy as np

from ..core.camera import project
from ..core.frames import Frame
from ..handmodel import skeleton as sk
from .detection import Detection

_NAMES = "wrist_flexion", "wrist_deviation"
_BENDS_DEG = np.mgrid[-80:86:5, -40:41:8].reshape(2, -1).T
_FLEXION, _DEVIATION = np.radians(_BENDS_DEG.T)
_WAYS = np.column_stack(
    [np.tan(_DEVIATION), -np.cos(_FLEXION), np.sin(_FLEXION)]
) * np.cos(_DEVIATION[:, None])  # fmt: skip
"""From the wrist to the elbow, in a right hand's axes."""
_ALONG_MM = np.linspace(50, 170, 9)[:, None]
_RADIUS_MM = np.linspace(23, 35, 9)  # of the reference forearm, at those places
_WORST_MM, _SEEN_MM, _ALIKE_MM = 35.0, 20.0, 2.0


def wrist_degrees(found: Detection, frame: Frame) -> dict[str, float]:
    """For a hand in the frame's own axes. It is empty if no forearm is to be seen."""
    assert found.articulation
    joints, left = found.articulation.joints_mm, found.articulation.side == "left"
    size, ways = sk.hand_size(joints), _WAYS * [-1 if left else 1, 1, 1] @ found.rotation.T
    axes = joints[sk.WRIST] + size * _ALONG_MM * ways[:, None]
    axes[..., 2] = np.maximum(axes[..., 2], 1)
    columns, rows = np.moveaxis(project(frame.camera.lens, axes).round().astype(int), -1, 0)
    (height, width), sight = frame.depth.shape, joints[sk.WRIST] / np.linalg.norm(joints[sk.WRIST])
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    depth = frame.depth[rows * inside, columns * inside] * inside
    # A line of sight meets a slanted arm's skin further before its axis.
    slant = np.sqrt(np.maximum(1 - (ways @ sight) ** 2, 0.25))[:, None]
    skin = axes[..., 2] - size * _RADIUS_MM * sight[2] / slant
    errors = np.minimum(abs(depth - skin), _WORST_MM).mean(axis=1)
    if errors.min() > _SEEN_MM:
        return {}
    weights = np.exp((errors.min() - errors) / _ALIKE_MM)
    return dict(zip(_NAMES, (weights @ _BENDS_DEG / weights.sum()).tolist(), strict=True))
