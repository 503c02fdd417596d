"""A folder of frames, played as a recording."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import HandfarmError
from ..core.frames import Frame, FrameError, FrameReader, find_frames


@dataclass(frozen=True)
class TimedFrame:
    """One step of a source. A damaged frame keeps its place and time, as its error."""

    index: int
    time_s: float
    frame: Frame | FrameError


class FolderSource:
    """Every frame under `folder`, in natural order, timed at `fps` but read without waiting."""

    def __init__(
        self,
        folder: str | Path,
        camera: Path | None = None,
        depth_unit_mm: float | None = None,
        fps: float = 30,
    ) -> None:
        if not 0 < fps < math.inf:
            raise HandfarmError(f"{folder}: the frame rate is {fps:g}. Give a number above 0.")
        self._paths = find_frames([folder])
        self._reader = FrameReader(camera, depth_unit_mm)
        self._fps = fps

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[TimedFrame]:
        for index, path in enumerate(self._paths):
            frame: Frame | FrameError
            try:
                frame = self._reader.read(path)
            except FrameError as error:
                frame = error
            yield TimedFrame(index, index / self._fps, frame)
