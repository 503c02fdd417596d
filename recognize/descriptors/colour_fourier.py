"""EFD-B of Malassiotis and Strintzis 2008: Fourier descriptors of a silhouette from skin colour.

The paper trains its skin model in advance. A fixed model suits some skin tones and lights better
than others, so this one is learned anew from each hand: depth says which pixels are surely hand
and which are surely not, and colour decides those in between.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from ...core.arrays import Array, Bools, Bytes, Floats
from ...core.imaging.crop import CENTRE, EMPTY, HAND_CUBE
from ..detection import HandCrops
from .fourier import Fourier

_PIXEL_MM = HAND_CUBE.side_mm / HAND_CUBE.pixels
_RIM_MM = 5.0  # So much of the depth's outline may be wrong.
_REACH_MM = 20.0  # So much of a finger may have no depth.
_LEAST_PIXELS = 50
# Colours are logarithms of brightness, red over green and blue over green, less the hand's median.
_BIN_WIDTHS, _BINS = np.array([0.15, 0.03, 0.03]), 21
_SHADING_BINS = 1.5, 1.0, 1.0


def _colour_bins(rgb: Bytes, hand: Bools) -> Array:
    """Each pixel's cell in a histogram that is centred on the hand's own colour."""
    red, green, blue = np.log(np.moveaxis(rgb, 2, 0) + np.float32(1))
    colours = np.stack([(red + green + blue) / 3, red - green, blue - green], axis=-1)
    cells = np.rint((colours - np.median(colours[hand], axis=0)) / _BIN_WIDTHS).astype(int)
    return np.asarray((cells + _BINS // 2).clip(0, _BINS - 1) @ [_BINS**2, _BINS, 1])


def _density(bins: Array) -> Floats:
    counts = np.bincount(bins, minlength=_BINS**3).reshape([_BINS] * 3) / len(bins)
    return np.asarray(gaussian_filter(counts, _SHADING_BINS).ravel())


def _distance_mm(mask: Bools) -> Floats:
    """From each pixel of `mask` to the nearest one outside it."""
    return np.asarray(_PIXEL_MM * cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3))


def skin_silhouette(rgb: Bytes, by_depth: Bools, way: Floats) -> Bools:
    """The hand in a colour crop, given its mask `by_depth` and the `way` that its fingers point."""
    surely, near = _distance_mm(by_depth) > _RIM_MM, _distance_mm(~by_depth) <= _REACH_MM
    if min(surely.sum(), (~near).sum()) < _LEAST_PIXELS:
        return by_depth
    bins = _colour_bins(rgb, surely)
    skin = (_density(bins[surely]) > _density(bins[~near]))[bins]
    # The forearm is skin too, so the hand must not grow beyond its wrist.
    along = np.tensordot(way[::-1], np.indices(by_depth.shape), 1)
    hand = surely | (skin & near & (along >= along[by_depth].min()))
    _, pieces = cv2.connectedComponents(hand.view(np.uint8))
    return np.isin(pieces, pieces[surely])


@dataclass(frozen=True)
class ColourFourier(Fourier):
    """A hand with no colour picture, such as a render in a corpus, keeps its depth's outline."""

    def describe(self, hands: HandCrops) -> Floats:
        if hands.colours is None:
            return super().describe(hands)
        each = zip(hands.colours, hands.crops > EMPTY, hands.pointing, strict=True)
        masks = [skin_silhouette(rgb, mask, way[:2]) for rgb, mask, way in each]
        return super().describe(replace(hands, crops=np.where(masks, CENTRE, EMPTY)))
