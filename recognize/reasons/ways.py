"""How a hand's direction differs from a posture's."""

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import mirrored
from ...handmodel.directions import direction_word, tilts_deg
from ...handmodel.posture import SIDES, Posture
from .shown import Difference, Shown

_ERROR_DEG = 5.0
_AIMED_DEG = 25.0  # A thumb that is aimed turns its hand a little.
_OTHER_HAND = 500.0


class Ways:
    """The orientations of a posture's variants, for one hand, as those of a right hand."""

    def __init__(self, variants: tuple[Posture, ...], side: str, usual_tilt: float | None) -> None:
        """With no `usual_tilt`, the posture is seen from every direction."""
        self._variants, self._side = variants, side
        self._allowed = np.array([side in variant.sides for variant in variants])
        own = [v.orientations(side if side in v.sides else None) for v in variants]
        self._variant_of = np.repeat(range(len(own)), list(map(len, own)))
        self._orientations = np.concatenate(own)
        self._tilts = np.array([v.tilts(usual_tilt or 0) for v in variants])[self._variant_of]
        free = [usual_tilt is None or v.palm == v.pointing == "any" for v in variants]
        aimed = [bool(variant.thumb_pointing) for variant in variants]
        slack = _ERROR_DEG + _AIMED_DEG * np.array(aimed) + 180 * np.array(free)
        self._limits = self._tilts + slack[self._variant_of, None]
        self._firsts = np.searchsorted(self._variant_of, range(len(own)))

    def _tilted(self, hand: Shown) -> Floats:
        return abs(tilts_deg(hand.right_rotation, self._orientations))

    def misses(self, hand: Shown) -> Floats:
        """For each variant, the degrees by which the hand is turned too far."""
        over = np.maximum((self._tilted(hand) - self._limits).max(axis=1), 0)
        return np.where(self._allowed, np.minimum.reduceat(over, self._firsts), _OTHER_HAND)

    def difference(self, hand: Shown, variant: int) -> Difference:
        if not self._allowed[variant]:
            other = SIDES[1 - SIDES.index(self._side)]
            return Difference(_OTHER_HAND, f"side: `{self._side}`, but the recipe has `{other}`")
        tilted = self._tilted(hand)
        over = np.where(self._variant_of[:, None] == variant, tilted - self._limits, np.inf)
        axis = over[nearest := over.max(axis=1).argmin()].argmax()
        size, lateral = float(over[nearest, axis]), self._variants[variant].is_lateral
        wanted = mirrored(self._orientations[nearest], hand.is_left)
        words = [
            (
                key,
                *(direction_word(turn[:, i], lateral=lateral) for turn in (hand.rotation, wanted)),
            )
            for key, i in (("pointing", 1), ("palm", 2))
        ]
        if unlike := [f"{k}: `{a}`, but the recipe has `{b}`" for k, a, b in words if a != b]:
            return Difference(size, "; ".join(unlike))
        turned = f"turned {tilted[nearest, axis]:.0f}° in {('pitch', 'yaw', 'roll')[axis]}"
        return Difference(
            size, f"direction: {turned}, but `tilt` is {self._tilts[nearest, axis]:g}°"
        )
