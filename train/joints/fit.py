"""Fitting the part of a model that reads tracked joints."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from ...core.jobs.cache import Cache
from ...core.jobs.runner import Runner
from ...recognize.joints.classifier import JointClassifier
from ..basis import fit_basis
from ..generated import Group
from ..moments import Moments
from ..rejection.classifier import fit_layers
from .examples import draw_examples

_COMPONENTS, _SHRINKAGE = 96, 0.03


def fit_joint_classifier(groups: Sequence[Group], cache: Cache, runner: Runner) -> JointClassifier:
    postures, seed = sum(len(group.recipe.names) for group in groups), groups[0].seed
    examples = draw_examples(groups, cache, runner)
    with threadpool_limits(1):
        moments = Moments.of(examples.vectors, examples.labels, postures)
        space = fit_basis(moments, _COMPONENTS, _SHRINKAGE).space()
        points, negatives = space.project(examples.vectors), space.project(examples.negatives)
        layers = fit_layers(points, examples.labels, negatives, postures, seed)
    return JointClassifier(space, *layers)
