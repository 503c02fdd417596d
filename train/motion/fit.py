"""From a recipe's clips to a detector of its gestures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.arrays import Array, Floats
from ...core.jobs.cache import Cache, Part
from ...core.jobs.runner import Runner
from ...core.jobs.threads import one_thread
from ...recognize.motion.model import GestureModel
from ...recognize.motion.network import Weights
from ...render.corpus.reader import Corpus
from ...render.motion.clips import Clips, clips_of, repertoire_of
from ...render.motion.faults import Stream, tracked_streams
from ...render.recipe import HandSettings, Recipe, Settings
from ...render.series import CLIP_JOINTS, CLIP_SPANS, clip_count
from .descent import Optimiser, with_new_outputs
from .learning import CLIPS_A_STEP, learn, waits
from .pretraining import pretrained_layers
from .scoring import score_traces, traces

_NETWORKS, _RATE = 2, 0.008
_PASSES, _FEWEST_SEEN, _MOST_PASSES = 1.6, 1600, 8.0
_TEST_SEED, _TEST_SHARE, _TEST_CLIPS = 2**63 + 1, 0.05, (24, 320)  # No corpus has this seed.
_THRESHOLDS = (0.8, 0.9, 0.95, 0.99)
_FALSE_PER_MINUTE = 2.0  # Of generated idle time, which is made to be hard.
_CLIPS_A_SECOND, _CLIPS_A_PIECE = 100, 256


@dataclass(frozen=True)
class ClipSource:
    """The first `count` clips of a recipe and seed: read from a corpus, or else drawn anew."""

    recipe: Recipe
    seed: int
    count: int
    corpus: Corpus | None = None

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> "ClipSource":
        return cls(corpus.recipe, corpus.seed, corpus.shards(CLIP_SPANS)[-1].stop, corpus)

    @classmethod
    def of_recipe(cls, recipe: Recipe, samples: int | None = None, seed: int = 0) -> "ClipSource":
        """Of the recipe it keeps only what decides a clip, so that other edits find it cached."""
        count = clip_count(recipe, samples) if samples else recipe.default_clips
        settings = Settings(hands=HandSettings(side=recipe.settings.hands.side))
        return cls(Recipe("recipe", settings, recipe.postures, recipe.gestures), seed, count)

    @property
    def pieces(self) -> list[range]:
        every = range(self.count)
        return [every[first : first + _CLIPS_A_PIECE] for first in every[::_CLIPS_A_PIECE]]

    def read(self, rows: range) -> Clips:
        if self.corpus is None:
            return clips_of(self.recipe, self.seed, rows)
        part = slice(rows.start, rows.stop)
        return Clips(self.corpus.read(CLIP_JOINTS, part), self.corpus.read(CLIP_SPANS, part))

    def streams(self, rows: range) -> list[Stream]:
        return tracked_streams(self.read(rows), self.seed, np.array(rows))


def _draw_part(source: ClipSource, rows: range) -> dict[str, Array]:
    return vars(source.read(rows))


def taught(clips: Clips, waits_s: Floats, seed: int) -> Weights:
    """One network, which starts from the shipped layers."""
    start = with_new_outputs(pretrained_layers(), np.random.default_rng(seed), len(waits_s))
    passes = min(max(_PASSES, _FEWEST_SEEN / len(clips)), _MOST_PASSES)
    steps = math.ceil(passes * len(clips) / CLIPS_A_STEP)
    with one_thread():
        return learn(Optimiser(start, _RATE), clips, waits_s, seed, steps)


def _train_network(source: ClipSource, drawn: Sequence[Part], seed: int) -> dict[str, Array]:
    """`drawn` holds the source's clips, unless its corpus does."""
    pieces = (Clips(**part.load()) for part in drawn) if drawn else map(source.read, source.pieces)
    clips = Clips.empty(source.count)
    for rows, piece in zip(source.pieces, pieces, strict=True):
        clips.joints[rows], clips.spans[rows] = piece.joints, piece.spans
    return taught(clips, waits(list(source.recipe.gestures.values())), seed)._asdict()


def assembled(recipe: Recipe, networks: Sequence[Weights]) -> GestureModel:
    """The networks, with what the recipe says of its gestures, and the lowest threshold."""
    gestures = list(recipe.gestures.values())
    returns = [
        [any(b.undoes(a) for a in own for b in then) for then in gestures] for own in gestures
    ]
    held_back = repertoire_of(recipe).opening_postures()
    names, side = list(recipe.gestures), recipe.settings.hands.side
    return GestureModel(names, _THRESHOLDS[0], side, held_back, np.array(returns), tuple(networks))


def _calibrated(model: GestureModel, source: ClipSource) -> GestureModel:
    """The model with the lowest threshold that keeps it quiet while new people idle."""
    count = int(np.clip(_TEST_SHARE * source.count, *_TEST_CLIPS))
    streams = ClipSource(source.recipe, _TEST_SEED, count).streams(range(count))
    seen = traces(model, streams)
    for threshold in _THRESHOLDS:
        model = replace(model, threshold=threshold)
        if score_traces(model, streams, seen, model.names).false_per_minute <= _FALSE_PER_MINUTE:
            break
    return model


def _fit(source: ClipSource, cache: Cache, runner: Runner) -> dict[str, Array]:
    """The networks learn side by side, from the same clips in different orders."""
    runner, pieces = runner.sized_for(source.count / _CLIPS_A_SECOND), source.pieces
    drawn = []
    if source.corpus is None:
        drawn = cache.run(
            runner,
            _draw_part,
            [(source, rows) for rows in pieces],
            "Generating clips",
            [*map(len, pieces)],
        )
    tasks = [(source, drawn, seed) for seed in range(_NETWORKS)]
    learnt = cache.run(cache.reading(runner), _train_network, tasks, "Learning gestures")
    with one_thread():
        networks = [Weights(**part.load()) for part in learnt]
        threshold = _calibrated(assembled(source.recipe, networks), source).threshold
    layers = zip(Weights._fields, zip(*networks, strict=True), strict=True)
    return {name: np.stack(own) for name, own in layers} | {"threshold": np.array(threshold)}


def fit_gestures(source: ClipSource, cache: Cache, runner: Runner) -> GestureModel:
    """A detector that is in the cache needs none of its clips, which are far larger."""
    repertoire_of(source.recipe)  # An impossible posture is refused before any worker starts.
    kept = cache.remember((_fit, source), partial(_fit, source, cache, runner))
    networks = list(map(Weights, *(kept[name] for name in Weights._fields)))
    return replace(assembled(source.recipe, networks), threshold=float(kept["threshold"]))
