"""Recognising the frames in files, folders, recordings and joint streams."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import HandfarmError
from ..core.frames.mount import MountOptions
from ..core.frames.reader import Frame, FrameError, Paths
from ..core.imaging.pictures import write_picture
from ..core.joints import JointFrame
from .edge_pictures import draw_edges
from .inputs import Input, Inputs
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
    for path in paths:
        for given in files.read(path):
            yield _answer(recognizer, given, pictures.get(path))
