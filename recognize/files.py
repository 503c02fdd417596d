"""Recognising the frames in files and folders."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import HandfarmError
from ..core.frames.reader import SUFFIXES, Frame, FrameError, FrameReader, Paths, find_frames
from ..core.imaging.pictures import write_picture
from .edge_pictures import draw_edges, read_edges
from .model import Model
from .overlay import draw_overlay, overlay_paths
from .recognizer import Naming, Recognizer


@dataclass(frozen=True, eq=False)
class Answer:
    """One file's hands, or why it could not be read."""

    source: str
    hands: Sequence[Naming]  # each a `Hand`, unless the file is an edge picture
    frame: Frame | None = None
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        answer = {"source": self.source, "hands": [hand.to_json() for hand in self.hands]}
        return answer | ({"error": self.error} if self.error else {})

    def __str__(self) -> str:
        hands = "; ".join(
            " ".join([str(hand), *(f"[{m.posture} {m.distance:.2f}]" for m in hand.matches)])
            for hand in self.hands
        )
        return f"{self.source}: {hands or ('unreadable' if self.error else 'no hand')}"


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
) -> Iterator[Answer]:
    """Answer each frame alone, and draw it into the folder `overlay` if that is given.

    A damaged frame gets an answer with an error, and does not stop the rest. With `edges` the
    files are edge pictures of one hand each. `top` and `known` are as in `Recognizer`.
    """
    recognizer, reader = Recognizer(model, top=top, known=known), FrameReader(camera, depth_unit_mm)
    if edges:
        recognizer.require_edges()
        if camera or depth_unit_mm:
            raise HandfarmError("`edges=True` cannot go with `camera=` or `depth_unit_mm=`.")
    paths = find_frames(inputs, SUFFIXES) if edges else reader.find(inputs)
    pictures = overlay_paths(paths, Path(overlay)) if overlay else []
    for i, path in enumerate(paths):
        try:
            seen = read_edges(path) if edges else reader.read(path)
        except FrameError as error:
            yield Answer(str(path), [], error=str(error))
            continue
        if isinstance(seen, Frame):
            hands = recognizer.recognize(seen)
            answer, draw = Answer(str(path), hands, seen), partial(draw_overlay, seen, hands)
        else:
            answer = Answer(str(path), recognizer.recognize_edges(seen))
            draw = partial(draw_edges, seen, "; ".join(map(str, answer.hands)))
        if pictures:
            write_picture(pictures[i], draw())
        yield answer
