"""Contact sheets of a recipe or a corpus."""

from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Array, Bytes, Floats, Ints
from ..core.camera import Camera
from ..core.draws import Draws
from ..core.imaging.pictures import check_picture_path, write_picture
from ..core.imaging.shading import caption, colourise, relief
from ..handmodel.skeleton import crop_centre
from .backends.raster import rasterise
from .corpus.reader import Corpus, is_corpus
from .hands import Hands, HandSampler
from .recipe import HandSettings, Recipe, load_recipe
from .samples import CROP_PX, Sampler
from .scene.staging import hand_layer

_EXAMPLES, _FREE_ROWS, _MOST_POSTURES = 4, 12, 240
_SHOWN = ("depth", "camera", "joints")
_PORTRAIT_MM, _DISTANCE_MM = 215.0, 800.0
PORTRAIT_CENTRE = 0.0, -8.0, _DISTANCE_MM


def portraits(recipe: Recipe, indices: Ints, pixels: int = CROP_PX) -> Bytes:
    """(n, pixels, pixels) grey pictures of the reference hand, held square to the camera."""
    plain = {"hands": HandSettings(side="right", vary=False)}
    first = {name: variants[:1] for name, variants in recipe.postures.items()}
    sampler = HandSampler(Recipe(recipe.source, recipe.settings.model_copy(update=plain), first))
    centres = np.tile(PORTRAIT_CENTRE, (len(indices), 1))
    return lit_hands(
        sampler.draw(Draws.of(0, indices), indices, centres, posed_for_show=True), pixels
    )


def lit_hands(hands: Hands, pixels: int) -> Bytes:
    """(n, pixels, pixels) grey pictures of hands that stand at PORTRAIT_CENTRE."""
    size, count = 2 * pixels, len(hands.left)
    lens = Camera.centred(size * _DISTANCE_MM / _PORTRAIT_MM, size, size).lens
    lenses, sizes = np.tile(lens, (count, 1)), np.full((count, 2), size)
    depth = rasterise([hand_layer(hands)], lenses, sizes, (size, size))[0]
    lit = [255 * relief(image, _PORTRAIT_MM / size) for image in depth]
    small = [cv2.resize(image, (pixels, pixels), interpolation=cv2.INTER_AREA) for image in lit]
    return np.array(small).astype(np.uint8)


def _tile(depth: Array, lens: Floats, joints: Floats) -> Bytes:
    z = float(crop_centre(joints)[2])
    picture = colourise(depth, z - 60, z + 150, z / lens[0])
    size = round(CROP_PX * depth.shape[1] / depth.shape[0]), CROP_PX
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def contact_sheet(source: str | Path | Recipe) -> Bytes:
    """For each posture, the hand itself and a few samples as a camera sees them, in BGR."""
    corpus = Corpus.open(source) if isinstance(source, str | Path) and is_corpus(source) else None
    recipe = corpus.recipe if corpus else load_recipe(source)
    sampler, names = Sampler(recipe), recipe.names or [""] * _FREE_ROWS
    sampler.hands.check()
    shown = np.arange(min(len(names), _MOST_POSTURES, len(corpus) if corpus else len(names)))
    strips, count = [], len(names) * _EXAMPLES
    stored = [corpus.read(name, slice(count)) for name in _SHOWN] if corpus else []
    for row, portrait in zip(shown, portraits(recipe, shown), strict=True):
        indices = row + len(names) * np.arange(_EXAMPLES)
        if corpus:
            tiles = list(map(_tile, *(array[indices[indices < len(corpus)]] for array in stored)))
        else:
            made = sampler.draw(indices)
            tiles = list(map(_tile, made.depth, made.lenses, made.hands[0].joints))
        tiles += [np.zeros_like(tiles[0])] * (_EXAMPLES - len(tiles))
        strip = np.hstack([portrait[..., None].repeat(3, axis=2), *tiles])
        if names[row]:
            caption(strip, names[row], 0, CROP_PX, 0.6)  # At the foot, it hides no fingertip.
        strips.append(np.pad(strip, ((2, 2), (4, 4), (0, 0))))
    columns = min(-(-len(strips) // 8), 3)
    strips += [np.zeros_like(strips[0])] * (-len(strips) % columns)
    return np.vstack([np.hstack(strips[i : i + columns]) for i in range(0, len(strips), columns)])


def preview(source: str | Path | Recipe, output: str | Path) -> None:
    """Write the contact sheet of a recipe or a corpus as a PNG."""
    check_picture_path(Path(output))
    write_picture(Path(output), contact_sheet(source))
