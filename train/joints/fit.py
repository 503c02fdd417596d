"""Fitting the part of a model that reads tracked joints."""

from threadpoolctl import threadpool_limits

from ...recognize.index.space import Space
from ...recognize.joints.classifier import JointClassifier
from ...render.recipe import Recipe
from ..eigenspace import Eigenspace
from ..moments import Moments
from ..rejection.classifier import fit_layers
from .examples import draw_examples

_MOST_HANDS, _LEAST_HANDS_A_POSTURE = 16_000, 100
_COMPONENTS, _SHRINKAGE = 96, 0.03


def fit_joint_classifier(recipe: Recipe, seed: int, samples: int) -> JointClassifier:
    """From about as many of the recipe's hands as its corpus has `samples`, up to a limit."""
    postures = len(recipe.names)
    count = max(min(samples, _MOST_HANDS), _LEAST_HANDS_A_POSTURE * postures)
    with threadpool_limits(1):
        examples = draw_examples(recipe, seed, count)
        moments = Moments.of(examples.vectors, examples.labels, postures)
        fitted = Eigenspace(_COMPONENTS, shrinkage=_SHRINKAGE).fit_basis(moments)
        space = Space(fitted.mean_, fitted.basis_)
        points, negatives = space.project(examples.vectors), space.project(examples.negatives)
        layers = fit_layers(points, examples.labels, negatives, postures, seed)
    return JointClassifier(space, *layers)
