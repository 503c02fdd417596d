"""Hands as a recogniser would report them, made up without one."""

import numpy as np

from handfarm.recognize.hand import Hand


def hand(posture, side="right", x=0.0, *, y=0.0, z=700.0, **scores):
    candidates = sorted(scores.items(), key=lambda pair: -pair[1]) or [(posture or "a", 0.0)]
    if posture and not scores:
        candidates = [(posture, 0.9)]
    return Hand(posture, candidates, 0.9, np.array([x, y, z], float), np.eye(3), side)
