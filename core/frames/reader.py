"""Depth frames on disk: from the paths that a user names to millimetres and a camera."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..camera import LARGEST_SIDE_PX as LARGEST_SIDE_PX
from ..errors import HandfarmError, choices
from ..imaging.pictures import is_our_picture
from .cameras.file import CameraFile, read_camera_file
from .cameras.fit import misfit
from .frame import Frame as Frame
from .frame import clean_depth as clean_depth
from .frame import make_frame as make_frame
from .listing import files_under, other_streams
from .mount import MountOptions
from .pixels import SUFFIXES as SUFFIXES
from .pixels import FrameError as FrameError
from .pixels import check_unit as check_unit
from .pixels import read_pixels

_CAMERA_FILES = [f"camera.{suffix}" for suffix in ("json", "yaml", "yml", "xml", "txt")]
SIMULATED_MARK = "simulated.txt"
_log = logging.getLogger(__name__)

Paths = str | Path | Iterable[str | Path]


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
        *,
        mount: MountOptions | None = None,
    ) -> None:
        check_unit(depth_unit_mm)
        self._mount = mount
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
        return make_frame(str(path), pixels, stated.mounted(self._mount), self._unit)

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
