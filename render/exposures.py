"""From a clean render to a sample's images: its labels, its edges and what its sensor reads.

Hands fill little of a whole frame, so each step keeps to the rectangle in which it has work to do.
"""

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
    lenses: Floats  # as it is drawn
    sizes: Ints  # (n, 2): the width and height that it then fills
    hand_mm: Floats
    holding: Bools
    stored_lenses: Floats  # once a coarse crop is enlarged
    sensor: Ints  # index into SENSORS


@bare_kernel
def _round(image: Floats, out: Array, top: int, left: int) -> None:
    """`out` may get a few zeros to the right of the image."""
    for y in range(len(image)):
        for x in range(0, image.shape[1], LANES):
            whole = lanes.ints(lanes.load_within(image, (y, x)) + 0.5)
            lanes.store_within(out, (top + y, left + x), whole)


class Exposures:
    """The images of `count` of a batch's samples, which are filled in a few at a time."""

    def __init__(
        self,
        count: int,
        shape: tuple[int, int],
        whole: bool,
        labeller: Labeller | None = None,
        *,
        keep_clean: bool = False,
    ) -> None:
        self.shape, self.whole, self.labeller = shape, whole, labeller
        kinds = {"depth": "u2", "edges": "u1", "parts": "u1"}
        kinds |= {"instances": "u1"} if labeller else {}
        kinds |= {"clean_depth": "u2"} if keep_clean else {}
        self.images = {name: np.empty((count, *shape), kind) for name, kind in kinds.items()}
        self.depth, self.edges, self.parts = list(self.images.values())[:3]
        self.held_mm2, self._first, self._sensor = np.zeros(count), 0, Sensor(shape)

    def start_at(self, first: int) -> None:
        """From now on, hold the samples from this one on."""
        self._first = first

    def add(self, rows: slice, clean: Floats, codes: Bytes, sensing: Sensing) -> None:
        """These samples, from their renders, which are changed."""
        outlines = None if self.whole else depth_edges(clean)
        for k, i in enumerate(range(rows.start, rows.stop)):
            width, height = sensing.sizes[i].tolist()
            used = hands = slice(0, height), slice(0, width)
            if outlines is None:
                for name in self.images.keys() - {"parts"}:
                    self.images[name][i - self._first].fill(0)
                hands = window_around(codes[k] > SCENE_PART, _MARGIN_PX)
            edges = depth_edges(clean[k][hands][None])[0] if outlines is None else outlines[k][used]
            self._add(i, clean[k], codes[k], edges, used, hands, sensing)

    def _add(
        self,
        i: int,
        clean: Floats,
        codes: Bytes,
        edges: Bytes,
        used: Window,
        hands: Window,
        sensing: Sensing,
    ) -> None:
        """One image, which fills `used` of its render. `edges` are those in `hands`."""
        labels, at = codes[hands], i - self._first
        if self.labeller:
            labels[:], instances = self.labeller.decode(labels)
            self._put(self.images["instances"][at], instances, hands)
        if "clean_depth" in self.images:
            self._put_depth(self.images["clean_depth"][at], clean[used], used)

        read, window = clean[used], used
        if (faults := sensing.faults[i]) is not None:
            lens = sensing.lenses[i]
            sensing.masks.lose_forearm(i, clean, codes, lens)
            if self.whole:
                window = self._sensed_window(i, clean, hands, faults, sensing.masks)
            noise, hand_mm = sensing.noise_offsets[i], sensing.hand_mm[i]
            read = self._sensor.read(clean, window, faults, noise, lens[0], hand_mm)
            sensing.masks.clear_background(i, read, codes[window])
        if sensing.holding[i]:
            held = labels == HELD_PART
            self.held_mm2[at] = held.sum() * (sensing.hand_mm[i] / sensing.lenses[i, 0]) ** 2
            labels[held] = SCENE_PART
        self._put(self.edges[at], edges * (labels > SCENE_PART).view(np.uint8), hands)
        self._put(self.parts[at], codes[used], used)
        self._put_depth(self.depth[at], read, window)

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
