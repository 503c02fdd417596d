"""Descriptors: the vectors by which hands are compared."""

import cv2
import numpy as np

from ...core.arrays import Bytes, Floats
from ...core.imaging.crop import EMPTY, behind_mm
from ...handmodel import skeleton as sk
from ..finders.clusters.pose import Sighting, compensated
from ..finders.network.networks import Readings
from ..stages import Stages
from .fourier import silhouette_vector
from .shape_context import crop_edges, shape_context

TAIL = 7
# A generated hand's extent, and twice its deviation: a unit counts as a turn of 60 degrees does.
_USUAL_MM, _EXTENT_MM = np.array([100, 12, 26, 39]), np.array([17, 8, 8, 9])
_BEHIND_MM = 70.0  # The pixel descriptor takes anything further behind the centre as background.
_HEIGHTS = np.clip(1 - behind_mm(np.arange(256)) / _BEHIND_MM, 0, 2)
_HOLE = np.ones((3, 3), np.uint8)  # Narrower gaps in a crop are lost pixels, not background.
_LEAST_READ = 0.3  # of a descriptor's pixel


def learned_vectors(readings: Readings) -> Floats:
    """The shape vector, then the three axes of the hand, mirrored into a right one.

    The axes keep apart postures that differ only by direction.
    """
    sign = 1 - 2 * readings.left[:, None, None]
    thumb = np.cross(readings.axes[:, 0], readings.axes[:, 1])[:, None] * sign
    axes = np.concatenate([thumb, readings.axes], axis=1)
    axes[..., :1] *= sign
    doubt = readings.doubt[:, sk.FINGERTIPS]
    return np.hstack([readings.shape, 2 * axes.reshape(-1, 9), doubt], dtype=np.float32)


def pixel_vectors(crops: Bytes, size: int, *, whole: bool) -> Floats:
    """Depth pixels at `size` squared, fading out towards the border, where the forearm lies.

    A pixel that was not read is NaN. Training needs `whole` vectors, and takes a neighbour's depth.
    """
    line = np.linspace(-1, 1, size, dtype=np.float32)
    vectors = np.empty((len(crops), size, size), np.float32)
    for codes, vector in zip(crops, vectors, strict=True):
        read = codes > EMPTY
        heights = _HEIGHTS[np.where(read, codes, cv2.morphologyEx(codes, cv2.MORPH_CLOSE, _HOLE))]
        known = (read | (heights == 0) | whole).astype(np.float32)
        total, share = (
            cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)
            for image in (heights * known, known)
        )
        vector[:] = total / np.where(share > _LEAST_READ, share, np.nan)
    fade = np.clip(2.2 - 2 * np.hypot(line, line[:, None]), 0, 1)
    return np.asarray(vectors * fade).reshape(len(crops), -1)


def describe_crops(stages: Stages, crops: Bytes, *, whole: bool) -> Floats:
    if stages.descriptor == "pixels":
        return pixel_vectors(crops, stages.size, whole=whole)
    return np.array([shape_context(edges) for edges in crop_edges(crops)])


def describe_readings(stages: Stages, readings: Readings) -> Floats:
    if stages.descriptor == "learned":
        return learned_vectors(readings)
    return describe_crops(stages, readings.crops, whole=False)


def tail(hand: Sighting, rotations: Floats) -> Floats:
    """(k, TAIL): the way that the hand points after each rotation, and then its size.

    Compensation erases the first, and the second tells a fist from a head or an elbow.
    """
    ways = rotations @ (hand.rotation[:, 1] @ hand.turn)
    return np.hstack([ways, np.tile((hand.extent - _USUAL_MM) / _EXTENT_MM, (len(ways), 1))])


def describe_sighting(stages: Stages, hand: Sighting, *, whole: bool = False) -> Floats:
    """(1, D): the hand's shape, and then its `tail`."""
    way = hand.rotation[:, 1] @ hand.turn
    if stages.descriptor == "fourier":
        shape = silhouette_vector(hand.crop > EMPTY, way[:2], stages.size)
    else:
        picture = compensated(hand) if stages.pca == "c" else hand.crop
        shape = pixel_vectors(picture[None], stages.size, whole=whole)[0]
    return np.concatenate([shape, tail(hand, np.eye(3)[None])[0]], dtype=np.float32)[None]
