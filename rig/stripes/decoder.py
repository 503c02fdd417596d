"""The one-shot colour-stripe sensor: a striped picture gives depth."""

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats
from ...core.frames.frame import Frame
from ...core.frames.pixels import FrameError
from ...core.imaging.undistortion import undistorted
from ..optics.devices import Rig
from .colours import likelihood_table
from .geometry import light_planes, projector_gradient, ray_grid, triangulate
from .identity import identify_marks
from .marks import find_marks
from .pruning import drop_clipped, misplacement, overexposure, trim_outlines
from .slits import clear_slits
from .spacing import measure_spacing
from .surface import Stripes, fill, join
from .widening import fill_shadows, widened_depth

_GUESSES, _NEAR_ENOUGH = (1, 2.5, 0.4), 1.6  # Factors on the pitch that the RIG implies.
_LEAST_MARKS = 200
_LENGTHENING = 3  # In rows that are read. A stripe dims, and is lost, before a fingertip ends.
_CAUTION = 6.0  # Clipping hides some stripes and recolours others, so chance fits more of them.
_LEAST_SHARE = 0.5  # Chance identifies less if the pattern is another. So may clipped colours.


class NoStripes(FrameError):
    """The picture does not show the rig's pattern."""


class Misplaced(FrameError):
    """The picture shows that the RIG's `projector_from_camera` is wrong."""


class Decoder:
    """Decodes the pictures of one rig. It keeps nothing from one to the next.

    With `coarse_px`, stripes are read once in so many pixels of their length, and each surface is
    widened by as many into the gaps beside it, by three times as many along the stripes, and
    through the shadows of fingers.
    """

    def __init__(self, rig: Rig, *, coarse_px: int = 0) -> None:
        self.rig, self._widening, self._band = rig, coarse_px, max(coarse_px, 1)
        self._columns, self._colours = rig.pattern.marks()
        self._table = likelihood_table(self._colours)
        self._planes = light_planes(rig.projector, rig.pattern)
        placement, way = rig.projector_from_camera, int(rig.pattern.horizontal)
        self._placement = placement[[way, 1 - way, 2]]
        # The camera or the projector may lie on its side, or hang upside down.
        gradient = projector_gradient(rig.camera, rig.projector, placement)[way]
        self._transposed = bool(abs(gradient[1]) > abs(gradient[0]))
        self._reversed = bool(gradient[int(self._transposed)] < 0)
        size = rig.camera.width, rig.camera.height
        self._width, self._height = size[::-1] if self._transposed else size
        self._pitch_px = self._bounded(rig.pattern.pitch / (abs(gradient).max() + 1e-9))
        self._rays = ray_grid(self._turned_rays, self._width, -(-self._height // self._band))

    def _turned_rays(self, pixels: Floats) -> Floats:
        pixels = pixels * [1, self._band] + [0, (self._band - 1) / 2]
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
            if found := self._stripes(picture, pitch_px):
                stripes, seen_px = found[0], self._bounded(found[1])
                if max(seen_px / pitch_px, pitch_px / seen_px) < _NEAR_ENOUGH:
                    return stripes
                return (self._stripes(picture, seen_px) or found)[0]
        if overexposure(bgr) == 1:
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

    def _stripes(self, picture: Bytes, pitch_px: float) -> tuple[Stripes, float] | None:
        """The stripes, if they are found at about this pitch, and the pitch that they have."""
        starts, x, _ = marks = find_marks(picture, pitch_px, self.rig.pattern.gaps, self._band)
        if len(x) * self._band < _LEAST_MARKS:
            return None
        clipping = overexposure(picture)
        places, share = identify_marks(
            marks, self._colours, self._table, pitch_px, self._band, _CAUTION * clipping
        )
        if share <= _LEAST_SHARE * (1 - clipping):
            return None
        seen_px, shifts, jitter, tolerance = measure_spacing(x, places, self._colours)
        stripes = Stripes(*join(starts, x, places, shifts, pitch_px, jitter, tolerance), picture)
        flat = picture.reshape(len(picture), -1)
        drop_clipped(flat, self._band, stripes.starts, stripes.x, stripes.joined, pitch_px)
        enough = np.count_nonzero(stripes.joined) * self._band >= _LEAST_MARKS
        return (stripes, seen_px or pitch_px) if enough else None

    def _nearness(self, stripes: Stripes) -> Floats:
        starts, x, places, *_ = stripes
        return triangulate(starts, x, places, self._rays, self._planes, self._placement)

    def _clear_slits(self, image: Floats, stripes: Stripes) -> None:
        if self.rig.pattern.gaps and not self._widening:  # Widening would fill them again.
            clear_slits(image, stripes.picture, self._pitch_px)

    def columns(self, stripes: Stripes) -> Floats:
        """(H, W) float32: the projector's column at each pixel of the picture, or NaN."""
        starts, x, places, joined, _ = stripes
        shift = np.float32(self.rig.pattern.pitch + 1)  # `fill` keeps 0 for no value.
        values = self._columns.astype(np.float32)[places] + shift
        image = fill(starts, x, joined, self._nearness(stripes), values, self._width)
        self._clear_slits(image, stripes)
        image = image.repeat(self._band, axis=0)[: self._height]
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
        trim_outlines(image, self._pitch_px, self._band, rim_rows)
        self._clear_slits(image, stripes)
        if self._widening:
            fill_shadows(image, *stripes[:4], nearness, self._pitch_px)
        reach, rows = self._widening, _LENGTHENING * bool(self._widening)
        return self._turn_back(widened_depth(image, self._band, reach, rows, self._height))

    def decode(self, bgr: Bytes, source: str = "") -> Frame:
        """The undistorted depth frame of a picture. Raises a kind of `FrameError`."""
        depth, camera = self.depth(self.identify(bgr, source), source=source), self.rig.camera
        return Frame(source, *undistorted(depth, camera.pinhole, camera.distortion), cleaned=True)
