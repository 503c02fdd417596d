"""What the descriptor network reads of a hand."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Bytes, Floats
from ..core.transforms import MIRROR


class Readings(NamedTuple):
    """What the descriptor network reads in n hand crops, in the camera's frame."""

    crops: Bytes
    presence: Floats  # (n,) log odds that the crop shows a hand
    left: Floats  # (n,) probability that it is a left one
    joints: Floats  # (n, 21, 3) mm
    axes: Floats  # (n, 2, 3) the hand's y and z axes, shorter than 1 where it is unsure
    uncertainty: Floats  # (n, 21) log of each joint's expected error over 10 mm
    shape: Floats  # (n, size) the fingers' arrangement, whatever the side and the view
    angles: Floats  # (n, angles) radians
    # Networks of format 1 read none of these: they give even odds, and a size of 1.
    visible: Floats  # (n, 21) probability that each joint is in sight
    holding: Floats  # (n,) log odds that the hand holds something
    size: Floats  # (n,) over that of the reference hand

    def mirrored(self) -> "Readings":
        """The same hands in the frame's mirror image."""
        crops = np.ascontiguousarray(self.crops[..., ::-1])
        joints, axes = self.joints * MIRROR, self.axes * MIRROR
        return self._replace(crops=crops, left=1 - self.left, joints=joints, axes=axes)

    def turned(self, rotation: Floats) -> "Readings":
        """The same hands in other axes, to which the (3, 3) `rotation` leads."""
        return self._replace(joints=self.joints @ rotation.T, axes=self.axes @ rotation.T)

    def joined(self, other: "Readings") -> "Readings":
        """The mean with another reading of the same hands, unless it takes them for the other side.

        Halfway between a left palm and a right back lies no hand at all, so the surer one stands.
        """
        agree = (self.left > 0.5) == (other.left > 0.5)
        share = np.where(agree, 0.5, self.uncertainty.mean(axis=1) < other.uncertainty.mean(axis=1))
        pairs = zip(self._fields, self, other, strict=True)
        return self._replace(
            **{name: (b.T + share * (a - b).T).T for name, a, b in pairs if name != "crops"}
        )
