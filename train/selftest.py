"""An icon and a test frame for each posture. The frames try a copy of a model without a camera."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import Array, Bytes, Floats
from ..core.camera import project
from ..core.frames import Frame
from ..core.imaging.shading import relief
from ..core.imaging.stored_depth import stored_depth
from ..recognize.finders import Finder
from ..recognize.pipeline import Pipeline
from ..render.portraits import portraits
from ..render.recipe import CameraSettings, Recipe, SensorSettings, ViewSettings
from ..render.samples import CROP_MM, CROP_PX, Sampler
from .labelled import Dataset
from .training import Training

_TRIES, _ICON_PX = 6, 128
_SURE = 0.999  # No other frame can score much better.
_EASY = {
    "camera": CameraSettings(),
    "sensor": SensorSettings(model=("ideal",)),
    "views": ViewSettings(tilt=15, distance_mm=(500, 700)),
}


class Pictures(NamedTuple):
    icons: Bytes
    test_depth: Array
    test_cameras: Floats


def _rendered_frames(recipe: Recipe) -> Iterator[list[Frame]]:
    """A few clean samples of each posture."""
    sampler = Sampler(replace(recipe, settings=recipe.settings.model_copy(update=_EASY)))
    for posture in range(len(recipe.names)):
        yield list(sampler.draw(posture + len(recipe.names) * np.arange(_TRIES)).frames())


def _around(frame: Frame, centre: Floats) -> Frame:
    """What a corpus would keep of a frame."""
    lens = frame.camera.lens
    scale = CROP_PX / CROP_MM * centre[2] / lens[:2]
    shift = (CROP_PX - 1) / 2 - scale * project(lens, centre)
    warp = np.column_stack([np.diag(scale), shift])
    depth = cv2.warpAffine(frame.depth, warp, (CROP_PX, CROP_PX), flags=cv2.INTER_NEAREST)
    return Frame.of(depth, np.append(scale * lens[:2], scale * lens[2:] + shift))


def _captured_frames(finder: Finder, dataset: Dataset, postures: int) -> Iterator[list[Frame]]:
    """The first few frames of each posture in which there is a hand."""
    reader = dataset.reader()
    for posture in range(postures):
        found: list[Frame] = []
        for frame in (reader.read(path) for path, label in dataset.frames if label == posture):
            found += [_around(frame, hand.crop_centre_mm) for hand in finder.find(frame)[:1]]
            if len(found) == _TRIES:
                break
        yield found


def _best(pipeline: Pipeline, posture: int, frames: list[Frame]) -> Frame:
    """The frame in which the posture scores best."""
    scores: list[float] = []
    for frame in frames:
        vectors = [pipeline.descriptor.vectors(hand.seen) for hand in pipeline.finder.find(frame)]
        own = [pipeline.scores(vector).postures[0, posture] for vector in vectors]
        scores.append(max(own, default=-1))
        if scores[-1] > _SURE:
            break
    return frames[int(np.argmax(scores))]


def _icon(depth: Array) -> Bytes:
    picture = 255.0 * relief(depth, CROP_MM / CROP_PX) * (depth > 0)
    return cv2.resize(picture, (_ICON_PX, _ICON_PX), interpolation=cv2.INTER_AREA).astype(np.uint8)


def pictures(training: Training, pipeline: Pipeline) -> Pictures:
    """From renders if there is a recipe, and otherwise from the dataset's frames."""
    generated, postures = training.generated, len(training.postures)
    if generated:
        candidates = _rendered_frames(generated.recipe)
    elif training.dataset:
        candidates = _captured_frames(pipeline.finder, training.dataset, postures)
    best = [_best(pipeline, posture, frames) for posture, frames in enumerate(candidates)]
    depths = stored_depth(np.array([frame.depth for frame in best]))
    if generated:
        icons = portraits(generated.recipe, np.arange(postures), _ICON_PX)
    else:
        icons = np.array([_icon(depth) for depth in depths])
    return Pictures(icons, depths, np.array([frame.camera.lens for frame in best]))
