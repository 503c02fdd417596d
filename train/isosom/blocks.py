"""Vectors joined from blocks, each with its own weight and its own way to interpolate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from ...core.errors import choices

KINDS = ("linear", "angle", "rotation")


class Block(NamedTuple):
    """Consecutive components: plain numbers, radians that wrap round, or 3x3 rotation matrices."""

    kind: str
    size: int
    weight: float = 1.0  # The block is scaled so that its root mean square spread is this.


def checked(blocks: Sequence[Sequence[object]], size: int) -> list[Block]:
    made = [Block(*block) for block in blocks]  # type: ignore[arg-type]
    for kind, length, weight in made:
        if kind not in KINDS:
            raise ValueError(f"{kind!r} is not a kind of block. Use {choices(KINDS)}.")
        if length < 1 or not 0 <= weight < np.inf or (kind == "rotation" and length % 9):
            raise ValueError(
                f"The block {(kind, length, weight)} needs a weight of 0 or more, and a size of 1 "
                "or more that, for rotations, is a multiple of 9."
            )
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


def scales(coded: Floats, blocks: Sequence[Block]) -> Floats:
    """What each coded component is multiplied by, to give the blocks their weights."""
    factors = np.empty(coded.shape[1], np.float32)
    for block, span in _spans(blocks, coded=True):
        part = coded[:, span]
        spread = np.sqrt((part - part[0]).var(axis=0).sum(dtype=float))
        factors[span] = block.weight / (spread or 1)
    return factors
