"""The one-shot colour-stripe sensor: a striped picture gives depth."""

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats
from ...core.frames.reader import Frame, FrameError
from ...core.imaging.undistortion import undistorted
from ...core.imaging.zbuffer import nearness_to_depth
from ..optics.devices import Rig
from .colours import colour_cells, evidence_table
from .following import follow, link_rows
from .geometry import light_planes, projector_gradient, ray_grid, triangulate
from .marks import find_marks
from .matching import match_rows, spacing
from .probing import probe
from .pruning import drop_clipped, misplacement, overexposed, trim_outlines
from .surface import Stripes, fill, join, usual_gap

_GUESSES, _NEAR_ENOUGH = (1, 2.5, 0.4), 1.6  # Factors on the pitch that the RIG implies.
_MATCH_EVERY = 1.2  # Pitches between the rows that are matched.
_LEAST_MARKS = 200
# Of the light in evenly spaced marks, chance identifies about a fifth if the pattern is another.
_LEAST_SHARE, _SAMPLE = 0.4, 31


class NoStripes(FrameError):
    """The picture does not show the rig's pattern."""


class Misplaced(FrameError):
    """The picture shows that the RIG's `projector_from_camera` is wrong."""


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
        self._pitch_px = self._bounded(rig.pattern.pitch / (abs(gradient).max() + 1e-9))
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
        picture = self._turn(bgr)
        # The RIG tells how far apart stripes lie only at one distance, and may be poor at that.
        for guess in _GUESSES:
            pitch_px = self._bounded(guess * self._pitch_px)
            if stripes := self._stripes(picture, pitch_px):
                seen_px = self._bounded(usual_gap(stripes))
                if max(seen_px / pitch_px, pitch_px / seen_px) < _NEAR_ENOUGH:
                    return stripes
                return self._stripes(picture, seen_px) or stripes
        if overexposed(bgr):
            raise NoStripes(
                f"{name}: it is overexposed, and shows no stripes of {self.rig.source}. Shorten "
                "the exposure, or dim the projector or the room."
            )
        raise NoStripes(
            f"{name}: it shows no stripes of {self.rig.source}. Check that the projector shows "
            "this rig's pattern, unmirrored, and the camera's focus and exposure."
        )

    def _bounded(self, pitch_px: float) -> float:
        return float(min(max(pitch_px, 2), self._width / 8))

    def _stripes(self, picture: Bytes, pitch_px: float) -> Stripes | None:
        starts, x, colours = marks = find_marks(picture, pitch_px, self.rig.pattern.gaps)
        if len(x) < _LEAST_MARKS:
            return None
        unmixing, shifts, jitter, tolerance = probe(marks, self._colours, self._table)
        cells, steps = colour_cells(colours, unmixing), spacing(x, tolerance)
        rows = np.arange(0, len(starts) - 1, round(_MATCH_EVERY * pitch_px))
        matched = match_rows(starts, steps, cells, self._table, rows)
        links = link_rows(starts, x, colours, pitch_px)
        places = follow(starts, (x / pitch_px, steps, cells, self._table), matched, links)
        light = abs(colours[::_SAMPLE]).sum(axis=1) * (steps[:-1:_SAMPLE] > 0)
        if light[places[::_SAMPLE] >= 0].sum() < _LEAST_SHARE * light.sum():
            return None
        stripes = Stripes(*join(starts, x, places, shifts, pitch_px, jitter, tolerance))
        flat = picture.reshape(len(picture), -1)
        drop_clipped(flat, stripes.starts, stripes.x, stripes.joined, pitch_px)
        return stripes if np.count_nonzero(stripes.joined) >= _LEAST_MARKS else None

    def _nearness(self, stripes: Stripes) -> Floats:
        starts, x, places, _ = stripes
        return triangulate(starts, x, places, self._rays, self._planes, self._placement)

    def columns(self, stripes: Stripes) -> Floats:
        """(H, W) float32: the projector's column at each pixel of the picture, or NaN."""
        starts, x, places, joined = stripes
        shift = np.float32(self.rig.pattern.pitch + 1)  # `fill` keeps 0 for no value.
        values = self._columns.astype(np.float32)[places] + shift
        image = fill(starts, x, joined, self._nearness(stripes), values, self._width)
        return self._turn_back(np.where(image > 0, image - shift, np.float32(np.nan)))

    def depth(self, stripes: Stripes, rim_rows: int = 0, source: str = "") -> Floats:
        """(H, W) float32: the depth in mm at each pixel of the picture, or 0.

        `rim_rows` are left out where stripes end. They measure worst, but recognition needs them.
        """
        nearness = self._nearness(stripes)
        if fault := misplacement(stripes, nearness, self.rig.camera.pinhole.fx):
            raise Misplaced(
                f"{source or 'the picture'}: its stripes are found, but {self.rig.source} {fault}. "
                "Check that projector_from_camera is not inverted, and its signs, or calibrate "
                "again."
            )
        image = fill(stripes.starts, stripes.x, stripes.joined, nearness, nearness, self._width)
        trim_outlines(image, self._pitch_px, rim_rows)
        nearness_to_depth(image)
        return self._turn_back(image)

    def decode(self, bgr: Bytes, source: str = "") -> Frame:
        """The undistorted depth frame of a picture. Raises a kind of `FrameError`."""
        depth, camera = self.depth(self.identify(bgr, source), source=source), self.rig.camera
        return Frame(source, *undistorted(depth, camera.pinhole, camera.distortion), cleaned=True)
