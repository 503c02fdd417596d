"""Finished samples: posed, drawn, sensed and edged."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Bytes, Floats, Ints, kernel
from ..core.draws import Draws
from ..core.frames.reader import Frame
from ..core.imaging.edges import depth_edges
from ..handmodel.mesh import SCENE_PART
from . import views
from .backends.raster import Renderer, rasterise
from .hands import Hands, HandSampler
from .recipe import SENSORS, Recipe
from .scene.props import furthest_depth
from .scene.staging import HELD_PART, stage
from .sensors.artefacts import NOISE_FIELDS, TILE_PX, sense
from .sensors.masks import Masks
from .sensors.models import draw_faults

SAMPLER = 2
"""The sampler's version. Any change to what a recipe, a seed and an index give must raise it."""
CROP_PX, CROP_MM = 128, 300.0
_CACHED_PX = 8 * CROP_PX**2  # Images are made so many pixels at a time, to stay in the cache.


@dataclass(frozen=True, eq=False)
class Samples:
    """A batch. Each image is an ordinary depth frame with a pinhole camera of its own."""

    depth: Array  # (n, H, W) uint16 mm
    edges: Bytes
    parts: Bytes
    lenses: Floats  # (n, 4) fx, fy, cx, cy
    sensor: Ints  # (n,) index into SENSORS
    hands: list[Hands]  # one entry for each hand that the images show
    held_mm2: Floats  # (n,) how much is seen of what the hands hold

    def frames(self) -> Iterator[Frame]:
        """Each image as recognition takes it."""
        for depth, lens in zip(self.depth, self.lenses, strict=True):
            yield Frame.of(depth, lens)


@kernel
def _round(image: Floats, out: Array) -> None:
    height, width = out.shape
    for y in range(height):
        for x in range(width):
            out[y, x] = np.int32(image[y, x] + np.float32(0.5))


def _crop_lenses(centres: Floats, pixels: Ints) -> Floats:
    """Lenses that show CROP_MM around each centre in `pixels` pixels."""
    focal = (pixels * centres[:, 2] / CROP_MM)[:, None]
    principal = (pixels[:, None] - 1) / 2 - focal * centres[:, :2] / centres[:, 2:]
    return np.column_stack([focal, focal, principal])


class Sampler:
    """Makes a recipe's samples. Each depends on the seed and its index alone."""

    def __init__(self, recipe: Recipe, seed: int = 0, renderer: Renderer = rasterise) -> None:
        self.recipe, self.seed, self.renderer = recipe, seed, renderer
        self.hands = HandSampler(recipe)
        camera = recipe.settings.camera
        self.whole = camera.frames == "whole"
        self.shape = (camera.height, camera.width) if self.whole else (CROP_PX, CROP_PX)

    def draw(self, indices: ArrayLike, hands: int = 1) -> Samples:
        """The samples with these indices. Whole frames may also show no hand, or up to four."""
        indices = np.asarray(indices, np.int64)
        draws, settings = Draws.of(self.seed, indices), self.recipe.settings
        size = settings.camera.width, settings.camera.height
        lenses, centres = views.positions(
            draws, size, settings.camera.focal, settings.views.distance_mm
        )

        placed, posed = stage(self.hands, draws, indices, centres, hands, cropped=not self.whole)

        sizes, drawn = np.tile(size, (len(indices), 1)), lenses
        if not self.whole:
            # A camera coarser than the crop is drawn and sensed at its own pitch, then enlarged.
            pixels = np.clip(CROP_MM * lenses[:, 0] / centres[:, 2], 8, CROP_PX).round().astype(int)
            sizes, drawn = np.column_stack([pixels, pixels]), _crop_lenses(centres, pixels)
            lenses = _crop_lenses(centres, np.full(len(indices), CROP_PX))

        chosen, faults = draw_faults(
            draws.fork("sensor"), settings.sensor, centres[:, 2], centres[:, 2] / drawn[:, 0]
        )
        masks = Masks.draw(draws.fork("masks"), placed, furthest_depth(placed), settings.sensor)
        holding = np.any([hand.holding for hand in placed], axis=0)
        offsets, held_mm2 = draws.integers(TILE_PX, NOISE_FIELDS, 2), np.zeros(len(indices))
        depth = np.empty((len(indices), *self.shape), np.uint16)
        edges, parts = np.empty((2, *depth.shape), np.uint8)
        step = max(_CACHED_PX // (self.shape[0] * self.shape[1]), 1)
        for start in range(0, len(indices), step):
            rows = slice(start, min(start + step, len(indices)))
            layers = [layer for mesh in posed for layer in mesh.layers(rows)]
            clean, parts[rows] = self.renderer(layers, drawn[rows], sizes[rows], self.shape)
            for i, (width, height) in enumerate(sizes[rows].tolist(), start):
                image, labels = clean[i - start, :height, :width], parts[i, :height, :width]
                outlines = depth_edges(clean[i - start, None])[0]
                if (own := faults[i]) is not None:
                    masks.lose_forearm(i, image, labels, drawn[i])
                    image = sense(image, own, offsets[i], drawn[i, 0], centres[i, 2], self.shape)
                    masks.clear_background(i, image, labels)
                if holding[i]:
                    held = labels == HELD_PART
                    held_mm2[i] = held.sum() * (centres[i, 2] / drawn[i, 0]) ** 2
                    labels[held] = SCENE_PART
                np.multiply(outlines, (parts[i] > SCENE_PART).view(np.uint8), edges[i])
                if image.shape != self.shape:
                    image, parts[i] = self._enlarge(image), self._enlarge(labels)
                    edges[i] = self._enlarge(edges[i, :height, :width])
                _round(image, depth[i])
        sensors = np.array([SENSORS.index(model) for model in settings.sensor.model])[chosen]
        return Samples(depth, edges, parts, lenses, sensors, placed[:hands], held_mm2)

    def _enlarge(self, image: Array) -> Array:
        return cv2.resize(image, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
