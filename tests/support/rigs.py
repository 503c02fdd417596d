"""Writing the sculpted hand as a skinned glTF file, as a modelling program would."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

from handfarm.core.imaging.skinning import skin
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import FOREARM_PART, PALM_PART, hand_bones, hand_mesh
from handfarm.handmodel.population import Shapes

DIGITS = ("thumb", "index", "middle", "ring", "pinky")
WEBXR = ("metacarpal", "phalanx-proximal", "phalanx-intermediate", "phalanx-distal")


def _webxr(digit, bone):
    if digit == "thumb":
        return f"thumb-{(*WEBXR[:2], WEBXR[3])[bone - 1]}"
    return f"{digit}-finger-{WEBXR[bone]}"


NAMINGS = {
    "webxr": ("wrist", _webxr),
    "mixamo": ("mixamorig:RightHand", lambda d, b: f"mixamorig:RightHand{d.title()}{b}"),
    "rigify": ("DEF-hand.R", lambda d, b: f"DEF-{'f_' * (d != 'thumb')}{d}.0{b}.R"),
    "mano": ("wrist", lambda d, b: f"{d}{b}"),
    "own": ("Hand", lambda d, b: f"Knochen {d[0]}{b}"),
}


def bone_names(naming):
    wrist, name = NAMINGS[naming]
    return [wrist, *(name(digit, bone) for digit in DIGITS for bone in (1, 2, 3))]


def write_rig(path, names, *, metres=1e-3, mirrored=False, nested=True, skinned=True):
    """The flat hand with no forearm, turned and moved, with each vertex on one bone.

    A seventeenth name is that of a bone with no parent, which carries the thumb's mound.
    """
    mesh, flat = hand_mesh(), np.zeros((1, len(sk.ANGLES)))
    owner = np.zeros(len(mesh.vertices), int)
    owner[mesh.faces] = np.maximum(mesh.parts.astype(int) - PALM_PART, 0)[:, None]
    flip = [-1 if mirrored else 1, 1, 1]
    vertices = skin(mesh, *hand_bones(flat, Shapes.reference()))[0] * flip
    faces = mesh.faces[mesh.parts > FOREARM_PART][:, :: -1 if mirrored else 1]
    joints = sk.POINTS_MM[[0, *sk.CHAINS[:, 1:4].ravel()]] * flip
    parents = [None, *((0 if k % 3 == 0 else k) if nested else None for k in range(15))]
    if len(names) > len(joints):
        owner[(owner == 0) & (mesh.vertices[:, 0] > 15)] = len(joints)
        joints, parents = np.vstack([joints, np.multiply([20, 45, 5], flip)]), [*parents, None]
    unbind = np.tile(np.eye(4), (len(names), 1, 1))
    unbind[:, 3, :3] = -joints  # glTF stores columns.
    arrays = [
        (vertices.astype("<f4"), 5126, "VEC3"),
        (np.pad(owner[:, None], ((0, 0), (0, 3))).astype("<u2"), 5123, "VEC4"),
        (np.tile(np.array([255, 0, 0, 0], "u1"), (len(owner), 1)), 5121, "VEC4"),
        (faces.astype("<u4").ravel(), 5125, "SCALAR"),
        (unbind.astype("<f4"), 5126, "MAT4"),
    ]
    nodes = [
        {
            "name": name,
            "translation": (joints[k] - (0 if above is None else joints[above])).tolist(),
            "children": [child for child, parent in enumerate(parents) if parent == k],
        }
        for k, (name, above) in enumerate(zip(names, parents, strict=True))
    ]
    armature = {
        "children": [k for k, parent in enumerate(parents) if parent is None],
        "rotation": Rotation.from_rotvec([0.4, -1.9, 1]).as_quat().tolist(),
        "scale": [metres] * 3,
        "translation": [0.7, 1.4, 0],
    }
    starts = np.cumsum([0, *(array.nbytes for array, *_ in arrays)]).tolist()
    attributes = {"POSITION": 0} | ({"JOINTS_0": 1, "WEIGHTS_0": 2} if skinned else {})
    document = {
        "asset": {"version": "2.0"},
        "nodes": [*nodes, armature, {"mesh": 0} | ({"skin": 0} if skinned else {})],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 3}]}],
        "skins": [{"joints": list(range(len(names))), "inverseBindMatrices": 4}],
        "accessors": [
            {"bufferView": k, "componentType": component, "type": kind, "count": len(array)}
            | {"normalized": k == 2}
            for k, (array, component, kind) in enumerate(arrays)
        ],
        "bufferViews": [{"buffer": 0, "byteOffset": start} for start in starts[:-1]],
        "buffers": [{"byteLength": starts[-1]}],
    }
    text, binary = json.dumps(document).encode(), b"".join(a.tobytes() for a, *_ in arrays)
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(binary), b"BIN\0") + binary
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path
