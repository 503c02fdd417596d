"""Recognising the frames in files and folders."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.frames import Frame, FrameError, FrameReader, find_frames
from ..core.pictures import check_picture_path, write_picture
from .model import Model
from .overlay import draw_overlay, overlay_paths
from .recognizer import Hand, Recognizer


@dataclass(frozen=True, eq=False)
class Answer:
    """One file's hands, or why it could not be read."""

    source: str
    hands: list[Hand]
    frame: Frame | None = None
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        answer = {"source": self.source, "hands": [hand.to_json() for hand in self.hands]}
        return answer | ({"error": self.error} if self.error else {})

    def __str__(self) -> str:
        hands = "; ".join(map(str, self.hands))
        return f"{self.source}: {hands or ('unreadable' if self.error else 'no hand')}"


def recognize_files(
    model: Model | str | Path,
    inputs: Iterable[str | Path],
    *,
    camera: Path | None = None,
    depth_unit_mm: float | None = None,
    overlay: Path | None = None,
) -> Iterator[Answer]:
    """Answer each frame alone, and draw it into the folder `overlay` if that is given.

    A damaged frame gets an answer with an error, and does not stop the rest.
    """
    recognizer, reader = Recognizer(model), FrameReader(camera, depth_unit_mm)
    paths = find_frames(inputs)
    pictures = overlay_paths(paths, Path(overlay)) if overlay else []
    for picture in pictures:
        check_picture_path(picture)
    for i, path in enumerate(paths):
        try:
            frame = reader.read(path)
        except FrameError as error:
            yield Answer(str(path), [], error=str(error))
            continue
        hands = recognizer.recognize(frame)
        if pictures:
            write_picture(pictures[i], draw_overlay(frame, hands))
        yield Answer(str(path), hands, frame)
