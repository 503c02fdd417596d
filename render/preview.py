"""Contact sheets of a recipe or a corpus."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import Array, Bytes, Floats, Ints
from ..core.camera import Camera
from ..core.draws import Draws
from ..core.imaging.pictures import check_picture_path, write_picture
from ..core.imaging.shading import caption, colourise, relief
from ..core.storage.files import refuse_foreign
from ..handmodel import skeleton as sk
from ..handmodel.mesh import Skin
from .backends.raster import rasterise
from .corpus.reader import Corpus, is_corpus
from .hands import Hands, HandSampler
from .label_pictures import draw_labels
from .motion.preview import is_our_animation, path_sheet, write_animation
from .recipe import HandSettings, Recipe, load_recipe
from .samples import CROP_PX, Sampler
from .scene.staging import hand_layer
from .stored import sample_arrays

_EXAMPLES, _FREE_ROWS, _MOST_POSTURES = 4, 12, 240
_SHOWN = ("depth", "camera", "joints", "angles")
_LABELS = ("instances", "keypoints", "visibility", "boxes", "hand_side")
_LABELLED_PX = 2 * CROP_PX
_PORTRAIT_MM, _DISTANCE_MM = 215.0, 800.0
PORTRAIT_CENTRE = 0.0, -8.0, _DISTANCE_MM
_FACING = np.diag([1.0, -1, -1])
_log = logging.getLogger(__name__)

Sample = Mapping[str, Array]


class _Tile(NamedTuple):
    picture: Bytes
    angles: Floats


def _plain_sampler(recipe: Recipe) -> HandSampler:
    """One that draws each posture's first variant on a bare right hand, the user's if given."""
    mesh = {key: value for key, value in recipe.settings.hands if "mesh" in key or key == "bones"}
    hands = HandSettings(side="right", vary=False).model_copy(update=mesh)
    first = {name: variants[:1] for name, variants in recipe.postures.items()}
    settings = recipe.settings.model_copy(update={"hands": hands})
    return HandSampler(replace(recipe, settings=settings, postures=first))


def portraits(recipe: Recipe, indices: Ints, pixels: int = CROP_PX) -> Bytes:
    """(n, pixels, pixels) grey pictures of the reference hand, held square to the camera."""
    sampler, centres = _plain_sampler(recipe), np.tile(PORTRAIT_CENTRE, (len(indices), 1))
    hands = sampler.draw(Draws.of(0, indices), indices, centres, posed_for_show=True)
    return lit_hands(hands, pixels, sampler.skin)


def _portraits_of(recipe: Recipe, angles: Floats, pixels: int) -> Bytes:
    """Portraits of these poses, with straight wrists."""
    sampler, count = _plain_sampler(recipe), len(angles)
    shapes = sampler.shapes(Draws.of(0, range(count)))
    angles = np.hstack([np.zeros((count, 2)), angles[:, 2:]])
    place = np.tile(_FACING, (count, 1, 1)), np.tile(PORTRAIT_CENTRE, (count, 1))
    hands = Hands.at(np.full(count, -1), shapes, angles, np.zeros(count, bool), *place)
    return lit_hands(hands, pixels, sampler.skin)


def lit_hands(hands: Hands, pixels: int, skin: Skin | None = None) -> Bytes:
    """(n, pixels, pixels) grey pictures of hands that stand at PORTRAIT_CENTRE."""
    size, count = 2 * pixels, len(hands.left)
    lens = Camera.centred(size * _DISTANCE_MM / _PORTRAIT_MM, size, size).lens
    lenses, sizes = np.tile(lens, (count, 1)), np.full((count, 2), size)
    depth = rasterise([hand_layer(hands, skin)], lenses, sizes, (size, size))[0]
    lit = [255 * relief(image, _PORTRAIT_MM / size) for image in depth]
    small = [cv2.resize(image, (pixels, pixels), interpolation=cv2.INTER_AREA) for image in lit]
    return np.array(small).astype(np.uint8)


def _picture(sample: Sample, height: int) -> Bytes:
    depth, z = sample["depth"], float(sk.crop_centre(sample["joints"])[2])
    picture = colourise(depth, z - 60, z + 150, z / sample["camera"][0])
    size = round(height * depth.shape[1] / depth.shape[0]), height
    tile = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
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
    fetch: Callable[[range], Sample], rows: range, step: int, labels: bool
) -> Iterator[_Tile]:
    for start in range(0, len(rows), step):
        arrays = fetch(rows[start : start + step])
        for i, angles in enumerate(arrays["angles"]):
            sample = {name: arrays[name][i] for name in (*_SHOWN, *(_LABELS if labels else ()))}
            yield _Tile(_picture(sample, _LABELLED_PX if labels else CROP_PX), angles)


def _opened(source: str | Path | Recipe) -> tuple[Recipe, Corpus | None]:
    if isinstance(source, str | Path) and is_corpus(source):
        return (corpus := Corpus.open(source)).recipe, corpus
    return load_recipe(source), None


def contact_sheet(source: str | Path | Recipe, *, labels: bool = False) -> Bytes:
    """In BGR: each posture with a few samples as a camera sees them, and each gesture's path."""
    return _sheet(*_opened(source), labels)


def _sheet(recipe: Recipe, corpus: Corpus | None, labels: bool) -> Bytes:
    sheets = [] if recipe.gestures_alone else [_posture_sheet(recipe, corpus, labels)]
    sheets += [path_sheet(recipe)] if recipe.gestures else []
    width = max(sheet.shape[1] for sheet in sheets)
    return np.vstack([np.pad(s, ((0, 0), (0, width - s.shape[1]), (0, 0))) for s in sheets])


def _posture_sheet(recipe: Recipe, corpus: Corpus | None, labels: bool) -> Bytes:
    fetch: Callable[[range], Sample]
    if corpus is None:
        every, fetch = range(sys.maxsize), partial(sample_arrays, _labelling_sampler(recipe))
    else:
        every, fetch = range(len(corpus)), partial(_stored, corpus, labels)
    names, height = recipe.names or [""] * _FREE_ROWS, _LABELLED_PX if labels else CROP_PX
    step = _EXAMPLES if recipe.settings.camera.frames == "whole" else CROP_PX
    if recipe.names:
        count = min(len(names), _MOST_POSTURES, len(every))
        rounds = [every[k * len(names) :][:count] for k in range(_EXAMPLES)]
        made = [tile for rows in rounds for tile in _tiles(fetch, rows, step, labels)]
        groups = [made[i::count] for i in range(count)]
        pictures = portraits(recipe, np.arange(count), height)
    else:  # Samples are shown in their order, so that a clip can be followed.
        made = list(_tiles(fetch, every[: _FREE_ROWS * _EXAMPLES], step, labels))
        groups = [made[i : i + _EXAMPLES] for i in range(0, len(made), _EXAMPLES)]
        pictures = _portraits_of(recipe, np.array([group[0].angles for group in groups]), height)
    strips = []
    for name, portrait, group in zip(names, pictures, groups, strict=False):
        tiles = [tile.picture for tile in group]
        tiles += [np.zeros_like(tiles[0])] * (_EXAMPLES - len(tiles))
        strip = np.hstack([portrait[..., None].repeat(3, axis=2), *tiles])
        if name:
            caption(strip, name, 0, height, 0.6)  # At the foot, it hides no fingertip.
        strips.append(np.pad(strip, ((2, 2), (4, 4), (0, 0))))
    columns = min(-(-len(strips) // 8), 3)
    strips += [np.zeros_like(strips[0])] * (-len(strips) % columns)
    return np.vstack([np.hstack(strips[i : i + columns]) for i in range(0, len(strips), columns)])


def preview(source: str | Path | Recipe, output: str | Path, *, labels: bool = False) -> list[Path]:
    """Write the contact sheet of a recipe or a corpus as a PNG, with `labels` over its pictures.

    Moving gestures are also played in a GIF of the same name. Gives the files that were written.
    """
    check_picture_path(sheet := Path(output))
    recipe, corpus = _opened(source)
    animations = [sheet.with_suffix(".gif")] if recipe.gestures else []
    for path in animations:
        refuse_foreign(path, is_our_animation, "animation")
    write_picture(sheet, _sheet(recipe, corpus, labels))
    for path in animations:
        write_animation(recipe, path)
    return [sheet, *animations]
