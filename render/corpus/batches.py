"""A corpus as a sequence of batches, which PyTorch's DataLoader takes as a dataset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import HandfarmError
from .derived import DERIVED
from .reader import Corpus


class Batches:
    """Runs of `size` samples, each a dictionary of `arrays`, with depth as float32 mm.

    Samples are compressed together, so a batch costs little more than one would. Postures take
    turns and all else is random, so any run is a fair batch, unless the corpus has clips.
    """

    def __init__(
        self,
        corpus: Corpus | str | Path,
        size: int = 128,
        arrays: Sequence[str] = ("depth", "posture"),
    ) -> None:
        if size < 1:
            raise HandfarmError(f"a batch's size is {size}. Give 1 or more.")
        self.corpus = corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)
        self._starts, self._arrays = range(0, len(self.corpus), size), tuple(arrays)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, batch: int) -> dict[str, Array]:
        rows = slice(self._starts[batch], self._starts[batch] + self._starts.step)
        kinds = {"depth": np.float32, "posture": np.int64}  # as PyTorch's layers and losses want
        derived = [
            name for name in self._arrays if name in DERIVED and name not in self.corpus.arrays
        ]
        read = {name: self.corpus.read(name, rows) for name in self._arrays if name not in derived}
        if derived:
            read |= self.corpus.labels(rows, read)
        return {name: np.array(read[name], kinds.get(name)) for name in self._arrays}
