"""Recognising the frames in files, folders, recordings and joint streams."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import HandfarmError
from ..core.frames.frame import Frame
from ..core.frames.listing import Paths
from ..core.frames.mount import MountOptions
from ..core.frames.pixels import FrameError, split_part
from ..core.imaging.pictures import write_picture
from ..core.joints import JointFrame
from .batches import in_batches
from .edge_pictures import draw_edges
from .inputs import Input, Inputs
from .model import Model
from .overlay import draw_overlay, numbered, overlay_paths
from .recognizer import Naming, Recognizer

_FEW_FRAMES = 16


def _line(hand: Naming) -> str:
    matches = (f"[{match.posture} {match.distance:.2f}]" for match in hand.matches)
    why = "; ".join(hand.explanation())
    return " ".join([str(hand), *matches, *[f"[{why}]"] * bool(why)])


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
        hands = "; ".join(map(_line, self.hands))
        return f"{self.source}: {hands or ('unreadable' if self.error else 'no hand')}"


def _answer(recognizer: Recognizer, given: Input, picture: Path | None) -> Answer:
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


def _tasks(
    recognizer: Recognizer, files: Inputs, path: Path, picture: Path | None
) -> Iterator[Callable[[], Answer]]:
    """One for each frame. A file of several frames is read here, in order, and any other by it."""
    inputs = files.read(path)
    if path in files.recordings or path in files.streams or split_part(path).name:
        return (partial(_answer, recognizer, given, picture) for given in inputs)
    return iter([lambda: _answer(recognizer, next(inputs), picture)])


def _threads(files: Inputs, jobs: int | None) -> int:
    """A joint stream gains nothing from threads, and may be a pipe whose lines should not wait."""
    if jobs is None and len(files.paths) <= _FEW_FRAMES and not files.recordings:
        return 1
    from ..core.jobs.runner import Runner  # Its import takes as long as those few frames.

    threads = Runner(jobs).processes
    return 1 if files.streams else threads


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
    jobs: int | None = None,
) -> Iterator[Answer]:
    """Answer each frame of files, folders and recordings, and draw it into the folder `overlay`.

    Each line of a joint stream is a frame too. A damaged frame gets an answer with an error, and
    does not stop the rest.

    With `edges` the files are edge pictures of one hand each. `top` and `known` are as in
    `Recognizer`. `topic` chooses a bag's depth topic, and the next four override the camera file's
    keys. Frames are shared among `jobs` threads, by default one a core, and answered in order.
    """
    mount = MountOptions(rotation=rotation, pitch=pitch, mirrored=mirrored, range=range)
    recognizer = Recognizer(model, top=top, known=known)
    if edges:
        recognizer.require_edges()
    files = Inputs(
        inputs, camera=camera, depth_unit_mm=depth_unit_mm, topic=topic, mount=mount, edges=edges
    )
    if files.streams:
        recognizer.require_joints()
        if overlay:
            raise HandfarmError("a joint stream has no picture to draw on. Leave `overlay=` out.")
    paths = files.paths
    pictures = dict(zip(paths, overlay_paths(paths, Path(overlay)), strict=True)) if overlay else {}
    tasks = (task for path in paths for task in _tasks(recognizer, files, path, pictures.get(path)))
    threads = _threads(files, jobs)
    yield from in_batches(tasks, threads) if threads > 1 else (task() for task in tasks)
