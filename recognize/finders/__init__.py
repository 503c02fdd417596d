"""Finders: the first stage, which locates the hands in a frame."""

from .base import MOST_HANDS, Finder
from .clusters.finder import ClusterFinder
from .network.finder import NetworkFinder

__all__ = ["FINDERS", "MOST_HANDS", "Finder"]

FINDERS: dict[str, type[Finder]] = {"network": NetworkFinder, "clusters": ClusterFinder}
