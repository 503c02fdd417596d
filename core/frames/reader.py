"""Reading a frame from disk, with the camera file that belongs to it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from .cameras.file import Cameras
from .formats import decode
from .frame import Frame
from .listing import Paths, find_frames
from .mount import Mount, MountOptions
from .pixels import FrameError, check_unit
from .raw import RawFrame

_CAMERA_FILES = [f"camera.{suffix}" for suffix in ("json", "yaml", "yml", "xml", "txt", "ini")]


class FrameReader:
    """Reads frames with one camera file, or with the `camera.json` beside or above each.

    `depth_unit_mm` and `mount` override the camera file's. The camera file of `dataset` serves
    frames that lie deeper in it.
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
        Mount().overridden(mount)  # Raises for a bad option before any frame is read.
        self._unit, self._mount = depth_unit_mm, mount
        self._outer = [] if dataset is None else [dataset]
        self._given = None if camera is None else Cameras.read(camera)
        self._by_folder: dict[str, Cameras | None] = {}

    def read(self, path: str | Path) -> Frame:
        """Raises `FrameError` for a bad frame, and plain `HandfarmError` for a bad camera file."""
        return self.read_raw(path).frame()

    def read_raw(self, path: str | Path) -> RawFrame:
        path = path if isinstance(path, Path) else Path(path)
        cameras, name = self._given or self._cameras_near(path), None
        pixels, stated = decode(path, cameras)
        if stated is None and cameras is not None:
            height, width = pixels.shape
            try:
                stated, name = cameras.for_frame((width, height), path.stem), str(cameras.source)
            except FrameError as error:
                raise FrameError(f"{path}: {error}") from error
        return RawFrame(str(path), pixels, stated and stated.mounted(self._mount), name, self._unit)

    def find(self, inputs: Paths) -> list[Path]:
        """`find_frames`, less the camera file, which may be an array too."""
        paths = find_frames(inputs)
        if self._given is None:
            return paths
        camera = Path(self._given.source)
        others = [p for p in paths if not (p.name == camera.name and p.samefile(camera))]
        return others or paths  # One .npz may hold both.

    def try_first(self, paths: Iterable[Path]) -> None:
        """Raise here what is wrong with the camera file, before workers read the rest."""
        for path in islice(paths, 1):
            with suppress(FrameError):
                self.read(path)

    def _cameras_near(self, frame: Path) -> Cameras | None:
        if (folder := str(frame).removesuffix(frame.name)) not in self._by_folder:
            places = frame.parent, Path(os.path.normpath(frame.parent / "..")), *self._outer
            files = filter(None, map(camera_file_in, places))
            # A recorder's settings may be called camera.ini, so any other form comes first.
            found = min(files, key=lambda file: file.suffix.lower() == ".ini", default=None)
            self._by_folder[folder] = None if found is None else Cameras.read(found)
        return self._by_folder[folder]


def camera_file_in(folder: Path) -> Path | None:
    """A folder's `camera.json`, or else its camera file of another form, in any letter case."""
    found = {path.name.lower(): path for path in sorted(folder.glob("[Cc][Aa][Mm]*.*"))}
    return next((found[name] for name in _CAMERA_FILES if name in found), None)
