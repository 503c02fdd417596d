"""Fitting the skeleton to 21 joint positions: its angles, its bones' lengths and its place.

Damped Gauss-Newton steps, for many hands at once. Weak priors settle what the joints leave open,
such as the twist of a straight thumb. No hand's result depends on the others in its batch, unless
they are said to be one person's.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Bools, Floats, Ints
from ..core.transforms import MIRROR, apply, rotate
from . import skeleton as sk
from .kinematics import pose_frames, pose_points
from .population import Shapes

TRACKER_NOISE_MM = 1.5
_JOINTS, _ANGLES = len(sk.JOINTS), len(sk.ANGLES)
_SIDE_STEPS, _STEPS, _PERSON_STEPS, _LARGEST_TURN = 6, 10, 5, 0.45
# The unknowns are a small turn and shift of the whole hand, its angles, and its measures: the
# palm's breadth, the shift of the thumb's base, four metacarpals and three bones a digit.
_USUAL_MEASURES = np.array([1.0, 0, 0, 0, *[1.0] * 19])
_IS_RATIO = _USUAL_MEASURES > 0
_MEASURE_LIMITS = np.where(_IS_RATIO, [[0.45], [1.6]], [[-30], [30]])
_PLACE, _POSE, _MEASURES = slice(6), slice(6, 6 + _ANGLES), slice(6 + _ANGLES, None)
_RELAXED_DEG = {"mcp": 25, "pip": 35, "dip": 20}
_RELAXED = np.radians([_RELAXED_DEG.get(name[-3:], 0) * (name[0] != "t") for name in sk.ANGLES])
_ANGLE_SD = np.radians(
    [12 if name.endswith(("cup", "twist", "thumb_spread")) else 45 for name in sk.ANGLES]
)
_PALM = [sk.WRIST, *sk.CHAINS[:, 1]]


@dataclass(frozen=True, eq=False)
class Fit:
    """n hands, each as near to its joints as the skeleton can come."""

    angles: Floats  # The wrist is straight, since the joints do not show the forearm.
    shapes: Shapes
    left: Bools
    linear: Floats  # (n, 3, 3) from a right hand's frame: a reflection where `left`
    joints: Floats  # (n, 21, 3)
    errors_mm: Floats  # (n, 21) from each given joint, or NaN where there was none


@dataclass(frozen=True, eq=False)
class _State:
    """Right hands on their way to their targets. Left ones have mirrored targets."""

    targets: Floats
    rotation: Floats
    shift: Floats
    angles: Floats
    measures: Floats

    def __getitem__(self, rows: Ints) -> "_State":
        return _State(*(values[rows] for values in vars(self).values()))

    def posed(self) -> tuple[Floats, Floats]:
        """The frames and the points, in the hand's own frame."""
        rest = sk.POINTS_MM + rotate(_basis(), (self.measures - _USUAL_MEASURES)[:, None])
        frames = pose_frames(self.angles, rest)
        return frames, pose_points(frames, rest)

    def misses(self, points: Floats) -> Floats:
        """(n, 21, 3) from each joint to its target, or NaN, in the hand's own frame."""
        return np.asarray(
            (self.targets - self.shift[:, None]) @ self.rotation - points[:, :_JOINTS]
        )


def _shapes(measures: Floats) -> Shapes:
    return Shapes.with_bones(measures[:, 0], measures[:, 1:4], measures[:, 4:])


@cache
def _basis() -> Floats:
    """(26, 3, measures): how each measure moves the points of the flat hand."""
    step = 1e-3
    changed = _shapes(_USUAL_MEASURES + step * np.eye(len(_USUAL_MEASURES))).points
    return np.moveaxis(changed - _shapes(_USUAL_MEASURES[None]).points, 0, -1).round(12) / step


@cache
def _moved_by() -> Floats:
    """(21, angles): 1 where a hinge carries a joint."""
    moved = np.zeros((_JOINTS, _ANGLES))
    for joint, hinge in enumerate(sk.POINT_FRAMES[:_JOINTS]):
        while hinge < _ANGLES:
            moved[joint, hinge], hinge = 1, sk.PARENTS[hinge]
    return moved


@cache
def _prior() -> Floats:
    """The unknowns' inverse covariance. A hand's size varies far more than its proportions."""
    palm, digits = np.zeros(len(_IS_RATIO)), np.zeros((5, len(_IS_RATIO)))
    palm[4:8], digits[:, 8:] = 1, np.repeat(np.eye(5), 3, axis=1)
    together = np.vstack([0.25 * _IS_RATIO, 0.1 * palm, 0.05 * digits])
    alone = np.where(_IS_RATIO, np.where(palm, 0.04, 0.08), 6.0)
    prior = np.zeros((6 + _ANGLES + len(alone),) * 2)
    prior[_POSE, _POSE] = np.diag(_ANGLE_SD**-2.0)
    prior[_MEASURES, _MEASURES] = np.linalg.inv(together.T @ together + np.diag(alone**2))
    return prior


def _jacobian(frames: Floats, points: Floats) -> Floats:
    """(n, 21, 3, unknowns): how fast each unknown moves each joint."""
    joints = points[:, :_JOINTS]
    jacobian = np.zeros((*joints.shape, len(_prior())))
    jacobian[..., :3] = np.cross(np.eye(3), joints[:, :, None]).mT
    jacobian[..., 3:6] = np.eye(3)
    axes, arms = rotate(frames[:, :_ANGLES, :, :3], sk.AXES), joints[:, :, None]
    swings = np.cross(axes[:, None], arms - points[:, None, sk.PIVOTS])
    jacobian[..., _POSE] = (swings * _moved_by()[..., None]).mT
    chains = _basis()[sk.CHAINS]
    links = frames[:, sk.SEGMENT_FRAMES, :, :3] @ np.diff(chains, axis=1)
    stretches = chains[:, :1] + np.cumsum(links, axis=2)
    jacobian[:, 1:, :, _MEASURES] = stretches.reshape(len(joints), _JOINTS - 1, 3, -1)
    return jacobian


def _step(state: _State, limits: Floats, noise_mm: float, free_measures: bool) -> _State:
    frames, points = state.posed()
    misses = state.misses(points).reshape(len(points), -1, 1)
    jacobian = _jacobian(frames, points).reshape(len(points), 3 * _JOINTS, -1) * ~np.isnan(misses)
    prior, place = noise_mm**2 * _prior(), np.zeros((len(points), 6))
    values = np.hstack([place, state.angles, state.measures])
    usual = np.concatenate([place[0], _RELAXED, _USUAL_MEASURES])
    pull = (jacobian.mT @ np.nan_to_num(misses))[..., 0] - rotate(prior, values - usual)

    # An unknown that is at a limit, and is pulled past it, stays where it is.
    low, high = np.hstack([np.tile([[-np.inf], [np.inf]], 6), limits, _MEASURE_LIMITS])
    free = ~(((values <= low) & (pull < 0)) | ((values >= high) & (pull > 0)))
    free[:, _MEASURES] &= free_measures
    system = (jacobian.mT @ jacobian + prior) * (free[:, None] & free[..., None])
    diagonal = np.arange(len(usual))
    system[:, diagonal, diagonal] += 1e-3 * system[:, diagonal, diagonal] + 1e-3
    change = np.linalg.solve(system, (pull * free)[..., None])[..., 0]
    change *= _LARGEST_TURN / np.maximum(abs(change[:, _POSE]).max(axis=1), _LARGEST_TURN)[:, None]

    values = np.clip(values + change, low, high)
    turn, shift = np.hsplit(values[:, _PLACE], 2)
    rotation = state.rotation @ Rotation.from_rotvec(turn).as_matrix()
    shift = state.shift + rotate(state.rotation, shift)
    return _State(state.targets, rotation, shift, values[:, _POSE], values[:, _MEASURES])


def _start(targets: Floats) -> _State:
    """Relaxed hands whose palms lie on the targets' (Kabsch 1976)."""
    count = len(targets)
    pose, measures = np.tile(_RELAXED, (count, 1)), np.tile(_USUAL_MEASURES, (count, 1))
    state = _State(targets, np.empty(0), np.empty(0), pose, measures)
    weights = np.where(np.isin(range(_JOINTS), _PALM), 1, 0.02)[:, None] * ~np.isnan(
        targets[..., :1]
    )
    weights /= weights.sum(axis=1, keepdims=True)
    own, given = state.posed()[1][:, :_JOINTS], np.nan_to_num(targets)
    own_middle, middle = (weights * own).sum(axis=1), (weights * given).sum(axis=1)
    u, _, vt = np.linalg.svd((weights * (given - middle[:, None])).mT @ own)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[:, None]
    return replace(state, rotation=u @ vt, shift=middle - rotate(u @ vt, own_middle))


def _cost(state: _State, noise_mm: float) -> Floats:
    misses = np.nansum(np.square(state.misses(state.posed()[1])), axis=(1, 2))
    odd = np.hstack([state.angles - _RELAXED, state.measures - _USUAL_MEASURES])
    return np.asarray(misses + noise_mm**2 * (odd * rotate(_prior()[6:, 6:], odd)).sum(axis=1))


def _means(values: Floats, people: Ints) -> Floats:
    """Each row replaced by the mean of its person's rows."""
    sums = np.zeros((people.max() + 1, values.shape[1]))
    np.add.at(sums, people, values)
    return np.asarray(sums[people] / np.bincount(people)[people, None])


def fit_joints(
    joints: Floats,
    left: Floats | None = None,
    people: Ints | None = None,
    *,
    limits: Floats = sk.EXTREMES,
    noise_mm: float = TRACKER_NOISE_MM,
) -> Fit:
    """Fit (n, 21, 3) joints in mm, of which any that are unknown are NaN.

    `left` is 1, 0, or NaN for the side that fits better. Rows with one number in `people` get one
    side and one set of bones. The less the `noise_mm`, the more unusual a hand may turn out.
    """
    count = len(joints)
    people = np.arange(count) if people is None else np.unique(people, return_inverse=True)[1]
    left = np.full(count, np.nan) if left is None else left

    def improved(state: _State, steps: int, free_measures: bool = True) -> _State:
        for _ in range(steps):
            state = _step(state, limits, noise_mm, free_measures)
        return state

    allowed = np.column_stack([left != 1, left != 0])
    targets = np.stack([joints, joints * MIRROR], axis=1)[allowed]
    state, costs = improved(_start(targets), _SIDE_STEPS), np.full((count, 2), np.inf)
    costs[allowed] = _cost(state, noise_mm)
    side = np.where(np.isnan(left), _means(costs, people).argmin(axis=1), left).astype(int)
    tried = np.cumsum(allowed).reshape(count, 2) - 1
    state = improved(state[tried[np.arange(count), side]], _STEPS)
    if len(shared := np.flatnonzero(np.bincount(people)[people] > 1)):
        alike = replace(state, measures=_means(state.measures, people))[shared]
        for name, values in vars(improved(alike, _PERSON_STEPS, False)).items():
            getattr(state, name)[shared] = values

    shapes, flip = _shapes(state.measures), np.where(side[:, None], MIRROR, 1)
    own = pose_points(pose_frames(state.angles, shapes.points), shapes.points)[:, :_JOINTS]
    placed = np.concatenate([state.rotation, state.shift[..., None]], axis=2) * flip[..., None]
    reached = apply(placed[:, None], own)
    errors = np.linalg.norm(reached - joints, axis=-1)
    return Fit(state.angles, shapes, side == 1, placed[..., :3], reached, errors)
