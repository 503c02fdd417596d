"""A depth frame, and making one from a camera's raw values."""

import math
import warnings
from dataclasses import KW_ONLY, InitVar, dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Bytes, Floats
from ..camera import LEAST_FOCAL_PX, Camera, project
from ..distances import REACH_MM
from ..imaging.undistortion import undistorted
from .cameras.description import CameraFile
from .millimetres import METRES_BELOW, millimetres, unit_of
from .mount import STEEPEST_DEG, Mount, level_from_pitched
from .pixels import FrameError, check_unit, one_channel

ROOM_MM = 4500.0  # A Kinect v2's range. A scene that lies mostly beyond it is suspect.
_INFINITY_BITS = np.float32(np.inf).view(np.uint32)


@dataclass(frozen=True, eq=False)
class Frame:
    """An undistorted, upright and unmirrored depth image, and its camera.

    A camera that looks up or down cannot be resampled to a level one, so the frame keeps its pitch.
    Answers are in the axes of the level camera that would stand in the same place.
    """

    source: str
    depth: Floats  # (H, W) C-contiguous float32 mm; 0 is no reading
    camera: Camera
    _: KW_ONLY
    pitch_deg: float = 0.0  # by which the camera looks down
    colour: Bytes | None = None  # (H, W, 3) RGB, pixel for pixel with the depth
    cleaned: InitVar[bool] = False  # Its unit has been applied, so its values need no look.

    def __post_init__(self, cleaned: bool) -> None:
        name, depth = self.source or "the frame", self.depth
        if not isinstance(self.camera, Camera):
            raise FrameError(
                f"{name}: its camera is a {type(self.camera).__name__}. "
                "Give Camera(fx, fy, cx, cy)."
            )
        fx, fy = self.camera.fx, self.camera.fy
        if not (LEAST_FOCAL_PX <= fx < math.inf and LEAST_FOCAL_PX <= fy < math.inf):
            raise FrameError(f"{name}: it has {self.camera}. Give the focal lengths in pixels.")
        if not (math.isfinite(self.camera.cx) and math.isfinite(self.camera.cy)):
            raise FrameError(f"{name}: it has {self.camera}. Give the centre in pixels.")
        if not (isinstance(depth, np.ndarray) and depth.dtype == np.float32 and depth.ndim == 2):
            raise FrameError(
                f"{name}: its depth is not (height, width) float32 millimetres. "
                "Give clean_depth(image)."
            )
        if not abs(self.pitch_deg) <= STEEPEST_DEG:
            raise FrameError(f"{name}: its pitch is {self.pitch_deg:g}. Give -90 to 90 degrees.")
        depth = np.ascontiguousarray(depth)  # It may be cut out, or mirrored.
        vars(self)["depth"] = depth if cleaned else _plausible(name, depth)

    @classmethod
    def of(cls, depth_mm: Array, lens: Floats, source: str = "") -> "Frame":
        """From clean millimetres of any type, and a camera's `lens`."""
        return cls(source, np.asarray(depth_mm, np.float32), Camera(*lens.tolist()), cleaned=True)

    @property
    def level_from_camera(self) -> Floats:
        """(3, 3): the rotation from this camera's axes to those in which answers are given."""
        return level_from_pitched(self.pitch_deg)

    def pixels_of(self, points_mm: Floats) -> Floats:
        """(..., 2): where (..., 3) points of an answer lie in the image."""
        return project(self.camera.lens, self.from_level(points_mm))

    def from_level(self, points_mm: Floats) -> Floats:
        """(..., 3) points of an answer, in the axes of the camera as it is pitched."""
        return points_mm @ self.level_from_camera

    def camera_file(self) -> CameraFile:
        """The camera file with which `depth`, saved in millimetres, is read back as this frame."""
        height, width = self.depth.shape
        fx, fy, cx, cy = self.camera.lens.tolist()
        return CameraFile(fx, fy, width, height, cx, cy, mount=Mount(pitch=self.pitch_deg))

    def mounted(self, mount: Mount) -> "Frame":
        """This frame, which was made with no regard to its camera's `mount`, corrected for it."""
        depth, camera = mount.upright(self.depth, self.camera)
        colour = None if self.colour is None else mount.turned(self.colour)
        return Frame(self.source, depth, camera, pitch_deg=mount.pitch, colour=colour, cleaned=True)


def _plausible(name: str, depth: Floats) -> Floats:
    """A caller's millimetres, with 0 for whatever else stands for no reading."""
    # One pass: as integers, infinities, NaNs and negative floats lie above all other floats.
    if (top := depth.view(np.uint32).max(initial=0)) >= _INFINITY_BITS:
        return _plausible(name, np.where(np.isfinite(depth) & (depth > 0), depth, np.float32(0)))
    # A covered camera may give a few whole millimetres.
    if (furthest := top.view(np.float32)) < METRES_BELOW and (depth % 1).any():
        raise FrameError(
            f"{name}: its furthest reading is {furthest:.3g}, so its depth is not millimetres. "
            "Give clean_depth(image), which takes floats as metres."
        )
    return depth


def clean_depth(image: ArrayLike, depth_unit_mm: float | None = None) -> Floats:
    """A new float32 array in mm, 0 for no reading. Integers default to mm, floats to metres.

    It warns if the unit puts every reading too near or too far for a room.
    """
    check_unit(depth_unit_mm)
    depth = millimetres(one_channel(np.asarray(image), "the image"), depth_unit_mm)
    views = depth[len(depth) // 2], depth  # One row nearly always settles it.
    if not any(((view > REACH_MM[0]) & (view < ROOM_MM)).any() for view in views) and depth.any():
        warnings.warn(
            "clean_depth: no reading is within reach. If that is wrong, give depth_unit_mm, the "
            "millimetres in one step: 1 for floats in millimetres, 0.125 for an SR300.",
            stacklevel=2,
        )
    return depth


def make_frame(
    source: str, pixels: Array, stated: CameraFile, depth_unit_mm: float | None = None
) -> Frame:
    """A camera's raw (H, W) depth as a frame: in millimetres, undistorted and upright."""
    (height, width), pixels = pixels.shape, stated.in_order(pixels)
    depth = millimetres(pixels, depth_unit_mm or unit_of(pixels, stated.depth_unit_mm))
    camera = stated.camera(width, height)
    depth, camera = undistorted(depth, camera, stated.distortion, fisheye=stated.fisheye)
    depth, camera = stated.mount.upright(depth, camera)
    return Frame(source, depth, camera, pitch_deg=stated.mount.pitch, cleaned=True)
