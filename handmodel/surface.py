"""The lie of each hand's skin: bumps and hollows that differ from one person to the next."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.draws import Draws
from ..core.imaging.skinning import Relief
from .mesh import hand_mesh

_PATTERNS, _WAVES = 192, 24
_WAVELENGTHS_MM = (22.0, 45.0, 100.0)
_SHARES = np.array([0.45, 0.65, 0.6])  # of the height, for each wavelength
_FIRST_PATTERNS = _PATTERNS * np.arange(len(_SHARES))  # of each wavelength
_ON_FINGERS = 0.5  # A finger has less flesh to vary.


@cache
def _patterns() -> Floats:
    """(wavelengths x patterns, V) smooth random heights, each a sum of plane waves."""
    vertices = hand_mesh().vertices.astype(float)
    flesh = np.interp(np.linalg.norm(vertices - [-10, 35, 0], axis=1), [55, 80], [1, _ON_FINGERS])
    flesh[vertices[:, 1] < 0] = 1
    draws, patterns = Draws.of(0, np.arange(len(_WAVELENGTHS_MM))), []
    numbers = draws.normal(3, 4 * _WAVES) * (2 * np.pi / np.sqrt(3))
    phases = draws.uniform(0, 2 * np.pi, 4 * _WAVES)
    weights = draws.normal(_PATTERNS, 4 * _WAVES) / np.sqrt(2 * _WAVES)
    for length, number, phase, weight in zip(
        _WAVELENGTHS_MM, numbers, phases, weights, strict=True
    ):
        waves = np.sin(np.einsum("vi,iw->wv", vertices, number) / length + phase[:, None])
        patterns.append(np.einsum("pw,wv->pv", weight, waves) * flesh)
    return np.concatenate(patterns, dtype=np.float32)


class Surfaces(NamedTuple):
    """n hands' skins, each a mix of one pattern of each wavelength."""

    patterns: Ints
    heights_mm: Floats

    @classmethod
    def draw(cls, draws: Draws, height_mm: float) -> "Surfaces":
        """`height_mm` is the usual deviation of a palm from the sculpted one."""
        # Some are smooth, or a network would take bumps for the mark of a hand.
        roughness = np.maximum(draws.uniform(-0.4, 2.0, 1), 0)
        heights = height_mm * _SHARES * roughness * draws.uniform(0.6, 1.3, len(_SHARES))
        signs = np.where(draws.chance(0.5, len(_SHARES)), 1, -1)
        return cls(draws.integers(_PATTERNS, len(_SHARES)), (heights * signs).astype(np.float32))

    def of(self, rows: Ints) -> "Surfaces":
        return Surfaces(self.patterns[rows], self.heights_mm[rows])

    def relief(self, rows: slice) -> Relief:
        chosen = self.patterns[rows] + _FIRST_PATTERNS
        return Relief(_patterns(), chosen, self.heights_mm[rows])
