"""A folder of frames, played as a recording."""

import math
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import HandfarmError
from ..core.frames.mount import MountOptions
from ..core.frames.names import clock_times
from ..core.frames.reader import FrameReader
from .stream import FPS, TimedFrame, frame_or_error, prefetched


class FolderSource:
    """Every frame under `folder`, in natural order, read without waiting.

    Their times follow `fps` if it is given, else timestamps in their names, else 30 per second.
    """

    def __init__(
        self,
        folder: str | Path,
        camera: Path | None = None,
        depth_unit_mm: float | None = None,
        fps: float | None = None,
        *,
        mount: MountOptions | None = None,
    ) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise HandfarmError(f"{folder}: the frame rate is {fps:g}. Give a number above 0.")
        self._reader = FrameReader(camera, depth_unit_mm, mount=mount)
        self._paths = self._reader.find(folder)
        named = None if fps else clock_times(path.name for path in self._paths)
        self._times = named or [index / (fps or FPS) for index in range(len(self._paths))]

    def __len__(self) -> int:
        return len(self._paths)

    def _step(self, index: int) -> TimedFrame:
        frame = frame_or_error(self._reader.read, self._paths[index])
        return TimedFrame(index, self._times[index], frame)

    def __iter__(self) -> Iterator[TimedFrame]:
        return prefetched(self._step, range(len(self)), 1)  # A reader serves one thread.
