"""Elliptic Fourier descriptors of a silhouette (Kuhl and Giardina 1982)."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Bools, Floats
from ...core.imaging.crop import EMPTY
from ..detection import HandCrops
from .base import Descriptor


def coefficients(contour: Floats, harmonics: int) -> Floats:
    """(harmonics, 2, 2) for a closed (n, 2) polygon: rows for x and y, columns for cos and sin."""
    steps = np.diff(contour, axis=0, append=contour[:1])
    steps = steps[steps.any(axis=1)]
    lengths = np.linalg.norm(steps, axis=1)
    orders = np.arange(1, harmonics + 1)[:, None]
    phases = 2 * np.pi * orders * np.append(0, lengths.cumsum()) / lengths.sum()
    changes = np.diff(np.stack([np.cos(phases), np.sin(phases)], axis=-1), axis=1)
    scale = lengths.sum() / (2 * np.pi**2 * orders[..., None] ** 2)
    return np.asarray(scale * ((steps / lengths[:, None]).T @ changes))


def normalised(series: Floats, way: Floats) -> Floats:
    """Coefficients free of size, rotation and starting point.

    The outline starts at that end of its first ellipse to which the image direction `way` leads.
    """
    axes, sizes, starts = np.linalg.svd(series[0])
    sign = np.copysign(1, axes[:, 0] @ way)
    (x, y), phase = sign * axes[:, 0], np.arctan2(*sign * starts[0, ::-1])
    turns = phase * np.arange(1, len(series) + 1)
    cos, sin = np.cos(turns), np.sin(turns)
    shifts = np.moveaxis(np.array([[cos, -sin], [sin, cos]]), -1, 0)
    return np.asarray(np.array([[x, y], [-y, x]]) @ series @ shifts / sizes[0])


def silhouette_vector(mask: Bools, way: Floats, harmonics: int) -> Floats:
    """4 numbers a harmonic for the longest outline in `mask`, or zeros if there is none."""
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if len(outline := max(outlines, key=len, default=np.empty(0))) < 3:
        return np.zeros(4 * harmonics)
    return normalised(coefficients(outline[:, 0].astype(float), harmonics), way).ravel()


@dataclass(frozen=True)
class Fourier(Descriptor):
    """`size` harmonics of the hand's outline."""

    finders = ("clusters",)  # Only it cuts the hand out of its surroundings.
    default_size, sizes = 20, range(2, 51)
    reduced = False
    pose_weight = 0.1

    def describe(self, hands: HandCrops) -> Floats:
        pairs = zip(hands.crops > EMPTY, hands.pointing, strict=True)
        return np.array([silhouette_vector(mask, way[:2], self.size) for mask, way in pairs])
