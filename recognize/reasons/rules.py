"""What a model asks of a hand before it names it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...handmodel.posture import USUAL_TILT
from .shown import Shown

if TYPE_CHECKING:
    from .differences import Expected


@dataclass(frozen=True, eq=False)
class Rules:
    """Every hand refers to its model's, and nothing is worked out until a reason is asked for."""

    threshold: float = 0.0
    side: str = "either"
    recipe: dict[str, Any] | None = field(default=None, repr=False)
    _read: dict[str, "Expected | None"] = field(default_factory=dict, init=False, repr=False)

    def _expected(self, name: str) -> "Expected | None":
        from .differences import Expected  # Most runs never need it.

        if name not in self._read:
            try:
                views = (recipe := self.recipe or {}).get("views", {})
                tilt = USUAL_TILT if views.get("tilt") is None else float(views["tilt"])
                tables = recipe["postures"][name]
                self._read[name] = Expected(tables, None if views.get("sphere") else tilt)
            except (KeyError, ValueError, TypeError, AttributeError):  # It was trained on frames.
                self._read[name] = None
        return self._read[name]

    def reasons(self, candidates: list[tuple[str, float]], hand: Shown | None) -> list[str]:
        """Why an empty hand with these candidates was rejected."""
        if hand and hand.side and self.side not in ("either", hand.side):
            return [f"side: `{hand.side}`, but the model is for the `{self.side}` hand"]
        (name, score), *others = candidates
        expected = hand and self._expected(name)
        found = expected.differences(hand) if hand and expected else []
        total = sum(score for _, score in candidates)
        if others and total >= self.threshold and 2 * score < total:
            return [f"it is about as like `{others[0][0]}` ({others[0][1]:.2f})", *found[:2]]
        within = f"each joint is within the range of `{name}`, but " * bool(expected)
        return found or [f"{within}the hand as a whole is unlike that posture's samples"]
