"""The mesh of a hand in a corpus, made again from its row."""

import operator
from functools import lru_cache

import numpy as np
import trimesh

from ..core.errors import HandfarmError
from ..core.transforms import MIRROR
from ..handmodel.mesh import MeshInMillimetres
from ..handmodel.population import Shapes
from ..handmodel.skeleton import crop_centre
from ..handmodel.surface import Surfaces
from .corpus.layout import OF_A_HAND
from .corpus.reader import Corpus
from .hands import Hands, HandSampler
from .scene.staging import hand_layer

_sampler = lru_cache(maxsize=1)(HandSampler)


def sample_mesh(corpus: Corpus, row: int, hand: int = 0) -> trimesh.Trimesh:
    """One hand of a sample with its forearm, where it stood before the camera, in mm.

    A corpus with only the basic arrays does not store the skin's small bumps, so that is smooth.
    """
    if not -len(corpus) <= operator.index(row) < len(corpus):
        raise HandfarmError(f"`row=` is {row}. Give one from 0 to {len(corpus) - 1}.")
    rows, surfaces = slice(row, row + 1 or None), None
    if "hand_surface" in corpus.arrays:
        own = {name: corpus.read(f"hand_{name}", rows) for name in (*OF_A_HAND, "surface")}
    else:
        own = {name: corpus.read(name, rows)[:, None] for name in OF_A_HAND}
    if hand not in np.flatnonzero(own["joints"][0].any(axis=(1, 2))):
        raise HandfarmError(f"`hand=` is {hand}, and sample {row} has no such hand. Give 0.")
    own = {name: values[:, hand].astype(float) for name, values in own.items()}
    if "surface" in own and own["surface"].any():
        patterns, heights = np.hsplit(own["surface"], 2)
        surfaces = Surfaces(patterns.astype(int), heights.astype(np.float32))
    left = own["side"] > 0
    linear, centre = own["rotation"] * (MIRROR if left[0] else 1), crop_centre(own["joints"])
    hands = Hands.at(np.array([-1]), Shapes(own["shape"]), own["angles"], left, linear, centre)
    layer = hand_layer(hands, _sampler(corpus.recipe).skin, surfaces)
    faces = layer.mesh.faces[:, ::-1] if left[0] else layer.mesh.faces
    return MeshInMillimetres(layer.vertices[0], faces, process=False)
