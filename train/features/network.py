"""Vectors of hands as the network finder will come upon them."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from ...core.arrays import Bytes, Floats, Ints
from ...core.camera import project
from ...core.draws import Draws
from ...core.errors import HandfarmError
from ...core.frames import Frame, FrameReader
from ...core.imaging.crop import HAND_CUBE, crop
from ...core.jobs.cache import Arrays, Part
from ...core.jobs.runner import Runner
from ...core.training_options import TrainOptions
from ...core.transforms import mirrored, rotation_about, unit
from ...handmodel import skeleton as sk
from ...recognize.descriptors import Descriptor
from ...recognize.detection import HandCrops
from ...recognize.finders.network.finder import NetworkFinder
from ...recognize.finders.network.finding import Place, find_hands
from ...recognize.finders.network.networks import Networks
from ...recognize.finders.network.thresholds import Thresholds
from ..basis import fit_basis
from ..labelled import NONE, Dataset
from ..moments import Moments
from .batches import FOLDS, Batch
from .extractor import Extractor, Metric, Renders, Variant
from .framing import TIGHT_SHARE, Framing, draw_windows

_PICTURE_SHARE = 0.35  # If a descriptor reads edge pictures, so many samples give their own.
_FOREARM_MM = (-10.0, 160.0)  # How far beyond the wrist such a picture ends.
_POSE_AXES = 64
# A posture's real frames are cropped again until they weigh this much of its renders.
_REAL_SHARE, _VIEWS = 0.2, (2, 48)
_ROLL_DEG, _SLIP_MM, _SCALE = 9.0, 4.0, 0.03
_FRAMES_A_TASK = 20
_log = logging.getLogger(__name__)


def network_arrays(networks: Networks) -> Arrays:
    """Networks in the form that a cache keeps."""
    files = networks.graphs | {"thresholds": json.dumps(asdict(networks.thresholds)).encode()}
    return {name: np.frombuffer(content, np.uint8) for name, content in files.items()}


@lru_cache(maxsize=2)
def _networks(part: Part | None) -> Networks:
    if part is None:
        return Networks.load()
    files = {name: array.tobytes() for name, array in part.load().items()}
    thresholds = Thresholds(**json.loads(files["thresholds"]))
    return Networks(files["finder"], files["descriptor"], thresholds)


def _shortened(edges: Bytes, lens: Floats, joints: Floats, forearm_mm: float) -> Bytes:
    """An edge picture in which the arm ends so far beyond the wrist, or at the hand's own end."""
    pixels = project(lens, joints)
    way = unit(pixels[sk.WRIST] - pixels.mean(axis=0))
    end = (pixels @ way).max() + forearm_mm * lens[0] / joints[sk.WRIST, 2]
    rows, columns = np.ogrid[: edges.shape[0], : edges.shape[1]]
    return np.asarray(edges * (columns * way[0] < end - rows * way[1]))


@dataclass(frozen=True)
class NetworkExtractor(Extractor):
    """Renders are cropped around their known joints, with the errors that the finder makes."""

    graphs: Part | None = None

    options, components = ("networks",), 96

    @classmethod
    def variant_for(
        cls, options: TrainOptions, descriptor: str, needs_poses: str | None, *, from_dataset: bool
    ) -> Variant:
        if from_dataset:
            raise HandfarmError(
                'a dataset alone trains only a model with no network, such as `pca="c"`. '
                "For this model give a corpus, and pass the dataset as `real=`."
            )
        return Variant()

    @classmethod
    def of(cls, descriptor: Descriptor, variant: Variant, networks: Part | None) -> Self:
        return cls(descriptor, networks)

    @property
    def finder(self) -> NetworkFinder:
        return NetworkFinder(_networks(self.graphs))

    def _describe_crops(self, crops: Bytes, centres: Floats, turns: Floats) -> Floats:
        readings = partial(self.finder.networks.read, crops, centres, turns)
        return self.descriptor.vectors(HandCrops(crops, readings), filled=True)

    def _describe_depth(self, renders: Renders, draws: Draws, rows: Ints | slice) -> Floats:
        draws, lenses, joints = draws.fork("framing"), renders.lenses[rows], renders.joints[rows]
        windows = draw_windows(draws, lenses, joints, TIGHT_SHARE)
        framing = Framing.draw(draws, windows, joints, self.finder.networks.reads_size)
        crops, turns = framing.crops(renders.depth[rows], lenses)
        return self._describe_crops(crops, framing.centres, turns)

    def _describe_with_edges(self, renders: Renders, edges: Bytes) -> Floats:
        draws, vectors = renders.draws.fork("picture"), {}
        pictured, forearms = draws.chance(_PICTURE_SHARE), draws.uniform(*_FOREARM_MM)
        for i in np.flatnonzero(pictured):
            picture = _shortened(edges[i], renders.lenses[i], renders.joints[i], forearms[i])
            vectors[i] = self.descriptor.describe_edges(picture)
        if len(rest := np.flatnonzero(~pictured)):
            sensed = self._describe_depth(renders, renders.draws.fork("sensed", rest), rest)
            vectors.update(zip(rest, sensed, strict=True))
        return np.array([vectors[i] for i in sorted(vectors)], np.float32)

    def describe_renders(self, renders: Renders) -> Batch:
        if self.descriptor.reads_edges and renders.edges is not None:
            vectors = self._describe_with_edges(renders, renders.edges)
        else:
            vectors = self._describe_depth(renders, renders.draws, slice(None))
        folds = FOLDS * renders.places // renders.among
        return Batch(vectors, renders.labels, renders.poses, folds)

    def _views(self, frame: Frame, draws: Draws) -> Floats | None:
        """A vector of the frame's likeliest hand for each draw, or None if it has no hand."""
        if not (hands := find_hands(self.finder.networks, frame)):
            return None
        centre, size = Place.of(hands[0])
        centres = centre + _SLIP_MM * draws.normal(3)
        warps = rotation_about(2, np.radians(_ROLL_DEG) * draws.normal())
        warps[:, :2] *= 1 + _SCALE * draws.normal(1, 1)
        crops, turns = crop(frame.depth, frame.camera.lens, centres, HAND_CUBE, 1 / size, warps)
        # Every second view is the other hand, in the mirrored place.
        crops[1::2], turns[1::2] = crops[1::2, :, ::-1], mirrored(turns[1::2])
        level = frame.level_from_camera  # as in recognition
        return self._describe_crops(crops, centres @ level.T, level @ turns)

    def frame_views(
        self, dataset: Dataset, counts: list[int], runner: Runner
    ) -> list[Floats | None]:
        """For each frame, so many vectors of its likeliest hand, or None if it has no hand."""
        wanted = [(i, frame.path, counts[i]) for i, frame in enumerate(dataset.frames)]
        starts = range(0, len(wanted), _FRAMES_A_TASK)
        tasks = [(self, dataset.folder, wanted[i : i + _FRAMES_A_TASK]) for i in starts]
        results = runner.local.map(_frame_views, tasks, "Reading real frames")
        return [vectors for result in results for vectors in result]

    def describe_frames(self, dataset: Dataset, renders: int, runner: Runner) -> Iterator[Batch]:
        labels = [frame.label for frame in dataset.frames]
        frames, found = Counter(labels), defaultdict(list)
        counts = [int(np.clip(_REAL_SHARE * renders / frames[k], *_VIEWS)) for k in labels]
        for label, vectors in zip(labels, self.frame_views(dataset, counts, runner), strict=True):
            if vectors is not None:
                found[label].append(vectors)
        dataset.require_hands(found)
        if shown := len(labels) - frames[NONE]:
            used = sum(len(own) for label, own in found.items() if label != NONE)
            _log.info(
                "%s: a hand was found in %d of the postures' %d frames.",
                dataset.folder,
                used,
                shown,
            )
        return (Batch.of(np.concatenate(own), label) for label, own in found.items())

    def metric(self, moments: Moments, components: int) -> Metric:
        own = self.descriptor
        space = fit_basis(moments, components, own.shrinkage).space(with_gaps=own.has_gaps)
        return Metric(space, own.neighbours, own.axes, _POSE_AXES)


def _frame_views(
    extractor: NetworkExtractor, dataset: Path, wanted: list[tuple[int, Path, int]]
) -> list[Floats | None]:
    reader = FrameReader(dataset=dataset)
    return [
        extractor._views(reader.read(path), Draws.of(number, np.arange(count)))
        for number, path, count in wanted
    ]
