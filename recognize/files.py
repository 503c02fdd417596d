"""Recognising the frames in files, folders, recordings and joint streams."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..core.arrays import Array
from ..core.errors import HandfarmError
from ..core.frames.mount import MountOptions
from ..core.frames.reader import SUFFIXES, Frame, FrameError, FrameReader, Paths, find_frames
from ..core.frames.recordings import is_recording, read_recording
from ..core.imaging.pictures import write_picture
from ..core.joints import JointFrame, is_joint_file, read_joints
from .edge_pictures import draw_edges, read_edges
from .model import Model
from .overlay import draw_overlay, numbered, overlay_paths
from .recognizer import Naming, Recognizer


@dataclass(frozen=True, eq=False)
class Answer:
    """One frame's hands, or why it could not be read."""

    source: str
    hands: Sequence[Naming]  # each a `Hand`, unless the file is an edge picture
    frame: Frame | None = None
    error: str | None = None
    time_s: float | None = None  # in a joint stream, or since the first frame of a recording
    warning: str | None = None

    def to_json(self) -> dict[str, Any]:
        answer: dict[str, Any] = {"source": self.source}
        if self.time_s is not None:
            answer["time_s"] = round(self.time_s, 3)
        answer["hands"] = [hand.to_json() for hand in self.hands]
        return answer | ({"error": self.error} if self.error else {})

    def __str__(self) -> str:
        hands = "; ".join(
            " ".join([str(hand), *(f"[{m.posture} {m.distance:.2f}]" for m in hand.matches)])
            for hand in self.hands
        )
        return f"{self.source}: {hands or ('unreadable' if self.error else 'no hand')}"


class _Input(NamedTuple):
    """One frame or edge picture, or why it could not be read."""

    source: str
    content: Frame | JointFrame | Array | FrameError
    number: int | None = None  # in a recording
    time_s: float | None = None


def _file(path: Path, read: Callable[[Path], Frame | Array]) -> Iterator[_Input]:
    yield _Input(str(path), read(path))


def _recording(path: Path, **options: Any) -> Iterator[_Input]:
    with closing(read_recording(path, **options)) as frames:
        for number, time_s, frame in frames:
            yield _Input(f"{path}#{number}", frame, number, time_s)


def _joint_stream(path: Path) -> Iterator[_Input]:
    for frame in read_joints(path, timed=False):
        yield _Input(frame.source, frame)


def _until_damaged(path: Path, inputs: Iterator[_Input]) -> Iterator[_Input]:
    try:
        yield from inputs
    except FrameError as error:
        yield _Input(str(path), error)


def _answer(recognizer: Recognizer, given: _Input, picture: Path | None) -> Answer:
    seen = given.content
    if isinstance(seen, FrameError):
        return Answer(given.source, [], error=str(seen), time_s=given.time_s)
    if isinstance(seen, JointFrame):
        hands = recognizer.recognize(seen)
        return Answer(given.source, hands, None, seen.error, seen.time_s, seen.warning)
    if isinstance(seen, Frame):
        hands = recognizer.recognize(seen)
        answer = Answer(given.source, hands, seen, time_s=given.time_s)
        draw = partial(draw_overlay, seen, hands)
    else:
        answer = Answer(given.source, recognizer.recognize_edges(seen))
        draw = partial(draw_edges, seen, "; ".join(map(str, answer.hands)))
    if picture:
        write_picture(picture if given.number is None else numbered(picture, given.number), draw())
    return answer


def recognize_files(
    model: Model | str | Path,
    inputs: Paths,
    *,
    camera: str | Path | None = None,
    depth_unit_mm: float | None = None,
    overlay: str | Path | None = None,
    edges: bool = False,
    top: int | None = None,
    known: Mapping[str, float] | None = None,
    topic: str | None = None,
    rotation: int | None = None,
    pitch: float | None = None,
    mirrored: bool | None = None,
    range: bool | None = None,
) -> Iterator[Answer]:
    """Answer each frame of files, folders and recordings, and draw it into the folder `overlay`.

    Each line of a joint stream is a frame too. A damaged frame gets an answer with an error, and
    does not stop the rest.

    With `edges` the files are edge pictures of one hand each. `top` and `known` are as in
    `Recognizer`. `topic` chooses a bag's depth topic, and the last four override the camera file's
    keys.
    """
    mount = MountOptions(rotation=rotation, pitch=pitch, mirrored=mirrored, range=range)
    recognizer = Recognizer(model, top=top, known=known)
    reader = FrameReader(camera, depth_unit_mm, mount=mount)
    named = list(map(Path, [inputs] if isinstance(inputs, str | Path) else inputs))
    recordings = set() if edges else set(filter(is_recording, named))
    if topic is not None and not recordings:
        raise HandfarmError("`topic=` applies only to ROS bags. Leave it out.")
    if edges:
        recognizer.require_edges()
        if camera or depth_unit_mm or any(mount.values()):
            raise HandfarmError("edge pictures have no camera, depth unit or mount. Leave it out.")
    streams = set() if edges else set(filter(is_joint_file, named))
    if streams:
        recognizer.require_joints()
        if overlay or camera or depth_unit_mm or any(mount.values()):
            raise HandfarmError(
                "a joint stream has no picture to draw on, and no camera, depth unit or mount. "
                "Leave that option out."
            )
    whole = recordings | streams
    find = partial(find_frames, suffixes=SUFFIXES) if edges else reader.find
    paths = [path for one in named for path in ([one] if one in whole else find(one))]
    pictures = dict(zip(paths, overlay_paths(paths, Path(overlay)), strict=True)) if overlay else {}
    for path in paths:
        if path in recordings:
            frames = _recording(
                path, topic=topic, camera=camera, depth_unit_mm=depth_unit_mm, mount=mount
            )
        elif path in streams:
            frames = _joint_stream(path)
        else:
            frames = _file(path, read_edges if edges else reader.read)
        for given in _until_damaged(path, frames):
            yield _answer(recognizer, given, pictures.get(path))
