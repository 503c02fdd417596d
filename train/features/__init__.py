"""Turning renders and labelled frames into the vectors that a model is fitted to."""

from .clusters import ClusterExtractor
from .extractor import Extractor
from .network import NetworkExtractor

__all__ = ["EXTRACTORS", "Extractor"]

EXTRACTORS: dict[str, type[Extractor]] = {"network": NetworkExtractor, "clusters": ClusterExtractor}
"""By the name of the finder whose training side each is."""
