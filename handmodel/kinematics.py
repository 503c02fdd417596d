"""Batched forward kinematics, and the solver that meets touches and keeps fingers apart.

The solver works on LANES hands at once. The two share a file because
 numba's cache does not follow calls into another.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..core import lanes
from ..core.arrays import Array, Floats, Ints, bare_kernel, inlined
from ..core.lanes import LANES, Lanes
from ..core.transforms import apply
from . import skeleton as sk

_CLOSING_FROM, _CLOSING_STEPS, _REACHING_STEPS, _STEPS = 3, 4, 12, 18
_SWEEPS = 5
_MAX_STEP_MM, _MAX_TURN = 12.0, 0.3
_MARGIN_MM, _SETTLED_MM = 5.0, 0.4
# In (mm per radian) squared. A goal is softer than flesh, so it yields where the two conflict.
_GOAL_SOFTNESS, _CONTACT_SOFTNESS = 500.0, 15.0

Vector = tuple[Any, Any, Any]
Row = tuple[Any, Any, Any, Any]


class Problem(NamedTuple):
    """What `solve` needs for n hands. Points are given at zero angles."""

    pivots: Floats  # (n, angles, 3)
    low: Floats  # (n, angles)
    high: Floats
    closing: Floats  # (n, angles): added to the angles once the thumb is under way
    mobility: Floats  # (n, angles): how readily each angle gives way
    goal_frames: Ints  # (n, 2): the frames of two points that should meet, or -1
    goal_points: Floats  # (n, 2, 3)
    capsules: Floats  # (n, C, 2, 3)
    radii: Floats  # (n, C)
    capsule_frames: Ints  # (C,)
    pairs: Ints  # (P, 2): capsules that must stay apart


@inlined
def _turned(row: Row, axis: Vector, pivot: Vector, sin: Any, cos: Any) -> Row:
    """A row of a frame's transform, after a turn about a hinge. For numbers or for lanes."""
    (a, b, c, shift), (x, y, z) = row, axis
    along = (a * x + b * y + c * z) * (1 - cos)
    u = a * cos + (b * z - c * y) * sin + x * along
    v = b * cos + (c * x - a * z) * sin + y * along
    w = c * cos + (a * y - b * x) * sin + z * along
    return u, v, w, shift + ((a - u) * pivot[0] + (b - v) * pivot[1] + (c - w) * pivot[2])


@bare_kernel
def _pose(angles: Floats, pivots: Floats, axes: Floats, parents: Ints, frames: Floats) -> None:
    for n in range(len(angles)):
        for h in range(len(parents)):
            axis, sin, cos = (
                (axes[h, 0], axes[h, 1], axes[h, 2]),
                np.sin(angles[n, h]),
                np.cos(angles[n, h]),
            )
            pivot = pivots[n, h, 0], pivots[n, h, 1], pivots[n, h, 2]
            for i in range(3):
                old, new = frames[n, parents[h], i], frames[n, h, i]
                row = old[0], old[1], old[2], old[3]
                new[0], new[1], new[2], new[3] = _turned(row, axis, pivot, sin, cos)


def pose_frames(angles: Floats, points: Floats) -> Floats:
    """(n, angles) radians and (n, 26, 3) rest points give (n, frames, 3, 4) `hand_from_rest`."""
    frames = np.empty((len(angles), len(sk.FRAME), 3, 4))
    pivots = np.ascontiguousarray(points[:, sk.PIVOTS], float)
    frames[:, -1] = np.eye(3, 4)
    _pose(np.ascontiguousarray(angles, float), pivots, sk.AXES, sk.PARENTS, frames)
    return frames


def pose_points(frames: Floats, points: Floats) -> Floats:
    """Carry (n, 26, 3) rest points along with their frames. The first 21 are the joints."""
    return apply(frames[:, sk.POINT_FRAMES], points)


def reference_joints(angles: Floats) -> Floats:
    """(n, 21, 3): the reference hand at these angles, which compares poses whoever forms them."""
    points = np.broadcast_to(sk.POINTS_MM, (len(angles), *sk.POINTS_MM.shape))
    return pose_points(pose_frames(angles, points), points)[:, : len(sk.JOINTS)]


# The solver's tables have a row of lanes for each number. These are a hinge's rows: its part of
# the problem, its frame, its pivot and axis as they are posed, and its next turn with its bounds.
_ANGLE, _LOW, _HIGH, _CLOSING, _MOBILITY, _PIVOT = range(6)
_POSED_PIVOT, _POSED_AXIS, _TURN, _MOST = 12, 15, 18, 20
_WANTED = 0  # A constraint has this, its stiffness and its force.
_EVERY_HINGE = 2 ** len(sk.ANGLES) - 1


class _System(NamedTuple):
    """Constraint r bears on the hinges `ends[r]:ends[r + 1]` of a list, each by its lever."""

    rows: Floats
    levers: Floats
    hinges: Ints
    ends: Ints

    @classmethod
    def of(cls, most: int) -> "_System":
        rows, levers = (
            lanes.aligned((most, 3, LANES)),
            lanes.aligned((most * len(sk.ANGLES), LANES)),
        )
        return cls(rows, levers, np.empty(len(levers), np.uint32), np.zeros(most + 1, np.uint32))


@cache
def _chains() -> Ints:
    """For each frame, a bit for each hinge that moves it."""
    chains = np.zeros(len(sk.FRAME), np.int64)
    for hinge, parent in enumerate(sk.PARENTS):
        chains[hinge] = chains[parent] | 1 << hinge
    return chains


@inlined
def _get(table: Floats, i: int, row: int) -> Vector:
    return (
        lanes.load(table, (i, row, 0)),
        lanes.load(table, (i, row + 1, 0)),
        lanes.load(table, (i, row + 2, 0)),
    )


@inlined
def _put(table: Floats, i: int, row: int, vector: Vector) -> None:
    lanes.store(table, (i, row, 0), vector[0])
    lanes.store(table, (i, row + 1, 0), vector[1])
    lanes.store(table, (i, row + 2, 0), vector[2])


@inlined
def _add(a: Vector, b: Vector, scale: Lanes) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inlined
def _less(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _carry(state: Floats, f: int, p: Vector) -> Vector:
    """A point, carried by frame `f`."""
    return (
        _dot(_get(state, f, 0), p) + lanes.load(state, (f, 3, 0)),
        _dot(_get(state, f, 4), p) + lanes.load(state, (f, 7, 0)),
        _dot(_get(state, f, 8), p) + lanes.load(state, (f, 11, 0)),
    )


@inlined
def _pose_lanes(hinges: Floats, axes: Floats, parents: Ints, state: Floats) -> None:
    for h in range(len(parents)):
        angle, sin, cos = lanes.load(hinges, (h, _ANGLE, 0)), lanes.filled(1), lanes.filled(1)
        for k in range(16, 0, -2):  # Taylor's series, which is exact in float32 up to half a turn
            sin = 1 - angle * angle * (1 / (k * (k + 1))) * sin
            cos = 1 - angle * angle * (1 / (k * (k - 1))) * cos
        axis = lanes.filled(axes[h, 0]), lanes.filled(axes[h, 1]), lanes.filled(axes[h, 2])
        pivot, parent = _get(hinges, h, _PIVOT), parents[h]
        for i in range(3):
            old, shift = _get(state, parent, 4 * i), lanes.load(state, (parent, 4 * i + 3, 0))
            new = _turned((old[0], old[1], old[2], shift), axis, pivot, angle * sin, cos)
            _put(state, h, 4 * i, (new[0], new[1], new[2]))
            lanes.store(state, (h, 4 * i + 3, 0), new[3])
            lanes.store(state, (h, _POSED_PIVOT + i, 0), _dot(old, pivot) + shift)
            lanes.store(state, (h, _POSED_AXIS + i, 0), _dot(old, axis))


@inlined
def _closest(p: Vector, u: Vector, q: Vector, v: Vector) -> tuple[Vector, Vector]:
    """The nearest points of the segments from p along u and from q along v."""
    r = _less(p, q)
    uu, uv, vv, ur, vr = _dot(u, u), _dot(u, v), _dot(v, v), _dot(u, r), _dot(v, r)
    s = lanes.clip((uv * vr - ur * vv) / lanes.maximum(uu * vv - uv * uv, 1e-6), 0, 1)
    t = lanes.clip((uv * s + vr) / vv, 0, 1)
    return _add(p, u, lanes.clip((uv * t - ur) / uu, 0, 1)), _add(q, v, t)


@inlined
def _constrain(
    system: _System, r: int, state: Floats, points: tuple[Vector, Vector], way: Vector,
    movers: tuple[int, Lanes, Lanes], wanted: Lanes,
) -> None:  # fmt: skip
    """Make constraint `r`: that the first point moves by `wanted` along `way` from the second.

    `movers` has bits for all the hinges that may matter, and for those that move each point.
    """
    (p, q), (left, first, second), end = points, movers, system.ends[r]
    while left:
        h = lanes.lowest_bit(left)
        own, other = (first >> h & 1) > 0, (second >> h & 1) > 0
        point = (
            lanes.where(own, p[0], q[0]),
            lanes.where(own, p[1], q[1]),
            lanes.where(own, p[2], q[2]),
        )
        x, y, z = _less(point, _get(state, h, _POSED_PIVOT))
        moment = y * way[2] - z * way[1], z * way[0] - x * way[2], x * way[1] - y * way[0]
        lever = _dot(_get(state, h, _POSED_AXIS), moment)
        lanes.store(
            system.levers, (end, 0), lanes.where(own, lever, lanes.where(other, 0 - lever, 0))
        )
        system.hinges[end] = h
        left, end = left & left - 1, end + 1
    system.ends[r + 1] = end
    lanes.store(system.rows, (r, _WANTED, 0), wanted)


@inlined
def _relax(system: _System, count: int, hinges: Floats, state: Floats) -> None:
    """Projected Gauss-Seidel: the least turns, within their bounds, that meet the constraints.

    The first three are the goal's, and are equalities.
    """
    rows, levers, moving, ends = system
    for sweep in range(_SWEEPS):
        for r in range(count):
            soft = _GOAL_SOFTNESS if r < 3 else _CONTACT_SOFTNESS
            wanted, stiffness, force = _get(rows, r, _WANTED)
            if sweep == 0:
                stiffness, force = lanes.filled(soft), lanes.filled(0)
                for k in range(ends[r], ends[r + 1]):
                    lever = lanes.load(levers, (k, 0))
                    stiffness += lanes.load(hinges, (moving[k], _MOBILITY, 0)) * lever * lever
            moved = soft * force
            for k in range(ends[r], ends[r + 1]):
                turn, least, most = _get(state, moving[k], _TURN)
                moved += lanes.load(levers, (k, 0)) * lanes.clip(turn, least, most)
            push = (wanted - moved) / stiffness
            push = push if r < 3 else lanes.maximum(push, 0 - force)
            _put(rows, r, _WANTED, (wanted, stiffness, force + push))
            for k in range(ends[r], ends[r + 1] if lanes.bits(lanes.absolute(push) > 0) else 0):
                change = push * lanes.load(hinges, (moving[k], _MOBILITY, 0))
                change = change * lanes.load(levers, (k, 0))
                at = moving[k], _TURN, 0
                lanes.store(state, at, lanes.load(state, at) + change)


@inlined
def _goal_point(goals: Floats, i: int, chains: Ints, state: Floats) -> tuple[Vector, Lanes]:
    """Where it is, and a bit for each hinge that moves it. Each hand has a frame of its own."""
    zero, frames = lanes.filled(0), lanes.load(goals, (i, 3, 0))
    point, movers = (zero, zero, zero), lanes.ints(zero)
    for f in range(len(chains)):
        own = frames == f
        point = _add(point, _carry(state, f, _get(goals, i, 0)), lanes.where(own, 1, 0))
        movers = lanes.where(own, chains[f], movers)
    return point, movers


@inlined
def _reach(system: _System, goals: Floats, chains: Ints, state: Floats, reaching: Lanes) -> Lanes:
    """Make the goal's three constraints, for those who are `reaching`. How far off is it?"""
    p, first = _goal_point(goals, 0, chains, state)
    q, second = _goal_point(goals, 1, chains, state)
    gap = _less(q, p)
    miss = lanes.sqrt(_dot(gap, gap))
    share = lanes.where(reaching, _MAX_STEP_MM / lanes.maximum(miss, _MAX_STEP_MM), 0)
    first, second = lanes.where(reaching, first, 0), lanes.where(reaching, second, 0)
    movers = _EVERY_HINGE if lanes.bits(reaching) else 0, first, second
    for i in range(3):
        way = lanes.filled(i == 0), lanes.filled(i == 1), lanes.filled(i == 2)
        _constrain(system, i, state, (p, q), way, movers, _dot(gap, way) * share)
    return miss


@inlined
def _part(
    system: _System, pairs: Ints, posed: Floats, state: Floats, going: Lanes
) -> tuple[int, Lanes]:
    """Constrain each close pair of capsules. Gives the constraints' count and the overlap."""
    count, overlap = 3, lanes.filled(0)
    for k in range(len(pairs)):
        a, b, first, second = pairs[k, 0], pairs[k, 1], pairs[k, 2], pairs[k, 3]
        p, q = _closest(_get(posed, a, 0), _get(posed, a, 3), _get(posed, b, 0), _get(posed, b, 3))
        gap, reach = _less(p, q), lanes.load(posed, (a, 6, 0)) + lanes.load(posed, (b, 6, 0))
        distance = lanes.maximum(lanes.sqrt(_dot(gap, gap)), 1e-6)
        overlap = lanes.maximum(reach - distance, overlap)
        close = going & (distance < reach + _MARGIN_MM)
        if lanes.bits(close):
            nothing, way = (
                lanes.ints(lanes.filled(0)),
                (gap[0] / distance, gap[1] / distance, gap[2] / distance),
            )
            movers = (
                first | second,
                lanes.where(close, first, nothing),
                lanes.where(close, second, nothing),
            )
            _constrain(
                system, count, state, (p, q), way, movers, lanes.where(close, reach - distance, 0)
            )
            count += 1
    return count, overlap


@bare_kernel
def _solve(
    hinges: Floats, goals: Floats, capsules: Floats, faults: Floats, skeleton: tuple[Array, ...],
    state: Floats, posed: Floats, system: _System,
) -> None:  # fmt: skip
    axes, parents, chains, capsule_frames, pairs = skeleton
    for n in range(len(hinges)):
        own, going = hinges[n], lanes.filled(0) == 0
        for step in range(_STEPS + 1):
            _pose_lanes(own, axes, parents, state)
            for c in range(len(posed)):
                start = _carry(state, capsule_frames[c], _get(capsules[n], c, 0))
                end = _carry(state, capsule_frames[c], _get(capsules[n], c, 3))
                _put(posed, c, 0, start)
                _put(posed, c, 3, _less(end, start))
                lanes.store(posed, (c, 6, 0), lanes.load(capsules, (n, c, 6, 0)))
            reaching = going & (lanes.filled(step) < _REACHING_STEPS)
            miss = _reach(system, goals[n], chains, state, reaching)
            count, overlap = _part(system, pairs, posed, state, going)
            lanes.store(faults, (0, LANES * n), overlap)
            lanes.store(faults, (1, LANES * n), miss)
            closed = step >= _CLOSING_FROM + _CLOSING_STEPS
            if closed:
                going &= (overlap >= _SETTLED_MM) | reaching & (miss >= _SETTLED_MM)
            if step == _STEPS or not lanes.bits(going):
                break
            share = 1 / _CLOSING_STEPS if step >= _CLOSING_FROM and not closed else 0.0
            for h in range(len(parents)):
                angle, low, high = _get(own, h, _ANGLE)
                room = (
                    lanes.maximum(low - angle, -_MAX_TURN),
                    lanes.minimum(high - angle, _MAX_TURN),
                )
                _put(state, h, _TURN, (lanes.load(own, (h, _CLOSING, 0)) * share, room[0], room[1]))
            _relax(system, count, own, state)
            for h in range(len(parents)):
                turn, least, most = _get(state, h, _TURN)
                turn = lanes.where(going, lanes.clip(turn, least, most), 0)
                lanes.store(own, (h, _ANGLE, 0), lanes.load(own, (h, _ANGLE, 0)) + turn)


def _table(*columns: Array) -> Floats:
    """(n, things, ...) arrays as (blocks, things, rows, LANES)."""
    flat = [np.reshape(own, (*own.shape[:2], math.prod(own.shape[2:]))) for own in columns]
    joined = np.concatenate(flat, axis=2, dtype=np.float32)
    return lanes.in_blocks(joined).reshape(-1, *joined.shape[1:], LANES)


def solve(angles: Floats, problem: Problem) -> tuple[Floats, Floats, Floats]:
    """Move (n, angles) as little as will meet each goal and part overlapping capsules.

    Returns the angles, the deepest overlap left and the distance left to the goal, both in mm.
    """
    count, pairs = len(angles), problem.pairs
    hinges = _table(
        angles, problem.low, problem.high, problem.closing, problem.mobility, problem.pivots
    )
    # A hinge that moves both of a pair's capsules does not part them.
    first, second = _chains()[problem.capsule_frames[pairs]].T
    pairs = np.column_stack([pairs, first & ~second, second & ~first])
    state = lanes.aligned((len(sk.FRAME), _MOST + 1, LANES))
    state[-1, :_POSED_PIVOT] = np.eye(3, 4).reshape(-1, 1)
    goals = _table(problem.goal_points, problem.goal_frames)
    capsules, faults = (
        _table(problem.capsules, problem.radii),
        np.empty((2, len(hinges) * LANES), "f4"),
    )
    skeleton = sk.AXES, sk.PARENTS, _chains(), problem.capsule_frames, pairs
    posed, system = lanes.aligned(capsules.shape[1:]), _System.of(3 + len(pairs))
    _solve(hinges, goals, capsules, faults, skeleton, state, posed, system)
    turns = hinges[:, :, _ANGLE].mT.reshape(-1, len(sk.ANGLES))[:count] - angles.astype(np.float32)
    return np.clip(angles + turns, problem.low, problem.high), faults[0, :count], faults[1, :count]
