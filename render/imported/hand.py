"""A user's rigged hand, bound to the skeleton in place of the sculpted one.

The skeleton is fitted to the rig's joints, which gives the shape and the pose in which the mesh was
made. From there the mesh follows the skeleton's bones, by the rig's own weights.
"""

from dataclasses import dataclass

import numpy as np
import trimesh

from ...core.arrays import Floats, Ints
from ...core.errors import HandfarmError
from ...core.imaging.skinning import skin
from ...core.transforms import unit
from ...handmodel import skeleton as sk
from ...handmodel.fitting import Fit, fit_joints
from ...handmodel.mesh import (
    BONE_COUNT,
    FOREARM_BONE,
    PALM_BONE,
    SEGMENT_BONES,
    Skin,
    hand_bones,
    hand_mesh,
    past_the_wrist,
)
from ...handmodel.population import Shapes
from ..recipe.files import UserFile
from ..recipe.settings import MOST_MESH_MB, HandSettings
from .bones import METACARPALS, NEEDED, Matched, listed, match_bones
from .gltf import NO_SKIN, Rig, read_rig

LENGTH_MM = (90.0, 280.0)
_RIG_NOISE_MM, _WORST_MISS = 0.7, 0.08  # The miss is a share of the hand's length.
_CUT_MM, _OVERLAP_MM, _WRIST_RADIUS_MM = -35.0, 14.0, 60.0  # The first two are along the hand's y.
_BLENDED_MM, _TUCKED = 120.0, 0.6
_UNMATCHED = -1
_BONE_OF_ROLE = {
    "forearm": FOREARM_BONE,
    "wrist": PALM_BONE,
    **dict(zip(METACARPALS, SEGMENT_BONES[1:, 0], strict=True)),
    **dict(zip(sk.JOINTS[1:], SEGMENT_BONES[:, [1, 2, 3, 3]].ravel(), strict=True)),
}


@dataclass(frozen=True, eq=False)
class RiggedHand:
    skin: Skin
    shape: Shapes  # its own, as the file has it


def _our_bones(rig: Rig, matched: Matched) -> Ints:
    """The bone that stands for each node: its own, or that of the nearest node above it."""
    bones = np.full(len(rig.names), _UNMATCHED)
    for role, nodes in matched.nodes.items():
        bones[nodes] = _BONE_OF_ROLE[role]
    inherits = (bones == _UNMATCHED) & (rig.parents >= 0)
    while len(todo := np.flatnonzero(inherits & (bones != bones[rig.parents]))):
        bones[todo] = bones[rig.parents[todo]]
    return bones


def _joints(rig: Rig, matched: Matched, weights: Floats, where: str) -> Floats:
    """(21, 3) in the file's units. A tip lies within the flesh, as the skeleton's tips do."""
    joints = np.empty((len(sk.JOINTS), 3))
    for role in NEEDED:
        joints[sk.JOINTS.index(role)] = rig.positions[matched.nodes[role][0]]
    for digit, tip in enumerate(sk.CHAINS[:, -1]):
        own = weights[:, SEGMENT_BONES[digit, -1]] > 0.4
        if own.sum() < 3:
            raise HandfarmError(
                f"{where}: the bone matched to {sk.JOINTS[tip - 1]} moves no skin. "
                "Paint its weights, or name the right bone under [hands.bones]."
            )
        offsets = rig.vertices[own] - joints[tip - 1]
        lengths = np.linalg.norm(offsets, axis=1)
        way = unit(offsets[lengths > 0.85 * lengths.max()].mean(axis=0))
        inside = sk.LINKS_MM[digit, -1] / (sk.LINKS_MM[digit, -1] + sk.RADII_MM[digit, -1])
        joints[tip] = joints[tip - 1] + way * inside * (offsets @ way).max()
    return joints


def _fitted(joints: Floats, matched: Matched, scale: float, where: str) -> Fit:
    length = sk.LENGTH_MM * float(sk.hand_size(joints))
    if not LENGTH_MM[0] <= length <= LENGTH_MM[1]:
        raise HandfarmError(
            f"{where}: the hand is {length:.4g} mm long, and hands are 90 to 280. glTF's unit is "
            f"the metre. Under [hands], mesh_scale = {scale * sk.LENGTH_MM / (length or 1):.3g} "
            "gives it an adult's size."
        )
    left = np.array([{"left": 1, "right": 0, None: np.nan}[matched.side]])
    fit = fit_joints(joints[None], left, noise_mm=_RIG_NOISE_MM)
    if (miss := fit.errors_mm.max()) > _WORST_MISS * length:
        raise HandfarmError(
            f"{where}: its bones do not lie as a hand's do: {sk.JOINTS[fit.errors_mm.argmax()]} is "
            f"{miss:.0f} mm out of place. Check mesh_side and the names under [hands.bones]."
        )
    return fit


def _forearm(hand: Floats, fit: Fit) -> tuple[Floats, Ints]:
    """The sculpted forearm, made as thick as this hand's wrist, with its end tucked into that."""
    vertices = skin(hand_mesh(), *hand_bones(fit.angles, fit.shapes))[0].astype(float)
    faces = hand_mesh().faces[(vertices[hand_mesh().faces, 1] < 2 * _OVERLAP_MM).all(axis=1)]

    def section(points: Floats) -> tuple[Floats, Floats]:
        level = max(hand[:, 1].min(), -_OVERLAP_MM)
        ring = points[abs(points[:, 1] - level) < _OVERLAP_MM][:, ::2]
        return (ring.min(axis=0) + ring.max(axis=0)) / 2, np.ptp(ring, axis=0)

    (middle, size), (own_middle, own_size) = section(hand), section(vertices)
    along = vertices[:, 1:2]
    tuck = np.interp(along, [0, _OVERLAP_MM], [1, _TUCKED])
    joined = middle + (vertices[:, ::2] - own_middle) * tuck * np.clip(size / own_size, 0.5, 1.5)
    vertices[:, ::2] += (joined - vertices[:, ::2]) * np.interp(along, [-_BLENDED_MM, 0], [0, 1])
    return vertices, faces.astype(int)


def _bound(vertices: Floats, faces: Ints, weights: Floats, fit: Fit) -> Skin:
    """From vertices in the right hand's frame. What lies beyond the wrist is left out."""
    of_hand = np.delete(weights, FOREARM_BONE, axis=1).sum(axis=1) > 0.01
    at_wrist = (np.hypot(*vertices[:, ::2].T) < _WRIST_RADIUS_MM) & (vertices[:, 1] < _OVERLAP_MM)
    faces = faces[((of_hand | at_wrist) & (vertices[:, 1] > _CUT_MM))[faces].all(axis=1)]
    corners = vertices[faces] - vertices[np.unique(faces)].mean(axis=0)
    faces = faces if np.linalg.det(corners).sum() > 0 else faces[:, ::-1]

    arm, arm_faces = _forearm(vertices[np.unique(faces)], fit)
    faces = np.vstack([faces, arm_faces + len(vertices)])
    vertices, weights = np.vstack([vertices, arm]), np.pad(weights, ((0, len(arm)), (0, 0)))
    # Near the wrist both meshes bend alike, whatever the rig does, so that no gap opens.
    weights[:, FOREARM_BONE] = 0
    weights[:, PALM_BONE] += 1 - weights.sum(axis=1)
    weights *= (share := past_the_wrist(vertices))[:, None]
    weights[:, FOREARM_BONE] = 1 - share
    weights[weights < 1e-3] = 0
    weights /= weights.sum(axis=1, keepdims=True)

    # Vertices that a texture's seam has split are joined, or padding would open the seam.
    used = vertices[faces.ravel()].round(3)
    _, first, numbers = np.unique(used, axis=0, return_index=True, return_inverse=True)
    kept = faces.ravel()[first]
    surface = trimesh.Trimesh(vertices[kept], numbers.reshape(-1, 3), process=False)
    return Skin.bind(surface, weights[kept], fit.angles, fit.shapes)


def read_hand(file: UserFile, settings: HandSettings) -> RiggedHand:
    where = str(file)
    if file.suffix not in (".glb", ".gltf"):
        cause = "it is not glTF. Export it as .glb" if file.suffix == ".fbx" else NO_SKIN
        raise HandfarmError(f"{where}: {cause}.")
    rig = read_rig(file.read(MOST_MESH_MB), where)
    matched = match_bones(rig.names, settings.bones, settings.mesh_side, where)
    bones = _our_bones(rig, matched)
    weights = np.asarray(rig.weights @ (bones[:, None] == np.arange(BONE_COUNT)).astype(float))
    millimetres = 1000 * settings.mesh_scale
    joints = millimetres * _joints(rig, matched, weights, where)
    fit = _fitted(joints, matched, settings.mesh_scale, where)

    def in_hand(points: Floats) -> Floats:
        return np.asarray((millimetres * points - fit.joints[0, sk.WRIST]) @ fit.linear[0])

    length, places = fit.shapes["length_mm"][0], in_hand(rig.positions)
    inside = np.linalg.norm(places - [0, length / 2, 0], axis=1) < 0.45 * length
    moving = rig.weights.sum(axis=0) > 0
    if len(strays := np.flatnonzero(inside & moving & (bones == _UNMATCHED))):
        names = listed([rig.names[node] for node in strays])
        raise HandfarmError(
            f"{where}: bones in the hand move skin, but are not matched: {names}. Under "
            '[hands.bones], list each after the bone that it follows: wrist = ["Hand", "Palm"].'
        )
    return RiggedHand(_bound(in_hand(rig.vertices), rig.faces, weights, fit), fit.shapes)
