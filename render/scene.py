"""What surrounds a hand: its sleeve and arm, a body, a wall, a desk and clutter.

Each prop is a unit solid under one affine transform, so all of them make one skinned mesh. A
prop that is absent has the zero transform.
"""

from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np
import trimesh

from ..core.arrays import Bools, Floats
from ..core.draws import Draws
from ..core.skinning import SkinnedMesh
from ..core.transforms import affine, rotate, rotation_from_euler, rotation_from_yz, unit
from ..handmodel import skeleton as sk
from ..handmodel.mesh import FOREARM_PART, SCENE_PART
from .hands import Hands
from .recipe import Settings
from .views import any_rotation

_SLEEVE = ("cone", "pebble", "pebble")
_ARM = ("rod", "pebble")
_BODY = ("trunk", "pebble", "pebble", "rod", "rod", "ball", "pebble")
_CLUTTER = ("box", "rod", "rod", "rod", "trunk", "rod", "ball", "pebble", "box", "box") * 2
_PROPS = (*_SLEEVE, *_ARM, *_BODY, "box", "box", *_CLUTTER)
OWN_PROPS = len(_SLEEVE) + len(_ARM)
"""The first props belong to the hand, and go wherever it goes."""

_CLEARANCE_MM = 115.0  # Clutter keeps this far from the line of sight to a hand.
_ANY_SIDE = (0.3, 0.2, 1.0)


def _solids() -> dict[str, trimesh.Trimesh]:
    """Solids that fill [-1, 1] along each axis, with y as their length."""
    rod = trimesh.creation.cylinder(1, 2, sections=14)
    rod.vertices = rod.vertices[:, [1, 2, 0]]
    cone, trunk = rod.copy(), trimesh.creation.icosphere(2)
    cone.vertices[:, ::2] *= 1 + 0.17 * cone.vertices[:, 1:2]
    trunk.vertices = np.sign(trunk.vertices) * abs(trunk.vertices) ** [0.75, 0.45, 0.75]
    return {
        "rod": rod,
        "cone": cone,
        "trunk": trunk,
        "ball": trimesh.creation.icosphere(2),
        "pebble": trimesh.creation.icosphere(1),
        "box": trimesh.creation.box((2, 2, 2)),
    }


@cache
def prop_mesh() -> SkinnedMesh:
    solids = _solids()
    props = [solids[name] for name in _PROPS]
    whole = cast(trimesh.Trimesh, trimesh.util.concatenate(props))
    owner = np.repeat(np.arange(len(props)), [len(prop.vertices) for prop in props])
    parts = np.where(owner[whole.faces[:, 0]] < len(_SLEEVE), FOREARM_PART, SCENE_PART)
    normals = np.zeros_like(whole.vertices)
    return SkinnedMesh.bind(whole.vertices, normals, whole.faces, parts, np.eye(len(props))[owner])


def _solid(centre: Floats, rotation: Floats, halves: Floats) -> Floats:
    return affine(rotation * halves[..., None, :], centre)


def _limb(start: Floats, end: Floats, radii: Floats, facing: Floats | None = None) -> Floats:
    """A solid from `start` to `end`, with (n, 2) radii across and towards `facing`."""
    half = np.linalg.norm(end - start, axis=1) / 2
    rotation = rotation_from_yz(end - start, _ANY_SIDE if facing is None else facing)
    return _solid((start + end) / 2, rotation, np.column_stack([radii[:, 0], half, radii[:, 1]]))


def _only(present: Bools, props: list[Floats]) -> Floats:
    return np.stack(props, axis=1) * present[:, None, None, None]


def _sleeve(draws: Draws, hands: Hands, share: float) -> Floats:
    wrist, elbow, palm = hands.points[:, 0], hands.points[:, sk.ELBOW], hands.rotation[..., 2]
    bulk = hands.shapes["forearm_girth"][:, None] * [39, 34] + draws.uniform(0, 13, 2)
    cuff = wrist + (elbow - wrist) * (draws.uniform(0, 0.75, 1) ** 2 + 0.02)
    props = [_limb(cuff + 3 * draws.normal(3), elbow, bulk, palm)]
    for _ in range(2):
        fold = cuff + (elbow - cuff) * draws.uniform(0.12, 0.6, 1) + 4 * draws.normal(3)
        slant = unit(unit(elbow - wrist) + 0.25 * draws.normal(3)) * draws.uniform(10, 30, 1)
        props.append(_limb(fold - slant, fold + slant, bulk * draws.uniform(0.95, 1.2, 1), palm))
    return _only(draws.chance(share), props)


def _person(draws: Draws, hands: Hands, share: float, furthest: Floats) -> Floats:
    """The upper arm, and a body that stands behind the depth `furthest`."""
    count, elbow = len(draws), hands.points[:, sk.ELBOW]
    turn = rotation_from_euler(np.radians([10, 28, 9]) * draws.normal(3))
    halves = draws.uniform([140, 300, 90], [210, 450, 140], 3)
    neck = hands.centre + draws.uniform([-330, -260, 0], [330, 300, 0], 3)
    depth = np.linalg.norm(turn[:, 2] * halves * [1, 0.5, 1], axis=1)
    neck[:, 2] = furthest + depth + 20 + 430 * draws.uniform() ** 1.4

    def at(x: Floats | float, y: Floats | float, z: Floats | float = 0.0) -> Floats:
        return neck + rotate(turn, np.stack(np.broadcast_arrays(x, y, z), axis=-1))

    reach = (halves[:, 0] - 15) * np.where(elbow[:, 0] > neck[:, 0], 1, -1)
    shoulder, other = at(reach, 70), at(-reach, 70)
    girth = draws.uniform(40, 58, 1) * np.ones(2)
    ball = girth[:, :1] * np.ones(3)
    head = at(15 * draws.normal(), -draws.uniform(125, 165), -draws.uniform(0, 35))
    gaze = turn @ rotation_from_euler(0.25 * draws.normal(3))
    hanging = other + unit([0, 1, 0] + 0.2 * draws.normal(3)) * 750
    body = [
        _solid(at(0, halves[:, 1]), turn, halves),
        _solid(shoulder, turn, 1.35 * ball),
        _solid(other, turn, 1.35 * ball),
        _limb(other, hanging, girth),
        _limb(at(0, 30), head, girth),
        _solid(head, gaze, draws.uniform([66, 98, 85], [88, 122, 105], 3)),
        _solid(head + rotate(gaze, [0, 22, -92]), gaze, np.tile([17.0, 30, 26], (count, 1))),
    ]
    # An elbow well in front of the hand is the viewer's own, as a head-mounted camera sees it.
    facing = elbow[:, 2] > hands.centre[:, 2] - 130
    present = draws.chance(share) & facing
    outward = unit((elbow - hands.centre) * [1, 1, 0.3]) + 0.35 * draws.normal(3)
    attached = present & (np.linalg.norm(shoulder - elbow, axis=1) < 480)
    top = np.where(attached[:, None], shoulder, elbow + 330 * unit(outward))
    arm = np.stack([_limb(elbow, top, girth), _solid(elbow, turn, 1.08 * ball)], axis=1)
    return np.concatenate([arm, _only(present, body)], axis=1)


def _slab(
    draws: Draws, hands: Sequence[Hands], share: float, turn: Floats, gap: Floats, mm: float
) -> Floats:
    """A board about `mm` across whose z axis leads away, `gap` beyond the hands and elbows."""
    away, near = turn[..., 2], hands[0].centre
    level = rotate(np.hstack([hand.points for hand in hands]), away).max(axis=1) + gap
    halves = np.column_stack([draws.uniform(0.25, 1, 2) * mm, np.full(len(draws), 15)])
    foot = near + away * (level + 15 - (near * away).sum(axis=1))[:, None]
    centre = foot + rotate(turn, halves * draws.uniform(-0.9, 0.9, 3) * [1, 1, 0])
    return _only(draws.chance(share) & (level > 60), [_solid(centre, turn, halves)])


def _clutter(draws: Draws, near: Floats, share: float, in_sight: Sequence[Hands]) -> Floats:
    """Things of all sizes, in pairs of which the second stands on the first, as on a bottle."""
    count, pairs = len(draws), len(_CLUTTER) // 2
    tumbled = np.stack([any_rotation(draws) for _ in range(pairs)], axis=1)
    upright = rotation_from_euler(draws.normal(pairs, 3) * [0.3, 2, 0.12])
    turn = np.where(draws.chance(0.6, pairs, 1, 1), upright, tumbled)
    halves = draws.log_uniform(16, 110, pairs, 1) * draws.log_uniform(0.4, 2, pairs, 3)
    halves[..., 1] *= draws.log_uniform(1, 3.5, pairs)
    centre = near[:, None] + draws.uniform([-420, -330, -130], [420, 330, 600], pairs, 3)
    top = halves * draws.log_uniform(0.2, 1.3, pairs, 3)
    rise = draws.uniform(-0.5, 0.5, pairs, 3) * halves
    rise[..., 1] = -(halves[..., 1] + 0.7 * top[..., 1])
    props = np.stack(
        [_solid(centre, turn, halves), _solid(centre + rotate(turn, rise), turn, top)], axis=2
    ).reshape(count, -1, 3, 4)

    present = draws.chance(share, 1) & draws.chance(draws.uniform(0.2, 1, 1), pairs).repeat(2, 1)
    place, extent = props[..., 3], abs(props[..., :3]).sum(axis=-1)
    present &= place[..., 2] - extent[..., 2] > 120
    for hands in in_sight:
        behind = place[..., 2] - extent[..., 2] > hands.joints[..., 2].max(axis=1)[:, None] + 20
        sight = hands.centre[:, None] * (place[..., 2:] / hands.centre[:, None, 2:])
        present &= behind | (abs(place - sight) - extent > _CLEARANCE_MM).any(axis=-1)
    return np.asarray(props * present[..., None, None])


def draw_props(
    draws: Draws, hands: Sequence[Hands], settings: Settings, *, shown: bool = True
) -> Floats:
    """(n, props, 3, 4) `camera_from_prop` for the first of `hands`, hiding none of them.

    Where they are not shown, clutter may take their place.
    """
    scene, first = settings.scene, hands[0]
    wall = rotation_from_euler(np.radians([12, 22, 5]) * draws.normal(3))
    desk = rotation_from_euler(np.radians(draws.uniform([-88, -15, -12], [0, 15, 12], 3)))
    furthest = np.max([hand.joints[..., 2] for hand in hands], axis=(0, 2))
    props = [
        _sleeve(draws, first, settings.hands.sleeves * settings.hands.vary),
        _person(draws, first, scene.body, furthest),
        _slab(draws, hands, scene.wall, wall, 30 + 2200 * draws.uniform() ** 1.6, 3500),
        _slab(draws, hands, scene.desk, desk, draws.log_uniform(16, 350), 900),
        _clutter(draws, first.centre, scene.clutter, hands if shown else []),
    ]
    transforms = np.concatenate(props, axis=1)
    transforms[:, :OWN_PROPS] *= shown
    return transforms
