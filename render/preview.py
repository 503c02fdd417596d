"""Contact sheets of a recipe or a corpus."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import Array, Bytes, Floats
from ..core.draws import Draws
from ..core.imaging.pictures import write_picture
from ..core.imaging.shading import caption, colourise
from ..core.storage.files import refuse_foreign
from ..handmodel import skeleton as sk
from ..handmodel.mesh import Skin
from .corpus.reader import Corpus, is_corpus
from .generate import whole_number
from .hands import Hands, HandSampler
from .label_pictures import draw_labels
from .motion.preview import is_our_animation, path_sheet, write_animation
from .portraits import (
    centres,
    from_the_front,
    from_the_side,
    is_end_on,
    lit_hands,
    plain_sampler,
    typical_hand,
)
from .recipe import Recipe, load_recipe
from .samples import CROP_PX, Sampler
from .stored import sample_arrays

SIZE_PX = 160

_EXAMPLES, _FREE_ROWS, _MOST_POSTURES = 4, 12, 240
_SHOWN = ("depth", "camera", "joints", "angles")
_LABELS = ("instances", "keypoints", "visibility", "boxes", "hand_side")
_SIZES_PX, _MOST_ANIMATED_PX = (48, 1024), 320
_MOST_PIXELS = 80_000_000  # Many programs refuse to open a larger picture.
_FACING = np.diag([1.0, -1, -1])
_log = logging.getLogger(__name__)

Sample = Mapping[str, Array]


class _Tile(NamedTuple):
    picture: Bytes
    angles: Floats


def _posed(sampler: HandSampler, angles: Floats) -> Hands:
    """A hand in this pose, with a straight wrist and its palm to the camera."""
    angles, shapes = np.append([0, 0], angles[2:])[None], sampler.shapes(Draws.of(0, [0]))
    return Hands.at(np.full(1, -1), shapes, angles, np.zeros(1, bool), _FACING[None], centres(1))


def _two_sides(hand: Hands, size: int, skin: Skin) -> list[Bytes]:
    front, side = (
        cv2.cvtColor(lit_hands(view(hand), size, skin)[0], cv2.COLOR_GRAY2BGR)
        for view in (from_the_front, from_the_side)
    )
    if is_end_on(hand)[0]:
        caption(front, "from above", size, 0, 0.4 * _text_scale(size))
    return [front, side]


def _text_scale(size: int) -> float:
    return float(np.sqrt(size / SIZE_PX))


def depth_tile(depth: Array, z_mm: float, focal: float, height: int) -> Bytes:
    """Depth in colours that suit a hand at the distance `z_mm`."""
    picture = colourise(depth, z_mm - 60, z_mm + 150, z_mm / focal)
    size = round(height * depth.shape[1] / depth.shape[0]), height
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def _picture(sample: Sample, height: int) -> Bytes:
    z_mm = float(sk.crop_centre(sample["joints"])[2])
    tile = depth_tile(sample["depth"], z_mm, sample["camera"][0], height)
    return draw_labels(tile, sample) if "keypoints" in sample else tile


def _stored(corpus: Corpus, labels: bool, rows: range) -> Sample:
    wanted = slice(rows.start, rows.stop)
    arrays = {name: corpus.read(name, wanted) for name in _SHOWN}
    return arrays | corpus.labels(wanted, arrays) if labels else arrays


def _labelling_sampler(recipe: Recipe) -> Sampler:
    wanted = recipe.settings.labels.model_copy(update={"every_hand": True, "clean_depth": False})
    settings = recipe.settings.model_copy(update={"labels": wanted})
    sampler = Sampler(replace(recipe, settings=settings))
    sampler.hands.check()
    if replay := sampler.replay:
        reached = replay.reached(np.arange(min(replay.rows, _FREE_ROWS * _EXAMPLES))).within_reach
        if not reached.all():
            _log.warning("%s", replay.out_of_reach(np.flatnonzero(~reached), len(reached)))
    return sampler


def _tiles(
    fetch: Callable[[range], Sample], rows: range, step: int, labels: bool, size: int
) -> Iterator[_Tile]:
    for start in range(0, len(rows), step):
        arrays = fetch(rows[start : start + step])
        for i, angles in enumerate(arrays["angles"]):
            sample = {name: arrays[name][i] for name in (*_SHOWN, *(_LABELS if labels else ()))}
            yield _Tile(_picture(sample, size), angles)


def _opened(source: str | Path | Recipe) -> tuple[Recipe, Corpus | None]:
    if isinstance(source, str | Path) and is_corpus(source):
        return (corpus := Corpus.open(source)).recipe, corpus
    return load_recipe(source), None


def tile_size(size: int | None, rows: int, labels: bool = False) -> int:
    """The side of each picture on a sheet of so many rows, in pixels."""
    if size is None:
        return 2 * SIZE_PX if labels else SIZE_PX
    fitting = int(np.sqrt(_MOST_PIXELS / ((_EXAMPLES + 2) * rows)))
    return whole_number("`size=`", size, _SIZES_PX[0], min(_SIZES_PX[1], fitting))


def contact_sheet(
    source: str | Path | Recipe, *, labels: bool = False, size: int | None = None
) -> Bytes:
    """In BGR: each posture from two sides and as cameras see it, and each gesture's path."""
    return _sheet(*_opened(source), labels, size)


def _sheet(recipe: Recipe, corpus: Corpus | None, labels: bool, size: int | None) -> Bytes:
    rows = min(len(recipe.names), _MOST_POSTURES) + len(recipe.gestures) or _FREE_ROWS
    size = tile_size(size, rows, labels)
    sheets = [] if recipe.gestures_alone else [_posture_sheet(recipe, corpus, labels, size)]
    sheets += [path_sheet(recipe, size)] if recipe.gestures else []
    width = max(sheet.shape[1] for sheet in sheets)
    return np.vstack([np.pad(s, ((0, 0), (0, width - s.shape[1]), (0, 0))) for s in sheets])


def sheet_of(names: Sequence[str], rows: Iterable[list[Bytes]]) -> Bytes:
    """Rows of BGR pictures of one height, each under its name, in up to three columns."""
    strips = []
    for name, pictures in zip(names, rows, strict=False):
        strip = np.hstack(pictures)
        if name:  # At the foot, it hides no fingertip.
            caption(strip, name, 0, len(strip), 0.6 * _text_scale(len(strip)))
        strips.append(np.pad(strip, ((2, 2), (4, 4), (0, 0))))
    columns = min(-(-len(strips) // 8), 3)
    strips += [np.zeros_like(strips[0])] * (-len(strips) % columns)
    return np.vstack([np.hstack(strips[i : i + columns]) for i in range(0, len(strips), columns)])


def _posture_sheet(recipe: Recipe, corpus: Corpus | None, labels: bool, size: int) -> Bytes:
    fetch: Callable[[range], Sample]
    if corpus is None:
        every, fetch = range(sys.maxsize), partial(sample_arrays, _labelling_sampler(recipe))
    else:
        every, fetch = range(len(corpus)), partial(_stored, corpus, labels)
    names, sampler = recipe.names or [""] * _FREE_ROWS, plain_sampler(recipe)
    step = _EXAMPLES if recipe.settings.camera.frames == "whole" else CROP_PX
    if recipe.names:
        if (count := min(len(names), _MOST_POSTURES, len(every))) < len(names):
            _log.warning("%s: only its first %d postures are drawn.", recipe.source, count)
        rounds = [every[k * len(names) :][:count] for k in range(_EXAMPLES)]
        made = [tile for rows in rounds for tile in _tiles(fetch, rows, step, labels, size)]
        groups = [made[i::count] for i in range(count)]
        hands = [typical_hand(sampler, posture) for posture in range(count)]
    else:  # Samples are shown in their order, so that a clip can be followed.
        made = list(_tiles(fetch, every[: _FREE_ROWS * _EXAMPLES], step, labels, size))
        groups = [made[i : i + _EXAMPLES] for i in range(0, len(made), _EXAMPLES)]
        hands = [_posed(sampler, group[0].angles) for group in groups]

    def row(hand: Hands, group: list[_Tile]) -> list[Bytes]:
        blanks = [np.zeros_like(group[0].picture)] * (_EXAMPLES - len(group))
        return [*_two_sides(hand, size, sampler.skin), *(tile.picture for tile in group), *blanks]

    return sheet_of(names, map(row, hands, groups))


def write_preview(
    source: str | Path | Recipe, sheet: Path, *, labels: bool = False, size: int | None = None
) -> list[Path]:
    """Write the contact sheet and, if there are gestures, a GIF. Gives the files."""
    recipe, corpus = _opened(source)
    animations = [sheet.with_suffix(".gif")] if recipe.gestures else []
    for path in animations:
        refuse_foreign(path, is_our_animation, "animation")
    write_picture(sheet, _sheet(recipe, corpus, labels, size))
    for path in animations:
        write_animation(recipe, path, min(size or SIZE_PX, _MOST_ANIMATED_PX))
    return [sheet, *animations]
