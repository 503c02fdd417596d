"""Turning a depth camera's point cloud back into its image."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...camera import LARGEST_SIDE_PX, LEAST_FOCAL_PX, Camera, project
from ...imaging.undistortion import WIDEST_DEG
from ..cameras.description import CameraFile
from ..millimetres import METRES_BELOW
from ..mount import Mount
from ..pixels import FrameError
from .base import Request, Stored

MOST_POINTS = 4_200_000  # A frame of 2048x2048.
_LEAST_POINTS = 16
_ON_THE_GRID_PX = 0.2  # Points that came from a camera's pixels lie so near their centres.
_SAMPLE = 5000


def check_points(request: Request, count: int) -> None:
    if count > MOST_POINTS:
        raise FrameError(
            f"{request.file}: this has {count} points. Give one camera's frame, of at most "
            f"{MOST_POINTS}."
        )


def _in_front(request: Request, points: Floats) -> Floats:
    """(N, 3) in OpenCV's axes, with zeros for the points that are no reading."""
    points = np.where(np.isfinite(points).all(axis=1, keepdims=True), points, 0).astype(np.float32)
    if np.count_nonzero(points[:, 2] < 0) > np.count_nonzero(points[:, 2] > 0):
        points *= np.array([1, -1, -1], np.float32)  # OpenGL's axes, which viewers export
    widest = math.tan(math.radians(WIDEST_DEG / 2))
    seen = np.maximum(abs(points[:, 0]), abs(points[:, 1])) / widest < points[:, 2]
    if np.count_nonzero(seen) < 0.9 * np.count_nonzero(points.any(axis=1)):
        raise FrameError(
            f"{request.file}: these points do not lie in front of a camera at the origin. Save one "
            "frame in the camera's own axes, with z along its view."
        )
    points[~seen] = 0
    return points


def _fitted(grid: Floats) -> Camera | None:
    """The pinhole camera that puts each point of an (H, W, 3) grid at its own pixel, if any."""
    rows, columns = np.nonzero(grid[..., 2])
    every = len(rows) // _SAMPLE + 1
    pixels = np.column_stack([columns[::every], rows[::every]])
    points = grid[rows[::every], columns[::every]].astype(float)
    if len(points) < _LEAST_POINTS:
        return None
    (fx, cx), (fy, cy) = (
        np.polyfit(points[:, axis] / points[:, 2], pixels[:, axis], 1).tolist() for axis in (0, 1)
    )
    error = abs(project(Camera(fx, fy, cx, cy).lens, points) - pixels).mean()
    is_pinhole = error < 2 * _ON_THE_GRID_PX and min(abs(fx), abs(fy)) >= LEAST_FOCAL_PX
    return Camera(abs(fx), abs(fy), cx, cy) if is_pinhole else None  # Some SDKs have y upwards.


def _own_camera(stated: CameraFile | None, points: Floats) -> CameraFile | None:
    """The camera file's camera, if the points are on the centres of its pixels."""
    if stated is None or not (stated.width and stated.height):
        return None
    camera = stated.camera(stated.width, stated.height)
    pixels = project(camera.lens, points[:: len(points) // _SAMPLE + 1])
    inside = (pixels > -0.5).all() and (pixels < np.array([stated.width, stated.height])).all()
    on_grid = abs(pixels - pixels.round()).mean() < _ON_THE_GRID_PX / 2
    if not (inside and on_grid and max(stated.width, stated.height) <= LARGEST_SIDE_PX):
        return None
    return CameraFile(camera.fx, camera.fy, stated.width, stated.height, camera.cx, camera.cy)


def _camera_for(request: Request, tangents: Floats, spacing: float) -> CameraFile:
    """A camera whose pixels are just so large that the points leave no holes."""
    first, last = tangents.min(axis=0), tangents.max(axis=0)
    focal = min(0.98 / spacing, (LARGEST_SIDE_PX - 2) / float((last - first).max()))
    if focal < LEAST_FOCAL_PX:
        raise FrameError(f"{request.file}: the points are too sparse. Save all of a frame's.")
    width, height = (np.ceil((last - first) * focal).astype(int) + 1).tolist()
    cx, cy = (-first * focal).tolist()
    return CameraFile(focal, focal, width, height, cx, cy)


def _spacing(tangents: Floats) -> float:
    """The longer side of a pixel: on a grid, the distance to a ray's third nearest neighbour."""
    from scipy.spatial import KDTree  # It takes long to import, and images do not need it.

    tree = KDTree(tangents, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(tangents[:: len(tangents) // _SAMPLE + 1], k=[4])
    return float(np.quantile(distances, 0.75))


def _projected(
    request: Request, points: Floats, stated: CameraFile | None
) -> tuple[Floats, CameraFile]:
    points = points[points[:, 2] > 0].astype(float)
    rays = np.unique((points[:, :2] / points[:, 2:]).round(7).view(complex))
    if len(rays) < _LEAST_POINTS:
        raise FrameError(f"{request.file}: this has only {len(rays)} points. Save a whole frame.")
    tangents = np.column_stack([rays.real, rays.imag])
    spacing, camera = _spacing(tangents), _own_camera(stated, points)
    if camera is None or spacing * min(camera.fx, camera.fy) > 1.5:  # It may have been thinned.
        camera = _camera_for(request, tangents, spacing)
    width, height = camera.width or 0, camera.height or 0
    pixels = project(camera.camera(width, height).lens, points).round().astype(int)
    x, y = pixels.clip(0, [width - 1, height - 1]).T
    depth = np.full(height * width, np.inf)
    np.minimum.at(depth, y * width + x, points[:, 2])
    return depth.reshape(height, width), camera


def image_of(request: Request, points: Floats, rows: int = 1) -> Stored:
    """(N, 3) points in metres or millimetres, which are in `rows` rows if they are organised."""
    points = _in_front(request, points)
    stated = request.cameras.for_frame() if request.cameras else None
    grid = points.reshape(rows, -1, 3)
    if rows > 1 and (lens := _fitted(grid)):
        depth, camera = grid[..., 2], CameraFile(lens.fx, lens.fy, cx=lens.cx, cy=lens.cy)
    else:
        depth, camera = _projected(request, points, stated)
    in_metres = np.median(points[points[:, 2] > 0, 2]) < METRES_BELOW
    mount = replace(stated.mount, range=False) if stated else Mount()
    return Stored(depth, replace(camera, depth_unit_mm=1000 if in_metres else 1, mount=mount))
