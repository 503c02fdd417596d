"""Any hand's 21 joints in millimetres, whichever source it came from."""

from ..core.arrays import Floats
from ..handmodel import skeleton as sk
from .hand import Hand
from .joints.completion import completed
from .joints.hands import JointHand


def whole_joints(hand: Hand) -> Floats | None:
    """(21, 3) with none missing, or None from a model with no network.

    A hand that is tracked in pixels is given the reference hand's size, at its estimated place.
    """
    if not isinstance(hand, JointHand):
        return hand.joints_mm
    joints: Floats = completed(hand.tracked.joints[None])[0]
    if hand.tracked.in_pixels:
        joints = hand.centre_mm + (joints - sk.palm_centre(joints)) / (sk.hand_size(joints) + 1e-9)
    return joints
