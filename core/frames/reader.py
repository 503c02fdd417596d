"""Depth frames on disk: from the paths that a user names to millimetres and a camera."""

import logging
import math
import os
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, InitVar, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Floats
from ..camera import Camera
from ..distances import REACH_MM
from ..errors import HandfarmError, choices
from ..imaging.pictures import is_our_picture
from ..imaging.undistortion import undistorted
from .cameras.file import LEAST_FOCAL_PX, CameraFile, read_camera_file
from .cameras.fit import misfit
from .listing import files_under, other_streams
from .pixels import LARGEST_SIDE_PX as LARGEST_SIDE_PX
from .pixels import SUFFIXES as SUFFIXES
from .pixels import FrameError as FrameError
from .pixels import check_unit as check_unit
from .pixels import one_channel, read_pixels

ROOM_MM = 4500.0  # A Kinect v2's range. A scene that lies mostly beyond it is suspect.
_SATURATED, _SENZ3D_NO_READING = 65535, 32001
_CAMERA_FILES = [f"camera.{suffix}" for suffix in ("json", "yaml", "yml", "xml", "txt")]
_METRES_BELOW = 32.0  # No camera sees a whole scene within so many millimetres.
_INFINITY_BITS = np.float32(np.inf).view(np.uint32)
SIMULATED_MARK = "simulated.txt"
_log = logging.getLogger(__name__)

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True, eq=False)
class Frame:
    """An undistorted depth image and its camera."""

    source: str
    depth: Floats  # (H, W) C-contiguous float32 mm; 0 is no reading
    camera: Camera
    _: KW_ONLY
    cleaned: InitVar[bool] = False  # Its unit has been applied, so its values need no look.

    def __post_init__(self, cleaned: bool) -> None:
        name, depth = self.source or "the frame", self.depth
        if not isinstance(self.camera, Camera):
            raise FrameError(
                f"{name}: its camera is a {type(self.camera).__name__}. "
                "Give Camera(fx, fy, cx, cy)."
            )
        if not all(LEAST_FOCAL_PX <= f < math.inf for f in (self.camera.fx, self.camera.fy)):
            raise FrameError(f"{name}: it has {self.camera}. Give the focal lengths in pixels.")
        if not (math.isfinite(self.camera.cx) and math.isfinite(self.camera.cy)):
            raise FrameError(f"{name}: it has {self.camera}. Give the centre in pixels.")
        if not (isinstance(depth, np.ndarray) and depth.dtype == np.float32 and depth.ndim == 2):
            raise FrameError(
                f"{name}: its depth is not (height, width) float32 millimetres. "
                "Give clean_depth(image)."
            )
        depth = np.ascontiguousarray(depth)  # It may be cut out, or mirrored.
        vars(self)["depth"] = depth if cleaned else _plausible(name, depth)

    @classmethod
    def of(cls, depth_mm: Array, lens: Floats, source: str = "") -> "Frame":
        """From clean millimetres of any type, and a camera's `lens`."""
        return cls(source, np.asarray(depth_mm, np.float32), Camera(*lens.tolist()), cleaned=True)


def _plausible(name: str, depth: Floats) -> Floats:
    """A caller's millimetres, with 0 for whatever else stands for no reading."""
    # One pass: as integers, infinities, NaNs and negative floats lie above all other floats.
    if (top := depth.view(np.uint32).max(initial=0)) >= _INFINITY_BITS:
        return _plausible(name, np.where(np.isfinite(depth) & (depth > 0), depth, np.float32(0)))
    # A covered camera may give a few whole millimetres.
    if (furthest := top.view(np.float32)) < _METRES_BELOW and (depth % 1).any():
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
    depth = _millimetres(one_channel(np.asarray(image), "the image"), depth_unit_mm)
    if not ((depth > REACH_MM[0]) & (depth < ROOM_MM)).any() and depth.any():
        warnings.warn(
            "clean_depth: no reading is within reach. If that is wrong, give depth_unit_mm, the "
            "millimetres in one step: 1 for floats in millimetres, 0.125 for an SR300.",
            stacklevel=2,
        )
    return depth


def _millimetres(array: Array, depth_unit_mm: float | None) -> Floats:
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
    depth = _millimetres(pixels, depth_unit_mm or stated.depth_unit_mm)
    # A camera's steps are often turned into metres before they are saved beside its file.
    if pixels.dtype.kind == "f" and not depth_unit_mm and depth.max() < _METRES_BELOW:
        depth = _millimetres(pixels, None)
    depth, camera = undistorted(depth, stated.camera(width, height), stated.distortion)
    return Frame(source, depth, camera, cleaned=True)


class FrameReader:
    """Reads frames with one camera file, or with the `camera.json` beside or above each.

    `depth_unit_mm` overrides the camera file's. The camera file of `dataset` serves frames that
    lie deeper in it.
    """

    def __init__(
        self,
        camera: str | Path | None = None,
        depth_unit_mm: float | None = None,
        dataset: Path | None = None,
    ) -> None:
        check_unit(depth_unit_mm)
        self._unit = depth_unit_mm
        self._outer = [] if dataset is None else [dataset]
        self._given = None if camera is None else (Path(camera), read_camera_file(camera))
        self._by_folder: dict[Path, tuple[Path, CameraFile]] = {}

    def read(self, path: str | Path) -> Frame:
        """Raises `FrameError` for a bad frame, and plain `HandfarmError` for a bad camera file."""
        path = Path(path)
        pixels = read_pixels(path)
        camera_path, stated = self._given or self._camera_near(path)
        height, width = pixels.shape
        if cause := misfit(stated, width, height):
            raise FrameError(f"{path}: the frame is {width}x{height}, but {camera_path} {cause}.")
        return make_frame(str(path), pixels, stated, self._unit)

    def find(self, inputs: Paths) -> list[Path]:
        """`find_frames`, less the camera file, which may be an array too."""
        camera = self._given[0] if self._given else None
        paths = find_frames(inputs)
        return [p for p in paths if not (camera and p.name == camera.name and p.samefile(camera))]

    def try_first(self, paths: Iterable[Path]) -> None:
        """Raise here what is wrong with the camera file, before workers read the rest."""
        for path in islice(paths, 1):
            with suppress(FrameError):
                self.read(path)

    def _camera_near(self, frame: Path) -> tuple[Path, CameraFile]:
        folder = frame.parent
        if folder not in self._by_folder:
            places = folder, Path(os.path.normpath(folder / "..")), *self._outer
            if (found := next(filter(None, map(camera_file_in, places)), None)) is None:
                raise HandfarmError(
                    f"{frame}: there is no camera.json in its folder or the one above. Write one, "
                    'such as {"fx": 580, "fy": 580}, or name a camera file with --camera.'
                )
            self._by_folder[folder] = found, read_camera_file(found)
        return self._by_folder[folder]


def camera_file_in(folder: Path) -> Path | None:
    """A folder's `camera.json`, or else its camera file of another form, in any letter case."""
    found = {path.name.lower(): path for path in sorted(folder.glob("[Cc][Aa][Mm]*.*"))}
    return next((found[name] for name in _CAMERA_FILES if name in found), None)


def find_frames(inputs: Paths, suffixes: Sequence[str] | None = None) -> list[Path]:
    """The named files, and the depth frames under the named folders, in natural order.

    With `suffixes`, a folder gives all such files, of whichever stream.
    """
    frames: list[Path] = []
    for path in map(Path, [inputs] if isinstance(inputs, str | Path) else inputs):
        if not (found := [path] if path.is_file() else _frames_under(path, suffixes)):
            wanted = choices(suffixes or SUFFIXES)
            raise HandfarmError(f"{path}: there are no frames here. Add {wanted} files.")
        frames += found
    return frames


def _frames_under(top: Path, suffixes: Sequence[str] | None) -> list[Path]:
    files = [
        path
        for path in files_under(top)
        if path.suffix.lower() in (suffixes or SUFFIXES)
        and not is_our_picture(path, in_colour=True)
    ]
    if suffixes or not (others := other_streams(top, files)):
        return files
    _log.info(
        "%s: only depth is read, and not the %d files of other streams, such as %s.",
        top, len(others), min(others).relative_to(top),
    )  # fmt: skip
    return [path for path in files if path not in others]


def read_dataset(folder: str | Path) -> dict[str, list[Path]]:
    """The frames under each of `folder`'s folders, by that folder's name."""
    dataset: dict[str, list[Path]] = {}
    for frame in find_frames(folder):
        if len(parts := frame.relative_to(folder).parts) > 1:
            # macOS stores "ä" as two code points, and a recipe has it as one.
            dataset.setdefault(unicodedata.normalize("NFC", parts[0]), []).append(frame)
    if not dataset:
        raise HandfarmError(
            f"{folder}: this is not a dataset. Give a folder with one folder of frames a posture."
        )
    return dataset


def is_simulated_dataset(folder: str | Path) -> bool:
    """Whether `rig record` took frames of this dataset from the simulated person."""
    return Path(folder, SIMULATED_MARK).is_file()
