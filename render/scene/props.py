"""What surrounds a hand: its sleeve and arm, a body, a wall, a desk and clutter."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.draws import Draws
from ...core.imaging.skinning import SkinnedMesh
from ...core.transforms import (
    compose,
    invert,
    rotate,
    rotation_about,
    rotation_from_euler,
    rotation_from_yz,
    unit,
)
from ...handmodel import skeleton as sk
from ...handmodel.kinematics import pose_frames
from ...handmodel.mesh import FOREARM_PART, SCENE_PART
from ..hands import Hands
from ..recipe import SceneSettings, Settings
from ..views import any_rotation
from .people import ARM, BODY, SLEEVE, person, sleeve
from .solids import limb, mesh_of, only, solid

_CLUTTER = (
    "box", "rod", "rod", "rod", "trunk", "rod", "ball", "pebble", "box", "box",
    "cup", "ring", "rod", "box", "trunk", "rod", "ball", "pebble", "box", "rod",
)  # fmt: skip
_PROPS = (*SLEEVE, *ARM, *BODY, "box", "box", *_CLUTTER)
OWN_PROPS = len(SLEEVE) + len(ARM)
"""The first props belong to the hand, and go wherever it goes."""

_CLEARANCE_MM, _DESK_CLEARANCE_MM = 115.0, 70.0  # between clutter and the line of sight to a hand
_LEAST_FACING = 0.2  # The cosine at which a desk's top is still seen.
_BOARD_MM = 15.0
_CLOSE_WALLS = 0.25  # as often as hands rest on desks


@cache
def prop_mesh() -> SkinnedMesh:
    parts = [FOREARM_PART] * len(SLEEVE) + [SCENE_PART] * (len(_PROPS) - len(SLEEVE))
    return mesh_of(_PROPS, parts)


def furthest_depth(hands: Sequence[Hands]) -> Floats:
    return np.asarray(np.max([hand.joints[..., 2] for hand in hands], axis=(0, 2)))


def _level(hands: Sequence[Hands], away: Floats, elbows: Bools) -> Floats:
    """How far along `away` the hands reach, with what they hold and, where asked, their elbows."""
    arms = np.max([(hand.points[:, sk.ELBOW] * away).sum(axis=1) for hand in hands], axis=0)
    reach = np.max([hand.reach(away) for hand in hands], axis=0)
    return np.asarray(np.where(elbows, np.maximum(arms, reach), reach))


def _slab(draws: Draws, near: Floats, turn: Floats, level: Floats, mm: float) -> Floats:
    """A board about `mm` across whose z axis leads away, and whose face lies at `level` on it."""
    away = turn[..., 2]
    halves = np.column_stack([draws.uniform(0.25, 1, 2) * mm, np.full(len(draws), _BOARD_MM)])
    foot = near + away * (level + _BOARD_MM - (near * away).sum(axis=1))[:, None]
    return solid(
        foot + rotate(turn, halves * draws.uniform(-0.9, 0.9, 3) * [1, 1, 0]), turn, halves
    )


def _desk(draws: Draws, hands: Sequence[Hands], scene: SceneSettings) -> tuple[Floats, Floats]:
    """A desk's rotation and level. A hand that rests on it has its palm, back or edge down."""
    first, resting = hands[0], draws.chance(scene.resting)
    turn = rotation_from_euler(np.radians(draws.uniform([-88, -15, -12], [0, 15, 12], 3)))
    sight, forearm = unit(first.centre), unit(first.points[:, sk.ELBOW] - first.centre)
    down = np.where(draws.chance(0.65, 1), first.rotation[..., 2], first.rotation[..., 0])
    down = unit(down * np.sign((down * sight).sum(axis=1, keepdims=True)) + 0.12 * draws.normal(3))
    away = np.where(draws.chance(0.6, 1), down, turn[..., 2])
    # The forearm lies on the desk too, unless it comes up over the edge.
    lying = draws.chance(0.55)
    sunk = np.maximum((away * forearm).sum(axis=1) + 0.08, 0) * lying
    away = unit(away - sunk[:, None] * forearm)
    resting &= (away * sight).sum(axis=1) > _LEAST_FACING
    turn[resting] = rotation_from_yz(away, turn[..., 1])[resting][..., [0, 2, 1]] * [-1, 1, 1]
    gap = np.where(resting, draws.uniform(-10, 30) * draws.uniform(), draws.log_uniform(8, 350))
    return turn, _level(hands, turn[..., 2], ~resting) + gap


def _clutter(
    draws: Draws, near: Floats, share: float, in_sight: Sequence[Hands], desk: Floats
) -> Floats:
    """Things of all sizes, in pairs of which the second stands on the first, as on a bottle.

    Where there is a `desk`, most of them stand on it.
    """
    count, pairs = len(draws), len(_CLUTTER) // 2
    tumbled = np.stack([any_rotation(draws) for _ in range(pairs)], axis=1)
    upright = rotation_from_euler(draws.normal(pairs, 3) * [0.3, 2, 0.12])
    turn = np.where(draws.chance(0.6, pairs, 1, 1), upright, tumbled)
    halves = draws.log_uniform(16, 110, pairs, 1) * draws.log_uniform(0.4, 2, pairs, 3)
    halves[..., 1] *= draws.log_uniform(1, 3.5, pairs)
    centre = near[:, None] + draws.uniform([-420, -330, -130], [420, 330, 600], pairs, 3)

    has_desk, down = np.asarray(desk.any(axis=(1, 2))), unit(desk[:, None, :, 2])
    standing = has_desk[:, None] & draws.chance(0.8, pairs)
    small = draws.log_uniform(14, 60, pairs, 1) * draws.log_uniform(0.4, 1.8, pairs, 3)
    on_desk = rotation_from_yz(down, desk[:, None, :, 0]) @ rotation_about(1, draws.normal(pairs))
    spot = near[:, None] + draws.uniform(-330, 330, pairs, 3)
    height = ((desk[:, None, :, 3] - spot) * down).sum(axis=-1) - _BOARD_MM - small[..., 1]
    turn[standing], halves[standing] = on_desk[standing], small[standing]
    centre[standing] = (spot + down * height[..., None])[standing]

    top = halves * draws.log_uniform(0.2, 1.3, pairs, 3)
    rise = draws.uniform(-0.5, 0.5, pairs, 3) * halves
    rise[..., 1] = -(halves[..., 1] + 0.7 * top[..., 1])
    props = np.stack(
        [solid(centre, turn, halves), solid(centre + rotate(turn, rise), turn, top)], axis=2
    ).reshape(count, -1, 3, 4)

    cluttered = draws.chance(share, 1) | (has_desk[:, None] & draws.chance(share, 1))
    present = cluttered & draws.chance(draws.uniform(0.2, 1, 1), pairs).repeat(2, 1)
    place, extent = props[..., 3], abs(props[..., :3]).sum(axis=-1)
    present &= place[..., 2] - extent[..., 2] > 120
    clearance = np.where(standing, _DESK_CLEARANCE_MM, _CLEARANCE_MM).repeat(2, 1)[..., None]
    for hands in in_sight:
        behind = place[..., 2] - extent[..., 2] > furthest_depth([hands])[:, None] + 20
        sight = hands.centre[:, None] * (place[..., 2:] / hands.centre[:, None, 2:])
        present &= behind | (abs(place - sight) - extent > clearance).any(axis=-1)
    return np.asarray(props * present[..., None, None])


def draw_person(draws: Draws, hands: Hands, settings: Settings, furthest: Floats) -> Floats:
    """The first props: the sleeve, the arm and a body that stands behind the depth `furthest`."""
    sleeves = sleeve(draws, hands, settings.hands.sleeves * settings.hands.vary)
    return np.concatenate([sleeves, person(draws, hands, settings.scene, furthest)], axis=1)


def with_arm_moved(props: Floats, before: Hands, after: Hands) -> Floats:
    """Props that were drawn for hands `before`, with the sleeve and the arm as they are `after`."""

    def forearm(hands: Hands) -> Floats:
        frames = pose_frames(hands.angles, hands.shapes.points)
        return compose(hands.camera_from_hand, frames[:, sk.POINT_FRAMES[sk.ELBOW]])

    moved, upper = props.copy(), props[:, len(SLEEVE)]
    move = compose(forearm(after), invert(forearm(before)))
    moved[:, :OWN_PROPS] = compose(move[:, None], props[:, :OWN_PROPS])
    shoulder, radii = upper[..., 3] + upper[..., 1], np.linalg.norm(upper[..., ::2], axis=1)
    moved[:, len(SLEEVE)] = limb(after.points[:, sk.ELBOW], shoulder, radii)
    return moved


def draw_props(
    draws: Draws, hands: Sequence[Hands], settings: Settings, *, shown: bool = True
) -> Floats:
    """(n, props, 3, 4) `camera_from_prop` for the first of `hands`, hiding none of them.

    Where they are not shown, clutter may take their place.
    """
    scene, near = settings.scene, hands[0].centre
    wall = rotation_from_euler(np.radians([12, 22, 5]) * draws.normal(3))
    # A hand may also be just before a wall, or a curtain from which the arm comes out.
    close = draws.chance(_CLOSE_WALLS * scene.resting)
    gap = np.where(close, draws.uniform(0, 90), 20 + 2200 * draws.uniform() ** 1.6)
    behind = _level(hands, wall[..., 2], ~close) + gap
    turn, level = _desk(draws, hands, scene)
    desk = only(draws.chance(scene.desk) & (level > 60), [_slab(draws, near, turn, level, 900)])
    props = [
        draw_person(draws, hands[0], settings, furthest_depth(hands)),
        only(draws.chance(scene.wall) & (behind > 60), [_slab(draws, near, wall, behind, 3500)]),
        desk,
        _clutter(draws, near, scene.clutter, hands if shown else [], desk[:, 0]),
    ]
    transforms = np.concatenate(props, axis=1)
    transforms[:, :OWN_PROPS] *= shown
    return transforms
