"""NumPy's .npy: one frame, or a stack of them along the first axis. Nothing is unpickled."""

from pathlib import Path

import numpy as np

from ...arrays import Array
from ..pixels import MOST_CHANNELS
from .base import Request, Stored

_LEAST_WIDTH_PX = 32  # In a stack. A shorter last axis more likely counts the frames.


def frames_of(shape: tuple[int, ...]) -> int:
    """How many frames an array of this shape holds. What is no stack counts as one."""
    match [side for side in shape if side != 1]:
        case [frames, _, width] if width >= _LEAST_WIDTH_PX:
            return max(frames, 1)
        case [frames, _, _, channels] if channels <= MOST_CHANNELS:
            return max(frames, 1)
    return 1


def frame_at(array: Array, index: int) -> Array:
    return array if frames_of(array.shape) == 1 else np.asarray(array.squeeze()[index])


def count(file: Path) -> int:
    return frames_of(np.lib.format.open_memmap(file, mode="r").shape)


def decode(request: Request) -> Stored:
    return Stored(frame_at(np.lib.format.open_memmap(request.file, mode="r"), request.number))
