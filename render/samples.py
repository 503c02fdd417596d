"""Finished samples: posed, drawn, sensed and edged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Bytes, Floats, Ints
from ..core.camera import project, unproject
from ..core.draws import Draws
from ..core.frames.frame import Frame
from ..handmodel import skeleton as sk
from . import views
from .backends.raster import Layer, Renderer, rasterise
from .corpus.layout import split
from .exposures import Exposures, Sensing
from .hands import Hands, HandSampler, people_of
from .labels import Labeller, in_front, keypoints_of
from .optics import Optics, optics_of
from .recipe import SENSORS, Recipe
from .replay import Replay
from .scene.props import furthest_depth
from .scene.staging import Shown, Stage, stage
from .sensors.artefacts import NOISE_FIELDS, TILE_PX
from .sensors.masks import Masks
from .sensors.models import draw_faults

SAMPLER = 3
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


def _crop_lenses(centres: Floats, pixels: Ints) -> Floats:
    """Lenses that show CROP_MM around each centre in `pixels` pixels."""
    focal = (pixels * centres[:, 2] / CROP_MM)[:, None]
    principal = (pixels[:, None] - 1) / 2 - focal * centres[:, :2] / centres[:, 2:]
    return np.column_stack([focal, focal, principal])


@dataclass(frozen=True, eq=False)
class _Shots:
    """A batch's scenes and cameras, ready to be drawn."""

    draws: Draws  # one stream a person
    stage: Stage
    lenses: Floats  # (n, 4) of the whole frames
    centres: Floats  # (n, 3) of the first hands
    usual_mm: Floats  # (n,) their depth, or in a clip their depth in its middle


class Sampler:
    """Makes a recipe's samples. Each depends on the seed and its index alone."""

    def __init__(self, recipe: Recipe, seed: int = 0, renderer: Renderer = rasterise) -> None:
        self.recipe, self.seed, self.renderer = recipe, seed, renderer
        self.hands, self.settings = HandSampler(recipe), recipe.settings
        camera = recipe.settings.camera
        self.whole = camera.frames == "whole"
        self.shape = (camera.height, camera.width) if self.whole else (CROP_PX, CROP_PX)
        self.most_hands = int(self.settings.hands.count[1]) + (not self.whole)
        """How many a corpus labels in an image. A crop may show the person's other hand."""

    @cached_property
    def replay(self) -> Replay | None:
        return Replay(self.hands, file) if (file := self.settings.poses.file) else None

    def people(self, indices: Ints) -> Ints:
        """The number of each sample's generated person."""
        return self.replay.people(indices) if self.replay else people_of(self.recipe, indices)

    def draw(self, indices: ArrayLike, hands: int = 1) -> Samples:
        """The samples with these indices. Whole frames may also show no hand, or up to four."""
        indices = np.asarray(indices, np.int64)
        shots = self._shots(indices, np.full(len(indices), hands), labelled=False)
        sensing, made = (
            self._sensing(indices, shots),
            Exposures(len(indices), self.shape, self.whole),
        )
        self._expose(shots.stage, sensing, slice(0, len(indices)), None, made)
        return Samples(
            made.depth, made.edges, made.parts, sensing.stored_lenses, sensing.sensor,
            shots.stage.placed[: shots.stage.most_shown], made.held_mm2,
        )  # fmt: skip

    def _counts(self, indices: Ints) -> Ints:
        least, most = self.settings.hands.count
        draws = Draws.of(self.seed, self.people(indices)).fork("count")
        return int(least) + draws.integers(most - least + 1)

    def stage(self, indices: ArrayLike) -> Stage:
        """The posed meshes of the samples that `draw_for_corpus` makes."""
        indices = np.asarray(indices, np.int64)
        return self._shots(indices, self._counts(indices), self.settings.labels_every_hand).stage

    def draw_for_corpus(
        self, indices: ArrayLike, step: int
    ) -> tuple[list[Shown], Iterator[dict[str, Array]]]:
        """The samples with the recipe's count of hands, its lens's distortion and its labels.

        Gives the hands, and then the images with their labels, `step` at a time in the same memory.
        """
        indices = np.asarray(indices, np.int64)
        shots = self._shots(indices, self._counts(indices), self.settings.labels_every_hand)
        return shots.stage.shown, self._pieces(shots.stage, self._sensing(indices, shots), step)

    def _pieces(self, scenes: Stage, sensing: Sensing, step: int) -> Iterator[dict[str, Array]]:
        count, optics, labeller = len(sensing.sizes), optics_of(self.settings.camera), None
        if self.settings.labels_every_hand:
            joints = np.zeros((count, self.most_hands, len(sk.JOINTS), 3))
            for k, shown in enumerate(scenes.shown):
                joints[shown.images, k] = shown.hands.points[:, : len(sk.JOINTS)]
            lenses = sensing.stored_lenses
            pixels = optics.project(in_front(joints)) if optics else keypoints_of(joints, lenses)
            labeller = Labeller(joints, pixels, cropped=not self.whole)
        clean = self.settings.labels.clean_depth
        made = Exposures(min(step, count), self.shape, self.whole, labeller, keep_clean=clean)
        for rows in split(slice(0, count), step):
            self._expose(scenes, sensing, rows, optics, made)
            piece = {name: own[: rows.stop - rows.start] for name, own in made.images.items()}
            piece |= labeller.labels(rows, piece["instances"]) if labeller else {}
            yield piece | {"camera": sensing.stored_lenses[rows], "sensor": sensing.sensor[rows]}

    def _shots(self, indices: Ints, counts: Ints, labelled: bool) -> _Shots:
        camera, replay, course = self.settings.camera, self.replay, None
        draws = Draws.of(self.seed, people := replay.people(indices) if replay else indices)
        size, distance = (camera.width, camera.height), self.settings.views.distance_mm
        lenses, centres = views.positions(draws, size, camera.focal, distance)
        if camera.calibration:
            pixels = project(lenses, centres)
            lenses = np.tile(camera.calibration.pinhole.lens, (len(indices), 1))
            centres = unproject(lenses, pixels, centres[:, 2])
        if replay:
            drawn = draws.fork("hand"), indices % replay.rows, centres
            first, course = replay.hands(*drawn), replay.course(*drawn)
            centres, usual = first.centre, (course or [first])[0].centre
        else:
            first, usual = self.hands.draw(draws.fork("hand"), indices, centres), centres
        scene = stage(
            self.hands, draws, people, usual, first, counts, course=course, labelled=labelled
        )
        return _Shots(draws, scene, lenses, centres, usual[:, 2])

    def _sensing(self, indices: Ints, shots: _Shots) -> Sensing:
        draws, lenses, centres = shots.draws, shots.lenses, shots.centres
        placed = shots.stage.placed
        sensor, count = self.settings.sensor, len(indices)
        sizes, drawn = np.tile(self.shape[::-1], (count, 1)), lenses
        if not self.whole:
            # A camera coarser than the crop is drawn and sensed at its own pitch, then enlarged.
            pixels = np.clip(CROP_MM * lenses[:, 0] / centres[:, 2], 8, CROP_PX).round().astype(int)
            sizes, drawn = np.column_stack([pixels, pixels]), _crop_lenses(centres, pixels)
            lenses = _crop_lenses(centres, np.full(count, CROP_PX))

        pitch_mm = (shots.usual_mm if self.whole else centres[:, 2]) / drawn[:, 0]
        chosen, faults = draw_faults(draws.fork("sensor"), sensor, shots.usual_mm, pitch_mm)
        masks = Masks.draw(draws.fork("masks"), placed, furthest_depth(placed), sensor)
        # The frames of a clip share all but their noise.
        noise = Draws.of(self.seed, indices).fork("noise") if self.replay else draws
        offsets = noise.integers(TILE_PX, NOISE_FIELDS, 2)
        holding = np.any([hand.holding for hand in placed], axis=0)
        models = np.array([SENSORS.index(model) for model in sensor.model])[chosen]
        return Sensing(faults, masks, offsets, drawn, sizes, centres[:, 2], holding, lenses, models)

    def _expose(
        self, scenes: Stage, sensing: Sensing, rows: slice, optics: Optics | None, made: Exposures
    ) -> None:
        """Draw these rows' scenes, and read them through the sensor model."""
        made.start_at(rows.start)
        for few in split(rows, max(_CACHED_PX // (self.shape[0] * self.shape[1]), 1)):
            layers = [layer for mesh in scenes.meshes for layer in mesh.layers(few)]
            if made.labeller:
                made.labeller.cast(few, layers)
            drawn = self._render(layers, sensing.lenses[few], sensing.sizes[few], optics)
            made.add(few, *drawn, sensing)

    def _render(
        self, layers: list[Layer], lenses: Floats, sizes: Ints, optics: Optics | None
    ) -> tuple[Floats, Bytes]:
        if optics is None:
            return self.renderer(layers, lenses, sizes, self.shape)
        shape, each = optics.pinhole_shape, (len(lenses), 1)
        depth, parts = self.renderer(
            layers, np.tile(optics.pinhole, each), np.tile(shape[::-1], each), shape
        )
        return optics.distorted(depth), optics.distorted(parts)
