"""Reading the skinned meshes of a glTF 2.0 file. trimesh reads that format, but drops the skins."""

import base64
import json
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Floats, Ints
from ...core.errors import HandfarmError

MOST_TRIANGLES, MOST_NODES = 200_000, 10_000
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")
_TRIANGLES = 4
_EXPORT = "Export it again as glTF Binary (.glb)"
NO_SKIN = (
    "it has no skin, so no bones move its mesh. Rig it (in Blender, parent the mesh to an armature "
    "with automatic weights) and export it as .glb with skinning"
)


@dataclass(frozen=True, eq=False)
class Rig:
    """Skinned meshes as one, in the pose in which the file leaves them."""

    vertices: Floats  # (V, 3) in the file's metres
    faces: Ints
    weights: csr_array  # (V, nodes)
    names: list[str]  # empty for a node that is not a bone
    parents: Ints  # -1 for a root
    positions: Floats  # (nodes, 3)


class _Unsupported(Exception):
    """Says what the file has or lacks, and what to do about it."""


class _Document:
    def __init__(self, content: bytes) -> None:
        text, self._binary = content, b""
        if content.startswith(b"glTF"):
            end = 20 + struct.unpack_from("<I", content, 12)[0]
            text, self._binary = content[20:end], content[end + 8 :]
        self.json: dict[str, Any] = json.loads(text)
        if any(name in self.json.get("extensionsRequired", ()) for name in _COMPRESSIONS):
            raise _Unsupported(f"its mesh is compressed. {_EXPORT}, without compression")
        self._buffers = [self._buffer(own.get("uri")) for own in self.json.get("buffers", ())]

    def _buffer(self, uri: str | None) -> bytes:
        if uri is None:
            return self._binary
        if not uri.startswith("data:"):
            raise _Unsupported(f"its data is in another file. {_EXPORT}")
        return base64.b64decode(uri.partition(",")[2])

    def array(self, number: int) -> Array:
        """An accessor's (count, width) values."""
        accessor = self.json["accessors"][number]
        if "sparse" in accessor:
            raise _Unsupported(f"it has sparse arrays. {_EXPORT}, without them")
        if accessor["count"] > 3 * MOST_TRIANGLES:
            raise _too_many_triangles()
        view = self.json["bufferViews"][accessor["bufferView"]]
        kind, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * kind.itemsize), kind.itemsize
        shape = accessor["count"], width
        values: Array = np.ndarray(shape, kind, self._buffers[view["buffer"]], start, strides)
        return values / np.iinfo(kind).max if accessor.get("normalized") else values


def _too_many_triangles() -> _Unsupported:
    return _Unsupported(f"it has over {MOST_TRIANGLES:,} triangles. Decimate it")


def _local(node: dict[str, Any]) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix, turn = np.eye(4), Rotation.from_quat(node.get("rotation", (0, 0, 0, 1)))
    matrix[:3, :3] = turn.as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _hierarchy(nodes: list[dict[str, Any]]) -> tuple[Ints, Floats]:
    """Each node's parent, and (nodes, 4, 4) `scene_from_node`."""
    parents = np.full(len(nodes), -1)
    for number, node in enumerate(nodes):
        parents[node.get("children", [])] = number
    matrices, reached = np.array([_local(node) for node in nodes]), [*np.flatnonzero(parents < 0)]
    for number in reached:
        children = np.flatnonzero(parents == number)
        matrices[children] = matrices[number] @ matrices[children]
        reached.extend(children)
    if len(reached) < len(nodes):
        raise ValueError("its nodes form a loop")
    return parents, matrices


def _primitive(
    document: _Document, primitive: dict[str, Any], skin: dict[str, Any], matrices: Floats
) -> tuple[Floats, Ints, coo_array]:
    attributes, bones = primitive["attributes"], np.array(skin["joints"])
    points = document.array(attributes["POSITION"]).astype(float)
    sets = [n for n in "0123" if f"JOINTS_{n}" in attributes]
    joints = np.hstack([document.array(attributes[f"JOINTS_{n}"]) for n in sets]).astype(int)
    weights = np.hstack([document.array(attributes[f"WEIGHTS_{n}"]) for n in sets]).astype(float)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    moves = matrices[bones]
    if "inverseBindMatrices" in skin:
        moves = moves @ document.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT
    whole = np.column_stack([points, np.ones(len(points))])
    vertices = sum(
        weight[:, None] * np.einsum("vij,vj->vi", moves[joint, :3], whole)
        for joint, weight in zip(joints.T, weights.T, strict=True)
    )
    corners = np.arange(len(points))
    if "indices" in primitive:
        corners = corners[document.array(primitive["indices"])]
    rows = np.arange(len(points)).repeat(joints.shape[1])
    sparse = coo_array(
        (weights.ravel(), (rows, bones[joints].ravel())), (len(points), len(matrices))
    )
    return np.asarray(vertices), corners.reshape(-1, 3), sparse


def _rig(document: _Document) -> Rig:
    if len(nodes := document.json.get("nodes", [])) > MOST_NODES:
        raise _Unsupported(f"it has over {MOST_NODES:,} nodes. Export the hand alone")
    skinned = [
        (primitive, document.json["skins"][node["skin"]])
        for node in nodes
        if "skin" in node and "mesh" in node
        for primitive in document.json["meshes"][node["mesh"]]["primitives"]
        if primitive.get("mode", _TRIANGLES) == _TRIANGLES and "JOINTS_0" in primitive["attributes"]
    ]
    if not skinned:
        raise _Unsupported(NO_SKIN)
    parents, matrices = _hierarchy(nodes)
    vertices, faces, weights = list[Floats](), list[Ints](), []
    for primitive, skin in skinned:
        own_vertices, own_faces, own_weights = _primitive(document, primitive, skin, matrices)
        faces.append(own_faces + sum(map(len, vertices)))
        vertices.append(own_vertices)
        weights.append(own_weights)
        if max(sum(map(len, faces)), sum(map(len, vertices)) // 3) > MOST_TRIANGLES:
            raise _too_many_triangles()
    if not all(np.isfinite(values).all() for values in (*vertices, matrices)):
        raise ValueError("it holds numbers that are not finite")
    bones = {bone for _, skin in skinned for bone in skin["joints"]}
    names = [str(node.get("name", k)) if k in bones else "" for k, node in enumerate(nodes)]
    joined = csr_array(vstack(weights))
    return Rig(np.vstack(vertices), np.vstack(faces), joined, names, parents, matrices[:, :3, 3])


def read_rig(content: bytes, where: str) -> Rig:
    """From a .glb file, or a .gltf file whose data is embedded. `where` names it in messages."""
    try:
        return _rig(_Document(content))
    except _Unsupported as cause:
        raise HandfarmError(f"{where}: {cause}.") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        struct.error,
    ) as error:
        raise HandfarmError(f"{where}: is not a whole glTF file ({error}). {_EXPORT}.") from None
