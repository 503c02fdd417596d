"""The files, folders, recordings and joint streams that a user names, read frame by frame."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..core.arrays import Array
from ..core.errors import HandfarmError
from ..core.frames.formats import SUFFIXES
from ..core.frames.frame import Frame
from ..core.frames.listing import Paths, find_frames
from ..core.frames.mount import MountOptions
from ..core.frames.pixels import FrameError
from ..core.frames.raw import RawFrame, frame_or_error
from ..core.frames.reader import FrameReader
from ..core.frames.recordings import is_recording, read_raw_recording
from ..core.joints import JointFrame, is_joint_file, read_joints
from ..core.thinning import spread, thinned
from .edge_pictures import read_edges


class Input(NamedTuple):
    """One frame or edge picture, or why it could not be read."""

    source: str
    content: Frame | JointFrame | Array | FrameError
    number: int | None = None  # in a recording
    time_s: float | None = None


class Inputs:
    """The keywords are those of `recognize_files`. `paths` lists every file, in order."""

    def __init__(
        self,
        inputs: Paths,
        *,
        camera: str | Path | None = None,
        depth_unit_mm: float | None = None,
        topic: str | None = None,
        mount: MountOptions | None = None,
        edges: bool = False,
    ) -> None:
        self.reader = FrameReader(camera, depth_unit_mm, mount=mount)
        self._read_file: Callable[[Path], Frame | Array] = read_edges if edges else self.reader.read
        self._read_recording = partial(
            read_raw_recording, topic=topic, camera=camera, depth_unit_mm=depth_unit_mm, mount=mount
        )
        named = list(map(Path, [inputs] if isinstance(inputs, str | Path) else inputs))
        self.recordings = set() if edges else set(filter(is_recording, named))
        self.streams = set() if edges else set(filter(is_joint_file, named))
        if topic is not None and not self.recordings:
            raise HandfarmError("`topic=` applies only to ROS bags. Leave it out.")
        if (edges or self.streams) and (camera or depth_unit_mm or any((mount or {}).values())):
            subject = "edge pictures have" if edges else "a joint stream has"
            raise HandfarmError(f"{subject} no camera, depth unit or mount. Leave that option out.")
        whole = self.recordings | self.streams
        find = partial(find_frames, suffixes=SUFFIXES) if edges else self.reader.find
        self.paths = [path for one in named for path in ([one] if one in whole else find(one))]

    def read(self, path: Path) -> Iterator[Input]:
        """The frames of one of `paths`. If the file is damaged, the last one is the error."""
        try:
            if path in self.recordings:
                with closing(self._read_recording(path)) as frames:
                    for number, (time_s, raw) in enumerate(frames):
                        yield Input(f"{path}#{number}", frame_or_error(raw), number, time_s)
            elif path in self.streams:
                yield from (Input(line.source, line) for line in read_joints(path, timed=False))
            else:
                yield Input(str(path), self._read_file(path))
        except FrameError as error:
            yield Input(str(path), error)

    def _raw(self, path: Path) -> Iterator[RawFrame | JointFrame | FrameError]:
        try:
            if path in self.recordings:
                with closing(self._read_recording(path)) as frames:
                    yield from (raw for _, raw in frames)
            elif path in self.streams:
                yield from read_joints(path, timed=False)
            else:
                yield self.reader.read_raw(path)
        except FrameError as error:
            yield error

    def sample(self, most: int) -> Iterator[RawFrame | JointFrame | FrameError]:
        """At most so many frames, as they are stored, from all along the inputs."""
        chosen = spread(self.paths, most)
        singles = sum(path not in self.recordings and path not in self.streams for path in chosen)
        each = (most - singles) // max(len(chosen) - singles, 1)
        for path in chosen:
            yield from thinned(self._raw(path), max(each, 1))
