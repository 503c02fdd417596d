"""Whether the image is upright.

The networks find hands in any direction. But people mostly hold theirs up, and a model names more
of them when the image is the right way up.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Floats
from ...core.frames.cameras.description import CameraFile
from ...core.frames.mount import ROTATIONS_DEG
from ..recognizer import Recognizer
from .findings import Problem
from .trials import Shot, Trial

_UPRIGHT = 0.5  # What pointing up counts for, beside being named.
_LEAST_GAIN = 0.35
# A hand may well be meant to point sideways, as in ASL's H, which is U when it is turned. So a
# quarter turn must also name more of the hands, where too few were.
_MORE_NAMED, _WELL_NAMED = 0.12, 0.8
_FEWEST_HANDS, _FEWEST_SHARE = 3, 0.3  # So many may be named by chance.
_NAMES = {90: "on its side", 180: "upside down", 270: "on its side"}


def _turned(shot: Shot, degrees: int) -> CameraFile:
    mount = shot.camera.mount
    return replace(shot.camera, mount=replace(mount, rotation=(mount.rotation + degrees) % 360))


def _named_and_upward(recognizer: Recognizer, trial: Trial) -> Floats:
    """(shots, 2): whether a frame's best hand is named, and how much it points up.

    A hand that holds something may point anywhere.
    """
    frames = (recognizer.recognize(shot.frame()) for shot in trial.shots)
    hands = (found[0] if found and not found[0].holding else None for found in frames)
    return np.array([(h.posture is not None, -h.rotation[1, 1]) if h else (0, 0) for h in hands])


def check_rotation(recognizer: Recognizer, stated: Trial) -> tuple[Trial, Problem] | None:
    if not stated.hands:
        return None
    shown = Trial([hand.shot for hand in stated.hands])
    seen = {
        degrees: _named_and_upward(recognizer, shown.changed(partial(_turned, degrees=degrees))).T
        for degrees in ROTATIONS_DEG
    }
    merits = {k: float(np.mean(named + _UPRIGHT * up)) for k, (named, up) in seen.items()}
    best = max(merits, key=merits.__getitem__)
    (before, up), (after, _) = seen[0], seen[best]
    more = before.mean() < min(after.mean() - _MORE_NAMED, _WELL_NAMED)
    enough = after.sum() >= max(_FEWEST_HANDS, _FEWEST_SHARE * len(after))
    hanging = best == 180 and up.mean() < -0.6 and after.mean() >= max(before.mean(), 0.5)
    if merits[best] - merits[0] < _LEAST_GAIN or not (hanging or (more and enough)):
        return None
    turned = stated.changed(partial(_turned, degrees=best))
    upward = ", and they point up" * bool(seen[best][1].mean() > 0.5)
    return turned, Problem(
        "rotation",
        f"The image seems to be {_NAMES[best]}. The model names {before.sum():.0f} of "
        f"{len(before)} hands as it is. With a rotation of {turned.shots[0].camera.mount.rotation} "
        f"it names {after.sum():.0f}{upward}.",
    )
