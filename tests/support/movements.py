"""Hands that move along paths given by formulas, independently of the generator of clips."""

import numpy as np

from handfarm.handmodel import skeleton as sk

OPEN_HAND = sk.POINTS_MM[:21] * [1, -1, -1] + [0, 0, 600]
"""A flat right hand, upright with its palm to the camera."""


def along(times, *corners):
    """(times, 21, 3): the hand eases from each (time_s, x_mm, y_mm) to the next."""
    when, *places = np.transpose(corners)
    leg = np.interp(times, when, np.arange(len(when)))
    eased = np.floor(leg) + (1 - np.cos(np.pi * (leg % 1))) / 2
    x, y = (np.interp(eased, np.arange(len(when)), axis) for axis in places)
    return OPEN_HAND + np.column_stack([x, y, 0 * x])[:, None]


def uneven_times(seconds, fps, seed=0):
    frames = np.arange(round(seconds * fps))
    return (frames + np.random.default_rng(seed).uniform(-0.3, 0.3, len(frames))) / fps
