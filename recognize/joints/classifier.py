"""The part of a model that names the postures of tracked joints."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.arrays import Floats
from ..index.space import Space
from ..members import FLOATS, Members, as_members, require
from ..rejection import Scores
from ..rejection.classifier import Classifier, with_confidence
from .features import FEATURES

_PREFIX = "joints_"


@dataclass(frozen=True, eq=False)
class JointClassifier:
    """The eigenspace and classifier that depth has, over the features of joints.

    No neighbours vote here, since a search would take longer than all the rest of a frame.
    """

    space: Space
    classifier: Classifier
    threshold: float  # the least confidence at which a posture is reported

    def scores(self, vectors: Floats) -> Scores:
        """For (n, FEATURES) vectors."""
        odds = self.classifier.probabilities(self.space.project(vectors))[:, :-1]
        return with_confidence(odds, odds.sum(axis=1))

    def files(self) -> dict[str, bytes]:
        """The model file's members, which `load` reads."""
        arrays = self.space._asdict() | self.classifier.arrays()
        return as_members(arrays | {"threshold": np.asarray(self.threshold)}, _PREFIX)

    @classmethod
    def load(cls, members: Members, postures: int) -> Self | None:
        """None if the model has none. Raises KeyError or ValueError if it does not fit."""
        if not any(name.startswith(_PREFIX) for name in members.files):
            return None
        members = replace(members, prefix=_PREFIX)
        space = Space.load(members, FEATURES)
        threshold = float(members.array("threshold", FLOATS))
        require(0 <= threshold <= 1, f"{_PREFIX}threshold")
        return cls(space, Classifier.load(members, space.basis.shape[1], postures), threshold)
