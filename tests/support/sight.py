"""Which joints are visible according to trimesh's ray casting, by the manual's definition."""

import numpy as np
import trimesh

from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import FOREARM_PART, PALM_PART


def _covers(joint, part, at_wrist):
    """Whether this part of the skin belongs to one of the bones that meet at the joint."""
    digit, place = divmod(joint - 1, 4)
    first = PALM_PART + 1 + 3 * max(digit, 0)
    if joint < 2:
        return part in (PALM_PART, first) or (part == FOREARM_PART and at_wrist)
    before, after = PALM_PART if place == 0 else first + place - 1, first + min(place, 2)
    return part in (before, after)


def seen_by_trimesh(sampler, index):
    """For each hand in a sample, whether the ray to each joint first meets the skin over it."""
    stage, skin = sampler.stage([index]), sampler.hands.skin.mesh
    meshes, owners, hand = [], [], 0
    for posed in stage.meshes:
        is_skin = posed.mesh.vertices is skin.vertices
        for mesh, vertices, winding in posed.layers(slice(0, 1)):
            faces = mesh.faces if winding[0] > 0 else mesh.faces[:, ::-1]
            used = np.flatnonzero(vertices[0][faces].any(axis=(1, 2)))  # Absent props are points.
            meshes.append(trimesh.Trimesh(vertices[0], faces[used], process=False))
            owners += [(hand if is_skin else None, face) for face in used]
            hand += is_skin
    scene, seen = trimesh.util.concatenate(meshes), []
    for k, shown in enumerate(own for own in stage.shown if len(own.images)):
        joints, own = shown.hands.joints[0], np.zeros(len(sk.JOINTS), bool)
        places, rays, faces = scene.ray.intersects_location(0 * joints, joints)
        facing = (scene.face_normals[faces] * places).sum(axis=1) < 0
        for joint in np.unique(rays[facing]):
            hits = np.flatnonzero(facing & (rays == joint))
            first = hits[places[hits, 2].argmin()]
            owner, face = owners[faces[first]]
            behind = np.linalg.norm(joints[joint]) - np.linalg.norm(places[first])
            if owner == k and behind < (45 if joint < 2 else 30):
                at_wrist = skin.vertices[skin.faces[face], 1].mean() > -25
                own[joint] = _covers(joint, skin.parts[face], at_wrist)
        seen.append(own)
    return np.array(seen)
