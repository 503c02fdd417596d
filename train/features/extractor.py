"""The interface of an extractor: the training side of a finder.

It describes renders and labelled frames as recognition with that finder would describe them.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...core.arrays import Array, Bytes, Floats, Ints
from ...core.draws import Draws
from ...core.errors import HandfarmError, choices
from ...core.jobs.cache import Arrays, Cache, Part
from ...core.jobs.runner import Runner
from ...core.training_options import TrainOptions
from ...core.transforms import mirrored, rotation_towards
from ...handmodel import skeleton as sk
from ...recognize.descriptors import Descriptor
from ...recognize.finders import Finder
from ...recognize.index.pose_maps import POSE, pose_vectors
from ...recognize.index.space import Space
from ...render.corpus.reader import Corpus
from ...render.samples import Samples
from ..labelled import NONE, Dataset
from ..moments import Moments
from .batches import Batch


def keyword(name: str, value: str | None = None) -> str:
    """An option as messages name it."""
    return f"`{name}=`" if value is None else f'`{name}="{value}"`'


def conflict(first: str, second: str) -> HandfarmError:
    return HandfarmError(f"{first} cannot go with {second}. Drop or change one.")


def read_word(typed: str | None, words: Collection[str], kind: str) -> str | None:
    word = None if typed is None else typed.strip().casefold()
    if word is not None and word not in words:
        raise HandfarmError(f'"{typed}" is not {kind}. Use {choices(words)}.')
    return word


class Variant(NamedTuple):
    """The range-data paper's ways to train."""

    pca: str | None = None
    views: int = 0  # a posture, for PCA-A


class Metric(NamedTuple):
    """An eigenspace, and how to search it. None stands for all of its axes."""

    space: Space
    neighbours: int
    axes: int | None = None  # the leading ones that tell postures apart
    pose_axes: int | None = None  # those and the next, which hold the view


class Renders(NamedTuple):
    """n rendered hands."""

    draws: Draws
    depth: Array
    lenses: Floats
    joints: Floats
    edges: Bytes | None  # if the descriptor reads them
    labels: Ints
    poses: Floats
    places: Ints  # among the samples of each one's posture
    among: int  # how many those are

    @classmethod
    def unlabelled(cls, draws: Draws, made: Samples, rows: Ints | slice = slice(None)) -> "Renders":
        """Some of a sampler's samples. `draws` are for those rows."""
        count = len(depth := made.depth[rows])
        seen = depth, made.lenses[rows], made.hands[0].joints[rows], made.edges[rows]
        poses = np.full((count, POSE), np.nan, np.float32)
        return cls(draws, *seen, np.full(count, NONE), poses, np.arange(count), count)


def viewed_poses(
    angles: Floats, rotation: Floats, joints: Floats, left: Array, as_right: bool
) -> Floats:
    """Poses as maps keep them, seen along the ray to each hand."""
    view: Floats = rotation_towards(sk.crop_centre(joints)).mT @ rotation
    if as_right:
        view, left = mirrored(view, left > 0), 0 * left
    return pose_vectors(angles, view, left)


def shard_poses(corpus: Corpus, rows: slice, *, as_right: bool = False) -> Floats:
    names = "angles", "rotation", "joints", "side"
    angles, rotation, joints, left = (corpus.read(name, rows) for name in names)
    return viewed_poses(angles, rotation, joints, left, as_right)


@dataclass(frozen=True)
class Extractor(ABC):
    """Tasks carry it, so it is small, and all that decides a vector is in its fields."""

    descriptor: Descriptor

    options: ClassVar[tuple[str, ...]]
    """The options of training that only this finder takes."""
    components: ClassVar[int]
    """How many principal components are kept by default."""

    @classmethod
    @abstractmethod
    def variant_for(
        cls, options: TrainOptions, descriptor: str, needs_poses: str | None, *, from_dataset: bool
    ) -> Variant:
        """Check its own options. `needs_poses` names any option that needs posed samples."""

    @classmethod
    @abstractmethod
    def of(cls, descriptor: Descriptor, variant: Variant, networks: Part | None) -> Self:
        """`networks` are any that stand in for those that ship."""

    @property
    @abstractmethod
    def finder(self) -> Finder: ...

    @abstractmethod
    def describe_renders(self, renders: Renders) -> Batch: ...

    @abstractmethod
    def describe_frames(self, dataset: Dataset, renders: int, runner: Runner) -> Iterator[Batch]:
        """The vectors of labelled frames, to go beside so many `renders` of each posture."""

    @abstractmethod
    def metric(self, moments: Moments, components: int) -> Metric: ...

    def samples_needed(self, postures: int, samples: int) -> int:
        return samples

    def describe_shard(self, corpus: Corpus, rows: slice) -> Batch:
        indices, postures = np.arange(rows.start, rows.stop), len(corpus.names)
        renders = Renders(
            Draws.of(corpus.seed, indices),
            depth=corpus.read("depth", rows, pinhole=True),
            lenses=corpus.read("camera", rows, pinhole=True),
            joints=corpus.read("joints", rows),
            edges=corpus.read("edges", rows, pinhole=True) if self.descriptor.reads_edges else None,
            labels=corpus.read("posture", rows),
            poses=shard_poses(corpus, rows, as_right=self.descriptor.reads_view),
            places=indices // postures,
            among=-(-len(corpus) // postures),
        )
        return self.describe_renders(renders)

    def describe_corpus(
        self, corpus: Corpus, cache: Cache, runner: Runner, samples: int | None = None
    ) -> list[Part]:
        """A `Batch` for each shard that is needed, or that holds any of the first `samples`."""
        needed = samples or self.samples_needed(len(corpus.names), len(corpus))
        shards = [rows for rows in corpus.shards() if rows.start < needed]
        tasks, steps = [(self, corpus, r) for r in shards], [r.stop - r.start for r in shards]
        return cache.run(runner, _shard_arrays, tasks, "Describing", steps)


def _shard_arrays(extractor: Extractor, corpus: Corpus, rows: slice) -> Arrays:
    return extractor.describe_shard(corpus.with_shard(rows), rows).arrays()
