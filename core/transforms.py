"""Rotations and affine transforms with any leading batch axes. Transforms are (..., 3, 4)."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats

MIRROR = np.array([-1.0, 1.0, 1.0])
"""Multiplying by this reflects points left to right."""
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def length(vectors: Floats) -> Floats:
    """Along the last axis. For a few vectors, this and `cross` are much quicker than NumPy's."""
    return np.asarray(np.sqrt(np.add.reduce(vectors * vectors, -1)))


def cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1))


def unit(vectors: ArrayLike) -> Floats:
    vectors = np.asarray(vectors)
    return np.asarray(vectors / np.maximum(length(vectors), 1e-12)[..., None])


def mirrored(rotations: Floats, where: ArrayLike = True) -> Floats:
    """The (..., 3, 3) rotations of the other hand in the mirrored place, `where` that is true."""
    return np.where(np.asarray(where)[..., None, None], np.outer(MIRROR, MIRROR), 1) * rotations


def rotation_about(axis: int, angle: ArrayLike) -> Floats:
    """Right-handed rotations about the x (0), y (1) or z (2) axis."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.zeros((*np.shape(angle), 3, 3))
    rotation[..., axis, axis] = 1
    rotation[..., first, first] = rotation[..., second, second] = np.cos(angle)
    rotation[..., second, first] = np.sin(angle)
    rotation[..., first, second] = -rotation[..., second, first]
    return rotation


def rotation_from_euler(angles: Floats) -> Floats:
    """Turn by angles[..., 1] about y, then [..., 0] about x, then [..., 2] about z."""
    x, y, z = (rotation_about(axis, angles[..., axis]) for axis in range(3))
    return z @ x @ y


def rotation_from_yz(y: ArrayLike, z: ArrayLike) -> Floats:
    """The rotation whose y axis lies along `y` and whose z axis is nearest to `z`."""
    y = unit(y)
    x = unit(cross(y, np.asarray(z)))
    rotation = np.empty((*x.shape, 3), x.dtype)
    rotation[..., 0], rotation[..., 1], rotation[..., 2] = x, y, cross(x, y)
    return rotation


def rotation_towards(point: Floats) -> Floats:
    """`camera_from_view` for a camera turned to `point` by the shortest way."""
    ray = unit(point)
    x, y, z = ray.ravel() if ray.size == 3 else ray.reshape(-1, 3).T  # Scalars are quicker.
    shear = -x * y / (1 + z)
    entries = [1 - x * x / (1 + z), shear, x, shear, 1 - y * y / (1 + z), y, -x, -y, z]
    return np.ascontiguousarray(np.array(entries, ray.dtype).T).reshape(*ray.shape, 3)


def rotate(linear: Floats, vectors: ArrayLike) -> Floats:
    """Apply (..., 3, 3) matrices to (..., 3) vectors."""
    return np.asarray((linear @ np.asarray(vectors)[..., None])[..., 0])


def affine(linear: Floats, shift: Floats) -> Floats:
    transform = np.empty((*np.broadcast_shapes(linear.shape[:-1], shift.shape), 4))
    transform[..., :3], transform[..., 3] = linear, shift
    return transform


def apply(transform: Floats, points: ArrayLike) -> Floats:
    return rotate(transform[..., :3], points) + transform[..., 3]


def compose(a_from_b: Floats, b_from_c: Floats) -> Floats:
    a_from_c = a_from_b[..., :3] @ b_from_c
    a_from_c[..., 3] += a_from_b[..., 3]
    return a_from_c


def invert(transform: Floats) -> Floats:
    linear = np.linalg.inv(transform[..., :3])
    return affine(linear, -rotate(linear, transform[..., 3]))
