"""The render of a posture that a model finds most like a frame's hand, and pictures of both."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Bytes, Floats, Ints
from ...core.camera import Camera, project
from ...core.draws import Draws
from ...core.frames.frame import Frame
from ...core.imaging.crop import CENTRE, EMPTY, Cube, crop
from ...core.imaging.shading import colourise
from ...handmodel import skeleton as sk
from ...recognize.model import Model
from ...recognize.recognizer import Hand
from ...render.backends.raster import rasterise
from ...render.hands import Hands, HandSampler
from ...render.recipe import Recipe
from ...render.samples import CROP_MM, CROP_PX
from ...render.scene.staging import hand_layer

_SHOWN = Cube(160, 260.0)
# Of a posture: the poses that are drawn, and the nearest of those that are rendered.
_POSES, _RENDERS = 1000, 24
_NEAR_MM, _FAR_MM = 70.0, 120.0


class Likeness(NamedTuple):
    picture: Bytes
    distance: float | None  # In the model's eigenspace. None for the model's own test frame.


def _centre(hand: Hand) -> Floats:
    return hand.centre_mm if hand.joints_mm is None else sk.crop_centre(hand.joints_mm)


def hand_picture(frame: Frame, hand: Hand) -> Bytes:
    """BGR: the hand at a fixed scale, as a camera turned towards it would see it."""
    return _picture(frame, frame.from_level(_centre(hand)))


def _picture(frame: Frame, centre: Floats) -> Bytes:
    codes = crop(frame.depth, frame.camera.lens, centre[None], _SHOWN)[0][0]
    away = float(np.linalg.norm(centre))
    depth = (away + (CENTRE - codes.astype(float)) * _SHOWN.side_mm / 254) * (codes > EMPTY)
    return colourise(depth, away - _NEAR_MM, away + _FAR_MM, _SHOWN.side_mm / _SHOWN.pixels)


def frame_picture(frame: Frame) -> Bytes:
    """BGR: the whole frame, no larger than a hand's picture."""
    readings = frame.depth[frame.depth > 0]
    near, far = np.percentile(readings, [1, 90]) if readings.size else (0, 0)
    picture = colourise(frame.depth, near, max(far, near + _FAR_MM), max(near, 1) / frame.camera.fx)
    size = np.maximum(np.array(frame.depth.shape) * _SHOWN.pixels // max(frame.depth.shape), 1)
    return np.asarray(cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA), np.uint8)


def _renders(sampler: HandSampler, indices: Ints, centre: Floats) -> list[Frame]:
    """These samples' hands at `centre`, alone and free of noise."""
    hands = sampler.draw(Draws.of(0, indices), indices, np.tile(centre, (len(indices), 1)))
    lens = Camera.centred(CROP_PX * centre[2] / CROP_MM, CROP_PX, CROP_PX).lens
    lens[2:] -= project(lens, centre) - lens[2:]
    lenses, sizes = np.tile(lens, (len(indices), 1)), np.full((len(indices), 2), CROP_PX)
    depths = rasterise([hand_layer(hands)], lenses, sizes, (CROP_PX, CROP_PX))[0]
    return [Frame.of(depth, lens) for depth in depths]


class Lookalikes:
    """A model keeps its recipe and no renders, so these are drawn anew where the hand stands."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._poses: dict[int, Hands] = {}

    @cached_property
    def _sampler(self) -> HandSampler | None:
        if not (data := self._model.provenance.get("recipe")):
            return None
        recipe = Recipe.from_dict(data, "the model's recipe")
        return HandSampler(recipe) if len(recipe.names) == len(self._model.postures) else None

    def _point(self, frame: Frame, centre: Floats) -> Floats | None:
        """Where in the eigenspace the hand at `centre` lies, if the model finds it."""
        pipeline = self._model.pipeline
        found = pipeline.finder.find_at(frame, centre)
        return (
            None
            if found is None
            else pipeline.space.locate(pipeline.descriptor.vectors(found.levelled(frame).seen))
        )

    def _shortlist(self, sampler: HandSampler, posture: int, hand: Hand) -> Ints:
        """The samples of a posture whose joints, or else whose axes, are nearest the hand's."""
        indices = posture + len(self._model.postures) * np.arange(_POSES)
        if posture not in self._poses:
            self._poses[posture] = sampler.draw(
                Draws.of(0, indices), indices, np.zeros((_POSES, 3))
            )
        poses = self._poses[posture]
        if hand.joints_mm is None:
            offsets = poses.rotation[..., 1:2] - hand.rotation[:, 1:2]
        else:
            offsets = poses.joints - (hand.joints_mm - _centre(hand))
        return np.asarray(indices[np.square(offsets).sum(axis=(1, 2)).argsort()[:_RENDERS]])

    def nearest(self, name: str, frame: Frame, hand: Hand | None) -> Likeness:
        """The nearest render of a posture. With no hand or no recipe, the model's test frame."""
        posture = self._model.postures.index(name)
        centre = frame.from_level(_centre(hand)) if hand else np.zeros(3)
        if hand and self._sampler and (own := self._point(frame, centre)) is not None:
            indices = self._shortlist(self._sampler, posture, hand)
            found = [
                (float(np.linalg.norm(point - own)), render)
                for render in _renders(self._sampler, indices, centre)
                if (point := self._point(render, centre)) is not None
            ]
            if found:
                distance, render = min(found, key=lambda pair: pair[0])
                return Likeness(_picture(render, centre), distance)
        return Likeness(frame_picture(self._model.test_frames[posture]), None)
