"""Datasets: a folder of frames for each posture."""

import unicodedata
from pathlib import Path

from ..errors import HandfarmError
from .listing import find_frames

SIMULATED_MARK = "simulated.txt"


def read_dataset(folder: str | Path) -> dict[str, list[Path]]:
    """The frames under each of `folder`'s folders, by that folder's name."""
    dataset: dict[str, list[Path]] = {}
    for frame in find_frames(folder):
        if len(parts := frame.relative_to(folder).parts) > 1:
            # macOS stores "ä" as two code points, and a recipe has it as one.
            dataset.setdefault(unicodedata.normalize("NFC", parts[0]), []).append(frame)
    if not dataset:
        raise HandfarmError(
            f"{folder}: this is not a dataset. Give a folder with one folder of frames a posture."
        )
    return dataset


def is_simulated_dataset(folder: str | Path) -> bool:
    """Whether `rig record` took frames of this dataset from the simulated person."""
    return Path(folder, SIMULATED_MARK).is_file()
