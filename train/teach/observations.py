"""The hands in the frames that a user shows, each turned into a right hand of the usual size."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.frames.frame import Frame
from ...core.frames.raw import frame_or_error
from ...core.joints import JointFrame, TrackedHand
from ...core.transforms import MIRROR, mirrored
from ...handmodel import skeleton as sk
from ...handmodel.fitting import fit_joints
from ...recognize.detection import Detection
from ...recognize.finders.network.finder import NetworkFinder
from ...recognize.finders.network.networks import Networks
from ...recognize.inputs import Inputs
from ...recognize.joints.completion import completed

MOST_FRAMES = 200
_USUAL_ERROR_MM, _TRACKER_NOISE_MM = 10.0, 4.0
_TRACKER_DOUBT = 1.8  # Each tracker has a skeleton of its own, and a webcam only guesses depth.
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Observation:
    """One hand in one frame. A left hand is mirrored."""

    angles_deg: Floats
    joints: Floats  # (21, 3) mm in the hand's own frame, scaled to the reference hand's size
    rotation: Floats  # (3, 3) `camera_from_hand`
    left: bool
    unsure_mm: Floats  # (5,) how much larger each fingertip's error is likely to be than usual

    @classmethod
    def of(
        cls, angles_deg: Floats, joints: Floats, rotation: Floats, left: bool, errors_mm: Floats
    ) -> "Observation":
        """From joints and a rotation as recognition gives them."""
        rotation, joints = mirrored(rotation, left), joints * MIRROR if left else joints
        own = (joints - joints[sk.WRIST]) @ rotation / sk.hand_size(joints)
        unsure = np.fmax(errors_mm[sk.FINGERTIPS] - _USUAL_ERROR_MM, 0)
        return cls(angles_deg, own, rotation, left, unsure)


@dataclass(frozen=True, eq=False)
class Seen:
    """n hands that show one posture."""

    angles_deg: Floats
    joints: Floats
    doubt: float  # how large their errors are, beside those of the networks

    @classmethod
    def of(cls, hands: list[Observation], *, tracked: bool) -> "Seen":
        angles, joints = [hand.angles_deg for hand in hands], [hand.joints for hand in hands]
        return cls(np.array(angles), np.array(joints), _TRACKER_DOUBT if tracked else 1.0)

    @property
    def usual_deg(self) -> Floats:
        return np.asarray(np.median(self.angles_deg, axis=0))


def _tracked(hand: TrackedHand) -> Observation:
    joints = hand.joints / sk.hand_size(completed(hand.joints[None]))
    left = np.array([np.nan if hand.side is None else hand.side == "left"], float)
    fit = fit_joints(joints[None], left, limits=sk.LIMITS, noise_mm=_TRACKER_NOISE_MM)
    rotation = fit.linear[0] * (MIRROR if fit.left[0] else 1)
    angles, is_left = np.degrees(fit.angles[0]), bool(fit.left[0])
    return Observation.of(angles, fit.joints[0], rotation, is_left, fit.errors_mm[0])


def _detected(found: Detection) -> Observation:
    known = found.articulation
    assert known is not None  # The network finder always gives one.
    angles = np.array([known.angles_deg[name] for name in sk.ANGLES])
    errors = _USUAL_ERROR_MM * np.exp(found.seen.readings().uncertainty[0])
    return Observation.of(angles, known.joints_mm, found.rotation, known.side == "left", errors)


def observe(inputs: Inputs) -> Iterator[tuple[str, list[Observation]]]:
    """Each frame's name and its hands, clearest first. Of many frames, only some are read."""
    finder = NetworkFinder(Networks.load())
    for stored in inputs.sample(MOST_FRAMES):
        if isinstance(stored, JointFrame):
            if stored.error:
                _log.warning("%s", stored.error)
            else:
                yield stored.source, list(map(_tracked, stored.hands))
        elif isinstance(frame := frame_or_error(stored), Frame):
            found = (hand.levelled(frame) for hand in finder.find(frame))
            yield frame.source, list(map(_detected, found))
        else:
            _log.warning("%s", frame)
