"""Depth frames on disk: from the paths that a user names to millimetres and a camera."""

import math
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import PngImagePlugin, PpmImagePlugin, TiffImagePlugin

from .arrays import Array, Floats
from .camera import Camera
from .camera_file import CameraFile, read_camera_file
from .errors import HandfarmError, choices
from .pictures import is_our_picture

SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".npy")
LARGEST_SIDE_PX = 4096
REACH_MM = (100.0, 2000.0)  # Where a hand can be read.
_ROOM_MM = 4500.0  # A Kinect v2's range. A scene that lies mostly beyond it is suspect.
_SATURATED = 65535
_SENZ3D_NO_READING = 32001


class FrameError(HandfarmError):
    """One frame is unusable; the others may still be answered."""


@dataclass(frozen=True, eq=False)
class Frame:
    """An undistorted depth image and its camera."""

    source: str
    depth: Floats  # (H, W) C-contiguous float32 mm; 0 is no reading
    camera: Camera


def clean_depth(array: Array, depth_unit_mm: float | None = None) -> Floats:
    """A new float32 array in mm, 0 for no reading. Integers default to mm, floats to metres."""
    unit = depth_unit_mm or (1000.0 if array.dtype.kind == "f" else 1.0)
    # In units finer than 1 mm, 32001 is an ordinary distance.
    limit = _SENZ3D_NO_READING / min(unit, 1.0)
    with np.errstate(over="ignore", invalid="ignore"):
        depth = np.array(array, np.float32, order="C")
    valid = (depth > 0) & (depth < limit)
    if limit > _SATURATED:
        valid &= depth != _SATURATED
    bits = depth.view(np.uint32)
    bits *= valid  # As floats, NaN times 0 would stay NaN; a masked write branches at each pixel.
    if unit != 1:
        depth *= np.float32(unit)
    return depth


def make_frame(
    source: str, pixels: Array, stated: CameraFile, depth_unit_mm: float | None = None
) -> Frame:
    """A camera's raw (H, W) depth as undistorted millimetres."""
    height, width = pixels.shape
    depth = clean_depth(pixels, depth_unit_mm or stated.depth_unit_mm)
    camera = stated.camera(width, height)
    if stated.distortion:
        # Any blend of two depths would invent a surface between a hand and the wall.
        x, y = _distorted_pixels(camera, stated.distortion, width, height)
        depth = np.asarray(cv2.remap(depth, x, y, cv2.INTER_NEAREST), np.float32)
    return Frame(source, depth, camera)


def check_unit(depth_unit_mm: float | None) -> None:
    if depth_unit_mm is not None and not 0 < depth_unit_mm < math.inf:
        raise HandfarmError(
            f"--depth-unit is {depth_unit_mm:g}. Give the millimetres in one step, above 0."
        )


def unit_hint(frame: Frame) -> str | None:
    """Advice for a frame in which nothing is within reach, if a wrong unit is the likely cause."""
    readings = frame.depth[frame.depth > 0]
    near, far = REACH_MM
    if np.count_nonzero((readings >= near) & (readings <= far)) >= 0.005 * readings.size:
        return None
    median = float(np.median(readings))
    if near <= median <= _ROOM_MM:
        return None
    return (
        f"{frame.source}: nothing is within reach, and the median depth is {median / 1000:.3g} m. "
        "If that is wrong, give the millimetres in one step with --depth-unit: 1000 for metres, "
        "1 for millimetres, 0.2 for TUM's files, 0.125 for an SR300."
    )


class FrameReader:
    """Reads frames with one camera file, or with the `camera.json` beside or above each.

    `depth_unit_mm` overrides the camera file's. The camera file of `dataset` serves frames that
    lie deeper in it.
    """

    def __init__(
        self,
        camera: Path | None = None,
        depth_unit_mm: float | None = None,
        dataset: Path | None = None,
    ) -> None:
        check_unit(depth_unit_mm)
        self._unit = depth_unit_mm
        self._outer = [] if dataset is None else [dataset / "camera.json"]
        self._given = None if camera is None else (camera, read_camera_file(camera))
        self._by_folder: dict[Path, tuple[Path, CameraFile]] = {}

    def read(self, path: str | Path) -> Frame:
        """Raises `FrameError` for a bad frame, and plain `HandfarmError` for a bad camera file."""
        path = Path(path)
        pixels = _read_pixels(path)
        camera_path, stated = self._given or self._camera_near(path)
        height, width = pixels.shape
        expected = stated.width or width, stated.height or height
        if expected != (width, height):
            raise FrameError(
                f"{path}: the frame is {width}x{height}, but {camera_path} is for "
                f"{expected[0]}x{expected[1]}. Give the camera file for this size with --camera."
            )
        return make_frame(str(path), pixels, stated, self._unit)

    def _camera_near(self, frame: Path) -> tuple[Path, CameraFile]:
        folder = frame.parent
        if folder not in self._by_folder:
            places = folder / "camera.json", Path(os.path.normpath(folder / "../camera.json"))
            found = next((place for place in (*places, *self._outer) if place.exists()), None)
            if found is None:
                raise HandfarmError(
                    f"{frame}: there is no camera.json in its folder or the one above. Write one, "
                    'such as {"fx": 580, "fy": 580}, or name a camera file with --camera.'
                )
            self._by_folder[folder] = found, read_camera_file(found)
        return self._by_folder[folder]


@lru_cache(maxsize=4)
def _distorted_pixels(
    camera: Camera, distortion: tuple[float, ...], width: int, height: int
) -> tuple[Array, Array]:
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)
    return cv2.initUndistortRectifyMap(
        matrix, np.array(distortion), np.eye(3), matrix, (width, height), cv2.CV_32FC1
    )


def _read_pixels(path: Path) -> Array:
    if path.suffix.lower() not in SUFFIXES:
        raise FrameError(f"{path}: this is not a depth frame. Give a {choices(SUFFIXES)} file.")
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels = _decode(path)
    except FrameError:
        raise
    except Exception as error:  # The decoders raise a dozen unrelated types.
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise FrameError(f"{path}: cannot read the frame ({cause}). Save it again.") from error
    if pixels.ndim != 2 or pixels.itemsize == 1:
        raise FrameError(
            f"{path}: this is {'an 8-bit' if pixels.ndim == 2 else 'a colour'} picture, which "
            "holds no distances. Save the camera's raw depth, as one channel of 16 bits or floats."
        )
    return pixels


def _decode(path: Path) -> Array:
    """The stored values, unscaled. The size is checked from the header, before any decoding."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        array: Array = np.lib.format.open_memmap(path, mode="r")
        array = array.squeeze() if array.ndim > 2 else array
        if array.ndim != 2 or array.dtype.kind not in "iuf":
            raise FrameError(
                f"{path}: this array is {array.dtype} of shape {array.shape}. "
                "Save one (height, width) frame of integers or floats a file."
            )
        _check_size(path, *array.shape[::-1])
        return array
    if suffix == ".png":  # With Pillow, because OpenCV's libpng writes to standard error.
        with PngImagePlugin.PngImageFile(path) as png:
            _check_size(path, *png.size)
            png.verify()  # Decoding alone checks no checksum.
        with PngImagePlugin.PngImageFile(path) as png:
            return np.asarray(png)
    # With OpenCV, because Pillow rescales a PGM's values and its libtiff writes to standard error.
    if suffix == ".pgm":
        with PpmImagePlugin.PpmImageFile(path) as pgm:
            _check_size(path, *pgm.size)
    else:
        _check_tiff(path)
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if pixels is None:
        raise ValueError("its pixels are damaged or cut short")
    return pixels


def _check_tiff(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(16)
        is_big = header.startswith(b"II+")
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if is_big else header[:8])
        file.seek(tags.next)
        tags.load(file)
    if TiffImagePlugin.IMAGEWIDTH not in tags or TiffImagePlugin.IMAGELENGTH not in tags:
        raise ValueError("its header is damaged or cut short")
    _check_size(path, tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
    if tags.next:
        raise FrameError(f"{path}: this has several pages, or is cut short. Save one frame a file.")


def _check_size(path: Path, width: int, height: int) -> None:
    if not (0 < width <= LARGEST_SIDE_PX and 0 < height <= LARGEST_SIDE_PX):
        raise FrameError(
            f"{path}: the frame is {width}x{height}. "
            f"Give one of 1 to {LARGEST_SIDE_PX} pixels a side."
        )


def find_frames(inputs: Iterable[str | Path], suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """The named files, and the frames under the named folders in natural order (2 before 10)."""
    frames: list[Path] = []
    for path in map(Path, inputs):
        found = [path] if path.is_file() else list(_walk(path, suffixes))
        if not found:
            raise HandfarmError(f"{path}: there are no frames here. Add {choices(suffixes)} files.")
        frames += found
    return frames


def read_dataset(folder: str | Path) -> dict[str, list[Path]]:
    """The frames under each of `folder`'s folders, by that folder's name."""
    dataset: dict[str, list[Path]] = {}
    for frame in find_frames([folder]):
        if len(parts := frame.relative_to(folder).parts) > 1:
            # macOS stores "ä" as two code points, and a recipe has it as one.
            dataset.setdefault(unicodedata.normalize("NFC", parts[0]), []).append(frame)
    if not dataset:
        raise HandfarmError(
            f"{folder}: this is not a dataset. Give a folder with one folder of frames a posture."
        )
    return dataset


def _walk(folder: Path, suffixes: Sequence[str], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir()) for entry in listing]
    except OSError as error:
        raise HandfarmError(f"{folder}: {error.strerror}. Check the path.") from error
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    for name, is_folder in sorted(entries, key=lambda entry: _natural(entry[0])):
        path = folder / name
        if name.startswith("."):
            continue
        if is_folder:
            yield from _walk(path, suffixes, (*above, real))
        elif path.suffix.lower() in suffixes and not is_our_picture(path, in_colour=True):
            yield path


def _natural(name: str) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name
