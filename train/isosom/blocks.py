"""Vectors joined from blocks, each with its own weight and its own way to interpolate."""

from collections.abc import Iterator, Sequence
from operator import index
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from ...core.errors import choices
from .embedding import middle

KINDS = ("linear", "angle", "rotation")
_USUAL = 0.98  # of the samples: the rest may be outliers


class Block(NamedTuple):
    """Consecutive components: plain numbers, radians that wrap round, or 3x3 rotation matrices."""

    kind: str
    size: int
    weight: float = 1.0  # The block is scaled so that its root mean square spread is this.


def checked(blocks: Sequence[Any], size: int) -> list[Block]:
    try:
        made = [Block(*block) for block in blocks]
        made = [Block(kind, index(length), float(weight)) for kind, length, weight in made]
    except TypeError:
        raise ValueError(
            'Give each block as (kind, size, weight), such as ("linear", 6, 1).'
        ) from None
    for kind, length, weight in made:
        if kind not in KINDS:
            raise ValueError(f"{kind!r} is not a kind of block. Use {choices(KINDS)}.")
        if length < 1 or not 0 <= weight < np.inf or (kind == "rotation" and length % 9):
            raise ValueError(
                f"The block {(kind, length, weight)} needs a weight of 0 or more, and a size of 1 "
                "or more that, for rotations, is a multiple of 9."
            )
    if not any(block.weight for block in made):
        raise ValueError("Every block has a weight of 0. Give one more.")
    if (total := sum(block.size for block in made)) != size:
        raise ValueError(f"The blocks cover {total} components, but X has {size}.")
    return made


def _spans(blocks: Sequence[Block], *, coded: bool) -> Iterator[tuple[Block, slice]]:
    stop = 0
    for block in blocks:
        start, stop = stop, stop + block.size * (2 if coded and block.kind == "angle" else 1)
        yield block, slice(start, stop)


def widened(values: Array, blocks: Sequence[Block]) -> Array:
    """(..., D) values, with each angle's twice over, as `encode` lays them out."""
    twice = [2 if block.kind == "angle" else 1 for block in blocks for _ in range(block.size)]
    return values.repeat(twice, axis=-1) if 2 in twice else values


def encode(vectors: Floats, blocks: Sequence[Block]) -> Floats:
    """(n, D) vectors in a form that may be averaged: each angle becomes its cosine and sine."""
    coded = widened(vectors, blocks)
    for block, span in _spans(blocks, coded=True):
        if block.kind == "angle":
            pairs = coded[:, span]
            pairs[:, ::2], pairs[:, 1::2] = np.cos(pairs[:, ::2]), np.sin(pairs[:, 1::2])
    return coded


def decode(coded: Floats, blocks: Sequence[Block]) -> Floats:
    """The nearest true vectors to averages of coded ones. Angles run from -pi to pi."""
    parts = []
    for block, span in _spans(blocks, coded=True):
        part = coded[:, span]
        if block.kind == "angle":
            part = np.arctan2(part[:, 1::2], part[:, ::2])
        elif block.kind == "rotation":
            left, _, right = np.linalg.svd(part.reshape(-1, 3, 3))
            left[..., 2] *= np.sign(np.linalg.det(left @ right))[:, None]
            part = (left @ right).reshape(part.shape)
        parts.append(part)
    return np.hstack(parts)


def spread(points: Floats) -> float:
    """The root mean square distance of (n, D) points from their mean, leaving out the furthest."""
    offsets = points.astype(float) - middle(points)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    usual = offsets[squares <= np.quantile(squares, _USUAL, method="higher")]
    return float(np.sqrt(usual.var(axis=0).sum() or offsets.var(axis=0).sum()))


def scales(coded: Floats, blocks: Sequence[Block]) -> Floats:
    """What each coded component is multiplied by, to give the blocks their weights."""
    factors = np.empty(coded.shape[1], coded.dtype)
    for block, span in _spans(blocks, coded=True):
        factors[span] = block.weight / (spread(coded[:, span]) or 1)
    return factors
