"""The reference right hand as plain data: points, hinges and limits.

The hand's frame has its origin in the wrist, y to the middle knuckle, z out of the palm and so x
to the thumb. At zero angles the fingers lie straight and parallel and the thumb is in its seat.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.transforms import rotation_about, unit

FINGERS = ("index", "middle", "ring", "little")
DIGITS = ("thumb", *FINGERS)
JOINTS = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in FINGERS for joint in ("mcp", "pip", "dip", "tip")),
)
WRIST, MIDDLE_KNUCKLE = 0, 9
FINGERTIPS = slice(4, None, 4)
"""Where the five tips are among the joints, from the thumb's to the little finger's."""
# After the 21 joints come the fingers' metacarpal bases and the elbow.
FIRST_BASE, ELBOW = 21, 25

# Buryanov and Kotiuk 2010, with the soft tip added to the last bone.
BONES_MM = np.array(
    [[46.2, 31.6, 27.4], [39.8, 22.4, 19.6], [44.6, 26.3, 21.4], [41.4, 25.7, 21.3],
     [32.7, 18.1, 19.7]]
)  # fmt: skip
# Half the breadth at each digit's four joints: Greiner 1991, midway between men and women.
RADII_MM = np.array(
    [[15.5, 13.2, 11.3, 9.8], [11.4, 10.3, 8.8, 7.7], [11.2, 10.4, 9.0, 7.9],
     [10.5, 9.8, 8.4, 7.5], [9.8, 8.7, 7.7, 6.8]]
)  # fmt: skip
# A joint turns about the centre of the head of the bone before it, this far short of the next
# bone's base. Like the others a tip lies within the flesh, at the centre of its rounded end.
_INSETS_MM = np.column_stack([[[4, 6, 4], *[[9, 5, 3]] * 3, [8, 4, 3]], RADII_MM[:, 3]])
LINKS_MM = BONES_MM - np.diff(_INSETS_MM)
DEPTH_PER_BREADTH = 0.87
FOREARM_MM = 255.0
ELBOW_WAY = np.array([0.0, 0.85, 0.5])  # To a camera, an elbow usually hangs below and behind.
LENGTH_MM, BREADTH_MM = 186.3, 82.0

_ROOTS_MM = np.array([[15.5, 21, 4.7], [22.5, 83, 1], [0, 85, 0], [-19.5, 79.5, 1], [-37, 71.5, 3]])
_BASES_MM = np.array([[11, 25, 0], [0, 29, -1], [-10, 31, 0], [-20, 28, 2]])

# Cooney 1981: the thumb sits at 48 degrees of flexion, 38 of abduction and 80 of pronation.
THUMB_SEAT = (
    rotation_about(0, np.radians(48))
    @ rotation_about(2, np.radians(-38))
    @ rotation_about(1, np.radians(-80))
)
DIGIT_FRAMES = np.stack([THUMB_SEAT, *[np.eye(3)] * 4])
"""Each digit's own axes at zero angles: y along it and z out of its pad."""


def digit_points(roots: Floats, links: Floats) -> Floats:
    """(..., 5, 3) root joints and link lengths give the (..., 20, 3) joints of straight digits."""
    reach = np.concatenate([np.zeros_like(links[..., :1]), np.cumsum(links, axis=-1)], axis=-1)
    points = roots[..., None, :] + reach[..., None] * DIGIT_FRAMES[:, None, :, 1]
    return np.reshape(points, (*points.shape[:-3], 20, 3))


POINTS_MM = np.vstack(
    [np.zeros(3), digit_points(_ROOTS_MM, LINKS_MM), _BASES_MM, [0, -FOREARM_MM, 0]]
)


class Hinge(NamedTuple):
    """One degree of freedom. Its axis passes through a point and both are given at zero angles."""

    name: str
    parent: str
    point: int
    axis: Floats
    low_deg: float
    high_deg: float


def _hinges() -> list[Hinge]:
    x, y, z = np.eye(3)
    side, along, pad = THUMB_SEAT.T
    hinges = [
        Hinge("wrist_flexion", "palm", WRIST, -x, -70, 80),
        Hinge("wrist_deviation", "wrist_flexion", WRIST, z, -35, 20),
        # Cooney's arcs of 53 and 42 degrees are means. These also hold a thumb laid flat against
        # the index and one that reaches the little finger's base.
        Hinge("thumb_cmc", "palm", 1, side, -30, 48),
        Hinge("thumb_abduction", "thumb_cmc", 1, -pad, -38, 14),
        Hinge("thumb_twist", "thumb_abduction", 1, -along, -30, 35),
        Hinge("thumb_spread", "thumb_twist", 2, -pad, -18, 18),
        Hinge("thumb_mcp", "thumb_spread", 2, side, -10, 60),
        Hinge("thumb_ip", "thumb_mcp", 3, side, -25, 85),
        Hinge("ring_cup", "palm", FIRST_BASE + 2, unit(x + 0.7 * y), 0, 15),
        Hinge("little_cup", "palm", FIRST_BASE + 3, unit(x + 0.8 * y), 0, 25),
    ]
    # The axes slant a little, so that closing fingers converge on the thumb mound.
    for i, (finger, spread, slant) in enumerate(
        zip(FINGERS, (20, 15, 20, 30), (-4, 0, 2, 5), strict=True)
    ):
        bend, knuckle = rotation_about(1, np.radians(slant))[:, 0], 5 + 4 * i
        root = f"{finger}_cup" if i >= 2 else "palm"
        hinges += [
            Hinge(f"{finger}_mcp", root, knuckle, bend, -30, 90),
            Hinge(f"{finger}_spread", f"{finger}_mcp", knuckle, -z, -spread, spread),
            Hinge(f"{finger}_pip", f"{finger}_spread", knuckle + 1, bend, -5, 110),
            Hinge(f"{finger}_dip", f"{finger}_pip", knuckle + 2, bend, -10, 80),
        ]
    return hinges


HINGES = _hinges()
ANGLES = tuple(hinge.name for hinge in HINGES)
"""Flexion is positive towards the palm; spread and deviation are positive towards the thumb."""
ANGLE = {name: i for i, name in enumerate(ANGLES)}
FRAME = ANGLE | {"palm": len(HINGES)}
"""Each hinge carries a frame, and the palm's comes last."""
LIMITS = np.radians([[hinge.low_deg, hinge.high_deg] for hinge in HINGES]).T
"""The range in which poses are drawn, and in which networks answer."""
_EXTREMES_DEG = {
    "wrist_flexion": (-90, 95), "wrist_deviation": (-50, 35),
    "thumb_cmc": (-50, 60), "thumb_abduction": (-50, 35), "thumb_twist": (-45, 50),
    "thumb_spread": (-30, 30), "thumb_mcp": (-35, 80), "thumb_ip": (-50, 95),
    "ring_cup": (-5, 25), "little_cup": (-10, 35),
    "index_spread": (-35, 40), "middle_spread": (-30, 30), "ring_spread": (-30, 30),
    "little_spread": (-50, 35), "mcp": (-50, 105), "pip": (-20, 120), "dip": (-35, 95),
}  # fmt: skip
EXTREMES = np.radians([_EXTREMES_DEG.get(name) or _EXTREMES_DEG[name[-3:]] for name in ANGLES]).T
"""How far a supple joint goes, or one that is pressed against something: the limits of recorded
poses. They lie 5 to 25 degrees beyond LIMITS."""
PARENTS = np.array([FRAME[hinge.parent] for hinge in HINGES])
PIVOTS = np.array([hinge.point for hinge in HINGES])
AXES = np.array([hinge.axis for hinge in HINGES])
MCP, SPREAD, PIP, DIP = (
    np.array([ANGLE[f"{finger}_{joint}"] for finger in FINGERS])
    for joint in ("mcp", "spread", "pip", "dip")
)
THUMB = [ANGLE[f"thumb_{joint}"] for joint in ("cmc", "abduction", "twist", "spread", "mcp", "ip")]

SEGMENT_FRAMES = np.array(
    [
        [FRAME[name] for name in ("palm", "thumb_twist", "thumb_mcp", "thumb_ip")],
        *(
            [PARENTS[mcp], spread, pip, dip]
            for mcp, spread, pip, dip in zip(MCP, SPREAD, PIP, DIP, strict=True)
        ),
    ]
)
"""(5, 4): the frame that carries each digit's four segments, from the wrist outwards."""
CHAINS = np.array(
    [[FIRST_BASE + d - 1 if d else WRIST, *range(1 + 4 * d, 5 + 4 * d)] for d in range(5)]
)
"""(5, 5): the points at the ends of those segments."""
BONES = [(int(a), int(b)) for chain in CHAINS for a, b in pairwise([WRIST, *chain[1:]])]
"""The pairs of joints that a drawing of the skeleton joins."""
POINT_FRAMES = np.array(
    [FRAME["palm"], *SEGMENT_FRAMES.ravel(), *[FRAME["palm"]] * 4, FRAME["wrist_deviation"]]
)


def spread_limits(mcp: Floats) -> Floats:
    """The least and most spread of (..., 4) fingers at these knuckle angles.

    Fingers cannot fan out at full flexion, but the last three can still lean in to the thumb.
    """
    free = np.sqrt(1 - np.clip(mcp / LIMITS[1, MCP], 0, 1) ** 2)
    return np.stack([LIMITS[0, SPREAD] * free, LIMITS[1, SPREAD] * np.maximum(free, [0, 1, 1, 1])])


def crop_centre(joints: Floats) -> Floats:
    """The point that crops are taken around: the mean of the (..., 21, 3) joints."""
    return np.asarray(np.add.reduce(joints, -2) / len(JOINTS))


def hand_size(joints: Floats) -> Floats:
    """The length of the bones between (..., 21, 3) joints, over that of the reference hand's."""

    def length(points: Floats) -> Floats:
        digits = points[..., np.column_stack([[WRIST] * 5, CHAINS[:, 1:]]), :]
        return np.asarray(np.linalg.norm(np.diff(digits, axis=-2), axis=-1).sum(axis=(-2, -1)))

    return length(joints) / length(POINTS_MM)


def palm_centre(joints: Floats) -> Floats:
    """Midway between the wrist and the middle knuckle of (..., 21, 3) joints."""
    return np.asarray((joints[..., WRIST, :] + joints[..., MIDDLE_KNUCKLE, :]) / 2)
