"""What is known about a camera, whichever file or device it came from."""

from dataclasses import dataclass, field, replace
from typing import Any

from ...arrays import Array
from ...camera import Camera
from ..mount import Mount, MountOptions


@dataclass(frozen=True)
class CameraFile:
    """What a camera file states about images as they are stored. None is unstated."""

    fx: float
    fy: float
    width: int | None = None
    height: int | None = None
    cx: float | None = None
    cy: float | None = None
    distortion: tuple[float, ...] = ()  # In OpenCV's order; empty for a lens with none.
    depth_unit_mm: float | None = None
    fisheye: bool = field(default=False, kw_only=True)  # Then `distortion` is k1 to k4.
    byte_swapped: bool = field(default=False, kw_only=True)  # against the format's own order
    mount: Mount = field(default_factory=Mount, kw_only=True)

    def camera(self, width: int, height: int) -> Camera:
        """The focal lengths and principal point for a stored image of this size."""
        cx = (width - 1) / 2 if self.cx is None else self.cx
        cy = (height - 1) / 2 if self.cy is None else self.cy
        return Camera(self.fx, self.fy, cx, cy)

    def in_order(self, pixels: Array) -> Array:
        """Stored pixels, with their bytes read the right way round."""
        return pixels.view(pixels.dtype.newbyteorder()) if self.byte_swapped else pixels

    def mounted(self, options: MountOptions | None) -> "CameraFile":
        """With a caller's `rotation`, `pitch`, `mirrored` and `range` in place of the file's."""
        return replace(self, mount=self.mount.overridden(options)) if options else self

    def to_json(self) -> dict[str, Any]:
        """The content of a `camera.json`, without the keys that are at their defaults."""
        lens = {key: getattr(self, key) for key in ("fx", "fy", "cx", "cy", "width", "height")}
        rest = {
            "distortion": list(self.distortion),
            "fisheye": self.fisheye,
            "depth_unit_mm": self.depth_unit_mm,
            "byte_swapped": self.byte_swapped,
        } | vars(self.mount)
        stated = {key: value for key, value in lens.items() if value is not None}
        return stated | {key: value for key, value in rest.items() if value}
