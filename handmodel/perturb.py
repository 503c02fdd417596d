"""Drawing the ways in which hands form a posture."""

import numpy as np
from scipy.special import ndtr

from ..core.arrays import Bools, Floats, Ints
from ..core.draws import Draws
from . import contact
from . import skeleton as sk
from .forms import Forms
from .kinematics import Problem, pose_frames, pose_points, solve
from .population import Shapes

OVERLAP_MM = 1.5
"""The deepest that two capsules may be pressed into each other."""

_GATHERED_MM = 9.0  # Fingertips crowd each other, so the outer ones only come this near the thumb.
_CUPS = np.array([sk.ANGLE["ring_cup"], sk.ANGLE["little_cup"]])
_THUMB = np.array([name.startswith("thumb") for name in sk.ANGLES])
MOBILITY = np.where(_THUMB, 1.0, 0.35)
MOBILITY[[sk.ANGLE["thumb_twist"], sk.ANGLE["thumb_spread"], *sk.MCP, *sk.SPREAD, *_CUPS]] = 0.11
PRESSED = (0.72, 0.95)  # Fingers press a tucked thumb into the palm, to this share of its room.


def _shares(draws: Draws, looseness: Floats) -> Floats:
    """Where in its range each angle lies, from 0 to 1. Fingers move together, and DIP with PIP."""
    own, common = draws.normal(len(sk.ANGLES)), draws.normal(3)
    for joints, habit in zip((sk.MCP, sk.PIP, sk.SPREAD), common.T, strict=True):
        tie = (1 - 0.25 * draws.uniform(0.2, 1, 1) ** 2) - 0.22 * looseness[:, joints]
        own[:, joints] = tie * habit[:, None] + np.sqrt(1 - tie**2) * own[:, joints]
    tie = 0.7 + 0.25 * looseness[:, sk.PIP]
    habit = 0.92 * draws.normal(1) + 0.39 * own[:, sk.DIP]
    own[:, sk.DIP] = tie * own[:, sk.PIP] + np.sqrt(1 - tie**2) * habit
    twist, cmc = sk.ANGLE["thumb_twist"], sk.ANGLE["thumb_cmc"]
    own[:, twist] = 0.8 * own[:, cmc] + 0.6 * own[:, twist]
    return np.asarray(ndtr(own * (0.8 + 0.25 * looseness)))


def attempt(draws: Draws, forms: Forms, postures: Ints, shapes: Shapes) -> tuple[Floats, Bools]:
    """One try for each hand at its posture: (n, angles) radians, and whether it succeeded."""
    rows = forms.first_row[postures] + draws.integers(np.diff(forms.first_row)[postures])
    spans, goals = forms.spans[rows], forms.goals[rows]
    low, high = forms.bounds[rows, :, 0], forms.bounds[rows, :, 1]
    angles = spans[..., 0] + _shares(draws, forms.looseness[rows]) * np.diff(spans)[..., 0]
    closing = np.clip(angles[:, sk.MCP[2:]].mean(axis=1) / sk.LIMITS[1, sk.MCP[3]], 0, 1)
    cupping = closing[:, None] * draws.uniform(0, 0.75, 2) + draws.uniform(0, 0.25, 1)
    angles[:, _CUPS] = np.sort(cupping) * sk.LIMITS[1, _CUPS]
    angles -= forms.lag[rows] * draws.uniform(0, 1, 1) ** 2
    opening = forms.opening[rows]
    angles = np.clip(np.clip(angles, low, high) - opening, *sk.LIMITS)
    room = sk.spread_limits(angles[:, sk.MCP] + opening[:, sk.MCP])
    for values in (angles, low, high):
        values[:, sk.SPREAD] = np.clip(values[:, sk.SPREAD], *room)

    ends, radii = contact.capsules(shapes)
    radii[:, :4] *= np.where(opening.any(axis=1, keepdims=True), draws.uniform(*PRESSED, 1), 1)
    place = draws.uniform(goals[:, 1:11:2], goals[:, 2:11:2], 5)
    problem = Problem(
        shapes.points[:, sk.PIVOTS],
        np.maximum(low - opening, sk.LIMITS[0]),
        high,
        opening,
        np.tile(MOBILITY, (len(rows), 1)),
        *contact.meeting_points(shapes, goals[:, 0].astype(int), place),
        ends,
        radii,
        contact.CAPSULE_FRAMES,
        contact.PAIRS,
    )
    angles, overlap, miss = solve(angles, problem)
    formed = (overlap <= OVERLAP_MM) & (miss <= goals[:, 11])
    for finger, gathered in enumerate(forms.gathered[rows].T, 1):
        if len(own := np.flatnonzero(formed & gathered & (goals[:, 0] != finger))):
            angles[own], formed[own] = _gather(
                angles[own], problem, own, Shapes(shapes.values[own]), finger, place[own]
            )
    return angles, formed


def _gather(
    angles: Floats, problem: Problem, rows: Ints, shapes: Shapes, finger: int, place: Floats
) -> tuple[Floats, Bools]:
    """Bring one more fingertip to the thumb's, while every other digit stays where it is."""
    own = np.array([name.startswith(sk.DIGITS[finger]) for name in sk.ANGLES])
    frames, points = contact.meeting_points(shapes, np.full(len(rows), finger), place)
    angles, overlap, _ = solve(
        angles,
        problem._replace(
            pivots=problem.pivots[rows],
            low=np.where(own, problem.low[rows], angles),
            high=np.where(own, problem.high[rows], angles),
            closing=0 * angles,
            mobility=problem.mobility[rows] * own,
            goal_frames=frames,
            goal_points=points,
            capsules=problem.capsules[rows],
            radii=problem.radii[rows],
        ),
    )
    tips = pose_points(pose_frames(angles, shapes.points), shapes.points)[:, sk.FINGERTIPS]
    flesh = shapes.radii[:, 0, 3] + shapes.radii[:, finger, 3]
    gap = np.linalg.norm(tips[:, finger] - tips[:, 0], axis=1) - flesh - place[:, 2]
    return angles, (overlap <= OVERLAP_MM) & (gap <= _GATHERED_MM)
