"""A hand as it is compared with a recipe."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import MIRROR, mirrored
from ...handmodel import skeleton as sk

_ROOT = np.array([sk.ANGLE["thumb_cmc"], *sk.MCP])
_SIDEWAYS = np.array([sk.ANGLE["thumb_abduction"], *sk.SPREAD])
_OUTER = np.array(
    [[sk.ANGLE["thumb_mcp"], sk.ANGLE["thumb_ip"]], *zip(sk.PIP, sk.DIP, strict=True)]
)


class Difference(NamedTuple):
    size: float  # in degrees or millimetres, which move a fingertip about as far
    text: str


@dataclass(frozen=True, eq=False)
class Shown:
    """In the camera's axes. Its properties are those of its mirror image if it is a left hand."""

    side: str | None
    rotation: Floats
    joints: Floats  # (21, 3) in any unit
    angles_deg: dict[str, float] | None

    @cached_property
    def is_left(self) -> bool:
        """A left hand's x axis points away from its thumb, even where its side is in doubt."""
        return bool((self.joints[5] - self.joints[17]) @ self.rotation[:, 0] < 0)

    @cached_property
    def right_rotation(self) -> Floats:
        return mirrored(self.rotation, True) if self.is_left else self.rotation

    @cached_property
    def own_joints(self) -> Floats:
        """In the hand's own frame, at the reference hand's size."""
        own = (self.joints - self.joints[sk.WRIST]) @ self.rotation
        return np.asarray((own * MIRROR if self.is_left else own) / (sk.hand_size(own) + 1e-9))

    @cached_property
    def degrees(self) -> Floats:
        """Every angle. Without a network's they are measured between the bones, or are NaN."""
        if self.angles_deg:
            return np.array([self.angles_deg[name] for name in sk.ANGLES])
        bones = np.diff(self.own_joints[sk.CHAINS[:, 1:]], axis=1) @ sk.DIGIT_FRAMES
        bones /= np.linalg.norm(bones, axis=2, keepdims=True) + 1e-9
        angles, (x, y, z) = np.full(len(sk.ANGLES), np.nan), bones[:, 0].T
        angles[_ROOT], angles[_SIDEWAYS] = np.arctan2(z, y), np.arcsin(x)
        inner, outer = bones[:, :-1], bones[:, 1:]
        towards_pad = inner[..., 1] * outer[..., 2] - inner[..., 2] * outer[..., 1]
        angles[_OUTER] = np.copysign(np.arccos((inner * outer).sum(axis=2)), towards_pad)
        return np.asarray(np.degrees(np.clip(angles, *sk.LIMITS)))
