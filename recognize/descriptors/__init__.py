"""Descriptors: the second stage, which turns a hand into a vector."""

from .base import Descriptor
from .colour_fourier import ColourFourier
from .fourier import Fourier
from .learned import Learned
from .pixels import Pixels
from .shape_context import ShapeContext

__all__ = ["DESCRIPTORS", "Descriptor"]

DESCRIPTORS: dict[str, type[Descriptor]] = {
    "learned": Learned,
    "pixels": Pixels,
    "shape-context": ShapeContext,
    "fourier": Fourier,
    "colour-fourier": ColourFourier,
}
