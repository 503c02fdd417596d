"""The hands that a recipe's [hands] table asks for, and which postures they can form."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Bools
from ...core.draws import Draws
from ...handmodel.forms import Forms
from ...handmodel.perturb import attempt
from ...handmodel.population import Shapes, draw_shapes
from ...handmodel.posture import Posture
from .settings import HandSettings


def hand_shapes(draws: Draws, hands: HandSettings) -> Shapes:
    if not hands.vary:
        return Shapes.reference(len(draws))
    return draw_shapes(draws, hands.length_mm, hands.gloves, hands.children)


def formable(
    variants: Sequence[Posture], hands: HandSettings, tries: int = 48, least: float = 0.1
) -> Bools:
    """For each variant, whether the share `least` of `tries` hands forms it at the first try."""
    numbers = np.repeat(np.arange(len(variants)), tries)
    draws = Draws.of(0, np.arange(len(numbers)) % tries)
    shapes = hand_shapes(draws.fork("shape"), hands)
    _, formed = attempt(draws, Forms.of(variants), numbers, shapes)
    return np.asarray(formed.reshape(-1, tries).mean(axis=1) >= least)
