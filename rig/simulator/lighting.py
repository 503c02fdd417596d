"""A rendered scene under a lamp, as a camera records it: shadows, albedo, blur and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats, kernel
from ...handmodel.mesh import FOREARM_PART, SCENE_PART, hand_mesh
from ...render.backends.raster import Layer, rasterise
from ..optics.devices import Device

Colour = tuple[float, float, float]  # The shares of blue, green and red light that come back.
SLEEVE_PART = 255
_LEVELS = 1 << 14  # Steps of linear light.
_SHADOW_BIAS_MM = 1.0


@dataclass(frozen=True)
class Studio:
    """The surfaces, the room's light and the camera's faults. Light is linear, and 1 is white."""

    skin: Colour = (0.28, 0.36, 0.58)
    sleeve: Colour = (0.42, 0.33, 0.25)
    scene: Colour = (0.55, 0.58, 0.6)
    lamp: float = 1.5  # On a white surface that faces it at 1 m.
    ambient: float = 0.08
    crosstalk: float = 0.1  # How much of each channel leaks into the next.
    blur_px: float = 0.6
    noise: float = 0.012  # Of white light. It falls with the light's square root, to a floor.
    gamma: float = 2.2


def draw(
    layers: Sequence[Layer], device: Device, device_from_camera: Floats | None = None
) -> tuple[Floats, Bytes]:
    """(H, W) depth and parts of layers of one image, as `device` sees them without distortion."""
    moved = []
    for mesh, vertices, winding in layers:
        if device_from_camera is not None:
            moved_vertices = vertices @ device_from_camera[:, :3].T + device_from_camera[:, 3]
            vertices = moved_vertices.astype(vertices.dtype)
        if mesh is not hand_mesh():  # A sleeve shares its label with the bare forearm.
            parts = np.where(mesh.parts == FOREARM_PART, SLEEVE_PART, mesh.parts)
            mesh = replace(mesh, parts=parts.astype(np.uint8))
        moved.append(Layer(mesh, vertices, winding))
    size = np.array([[device.width, device.height]])
    depth, parts = rasterise(moved, device.pinhole.lens[None], size, (device.height, device.width))
    return depth[0], parts[0]


@kernel
def _slope(before: float, here: float, after: float) -> float:
    """The gentler of the two steps, so that no normal is taken across a depth edge."""
    return here - before if abs(here - before) < abs(after - here) else after - here


@kernel
def _fall(
    depth: Floats, lens: Floats, lamp_from_camera: Floats, lamp_lens: Floats, lamp_depth: Floats
) -> Floats:
    """(3, H, W): the lamp's pixel x and y that light each pixel, and how strongly."""
    height, width = depth.shape
    out, m = np.zeros((3, height, width), np.float32), lamp_from_camera
    origin = [-(m[0, i] * m[0, 3] + m[1, i] * m[1, 3] + m[2, i] * m[2, 3]) for i in range(3)]
    ox, oy, oz, per_fx = origin[0], origin[1], origin[2], 1 / lens[0]
    for row in range(height):
        above, below = depth[max(row - 1, 0)], depth[min(row + 1, height - 1)]
        b = (row - lens[3]) / lens[1]
        for column in range(width):
            z, a = np.float64(depth[row, column]), (column - lens[2]) * per_fx
            x, y = a * z, b * z
            far = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
            if z == 0 or far <= 0:
                continue
            near = 1 / far
            u = lamp_lens[0] * (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) * near
            v = lamp_lens[1] * (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) * near
            u, v = u + lamp_lens[2], v + lamp_lens[3]
            if not (0 <= u < lamp_depth.shape[1] - 1 and 0 <= v < lamp_depth.shape[0] - 1):
                continue
            i, j = int(v), int(u)
            one, two = lamp_depth[i, j], lamp_depth[i, j + 1]
            three, four = lamp_depth[i + 1, j], lamp_depth[i + 1, j + 1]
            if min(one, two, three, four) > 0 and far > _SHADOW_BIAS_MM + max(
                one, two, three, four
            ):
                continue
            left, right = depth[row, max(column - 1, 0)], depth[row, min(column + 1, width - 1)]
            nx = _slope(left, z, right) * lens[0]
            ny = _slope(above[column], z, below[column]) * lens[1]
            nz = -z - a * nx - b * ny
            dx, dy, dz = ox - x, oy - y, oz - z
            square = dx * dx + dy * dy + dz * dz
            facing = max(nx * dx + ny * dy + nz * dz, 0.0)
            out[0, row, column], out[1, row, column] = u, v
            out[2, row, column] = 1e6 * facing / np.sqrt((nx * nx + ny * ny + nz * nz) * square**3)
    return out


@kernel
def _reflect(cast: Floats, strength: Floats, parts: Bytes, albedo: Floats, ambient: float) -> None:
    for row in range(len(parts)):
        for column in range(parts.shape[1]):
            for c in range(3):
                light = cast[row, column, c] * strength[row, column] + ambient
                cast[row, column, c] = light * albedo[parts[row, column], c]


def illuminate(
    layers: Sequence[Layer],
    camera: Device,
    lamp: Device,
    lamp_from_camera: Floats,
    slide: Floats,
    studio: Studio,
) -> Floats:
    """(H, W, 3) light that reaches `camera` when `lamp` casts `slide`. Neither lens distorts."""
    depth, parts = draw(layers, camera)
    lamp_depth = draw(layers, lamp, lamp_from_camera)[0]
    x, y, strength = _fall(
        depth, camera.pinhole.lens, lamp_from_camera, lamp.pinhole.lens, lamp_depth
    )
    albedo = np.tile(np.array(studio.skin, np.float32), (256, 1))
    albedo[[0, SCENE_PART, SLEEVE_PART]] = studio.scene, studio.scene, studio.sleeve
    light = np.asarray(cv2.remap(slide, x, y, cv2.INTER_LINEAR), np.float32)
    _reflect(light, strength * np.float32(studio.lamp), parts, albedo, studio.ambient)
    return light


@lru_cache(maxsize=2)
def _noise(count: int) -> Floats:
    return np.random.default_rng(0).standard_normal(2 * count, np.float32)


@lru_cache(maxsize=2)
def _response(gamma: float) -> Bytes:
    return np.asarray(np.rint(255 * np.linspace(0, 1, _LEVELS) ** (1 / gamma)), np.uint8)


@lru_cache(maxsize=2)
def _pinhole_pixels(camera: Device) -> Array:
    pixels = np.mgrid[: camera.height, : camera.width][::-1].transpose(1, 2, 0).astype(float)
    lens = camera.pinhole.lens
    return np.ascontiguousarray(
        np.moveaxis(camera.rays(pixels) * lens[:2] + lens[2:], 2, 0), np.float32
    )


@kernel
def _count(light: Floats, noise: Floats, size: float, response: Bytes) -> Bytes:
    counts, top = np.empty(len(light), np.uint8), np.float32(len(response) - 1)
    for i in range(len(light)):
        value = light[i] + np.float32(size) * np.sqrt(light[i] + np.float32(0.02)) * noise[i]
        counts[i] = response[np.uint32(min(max(value * top, np.float32(0)), top))]
    return counts


def record(light: Floats, camera: Device, studio: Studio, seed: int) -> Bytes:
    """The (H, W, 3) BGR picture that `camera` takes of `light`."""
    image: Array = light
    if camera.distortion:
        x, y = _pinhole_pixels(camera)
        image = cv2.remap(image, x, y, cv2.INTER_LINEAR)
    if studio.blur_px:
        image = cv2.GaussianBlur(image, (0, 0), studio.blur_px)
    mixing = studio.crosstalk ** abs(np.arange(3) - np.arange(3)[:, None])
    image = cv2.transform(image, mixing / mixing.sum(axis=1, keepdims=True))
    noise = _noise(image.size)[np.random.default_rng(seed).integers(image.size) :]
    counts = _count(
        np.asarray(image, np.float32).ravel(), noise, studio.noise, _response(studio.gamma)
    )
    return counts.reshape(image.shape)
