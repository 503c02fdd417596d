"""Rejection: the last stage, which scores the postures and says how sure it is of any."""

from .base import Rejection, Scores
from .classifier import Classifier
from .distance import DistanceRatio

__all__ = ["REJECTIONS", "Rejection", "Scores"]

REJECTIONS: dict[str, type[Rejection]] = {"classifier": Classifier, "distance": DistanceRatio}
