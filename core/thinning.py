"""Keeping a bounded, evenly spaced selection of a sequence."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """All the items, or `most` of them at even steps."""
    count = min(len(items), most)
    return [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]


def thinned(items: Iterable[Item], most: int) -> list[Item]:
    """Much like `spread`, for a stream of unknown length. It holds twice `most` at a time."""
    kept: list[Item] = []
    stride = 1
    for number, item in enumerate(items):
        if number % stride == 0:
            kept.append(item)
            if len(kept) > 2 * most:
                kept, stride = kept[::2], 2 * stride
    return spread(kept, most)
