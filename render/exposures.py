"""From a clean render to a sample's images: its labels, its edges and what its sensor reads.

Hands fill little of a whole frame, so each step keeps to the rectangle in which it has work to do.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..core import lanes
from ..core.arrays import Array, Bools, Bytes, Floats, Ints, bare_kernel
from ..core.imaging.edges import depth_edges
from ..core.imaging.windows import Window, widened, window_around
from ..core.lanes import LANES
from ..handmodel.mesh import SCENE_PART
from .labels import HELD_PART, Labeller
from .sensors.artefacts import Faults, Sensor
from .sensors.masks import Masks

_MARGIN_PX = 4  # around the hands: for their edges, and for what a cleared background keeps
_SPREAD_PX = 16  # Faults move a reading less far, unless holes are filled.
_NOISE_MM = 80.0  # Nor do they bring one so much nearer.


class Sensing(NamedTuple):
    """How each of a batch's images is read."""

    faults: list[Faults | None]
    masks: Masks
    noise_offsets: Ints
    lenses: Floats
    hand_mm: Floats
    holding: Bools


@bare_kernel
def _round(image: Floats, out: Array, top: int, left: int) -> None:
    """`out` may get a few zeros to the right of the image."""
    for y in range(len(image)):
        for x in range(0, image.shape[1], LANES):
            whole = lanes.ints(lanes.load_within(image, (y, x)) + 0.5)
            lanes.store_within(out, (top + y, left + x), whole)


class Buffers(threading.local):
    """Memory that one batch's images leave to the next batch in the same thread.

    Getting fresh pages from the system would take a fifth of the time of a whole frame.
    """

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def zeros(self, name: str, shape: tuple[int, ...], dtype: type) -> Array:
        if name in self.arrays and self.arrays[name].shape == shape:
            self.arrays[name].fill(0)
        else:
            self.arrays[name] = np.zeros(shape, dtype)
        return self.arrays[name]


class Exposures:
    """A batch's images, which are filled in one by one."""

    def __init__(
        self,
        count: int,
        shape: tuple[int, int],
        whole: bool,
        labeller: Labeller | None = None,
        *,
        keep_clean: bool = False,
        buffers: Buffers | None = None,
    ) -> None:
        self.shape, self.whole, self.labeller = shape, whole, labeller
        zeros, batch = (buffers or Buffers()).zeros, (count, *shape)
        self.depth = zeros("depth", batch, np.uint16)
        self.edges, self.parts = zeros("edges", batch, np.uint8), zeros("parts", batch, np.uint8)
        self.labels = {"instances": zeros("instances", batch, np.uint8)} if labeller else {}
        if keep_clean:
            self.labels["clean_depth"] = zeros("clean_depth", batch, np.uint16)
        self.held_mm2 = np.zeros(count)
        self._sensor = Sensor(shape)

    def add(
        self, i: int, clean: Floats, codes: Bytes, size: Sequence[int], sensing: Sensing
    ) -> None:
        """Image `i`, which fills the top left `size` of a render. The render is changed."""
        used = slice(0, size[1]), slice(0, size[0])
        hands = window_around(codes > SCENE_PART, _MARGIN_PX) if self.whole else used
        outlines = depth_edges((clean[hands] if self.whole else clean)[None])[0]
        labels = codes[hands]
        if self.labeller:
            labels[:], instances = self.labeller.decode(labels)
            self._put(self.labels["instances"][i], instances, hands)
        if "clean_depth" in self.labels:
            self._put_depth(self.labels["clean_depth"][i], clean[used], used)

        read, window = clean[used], used
        if (faults := sensing.faults[i]) is not None:
            lens = sensing.lenses[i]
            sensing.masks.lose_forearm(i, clean, codes, lens)
            window = (
                self._sensed_window(i, clean, hands, faults, sensing.masks) if self.whole else used
            )
            noise, hand_mm = sensing.noise_offsets[i], sensing.hand_mm[i]
            read = self._sensor.read(clean, window, faults, noise, lens[0], hand_mm)
            sensing.masks.clear_background(i, read, codes[window])
        if sensing.holding[i]:
            held = labels == HELD_PART
            self.held_mm2[i] = held.sum() * (sensing.hand_mm[i] / sensing.lenses[i, 0]) ** 2
            labels[held] = SCENE_PART
        outlines = outlines[: labels.shape[0], : labels.shape[1]]
        self._put(self.edges[i], outlines * (labels > SCENE_PART).view(np.uint8), hands)
        self._put(self.parts[i], codes[used], used)
        self._put_depth(self.depth[i], read, window)

    def _sensed_window(
        self, i: int, clean: Floats, hands: Window, faults: Faults, masks: Masks
    ) -> Window:
        """The part of a whole frame outside which the sensor reads nothing."""
        if masks.margins_px[i] >= 0:
            return widened(hands, _SPREAD_PX + int(faults.fill_px), self.shape)
        if np.isinf(furthest := faults.furthest_mm):
            return slice(0, self.shape[0]), slice(0, self.shape[1])
        near = cv2.inRange(
            clean, np.array(1.0), np.array(min(furthest, masks.limits_mm[i] + _NOISE_MM))
        )
        return window_around(near.view(bool), _SPREAD_PX + int(faults.fill_px))

    def _enlarged(self, image: Array) -> Array:
        if self.whole or image.shape == self.shape:
            return image
        return cv2.resize(image, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def _put(self, out: Array, image: Array, window: Window) -> None:
        out[window if self.whole else ...] = self._enlarged(image)

    def _put_depth(self, out: Array, image: Floats, window: Window) -> None:
        _round(np.ascontiguousarray(self._enlarged(image)), out, window[0].start, window[1].start)
