"""The arrays in which a corpus stores rendered samples."""

from ..core.arrays import Array
from ..handmodel import skeleton as sk
from ..handmodel.mesh import PARTS
from ..handmodel.population import SHAPE
from .corpus.layout import ArraySpec, basic_arrays
from .recipe import SENSORS
from .samples import Sampler

COLUMNS = {
    "parts": PARTS,
    "angles": sk.ANGLES,
    "joints": sk.JOINTS,
    "shape": SHAPE,
    "side": ("right", "left"),
    "camera": ("fx", "fy", "cx", "cy"),
    "sensor": SENSORS,
}
"""What an array's columns, or its values, stand for."""


def sample_specs(sampler: Sampler) -> tuple[ArraySpec, ...]:
    return basic_arrays(sampler.shape)


def sample_arrays(sampler: Sampler, indices: range) -> dict[str, Array]:
    samples = sampler.draw(indices)
    hands = samples.hands[0]
    return {
        "depth": samples.depth, "edges": samples.edges, "parts": samples.parts,
        "posture": hands.posture, "angles": hands.angles, "joints": hands.joints,
        "shape": hands.shapes.values, "side": hands.left, "camera": samples.lenses,
        "rotation": hands.rotation, "sensor": samples.sensor,
    }  # fmt: skip
