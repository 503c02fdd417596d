"""The skinned hand: which bones move which skin, and where the bones are for a given hand."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from ..core.arrays import Floats
from ..core.errors import HandfarmError
from ..core.imaging.skinning import SkinnedMesh, skin
from ..core.transforms import affine, compose, invert, rotate, unit
from . import skeleton as sk
from .kinematics import pose_frames, pose_points
from .population import SHAPE, Shapes
from .sculpt import sculpt

PARTS = (
    "nothing",
    "scene",
    "forearm",
    "palm",
    *(f"{digit}_{bone}" for digit in sk.DIGITS for bone in (1, 2, 3)),
)
SCENE_PART, FOREARM_PART, PALM_PART = 1, 2, 3

# Bones: the forearm, the palm, four segments a digit, then three helpers a digit. A helper lies
# halfway between the segments that meet at a joint, so that a bent knuckle keeps its volume.
FOREARM_BONE, PALM_BONE = 0, 1
SEGMENT_BONES = 2 + np.arange(20).reshape(5, 4)
_HELPERS = 22 + np.arange(15).reshape(5, 3)
BONE_COUNT = int(_HELPERS.max()) + 1
_BONE_FRAMES = [sk.FRAME["wrist_deviation"], sk.FRAME["palm"], *sk.SEGMENT_FRAMES.ravel()]

_BIND_DEG = {"thumb_cmc": -8, "thumb_abduction": -10, "index_spread": 16, "middle_spread": 3,
             "ring_spread": -10, "little_spread": -24}  # fmt: skip
_JOINT_ZONES_MM = np.array([[16, 11, 8], *[[13, 8, 6]] * 4])
_LEAST_WEIGHT = 0.06
_FIST_PIP, _MOUNDS_MM = np.radians(95), 14.0


def _ramp(x: Floats) -> Floats:
    """A smooth step from 0 at -1 to 1 at 1."""
    return np.asarray(0.5 + 0.5 * np.sin(np.clip(x, -1, 1) * np.pi / 2))


def past_the_wrist(vertices: Floats) -> Floats:
    """(V,): the share of each vertex that follows the hand. The rest follows the forearm."""
    return _ramp((vertices[:, 1] + 2) / 24)


def _weights(vertices: Floats, points: Floats) -> Floats:
    chains = points[sk.CHAINS]
    starts, axes = chains[:, :-1], np.diff(chains, axis=1)
    offsets = vertices[:, None, None] - starts
    along = (offsets * unit(axes)).sum(axis=-1)
    nearest = np.clip(along / np.linalg.norm(axes, axis=-1), 0, 1)[..., None] * axes
    distance = np.linalg.norm(offsets - nearest, axis=-1)

    to_fingers = distance[:, 1:].min(axis=2)
    thumb = expit((to_fingers.min(axis=1) - distance[:, 0, 1:].min(axis=1) + 2) / 4.5)
    # In the palm the skin slides over neighbouring rays; past the webs it belongs to one finger.
    softness = np.interp(vertices[:, 1], [85, 115], [3.5, 1.0])[:, None]
    share = np.column_stack([thumb, (1 - thumb)[:, None] * softmax(-to_fingers / softness, axis=1)])

    passed = _ramp(along[:, :, 1:] / _JOINT_ZONES_MM)
    stages = np.arange(7)  # segment, helper, segment, ...
    weights = np.zeros((len(vertices), BONE_COUNT))
    blend = share[..., None] * np.maximum(1 - abs(2 * passed.sum(-1)[..., None] - stages), 0)
    weights[:, SEGMENT_BONES], weights[:, _HELPERS] = blend[..., ::2], blend[..., 1::2]
    rigid = SEGMENT_BONES[:3, 0]
    weights[:, PALM_BONE], weights[:, rigid] = weights[:, rigid].sum(axis=1), 0

    hand = past_the_wrist(vertices)
    weights *= hand[:, None]
    weights[:, FOREARM_BONE] = 1 - hand
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _bulge(angles: Floats, shapes: Shapes) -> Floats:
    """How many times thicker each hand is than when flat: flesh gathers as the fingers close."""
    closed = np.clip(angles[:, sk.PIP].mean(axis=1) / _FIST_PIP, 0, 1)
    return np.asarray(shapes["bulge"] ** closed**1.5)


def _bones(angles: Floats, shapes: Shapes) -> Floats:
    """(n, bones, 3, 4): carry the reference hand at zero angles to these hands, posed."""
    count, reference = len(angles), sk.POINTS_MM[sk.CHAINS]
    chains = shapes.points[:, sk.CHAINS]
    linear = np.empty((count, len(_BONE_FRAMES), 3, 3))
    linear[:] = (shapes.palm_scale[:, :, None] * np.eye(3))[:, None]
    bulge = _bulge(angles, shapes)
    linear[:, :, 2, 2] *= bulge[:, None]
    linear[:, :, 0, 0] *= bulge[:, None] ** 0.2
    linear[:, FOREARM_BONE, 0, 0] = linear[:, FOREARM_BONE, 2, 2] = shapes["forearm_girth"]
    girth = (shapes["finger_girth"] * bulge**0.7)[:, None, None, None, None]
    stretch = np.linalg.norm(np.diff(chains[:, :, 1:], axis=2), axis=-1) / sk.LINKS_MM
    along = sk.DIGIT_FRAMES[:, None, :, 1]
    lengthwise = along[..., :, None] * along[..., None, :]
    linear[:, SEGMENT_BONES[:, 1:]] = (
        girth * np.eye(3) + (stretch[..., None, None] - girth) * lengthwise
    )
    shift = np.zeros((count, len(_BONE_FRAMES), 3))
    shift[:, SEGMENT_BONES] = chains[:, :, :-1] - rotate(
        linear[:, SEGMENT_BONES], reference[:, :-1]
    )
    posed = compose(pose_frames(angles, shapes.points)[:, _BONE_FRAMES], affine(linear, shift))

    # The mean of two rotations shrinks across the hinge; each column gets its length back.
    before, after = posed[:, SEGMENT_BONES[:, :-1]], posed[:, SEGMENT_BONES[:, 1:]]
    own = sk.DIGIT_FRAMES[:, None]
    mean = (before[..., :3] + after[..., :3]) @ own
    mean *= girth / np.sqrt(np.einsum("...ij,...ij->...j", mean, mean))[..., None, :]
    halfway = mean @ own.swapaxes(-1, -2)
    joints = reference[:, 1:-1]
    helpers = affine(halfway, rotate(after[..., :3] - halfway, joints) + after[..., 3])
    return np.concatenate([posed, helpers.reshape(count, -1, 3, 4)], axis=1)


class Skin(NamedTuple):
    """A right hand with its forearm, bound to the skeleton's bones."""

    mesh: SkinnedMesh
    bone_from_mesh: Floats  # (bones, 3, 4): undoes the pose and the shape in which it was made

    @classmethod
    def bind(
        cls, surface: trimesh.Trimesh, weights: Floats, angles: Floats, shape: Shapes
    ) -> "Skin":
        """From (V, BONE_COUNT) weights, and a surface that has (1, angles) and one `shape`."""
        # Neighbours in memory that share their bones make skinning and drawing predictable.
        order = np.lexsort((weights.argmax(axis=1), np.count_nonzero(weights, axis=1)))
        part_of_bone = np.full(BONE_COUNT, PALM_PART)
        part_of_bone[FOREARM_BONE] = FOREARM_PART
        part_of_bone[SEGMENT_BONES[:, 1:]] = PALM_PART + 1 + np.arange(15).reshape(5, 3)
        part_of_bone[_HELPERS] = part_of_bone[SEGMENT_BONES[:, 1:]]
        parts = part_of_bone[weights[surface.faces].sum(axis=1).argmax(axis=1)]
        mesh = SkinnedMesh.bind(
            surface.vertices[order],
            surface.vertex_normals[order],
            np.argsort(order)[surface.faces],
            parts,
            weights[order],
        )
        return cls(mesh, invert(_bones(angles, shape)[0]))


@cache
def sculpted_skin() -> Skin:
    """handfarm's own hand, which is sculpted with spread fingers."""
    angles = np.radians([[_BIND_DEG.get(name, 0) for name in sk.ANGLES]])
    frames = pose_frames(angles, sk.POINTS_MM[None])
    points = pose_points(frames, sk.POINTS_MM[None])[0]
    pads = rotate(frames[0, sk.SEGMENT_FRAMES[:, 3], :, :3], sk.DIGIT_FRAMES[:, :, 2])
    surface = sculpt(points, pads)
    return Skin.bind(surface, _weights(surface.vertices, points), angles, Shapes.reference())


def hand_mesh() -> SkinnedMesh:
    """The right hand and forearm, as one closed surface."""
    return sculpted_skin().mesh


def hand_bones(angles: Floats, shapes: Shapes, bound: Skin | None = None) -> tuple[Floats, Floats]:
    """(n, bones, 3, 4) `hand_from_bone` and (n, bones) padding, as `skin` takes them."""
    bones = compose(_bones(angles, shapes), (bound or sculpted_skin()).bone_from_mesh)
    padding = np.repeat(shapes["glove_mm"][:, None], bones.shape[1], axis=1)
    padding[:, FOREARM_BONE] = 0
    mounds = shapes["mounds_mm"] + _MOUNDS_MM * (_bulge(angles, shapes) - 1)
    padding[:, [SEGMENT_BONES[0, 1], SEGMENT_BONES[4, 0]]] += mounds[:, None] * [0.85, 0.75]
    return bones, padding


class MeshInMillimetres(trimesh.Trimesh):
    def export(self, file_obj: Any = None, file_type: str | None = None, **options: Any) -> Any:
        """glTF is in metres. The other formats state no unit, and stay in mm."""
        if (file_type or str(file_obj)).lower().endswith(("glb", "gltf")):
            in_metres = self.copy()
            in_metres.vertices = self.vertices / 1000
            return trimesh.Trimesh.export(in_metres, file_obj, file_type, **options)
        return super().export(file_obj, file_type, **options)


def _one_row(values: ArrayLike, count: int, name: str) -> Floats:
    if (row := np.asarray(values, float)).size != count:
        raise HandfarmError(
            f"`{name}=` has the shape {row.shape}. Give one hand's {count} values, "
            f"as in a row of a corpus's {name}."
        )
    return row.reshape(1, count)


def posed_hand(
    angles: ArrayLike | None = None, shape: Shapes | ArrayLike | None = None
) -> trimesh.Trimesh:
    """One right hand in its own frame, in mm, from a row of a corpus's `angles` and `shape`.

    By default it is the flat reference hand. `export` writes OBJ and PLY in mm, and GLB in metres.
    """
    pose = _one_row(
        np.zeros(len(sk.ANGLES)) if angles is None else angles, len(sk.ANGLES), "angles"
    )
    shape = Shapes.reference() if shape is None else shape
    values = _one_row(shape.values if isinstance(shape, Shapes) else shape, len(SHAPE), "shape")
    vertices = skin(hand_mesh(), *hand_bones(pose, Shapes(values)))[0]
    return MeshInMillimetres(vertices, hand_mesh().faces, process=False)
