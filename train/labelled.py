"""A user's own labelled frames, for training and for evaluation."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..core.errors import HandfarmError, choices
from ..core.frames.datasets import read_dataset
from ..core.frames.listing import files_under, find_frames
from ..core.frames.reader import FrameReader
from ..core.storage.places import is_litter

NONE = -1
"""The label of frames under none/."""


class Labelled(NamedTuple):
    path: Path
    label: int  # its posture's index, or NONE


@dataclass(frozen=True)
class Dataset:
    """Some or all of the labelled frames in a folder."""

    folder: Path
    frames: list[Labelled]

    @classmethod
    def open(cls, folder: Path, postures: list[str]) -> "Dataset":
        """This tries a first frame, so that a missing camera file is named before any work."""
        dataset = cls(folder, labelled_frames(folder, postures))
        dataset.reader().try_first(frame.path for frame in dataset.frames)
        return dataset

    def reader(self) -> FrameReader:
        return FrameReader(dataset=self.folder)

    def where(self, keep: Callable[[Labelled], bool]) -> "Dataset":
        return Dataset(self.folder, list(filter(keep, self.frames)))

    @property
    def positives(self) -> "Dataset":
        return self.where(lambda frame: frame.label != NONE)

    @property
    def negatives(self) -> "Dataset":
        return self.where(lambda frame: frame.label == NONE)

    def require_hands(self, found: Container[int]) -> None:
        """Refuse a posture's folder if its label is not among those with a hand."""
        for path, label in self.positives.frames:
            if label not in found:
                raise HandfarmError(
                    f"{path.parent}: no hand was found in any frame. Check camera.json and its "
                    "depth_unit_mm, and look at the frames with `handfarm recognize --overlay`."
                )


def _plain(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).strip().casefold()


def require_frames(folders: Iterable[Path], found: Container[str]) -> None:
    """Refuse a posture's folder that has files, but is not among those `found` with frames."""
    for folder in folders:
        frameless = folder.is_dir() and unicodedata.normalize("NFC", folder.name) not in found
        if frameless and any(not is_litter(path.name) for path in files_under(folder)):
            find_frames(folder)


def posture_folders(dataset: Path, postures: list[str]) -> list[Path]:
    """Those of a dataset's folders that are named for a posture or none."""
    known = {name.casefold() for name in [*postures, "none"]}
    return [path for path in dataset.iterdir() if _plain(path.name) in known and path.is_dir()]


def labelled_frames(
    dataset: Path, postures: list[str], placed: Set[Path] = frozenset()
) -> list[Labelled]:
    """Each frame with its posture's index, or NONE. A folder's letter case does not matter.

    A folder may be no posture's if it holds any of the frames that are `placed` by other labels.
    """
    folders, frames, unknown = read_dataset(dataset), [], []
    labels = {name: i for i, name in enumerate(postures)} | {"none": NONE}
    require_frames(posture_folders(dataset, postures), folders)
    for folder, paths in folders.items():
        alike = [name for name in labels if name.casefold() == _plain(folder)]
        if folder in labels or len(alike) == 1:
            label = labels[folder if folder in labels else alike[0]]
            frames += [Labelled(path, label) for path in paths]
        elif placed.isdisjoint(paths):
            unknown.append(f'"{folder}"')
    if unknown:
        raise HandfarmError(
            f"{dataset}: no posture matches the folder {choices(unknown)}. "
            f"Move it away, or rename it to {choices(labels)}. If it shows a new posture, add "
            "that to the recipe: `handfarm teach FOLDER --name NAME` prints its table."
        )
    return frames


def posture_names(dataset: Path) -> list[str]:
    """The postures of a dataset that is trained on alone, which its folders name."""
    require_frames(dataset.glob("[!.]*"), found := read_dataset(dataset))
    folders = (name.strip() for name in found)
    if names := [name for name in dict.fromkeys(folders) if name.casefold() != "none"]:
        return names
    raise HandfarmError(f"{dataset}: it has only none/. Add a folder of frames for each posture.")
