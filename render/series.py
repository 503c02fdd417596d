"""What a recipe's corpus holds: one series of rendered samples, and any further series."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from ..core.arrays import Array
from ..core.errors import HandfarmError, choices
from .backends.raster import Renderer, rasterise
from .corpus.layout import SAMPLES, ArraySpec, Layout, images_a_shard
from .motion.clips import CLIP_FRAMES, MOST_GESTURES, SPAN, clips_of, repertoire_of
from .recipe import Recipe
from .samples import Sampler
from .stored import sample_pieces, sample_specs

RENDERERS = ("raster", "pyrender")
CLIP_JOINTS, CLIP_SPANS = "gesture_joints", "gesture_spans"

_SAMPLES_A_CLIP = 4
_CLIPS = Layout(
    "gesture_clip",
    (
        ArraySpec.of(CLIP_JOINTS, "<f2", clip_frame=CLIP_FRAMES, joint=21, xyz=3),
        ArraySpec.of(CLIP_SPANS, "<f4", clip_gesture=MOST_GESTURES, span_field=len(SPAN)),
    ),
    shard_samples=128,
)


@dataclass(frozen=True)
class Origin:
    """All that a corpus's rows depend on, besides their numbers. Tasks carry it."""

    recipe: Recipe
    seed: int
    renderer: str


@dataclass(frozen=True)
class Series:
    """Arrays with a number of rows of their own, and the function that makes any of those rows."""

    layout: Layout
    rows: int
    draw: Callable[[Origin, range, int], Iterable[Mapping[str, Array]]]
    """Gives the rows in pieces. If they have images, the last argument is the size of a piece."""


def load_renderer(name: str) -> Renderer:
    """One of `RENDERERS`. pyrender is imported only when it is asked for."""
    if name not in RENDERERS:
        raise HandfarmError(f'"{name}" is not a renderer. Use {choices(RENDERERS)}.')
    if name == "raster":
        return rasterise
    from .backends.gl import draw_with_gl

    return draw_with_gl


@lru_cache(maxsize=1)
def sampler_of(origin: Origin) -> Sampler:
    return Sampler(origin.recipe.with_a_posture(), origin.seed, load_renderer(origin.renderer))


def _draw_samples(origin: Origin, rows: range, step: int) -> Iterator[dict[str, Array]]:
    return sample_pieces(sampler_of(origin), rows, step)


def _draw_clips(origin: Origin, rows: range, _step: int) -> Iterator[dict[str, Array]]:
    clips = clips_of(origin.recipe, origin.seed, rows)
    yield {CLIP_JOINTS: clips.joints, CLIP_SPANS: clips.spans}


def clip_count(recipe: Recipe, samples: int) -> int:
    """How many clips go with so many samples. Those of a recipe of gestures alone are its clips."""
    if recipe.gestures_alone:
        return samples
    return min(recipe.default_clips, -(-samples // _SAMPLES_A_CLIP))


def series_of(origin: Origin, samples: int, shard_samples: int | None = None) -> list[Series]:
    """The series of a corpus with so many rendered samples. Those come first."""
    sampler = sampler_of(origin)
    layout = Layout(SAMPLES, sample_specs(sampler), shard_samples or images_a_shard(sampler.shape))
    stills = Series(layout, 0 if origin.recipe.gestures_alone else samples, _draw_samples)
    if not origin.recipe.gestures:
        return [stills]
    repertoire_of(origin.recipe)  # An impossible posture is refused before anything is written.
    return [stills, Series(_CLIPS, clip_count(origin.recipe, samples), _draw_clips)]
