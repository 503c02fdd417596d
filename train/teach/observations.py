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
_TRACKER_NOISE_MM = 4.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Observation:
    """One hand in one frame. A left hand is mirrored."""

    angles_deg: Floats
    joints: Floats  # (21, 3) mm in the hand's own frame, scaled to the reference hand's size
    rotation: Floats  # (3, 3) `camera_from_hand`

    @classmethod
    def of(cls, angles_deg: Floats, joints: Floats, rotation: Floats, left: bool) -> "Observation":
        """From joints and a rotation as recognition gives them."""
        rotation, joints = mirrored(rotation, left), joints * MIRROR if left else joints
        own = (joints - joints[sk.WRIST]) @ rotation / sk.hand_size(joints)
        return cls(angles_deg, own, rotation)

    @classmethod
    def detected(cls, found: Detection) -> "Observation":
        known = found.articulation
        assert known is not None  # The network finder always gives one.
        angles = np.array([known.angles_deg[name] for name in sk.ANGLES])
        return cls.of(angles, known.joints_mm, found.rotation, known.side == "left")


def _tracked(hand: TrackedHand) -> Observation:
    joints = hand.joints / sk.hand_size(completed(hand.joints[None]))
    left = np.array([np.nan if hand.side is None else hand.side == "left"], float)
    fit = fit_joints(joints[None], left, limits=sk.LIMITS, noise_mm=_TRACKER_NOISE_MM)
    rotation = fit.linear[0] * (MIRROR if fit.left[0] else 1)
    return Observation.of(np.degrees(fit.angles[0]), fit.joints[0], rotation, bool(fit.left[0]))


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
            yield frame.source, list(map(Observation.detected, found))
        else:
            _log.warning("%s", frame)
