"""How a hand's digits differ from a posture's."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.forms import Forms
from ...handmodel.posture import Posture, ThumbTable
from .shown import Difference, Shown

_JOINTS = {
    "mcp": "knuckle", "pip": "middle joint", "dip": "last joint", "ip": "last joint",
    "cmc": "base", "abduction": "abduction", "spread": "spread", "flexion": "flexion",
    "deviation": "deviation",
}  # fmt: skip
_PARTS = [name.split("_") for name in sk.ANGLES]
# Last joints are read least surely, and a little spread moves a fingertip far.
_WEIGHTS = np.array([{"dip": 0.4, "ip": 0.6, "spread": 1.5}.get(own, 1.0) for _, own in _PARTS])
_WEIGHTS[[sk.ANGLE[k] for k in ("thumb_twist", "thumb_spread", "ring_cup", "little_cup")]] = 0
_CLOSED_DEG = 70  # A finger whose middle joint bends further shows no spread.
_FLESH_MM = 18.0  # between the bones of a thumb and of a finger that it touches
_ERROR_DEG, _ERROR_MM = 3.0, 10.0
_CHAINS = np.column_stack([[sk.WRIST] * 5, sk.CHAINS[:, 1:]])


def _along(digits: Floats, spans: Floats) -> Floats:
    """(rows, 3, 21): the joints' weights in three points of each span of each digit."""
    places = np.linspace(spans[:, 0], spans[:, 1], 3).T
    weights = np.maximum(1 - abs(places[..., None] - np.arange(5)), 0)
    return np.asarray(weights @ np.eye(len(sk.JOINTS))[_CHAINS[digits.astype(int)]])


def _word(variant: Posture, digit: str, joint: str) -> str:
    """What sets this joint's range, and a verb."""
    word = getattr(variant, digit)
    by_spread = joint == "spread" or (variant.spread == "crossed" and digit in sk.FINGERS[:2])
    if by_spread and f"{digit}_{joint}" not in variant.degrees():
        word = variant.spread
    return f"`{word}` is" if isinstance(word, str) else "the recipe has"


class Shapes:
    """The ranges of each way to form a posture: a row for each variant and place of the thumb."""

    def __init__(self, variants: tuple[Posture, ...]) -> None:
        forms, self._variants = Forms.of(variants), variants
        self.variant_of = np.repeat(range(len(variants)), np.diff(forms.first_row))
        spans = np.sort(forms.spans)
        spans[..., 0] -= forms.lag
        self._spans = np.degrees(np.clip(spans, *sk.LIMITS[..., None]))
        # An angle that contact may push anywhere, or that follows the view, has no range.
        free = (forms.bounds == sk.LIMITS.T).all(axis=2) & np.isin(range(len(_PARTS)), sk.THUMB)
        free[:, sk.SPREAD] = forms.gathered | (self._spans[:, sk.PIP].mean(axis=2) > _CLOSED_DEG)
        free[:, :2] = True
        for row, variant in enumerate(self.variant_of):
            for name, span in variants[variant].wrist_degrees().items():
                self._spans[row, sk.ANGLE[name]], free[row, sk.ANGLE[name]] = span, False
        self._weights = _WEIGHTS * ~free
        self._fingers, self._gaps_mm = forms.goals[:, 0], forms.goals[:, 5:7]
        on_finger = _along(self._fingers, forms.goals[:, 1:3])
        on_thumb = _along(0 * self._fingers, forms.goals[:, 7:9])
        self._between = (on_finger[:, None] - on_thumb[:, :, None]).reshape(len(spans), 9, -1)

    def misses(self, hand: Shown) -> tuple[Floats, Floats]:
        """How far each row's angles, and last its thumb's place, are out. And that thumb's gap."""
        low, high = self._spans[..., 0], self._spans[..., 1]
        angles = self._weights * (np.maximum(low - hand.degrees, hand.degrees - high) - _ERROR_DEG)
        gaps = np.linalg.norm(self._between @ hand.own_joints, axis=2).min(axis=1) - _FLESH_MM
        place = np.maximum(self._gaps_mm[:, 0] - np.maximum(gaps, 0), gaps - self._gaps_mm[:, 1])
        return np.fmax(
            np.column_stack([angles, (place - _ERROR_MM) * (self._fingers > 0)]), 0
        ), gaps

    def _thumb(self, row: int, gap_mm: float) -> str:
        thumb = self._variants[self.variant_of[row]].thumb
        finger = f"{max(gap_mm, 0):.0f} mm from the {sk.DIGITS[int(self._fingers[row])]} finger"
        if not isinstance(thumb, ThumbTable):
            return f"thumb: {gap_mm:.0f} mm from where `{thumb}` puts it"
        if thumb.tucked:
            return f"thumb: {gap_mm:.0f} mm from where `tucked` puts it"
        if thumb.gap_mm:
            return "thumb: {}, but `gap_mm` is {:g} to {:g}".format(finger, *thumb.gap_mm)
        return f"thumb: {finger}, but it `touches` it at `{thumb.at}`"

    def differences(
        self, hand: Shown, row: int, misses: Floats, gap_mm: float
    ) -> Iterator[Difference]:
        """The largest one of each digit, from a row of `misses`."""
        variant, said = self._variants[self.variant_of[row]], set[str]()
        if misses[-1]:
            said.add("thumb")
            yield Difference(misses[-1], self._thumb(row, gap_mm))
        for i in np.argsort(-misses[:-1])[: np.count_nonzero(misses[:-1])]:
            digit, joint = _PARTS[i]
            if digit not in said:
                said.add(digit)
                seen, low, high = round(hand.degrees[i]), *map(round, self._spans[row, i].tolist())
                yield Difference(
                    misses[i],
                    f"{digit}: {_JOINTS[joint]} {seen}°, "
                    f"but {_word(variant, digit, joint)} {low}° to {high}°",
                )
