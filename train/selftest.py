"""A frame of each posture, by which a copy of a model can be tried without a camera."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Array, Floats
from ..core.camera import project
from ..core.frames.reader import Frame, FrameReader
from ..core.frames.stored_depth import stored_depth
from ..recognize.finders.clusters.hands import cut_out_hands
from ..recognize.model import Model
from ..recognize.recognizer import Recognizer
from ..render.recipe import CameraSettings, Recipe, SensorSettings, ViewSettings
from ..render.samples import CROP_MM, CROP_PX, Sampler

_TRIES = 6
_EASY = {
    "camera": CameraSettings(),
    "sensor": SensorSettings(model=("ideal",)),
    "views": ViewSettings(tilt=15, distance_mm=(500, 700)),
}


def rendered_frames(recipe: Recipe) -> Iterator[list[Frame]]:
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


def captured_frames(
    dataset: Path, frames: list[tuple[Path, int]], postures: int
) -> Iterator[list[Frame]]:
    """The first few frames of each posture in which there is a hand."""
    reader = FrameReader(dataset=dataset)
    for posture in range(postures):
        found: list[Frame] = []
        for frame in (reader.read(path) for path, label in frames if label == posture):
            found += [_around(frame, hand.points.mean(axis=0)) for hand in cut_out_hands(frame)[:1]]
            if len(found) == _TRIES:
                break
        yield found


def best_frames(model: Model, choices: Iterable[list[Frame]]) -> tuple[Array, Floats]:
    """For each posture, the depth and lens of that frame of its own which scores best."""
    recognizer, best = Recognizer(model), []
    for name, frames in zip(model.postures, choices, strict=True):
        hands = (recognizer.recognize(frame) for frame in frames)
        scores = [dict(found[0].candidates).get(name, 0) if found else -1 for found in hands]
        best.append(frames[int(np.argmax(scores))])
    depths = stored_depth(np.array([frame.depth for frame in best]))
    return depths, np.array([frame.camera.lens for frame in best])
