"""What a user asks to open: a source, and the options that go with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.frames.frame import Frame
from ...core.frames.mount import MountOptions
from ...core.joints import JointFrame, Line
from ..defaults import Say
from ..stream import TimedFrame
from .live import Capture

SourceLike = str | Path | Capture | Iterable[Frame | TimedFrame | JointFrame | Line]


@dataclass(frozen=True)
class SourceOptions:
    """Settings of a source. Each kind of source takes only some, and refuses the others."""

    camera: Path | None = None  # the camera file of depth frames or of a recording
    depth_unit_mm: float | None = None  # millimetres per step of stored depth
    rig: Path | None = None  # the RIG file of a striped video or striped pictures
    device: int | str = 0  # a live rig's camera, as OpenCV numbers or names it
    exposure: float | None = None  # that camera's exposure, in its driver's unit
    display: int | None = None  # the display that is a live rig's projector
    project: bool = True  # false if another program shows the pattern
    colour: bool = False  # alternate stripes with white light, to give each frame a `colour`
    seed: int = 0  # chooses the simulated person
    topic: str | None = None  # a ROS bag's depth topic
    # How the camera is mounted. These override the camera file's keys of the same names.
    rotation: int | None = None
    pitch: float | None = None
    mirrored: bool | None = None
    range: bool | None = None

    @property
    def mount(self) -> MountOptions:
        return MountOptions(
            rotation=self.rotation, pitch=self.pitch, mirrored=self.mirrored, range=self.range
        )


@dataclass(frozen=True)
class Request:
    """Everything that a reader may need to open a source."""

    source: Any
    options: SourceOptions
    recipe: dict[str, Any] | None  # the postures that a simulated person knows
    say: Say

    @property
    def path(self) -> Path:
        return Path(self.source)

    @property
    def suffix(self) -> str:
        return "" if self.path.is_dir() else self.path.suffix.lower()

    @property
    def argument(self) -> str:
        """The text after the colon, as in sim:TEXT."""
        return str(self.source).partition(":")[2]


def is_simulated(source: SourceLike) -> bool:
    return isinstance(source, str) and source[:4].lower() == "sim:"
