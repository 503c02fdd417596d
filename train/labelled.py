"""A user's own labelled frames, for training and for evaluation."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Set
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.draws import Draws
from ..core.errors import HandfarmError, choices
from ..core.frames.listing import files_under
from ..core.frames.reader import FrameReader, find_frames, read_dataset
from ..core.imaging.crop import HAND_CUBE, crop
from ..core.jobs.runner import Progress, here, run_jobs
from ..core.storage.places import is_litter
from ..core.transforms import mirrored, rotation_about
from ..recognize.finders.network.finding import Place, find_hands
from .features.vectors import Describer

NONE = -1
"""The label of frames under none/."""

_SHARE = 0.2  # A posture's real frames are cropped again until they weigh this much of its renders.
_VIEWS = (2, 48)
_ROLL_DEG, _SLIP_MM, _SCALE = 9.0, 4.0, 0.03
_FRAMES_A_TASK = 20
_log = logging.getLogger(__name__)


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
) -> list[tuple[Path, int]]:
    """Each frame with its posture's index, or NONE. A folder's letter case does not matter.

    A folder may be no posture's if it holds any of the frames that are `placed` by other labels.
    """
    folders, frames, unknown = read_dataset(dataset), [], []
    labels = {name: i for i, name in enumerate(postures)} | {"none": NONE}
    require_frames(posture_folders(dataset, postures), folders)
    for folder, paths in folders.items():
        alike = [name for name in labels if name.casefold() == _plain(folder)]
        if folder in labels or len(alike) == 1:
            frames += [(path, labels[folder if folder in labels else alike[0]]) for path in paths]
        elif placed.isdisjoint(paths):
            unknown.append(f'"{folder}"')
    if unknown:
        raise HandfarmError(
            f"{dataset}: no posture matches the folder {choices(unknown)}. "
            f"Move it away, or rename it to {choices(labels)}."
        )
    return frames


def require_hands(frames: list[tuple[Path, int]], found: Container[int]) -> None:
    """Refuse a posture's folder if its label is not among those with a hand."""
    for path, label in frames:
        if label != NONE and label not in found:
            raise HandfarmError(
                f"{path.parent}: no hand was found in any frame. Check camera.json and its "
                "depth_unit_mm with `handfarm recognize --overlay`."
            )


def _views(
    describer: Describer, dataset: Path, frames: list[tuple[Path, int]], first: int
) -> list[Floats | None]:
    """For each (frame, count), that many vectors of its likeliest hand, or None without one."""
    reader = FrameReader(dataset=dataset)
    vectors: list[Floats | None] = []
    for number, (path, count) in enumerate(frames, first):
        frame = reader.read(path)
        if not (hands := find_hands(describer.networks, frame)):
            vectors.append(None)
            continue
        draws = Draws.of(number, np.arange(count))
        centre, size = Place.of(hands[0])
        centres = centre + _SLIP_MM * draws.normal(3)
        warps = rotation_about(2, np.radians(_ROLL_DEG) * draws.normal())
        warps[:, :2] *= 1 + _SCALE * draws.normal(1, 1)
        crops, turns = crop(frame.depth, frame.camera.lens, centres, HAND_CUBE, 1 / size, warps)
        # Every second view is the other hand, in the mirrored place.
        crops[1::2], turns[1::2] = crops[1::2, :, ::-1], mirrored(turns[1::2])
        vectors.append(describer.cropped(crops, centres, turns))
    return vectors


def real_vectors(
    describer: Describer,
    dataset: Path,
    wanted: list[tuple[Path, int]],
    jobs: int | None,
    progress: Progress,
) -> list[Floats | None]:
    """`_views` as jobs."""
    tasks = [
        (describer, dataset, wanted[i : i + _FRAMES_A_TASK], i)
        for i in range(0, len(wanted), _FRAMES_A_TASK)
    ]
    results = run_jobs(
        _views, tasks, jobs=here(jobs), stage="Reading real frames", progress=progress
    )
    return [vectors for result in results for vectors in result]


def describe_real(
    describer: Describer,
    dataset: Path,
    frames: list[tuple[Path, int]],
    renders: int,
    jobs: int | None,
    progress: Progress,
) -> dict[int, Floats]:
    """Vectors by label, to go beside `renders` rendered ones a posture."""
    labels = [label for _, label in frames]
    views = {k: int(np.clip(_SHARE * renders / labels.count(k), *_VIEWS)) for k in set(labels)}
    wanted = [(path, views[label]) for path, label in frames]
    found = defaultdict(list)
    described = real_vectors(describer, dataset, wanted, jobs, progress)
    for label, vectors in zip(labels, described, strict=True):
        if vectors is not None:
            found[label].append(vectors)
    require_hands(frames, found)
    used = sum(len(vectors) for label, vectors in found.items() if label != NONE)
    shown = len(labels) - labels.count(NONE)
    _log.info("%s: a hand was found in %d of the postures' %d frames.", dataset, used, shown)
    return {label: np.concatenate(vectors) for label, vectors in found.items()}
