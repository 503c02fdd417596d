"""Where a model's generated samples come from: a corpus, or a recipe that is rendered on demand."""

import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import stacked
from ..core.draws import Draws
from ..core.jobs.cache import Arrays, Cache, Part, workspace_for
from ..core.jobs.progress import CROPS_A_SECOND
from ..core.jobs.runner import Runner
from ..core.jobs.user_cache import user_cache
from ..core.storage.places import place
from ..handmodel.posture import Posture
from ..render.corpus.layout import images_a_shard, split
from ..render.corpus.reader import Corpus
from ..render.hands import HandSampler
from ..render.motion.clips import repertoire_of
from ..render.recipe import Recipe, Settings
from ..render.recipe.settings import Tables
from ..render.samples import Sampler
from .features.batches import Batch
from .features.extractor import Extractor, Renders, viewed_poses
from .motion.fit import ClipSource

SAMPLES_A_POSTURE = 500
"""For a recipe with no corpus. A corpus has 2,000."""

_SAMPLES_A_TASK, _SAMPLES_A_BATCH = 500, 250
_CORPUS_NEAR_MISSES, _POSTURE_NEAR_MISSES = 900, 60
# A posture that may be held any way gets as many samples as in a corpus. With fewer, its rarer
# views are rejected.
_FEW_WAYS, _ALL_ROUND = 12, 4
_ANY_NAME = "posture"


class Group(NamedTuple):
    """Postures whose samples, negatives and joints are drawn together, and so cached together."""

    recipe: Recipe
    seed: int
    samples: int
    near_misses: int = _CORPUS_NEAR_MISSES  # how many changed postures its negatives are drawn from

    @classmethod
    def of(cls, recipe: Recipe, seed: int, samples: int) -> "Group":
        """All of a recipe's postures. Its name and its gestures do not decide their samples."""
        tables = {name: getattr(recipe.settings, name) for name in Tables.model_fields}
        return cls(
            Recipe("recipe", Settings.model_construct(**tables), recipe.postures), seed, samples
        )


class Generated(ABC):
    """A recipe's samples and clips."""

    recipe: Recipe
    seed: int
    samples: int

    @property
    @abstractmethod
    def groups(self) -> list[Group]:
        """The recipe's postures, in their order."""

    @property
    @abstractmethod
    def clips(self) -> ClipSource: ...

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """What a model keeps to know these samples again."""

    @abstractmethod
    def check(self, runner: Runner) -> None:
        """Refuse, before any long work, what could not be read or drawn."""

    @abstractmethod
    def workspace(
        self, output: str | Path | None, work: str | Path | None, runner: Runner
    ) -> AbstractContextManager[Cache]: ...

    @abstractmethod
    def describe(
        self, extractor: Extractor, cache: Cache, runner: Runner, samples: int | None = None
    ) -> list[Part]:
        """A `Batch` in each, in which postures take turns. Given `samples`, at least so many."""


class FromCorpus(Generated):
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.recipe, self.seed, self.samples = corpus.recipe, corpus.seed, len(corpus)

    @property
    def groups(self) -> list[Group]:
        return [Group.of(self.recipe, self.seed, self.samples)]

    @property
    def clips(self) -> ClipSource:
        return ClipSource.of_corpus(self.corpus)

    def record(self) -> dict[str, Any]:
        digest, sampler = self.corpus.digest, self.corpus.attributes.get("sampler")
        recipe = self.recipe.to_dict()
        return {"recipe": recipe, "corpus_digest": digest, "seed": self.seed, "sampler": sampler}

    def check(self, runner: Runner) -> None:
        """Opening the corpus checked its files' sizes. Their content is checked as it is read."""

    def workspace(
        self, output: str | Path | None, work: str | Path | None, runner: Runner
    ) -> AbstractContextManager[Cache]:
        return workspace_for(self.corpus.folder, output, work, runner)

    def describe(
        self, extractor: Extractor, cache: Cache, runner: Runner, samples: int | None = None
    ) -> list[Part]:
        return extractor.describe_corpus(self.corpus, cache, runner, samples)


def _batches(extractor: Extractor, group: Group, rows: slice) -> Iterator[Batch]:
    sampler, as_right = Sampler(group.recipe, group.seed), extractor.descriptor.reads_view
    for batch in split(rows, min(images_a_shard(sampler.shape), _SAMPLES_A_BATCH)):
        made = sampler.draw(indices := np.arange(batch.start, batch.stop))
        hands, renders = made.hands[0], Renders.unlabelled(Draws.of(group.seed, indices), made)
        poses = viewed_poses(hands.angles, hands.rotation, hands.joints, hands.left, as_right)
        yield extractor.describe_renders(
            renders._replace(labels=hands.posture, poses=poses, places=indices, among=group.samples)
        )


def _describe(extractor: Extractor, group: Group, rows: slice) -> Arrays:
    return Batch(*stacked(_batches(extractor, group, rows))).arrays()


def _breadth(variants: Sequence[Posture]) -> int:
    """How many times the usual number of samples a posture needs, to cover its views."""
    return _ALL_ROUND if any(len(own.orientations()) > _FEW_WAYS for own in variants) else 1


def _in_turns(parts: dict[int, Part]) -> Arrays:
    """One batch from a part of each of these postures."""
    batches = [Batch.read(part) for part in parts.values()]
    whole = stacked(b._replace(labels=b.labels + k) for k, b in zip(parts, batches, strict=True))
    order = np.concatenate([np.arange(len(b.labels)) for b in batches]).argsort(kind="stable")
    return Batch(*(array[order] for array in whole)).arrays()


@dataclass
class FromRecipe(Generated):
    """Each posture is rendered alone, so that its vectors outlast an edit to any other."""

    recipe: Recipe
    seed: int
    asked: int | None = None  # the number of samples in all, if the user gave one

    def __post_init__(self) -> None:
        settings, postures = self.recipe.settings, len(self.recipe.names)
        # A view sphere and a number of perturbations each say how many samples they need.
        stated = settings.views.sphere or settings.hands.perturbations
        usual = self.recipe.default_samples if stated else SAMPLES_A_POSTURE * postures
        each = postures and -(-(self.asked or usual) // postures)
        self._counts = [
            each * (1 if stated or self.asked else _breadth(variants))
            for variants in self.recipe.postures.values()
        ]
        self.samples = sum(self._counts)
        # Fewer samples than usual mean fewer clips too. More must not.
        self._limit = None if postures and self.samples >= usual else self.asked

    @cached_property
    def groups(self) -> list[Group]:
        groups = []
        for (name, variants), count in zip(self.recipe.postures.items(), self._counts, strict=True):
            # Each posture has people and scenes of its own, and keeps them through an edit.
            seed = (self.seed << 32 | zlib.crc32(name.encode())) << 1
            group = Group.of(replace(self.recipe, postures={_ANY_NAME: variants}), seed, count)
            groups.append(group._replace(near_misses=_POSTURE_NEAR_MISSES))
        return groups

    @property
    def clips(self) -> ClipSource:
        return ClipSource.of_recipe(self.recipe, self._limit, self.seed)

    def record(self) -> dict[str, Any]:
        """With no sampler, since no corpus holds these samples."""
        recipe = self.recipe.to_dict()
        return {"recipe": recipe, "corpus_digest": None, "seed": self.seed, "sampler": None}

    def check(self, runner: Runner) -> None:
        HandSampler(self.recipe.with_a_posture()).check()
        if self.recipe.gestures:
            repertoire_of(self.recipe)

    def workspace(
        self, output: str | Path | None, work: str | Path | None, runner: Runner
    ) -> AbstractContextManager[Cache]:
        return user_cache() if work is None else nullcontext(Cache.open(place(work)))

    def describe(
        self, extractor: Extractor, cache: Cache, runner: Runner, samples: int | None = None
    ) -> list[Part]:
        postures = len(self.groups)
        needed = samples or extractor.samples_needed(postures, self.samples)
        turns = [
            (k, rows)
            for k, group in enumerate(self.groups)
            for rows in split(slice(0, group.samples), _SAMPLES_A_TASK)
            if needed >= self.samples or rows.start * postures < needed
        ]
        tasks = [(extractor, self.groups[k], rows) for k, rows in turns]
        steps = [rows.stop - rows.start for _, rows in turns]
        parts = cache.run(runner, _describe, tasks, "Rendering", steps, 2 / CROPS_A_SECOND)
        rounds = defaultdict[int, dict[int, Part]](dict)
        for (k, rows), part in zip(turns, parts, strict=True):
            rounds[rows.start][k] = part
        return [cache.put(_in_turns(rounds[start])) for start in sorted(rounds)]
