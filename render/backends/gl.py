"""The second renderer: pyrender on EGL. It shares no drawing code with the first, and checks it."""

import os
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ...core.arrays import Bytes, Floats, Ints
from ...core.errors import HandfarmError, missing_extra
from .raster import Layer

GL_FROM_CAMERA = np.array([1, -1, -1], np.float32)
"""Multiplying by this turns OpenCV's camera axes into OpenGL's."""
NEAR_MM, FAR_MM = 10.0, 1e5  # Between these, a 24-bit depth buffer steps by 0.01 mm at 1.3 m.

_ONE_AT_A_TIME = threading.Lock()  # A Dask worker may have several threads.

Surface = tuple[int, Floats, Ints]  # a label, vertices in camera mm, and faces


@cache
def context() -> tuple[Any, Any]:
    """The pyrender module and this process's one canvas. Closing a second would close both."""
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # PyOpenGL reads it on import.
    try:
        import pyrender

        return pyrender, pyrender.OffscreenRenderer(1, 1)
    except ModuleNotFoundError as error:
        raise missing_extra("gl", '`renderer="pyrender"`') from error
    except Exception as error:  # PyOpenGL and pyglet each have several ways to miss a library.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise HandfarmError(
            f"The pyrender renderer cannot start EGL ({cause}). Install the system libraries "
            '(Debian: libegl1 libgl1-mesa-dri libgl1 libglu1-mesa), or use `renderer="raster"`.'
        ) from error


def _photograph(
    surfaces: Sequence[Surface], lens: Floats, shape: tuple[int, int]
) -> tuple[Floats, Bytes]:
    pyrender, canvas = context()
    scene, labels = pyrender.Scene(), {}
    scene.add(pyrender.IntrinsicsCamera(*lens, znear=NEAR_MM, zfar=FAR_MM))
    for label, vertices, faces in surfaces:
        primitive = pyrender.Primitive(vertices * GL_FROM_CAMERA, indices=faces)
        labels[scene.add(pyrender.Mesh([primitive]))] = label
    canvas.viewport_height, canvas.viewport_width = shape
    colour, depth = canvas.render(scene, pyrender.RenderFlags.SEG, labels)
    return depth, colour[..., 0]


@cache
def sample_offset() -> Floats:
    """Where in its pixel this driver takes depth: (x, y) pixels from the pixel's corner.

    It is not always the centre, because pyrender's buffer is multisampled. The depth of a plane
    tilted about one axis tells which ray met it.
    """
    side, focal, distance = 32, 32.0, 300.0
    square = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * distance
    offset = np.empty(2)
    for axis in range(2):
        plane = np.column_stack([square, distance + square[:, axis] / 2])
        surface = 1, plane, np.array([[0, 1, 2], [0, 2, 3]])
        lens = np.array([focal, focal, side / 2, side / 2])
        depth = _photograph([surface], lens, (side, side))[0]
        met = 2 * focal * (1 - distance / depth[depth > 0]) + side / 2
        offset[axis] = np.median(met - np.nonzero(depth)[1 - axis])
    return offset


def _surfaces(layers: Sequence[Layer], image: int) -> Iterator[Surface]:
    """pyrender labels whole meshes, so each part becomes one."""
    for mesh, vertices, winding in layers:
        faces = mesh.faces if winding[image] > 0 else mesh.faces[:, ::-1]
        for label in np.unique(mesh.parts):
            yield int(label), vertices[image], faces[mesh.parts == label]


def draw_with_gl(
    layers: Sequence[Layer], lenses: Floats, sizes: Ints, shape: tuple[int, int]
) -> tuple[Floats, Bytes]:
    """A `Renderer`: the same arguments and results as `rasterise`."""
    depth = np.zeros((len(lenses), *shape), np.float32)
    parts = np.zeros(depth.shape, np.uint8)
    with _ONE_AT_A_TIME:
        offset = np.append([0, 0], sample_offset())
        for i, (lens, (width, height)) in enumerate(zip(lenses, sizes, strict=True)):
            drawn = _photograph(list(_surfaces(layers, i)), lens + offset, shape)
            used = np.s_[:height, :width]
            depth[i][used], parts[i][used] = drawn[0][used], drawn[1][used]
        import_module("OpenGL.EGL").eglReleaseThread()  # The canvas serves one thread at a time.
    return depth, parts
