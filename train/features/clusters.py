"""Vectors of hands as the cluster finder cuts them out, in the range-data paper's three ways."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from ...core.arrays import Floats, stacked
from ...core.errors import HandfarmError, choices
from ...core.frames import Frame, FrameReader
from ...core.jobs.cache import Part
from ...core.jobs.runner import Runner
from ...core.training_options import TrainOptions
from ...handmodel.skeleton import crop_centre
from ...recognize.descriptors import DESCRIPTORS, Descriptor
from ...recognize.finders.clusters.finder import PCAS, POSE_FEATURES, ClusterFinder
from ...recognize.finders.clusters.hands import cut_out_hands
from ...recognize.finders.clusters.pose import Sighting, sight
from ...recognize.index.space import Space
from ..basis import fit_basis
from ..labelled import Dataset
from ..moments import Moments
from .batches import FOLDS, Batch
from .enrichment import GRIDS, enriched
from .extractor import Extractor, Metric, Renders, Variant, conflict, keyword, read_word
from .framing import TIGHT_SHARE, draw_windows

_SAME_HAND_MM = 50.0
_FRAMES_A_TASK = 100
_SAMPLES_A_NEIGHBOUR, _NEIGHBOURS = 100, (1, 15)


class Capture(NamedTuple):
    hand: Sighting
    label: int
    place: int  # among its posture's captures
    among: int  # how many those are
    pose: Floats | None = None  # Only a render has one.


def _rendered(renders: Renders) -> Iterator[Capture]:
    """The hands that the finder comes upon, some of them tightly cut."""
    windows = draw_windows(renders.draws, renders.lenses, renders.joints, TIGHT_SHARE)
    for i, centre in enumerate(crop_centre(renders.joints)):
        for hand in cut_out_hands(Frame.of(*windows[i].cut(renders.depth[i], renders.lenses[i]))):
            if np.linalg.norm(hand.points.mean(axis=0) - centre) < _SAME_HAND_MM:
                label, place = renders.labels[i], renders.places[i]
                yield Capture(sight(hand), label, place, renders.among, renders.poses[i])
                break


def _captured(dataset: Path, frames: list[tuple[Path, int, int, int]]) -> Iterator[Capture]:
    """The nearest hand of each frame, and its mirror image."""
    reader = FrameReader(dataset=dataset)
    for path, label, place, count in frames:
        for hand in map(sight, cut_out_hands(reader.read(path))[:1]):
            yield Capture(hand, label, place, count)
            yield Capture(hand.mirrored(), label, place, count)


@dataclass(frozen=True)
class ClusterExtractor(Extractor):
    """The finder itself runs on every sample."""

    variant: Variant

    options, components = ("pca", "views"), 20

    @classmethod
    def variant_for(
        cls, options: TrainOptions, descriptor: str, needs_poses: str | None, *, from_dataset: bool
    ) -> Variant:
        pca, views = read_word(options.get("pca"), PCAS, "a way to train"), options.get("views")
        if DESCRIPTORS[descriptor].reduced:
            pca = pca or "c"
        elif pca:
            raise conflict(keyword("pca"), keyword("descriptor", descriptor))
        if pca == "a" and needs_poses:
            raise conflict(needs_poses, keyword("pca", "a"))
        if pca != "a" and views is not None:
            raise conflict(keyword("views"), f"anything but {keyword('pca', 'a')}")
        if views is not None and views not in GRIDS:
            raise HandfarmError(f"`views=` is {views}. Give {choices(map(str, GRIDS))}.")
        if pca == "b" and from_dataset:
            raise HandfarmError(
                'a dataset alone cannot train `pca="b"`, which learns from renders. '
                "Give a corpus, and pass the dataset as `real=`."
            )
        return Variant(pca, (views or max(GRIDS)) if pca == "a" else 0)

    @classmethod
    def of(cls, descriptor: Descriptor, variant: Variant, networks: Part | None) -> Self:
        return cls(descriptor, variant)

    @property
    def finder(self) -> ClusterFinder:
        return ClusterFinder(self.variant.pca)

    def describe_captures(self, captures: Iterable[Capture]) -> Batch:
        finder, views = self.finder, self.variant.views
        batches = [Batch.of(self.descriptor.vectors(finder.blank())[:0], 0)]
        for hand, label, place, among, pose in captures:
            if views and place >= views:
                continue
            crops = enriched(hand, GRIDS[views][place::among]) if views else finder.crops(hand)
            fold = FOLDS * place // min(among, views or among)
            batches.append(Batch.of(self.descriptor.vectors(crops, filled=True), label, fold, pose))
        return Batch(*stacked(batches))

    def describe_renders(self, renders: Renders) -> Batch:
        return self.describe_captures(_rendered(renders))

    def samples_needed(self, postures: int, samples: int) -> int:
        return self.variant.views * postures or samples

    def describe_frames(self, dataset: Dataset, renders: int, runner: Runner) -> Iterator[Batch]:
        counts, seen, placed = Counter(frame.label for frame in dataset.frames), Counter[int](), []
        for path, label in dataset.frames:
            placed.append((path, label, seen[label], counts[label]))
            seen[label] += 1
        # A task's vectors are held together, and one frame may give a whole posture's views.
        step = min([_FRAMES_A_TASK, *(counts.values() if self.variant.views else ())])
        tasks = [(self, dataset.folder, placed[i : i + step]) for i in range(0, len(placed), step)]
        found: set[int] = set()
        for batch in runner.local.map(_describe_captured, tasks, "Reading real frames"):
            found.update(batch.labels.tolist())
            yield batch
        dataset.require_hands(found)

    def metric(self, moments: Moments, components: int) -> Metric:
        """The paper's equation 8 for the descriptor's numbers, beside the finder's as they are."""
        length, total = moments.sums.shape[1] - POSE_FEATURES, moments.counts.sum()
        basis: Floats = np.eye(length)
        loadings: Floats = np.empty((0, 0), np.float32)
        if self.descriptor.reduced:
            # Beyond this there is no variance to divide by.
            components = min(components, max(int(total) // 2 - 1, 1))
            fitted = fit_basis(moments.first(length), components, within=False)
            basis = fitted.axes
            loadings = fitted.loadings if self.descriptor.has_gaps else loadings
        mean = (moments.sums.sum(axis=0) / total).astype(np.float32)
        basis = block_diag(basis, self.descriptor.pose_weight * np.eye(POSE_FEATURES))
        neighbours = int(np.clip(np.median(moments.counts) / _SAMPLES_A_NEIGHBOUR, *_NEIGHBOURS))
        return Metric(Space(mean, basis.astype(np.float32), loadings), neighbours)


def _describe_captured(
    extractor: ClusterExtractor, dataset: Path, frames: list[tuple[Path, int, int, int]]
) -> Batch:
    return extractor.describe_captures(_captured(dataset, frames))
