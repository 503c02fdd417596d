"""The files, folders, recordings and joint streams that a user names, read frame by frame."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..core.arrays import Array
from ..core.errors import HandfarmError
from ..core.frames.mount import MountOptions
from ..core.frames.reader import SUFFIXES, Frame, FrameError, FrameReader, Paths, find_frames
from ..core.frames.recordings import is_recording, read_recording
from ..core.joints import JointFrame, is_joint_file, read_joints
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
            read_recording, topic=topic, camera=camera, depth_unit_mm=depth_unit_mm, mount=mount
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
                    for number, time_s, frame in frames:
                        yield Input(f"{path}#{number}", frame, number, time_s)
            elif path in self.streams:
                yield from (Input(line.source, line) for line in read_joints(path, timed=False))
            else:
                yield Input(str(path), self._read_file(path))
        except FrameError as error:
            yield Input(str(path), error)
