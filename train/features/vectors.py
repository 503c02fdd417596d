"""Describing rendered hands as recognition would describe them."""

from dataclasses import astuple, dataclass
from functools import lru_cache

import numpy as np

from ...core.arrays import Array, Bytes, Floats
from ...core.camera import project
from ...core.draws import Draws
from ...core.jobs.cache import Cache, Part
from ...core.transforms import mirrored, rotation_towards, unit
from ...handmodel import skeleton as sk
from ...recognize.descriptors.shape_context import SIZE, shape_context
from ...recognize.descriptors.vectors import describe_crops, learned_vectors
from ...recognize.finders.network.networks import Networks
from ...recognize.finders.network.thresholds import Thresholds
from ...recognize.index.maps import pose_vectors
from ...recognize.stages import Stages
from ...render.corpus.reader import Corpus
from .batches import Batch
from .framing import TIGHT_SHARE, Framing, draw_windows

_PICTURE_SHARE = 0.35  # Of shape contexts: those taken from rendered edges, as `--edges` gets them.
_FOREARM_MM = (-10.0, 160.0)  # How far beyond the wrist such a picture ends.


@lru_cache(maxsize=2)
def _networks(graphs: Part | None) -> Networks:
    if graphs is None:
        return Networks.load()
    stored = graphs.load()
    thresholds = Thresholds(*stored["thresholds"].tolist())
    return Networks(stored["finder"].tobytes(), stored["descriptor"].tobytes(), thresholds)


def shard_poses(corpus: Corpus, rows: slice, *, as_right: bool = False) -> Floats:
    """The poses of some samples as an atlas keeps them, seen along the ray to each hand."""
    names = "angles", "rotation", "joints", "side"
    angles, rotation, joints, left = (corpus.read(name, rows) for name in names)
    view = rotation_towards(sk.crop_centre(joints)).mT @ rotation
    if as_right:
        view, left = mirrored(view, left > 0), 0 * left
    return pose_vectors(angles, view, left)


def _shortened(edges: Bytes, lens: Floats, joints: Floats, forearm_mm: float) -> Bytes:
    """An edge picture in which the arm ends so far beyond the wrist, or at the hand's own end."""
    pixels = project(lens, joints)
    way = unit(pixels[sk.WRIST] - pixels.mean(axis=0))
    end = (pixels @ way).max() + forearm_mm * lens[0] / joints[sk.WRIST, 2]
    rows, columns = np.ogrid[: edges.shape[0], : edges.shape[1]]
    return np.asarray(edges * (columns * way[0] < end - rows * way[1]))


@dataclass(frozen=True)
class Describer:
    """A descriptor, and where its networks are if not those that ship: cheap to send to jobs."""

    stages: Stages
    graphs: Part | None = None

    @classmethod
    def of(cls, stages: Stages, own: Networks | None, work: Cache) -> "Describer":
        if own is None:
            return cls(stages.describing)
        graphs: dict[str, Array] = {
            k: np.frombuffer(graph, np.uint8) for k, graph in own.graphs.items()
        }
        graphs["thresholds"] = np.array(astuple(own.thresholds))
        return cls(stages.describing, work.put(graphs))

    @property
    def networks(self) -> Networks:
        return _networks(self.graphs)

    def cropped(self, crops: Bytes, centres: Floats, turns: Floats) -> Floats:
        if self.stages.descriptor == "learned":
            return learned_vectors(self.networks.read(crops, centres, turns))
        return describe_crops(self.stages, crops, whole=True)

    def _sensed(self, draws: Draws, depth: Array, lenses: Floats, joints: Floats) -> Floats:
        draws = draws.fork("framing")
        windows = draw_windows(draws, lenses, joints, TIGHT_SHARE)
        framing = Framing.draw(draws, windows, joints, self.networks.read_size)
        crops, turns = framing.crops(depth, lenses)
        return self.cropped(crops, framing.centres, turns)

    def rendered(
        self, draws: Draws, depth: Array, lenses: Floats, joints: Floats, edges: Bytes
    ) -> Floats:
        """Only shape context reads `edges`."""
        if self.stages.descriptor != "shape-context":
            return self._sensed(draws, depth, lenses, joints)
        vectors, own = np.empty((len(depth), SIZE), np.float32), draws.fork("picture")
        pictured, forearms = own.chance(_PICTURE_SHARE), own.uniform(*_FOREARM_MM)
        for i in np.flatnonzero(pictured):
            vectors[i] = shape_context(_shortened(edges[i], lenses[i], joints[i], forearms[i]))
        if len(rest := np.flatnonzero(~pictured)):
            arrays = depth[rest], lenses[rest], joints[rest]
            vectors[rest] = self._sensed(draws.fork("sensed", rest), *arrays)
        return vectors

    def shard(self, corpus: Corpus, rows: slice) -> Batch:
        """The vectors, postures and poses of one shard."""
        draws, descriptor = (
            Draws.of(corpus.seed, np.arange(rows.start, rows.stop)),
            self.stages.descriptor,
        )
        arrays = [corpus.read(name, rows) for name in ("depth", "camera", "joints")]
        arrays.append(corpus.read("edges", rows) if descriptor == "shape-context" else np.empty(0))
        poses = shard_poses(corpus, rows, as_right=descriptor == "learned")
        return self.rendered(draws, *arrays), corpus.read("posture", rows), poses
