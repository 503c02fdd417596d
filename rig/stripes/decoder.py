"""The one-shot colour-stripe sensor: a striped picture gives depth."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats
from ...core.frames import Frame, FrameError
from ...core.zbuffer import nearness_to_depth
from ..rig_file import Rig
from .colours import NAT, balancing, colour_cells, evidence_table, fit_unmixing
from .geometry import light_planes, projector_gradient, ray_grid, triangulate
from .identify import link_rows, match_rows, spread
from .marks import Marks, find_marks
from .surface import fill, join

_PROBE_ROWS = 16
_LEAST_MARKS = 200


class NoStripes(FrameError):
    """The picture does not show the rig's pattern."""


class Stripes(NamedTuple):
    """A picture's marks, turned so that the pattern runs from left to right."""

    marks: Marks
    places: Array  # (n,) index into the pattern's marks, or -1
    joined: Array  # (n,) whether the mark lies on one surface with the next


class Decoder:
    """Decodes the pictures of one rig. It keeps nothing from one to the next."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._columns, self._colours = rig.pattern.marks()
        self._table = evidence_table(self._colours)
        self._planes = light_planes(rig.projector, rig.pattern)
        placement, way = rig.projector_from_camera, int(rig.pattern.horizontal)
        self._placement = placement[[way, 1 - way, 2]]
        # The camera or the projector may lie on its side, or hang upside down.
        gradient = projector_gradient(rig.camera, rig.projector, placement)[way]
        self._transposed = bool(abs(gradient[1]) > abs(gradient[0]))
        self._reversed = bool(gradient[int(self._transposed)] < 0)
        size = rig.camera.width, rig.camera.height
        self._width, height = size[::-1] if self._transposed else size
        pitch = rig.pattern.pitch / (abs(gradient).max() + 1e-9)
        self._pitch_px = float(np.clip(pitch, 2, self._width / 8))
        self._rays = ray_grid(self._turned_rays, self._width, height)

    def _turned_rays(self, pixels: Floats) -> Floats:
        if self._reversed:
            pixels = pixels * [-1, 1] + [self._width - 1, 0]
        return self.rig.camera.rays(pixels[..., ::-1] if self._transposed else pixels)

    def _turn(self, image: Array) -> Array:
        image = cv2.transpose(image) if self._transposed else image
        return cv2.flip(image, 1) if self._reversed else np.ascontiguousarray(image)

    def _turn_back(self, image: Array) -> Array:
        image = cv2.flip(image, 1) if self._reversed else image
        return cv2.transpose(image) if self._transposed else image

    def _unmixing(self, marks: Marks) -> Floats:
        """Learn the camera's colours from a few rows."""
        starts = marks.starts
        even = np.linspace(0, len(marks.x), _PROBE_ROWS + 2)[1:-1]
        rows = np.unique(np.searchsorted(starts, even, side="right") - 1)
        chosen = np.concatenate([np.arange(starts[y], starts[y + 1]) for y in rows])
        own_starts = np.concatenate([[0], np.diff(starts)[rows].cumsum()])
        x, seen = marks.x[chosen], marks.colour[chosen]
        unmixing = balancing(seen, self._colours)
        cells = colour_cells(seen, unmixing)
        places, margins = match_rows(own_starts, x, cells, self._table, np.arange(len(rows)))
        sure = margins > 2 * NAT
        return fit_unmixing(seen[sure], self._colours[places[sure]], unmixing)

    def identify(self, bgr: Bytes, source: str = "") -> Stripes:
        """Locate and identify the stripes in an (H, W, 3) picture. `source` names it in errors."""
        camera, name = self.rig.camera, source or "the picture"
        if bgr.shape[:2] != (camera.height, camera.width):
            raise FrameError(
                f"{name}: the picture is {bgr.shape[1]}x{bgr.shape[0]}, but {self.rig.source} is "
                f"for {camera.width}x{camera.height}. Capture at that size, or calibrate again."
            )
        if bgr.shape[2:] != (3,) or bgr.dtype != np.uint8:
            raise FrameError(f"{name}: this is not in colour. Give 8-bit blue, green and red.")
        marks = find_marks(self._turn(bgr), self._pitch_px, self.rig.pattern.gaps)
        starts, x, colours = marks
        if len(x) < _LEAST_MARKS:
            raise NoStripes(
                f"{name}: there are no stripes in it. "
                "Check that the projector shows the pattern, and the camera's exposure."
            )
        cells = colour_cells(colours, self._unmixing(marks))
        rows = np.arange(0, len(starts) - 1, max(round(0.8 * self._pitch_px), 1))
        places, margins = match_rows(starts, x, cells, self._table, rows)
        above, firmness = link_rows(starts, x, colours, self._pitch_px)
        places = spread(places, margins, above, firmness, cells, self._table)
        joined = join(starts, x, places, self._pitch_px)
        if np.count_nonzero(joined) < _LEAST_MARKS:
            raise NoStripes(
                f"{name}: it shows no stripes of {self.rig.source}. Check that the projector "
                "shows this rig's pattern, unmirrored, and the camera's focus and exposure."
            )
        return Stripes(marks, places, joined)

    def columns(self, stripes: Stripes) -> Floats:
        """(H, W) float32: the projector's column at each pixel of the picture, or NaN."""
        (starts, x, _), places, joined = stripes
        shift = np.float32(self.rig.pattern.pitch + 1)  # `fill` keeps 0 for no value.
        values = self._columns.astype(np.float32)[places] + shift
        image = self._turn_back(fill(starts, x, values, joined, self._width))
        return np.where(image > 0, image - shift, np.float32(np.nan))

    def depth(self, stripes: Stripes) -> Floats:
        """(H, W) float32: the depth in mm at each pixel of the picture, or 0."""
        (starts, x, _), places, joined = stripes
        nearness = triangulate(starts, x, places, self._rays, self._planes, self._placement)
        image = fill(starts, x, nearness, joined, self._width)
        nearness_to_depth(image)
        return self._turn_back(image)

    def decode(self, bgr: Bytes, source: str = "") -> Frame:
        """The undistorted depth frame of a picture. Raises `FrameError` or its `NoStripes`."""
        depth, camera = self.depth(self.identify(bgr, source)), self.rig.camera
        if camera.distortion:
            depth = np.asarray(cv2.remap(depth, *self._distorted, cv2.INTER_NEAREST), np.float32)
        return Frame(source, depth, camera.pinhole)

    @cached_property
    def _distorted(self) -> tuple[Array, Array]:
        camera = self.rig.camera
        size, matrix = (camera.width, camera.height), camera.matrix
        return cv2.initUndistortRectifyMap(
            matrix, np.array(camera.distortion), np.eye(3), matrix, size, cv2.CV_32FC1
        )
