"""Describing rendered hands as recognition would describe them."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.arrays import Array, Bytes, Floats, Ints
from ..core.draws import Draws
from ..recognize.descriptors import learned_vectors, pixel_vectors
from ..recognize.networks import Networks
from ..recognize.stages import Stages
from ..render.corpus import Corpus
from .framing import hand_crops


class Describer:
    """A descriptor and the folder of its networks: cheap to send to jobs."""

    def __init__(self, stages: Stages, folder: Path | None) -> None:
        self.stages, self.folder = stages, None if folder is None else folder.absolute()

    @cached_property
    def networks(self) -> Networks:
        return Networks.load(self.folder)

    def cropped(self, crops: Bytes, centres: Floats, turns: Floats) -> Floats:
        if self.stages.descriptor == "pixels":
            return pixel_vectors(crops, self.stages.size, whole=True)
        return learned_vectors(self.networks.read(crops, centres, turns))

    def rendered(self, draws: Draws, depth: Array, lenses: Floats, joints: Floats) -> Floats:
        return self.cropped(*hand_crops(draws.fork("framing"), depth, lenses, joints)[:3])

    def shard(self, corpus: Corpus, rows: slice) -> tuple[Floats, Ints]:
        """The vectors and postures of one shard."""
        draws = Draws.of(corpus.seed, np.arange(rows.start, rows.stop))
        arrays = (corpus.read(name, rows) for name in ("depth", "camera", "joints"))
        return self.rendered(draws, *arrays), corpus.read("posture", rows)
