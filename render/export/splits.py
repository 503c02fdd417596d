"""Dealing generated people into splits."""

import re
from collections.abc import Mapping
from numbers import Real

import numpy as np

from ...core.arrays import Ints
from ...core.errors import HandfarmError

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,29}")
_GOLDEN = (5**0.5 - 1) / 2


def _shares(split: str) -> list[tuple[str, object]]:
    pairs = (part.partition("=") for part in split.split(","))
    return [(name, float(share)) for name, _, share in pairs]


def read_split(split: Mapping[str, float] | str | None) -> dict[str, float]:
    """Each split's share, from a mapping or from "train=0.9,val=0.1". No split has the name ""."""
    if split is None:
        return {"": 1.0}
    try:
        pairs = _shares(split) if isinstance(split, str) else list(split.items())
    except (ValueError, AttributeError):
        pairs = []
    shares = {
        plain: float(share)
        for name, share in pairs
        if _NAME.fullmatch(plain := str(name).strip().casefold()) and isinstance(share, Real)
    }
    if (
        len(shares) < len(pairs)
        or not abs(sum(shares.values()) - 1) < 0.011
        or min(shares.values()) <= 0
    ):
        raise HandfarmError(
            f"`split=` is {split!r}. Give plain names with shares that add up to 1, "
            'as in `split="train=0.9,val=0.1"`.'
        )
    return shares


def dealt(people: Ints, shares: Mapping[str, float]) -> Ints:
    """Each person's split. Multiples of the golden ratio keep the shares even in a small corpus."""
    bounds = np.cumsum(list(shares.values()))
    return np.searchsorted(bounds[:-1] / bounds[-1], people * _GOLDEN % 1, side="right")
