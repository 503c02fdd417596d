"""Reading a camera file, and choosing among its cameras the one that took a frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import HandfarmError, choices
from ...settings import clipped
from ..pixels import FrameError, split_part
from .description import CameraFile
from .dialects import listed_cameras
from .schema import validated
from .syntax import parse
from .values import Size

_MOST_LISTED, _LONGEST_NAME = 12, 80  # in a message


class _Option(NamedTuple):
    name: str
    camera: CameraFile

    def __str__(self) -> str:
        size = f"{self.camera.width}x{self.camera.height}, " if self.camera.width else ""
        return f"{clipped(self.name, _LONGEST_NAME)} ({size}fx {self.camera.fx:.1f})"


@contextmanager
def _faults_of(source: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HandfarmError(
            f"{source}: cannot read the camera file ({error.strerror}). Check the path."
        ) from error
    except RecursionError as error:
        raise HandfarmError(f"{source}: this is nested too deeply. Export it again.") from error
    except ValueError as error:
        joint = "," if str(error).startswith("line ") else ":"
        raise HandfarmError(f"{source}{joint} {error}") from error


def _fits(camera: CameraFile, size: Size) -> bool:
    width, height = size
    return camera.width in (None, width) and camera.height in (None, height)


def _listing(options: Sequence[_Option]) -> str:
    more = [f"{len(options) - _MOST_LISTED} more"] * (len(options) > _MOST_LISTED)
    return choices([*map(str, options[:_MOST_LISTED]), *more], "and")


class Cameras:
    """The cameras in a parsed file or message, or only those of one `name`."""

    def __init__(self, content: Any, source: str | Path, name: str = "") -> None:
        self.source, self._content, self._name = source, content, name.casefold()
        self._chosen: dict[Size | None, CameraFile] = {}
        self._by_frame: dict[int, CameraFile] = {}
        self._options(None)

    @classmethod
    def read(cls, path: str | Path) -> "Cameras":
        """`calibration.json#right` names one of a file's cameras."""
        file, name = split_part(Path(path))
        with _faults_of(file):
            return cls(parse(file), file, name or "")

    def _options(self, size: Size | None) -> list[_Option]:
        options = []
        with _faults_of(self.source):
            for listed in listed_cameras(self._content, size):
                options.append(_Option(listed.name, camera := validated(listed.settings)))
                if listed.frame_number is not None and not self._name:
                    self._by_frame[listed.frame_number] = camera
        if named := [option for option in options if self._name in ("", option.name)]:
            return named
        held = _listing(options) if len(options) > 1 else "only one"
        raise HandfarmError(
            f'{self.source}: there is no camera "{clipped(self._name)}". It holds {held}.'
        )

    def for_frame(self, size: Size | None = None, stem: str = "") -> CameraFile:
        """The camera of a frame of this size, whose file may be named by its number.

        Raises `FrameError` if all of several cameras are for other sizes.
        """
        if stem.isdecimal() and int(stem) in self._by_frame:
            return self._by_frame[int(stem)]
        if size not in self._chosen:
            self._chosen[size] = self._choose(size)
        return self._chosen[size]

    def _choose(self, size: Size | None) -> CameraFile:
        options = self._options(size)
        fitting = [option for option in options if size is None or _fits(option.camera, size)]
        if len(distinct := {option.camera for option in fitting or options}) == 1:
            return distinct.pop()
        frames = "frames of {}x{}".format(*size) if size else "the frames"
        if not fitting:
            raise FrameError(
                f"{self.source}: none of its cameras is for {frames}. It holds {_listing(options)}."
            )
        name = clipped(fitting[0].name, _LONGEST_NAME)
        raise HandfarmError(
            f"{self.source}: several of its cameras could have taken {frames}: "
            f"{_listing(fitting)}. Choose the one to which the depth is aligned by adding its name "
            f"to the file's path, as in {self.source}#{name}."
        )


def read_camera_file(path: str | Path, size: Size | None = None) -> CameraFile:
    """The camera in a file. The frames' width and height choose among several."""
    return Cameras.read(path).for_frame(size)


def camera_from(content: Any, source: str, size: Size | None = None) -> CameraFile:
    """`read_camera_file` for tables and lists that have been parsed already."""
    return Cameras(content, source).for_frame(size)
