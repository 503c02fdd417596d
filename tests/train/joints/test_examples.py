import numpy as np
import pytest

from handfarm.core.jobs.cache import workspace
from handfarm.core.jobs.runner import Runner
from handfarm.render.recipe import Recipe
from handfarm.train.generated import Group
from handfarm.train.joints.examples import draw_examples


@pytest.mark.slow
def test_of_very_many_samples_each_posture_gives_half_as_many_hands_but_at_least_100():
    shapes = {}, {"index": "straight"}, {"little": "straight"}
    groups = [
        Group.of(Recipe.from_dict({"postures": {"a": words}}), seed, samples)._replace(
            near_misses=20
        )
        for seed, (words, samples) in enumerate(zip(shapes, (16_000, 15_900, 120), strict=True))
    ]
    with workspace() as cache:
        examples = draw_examples(groups, cache, Runner(1))
    assert (np.bincount(examples.labels) / 3).tolist() == [8000, 7950, 100]
    assert len(examples.vectors) == len(examples.labels) > len(examples.negatives) > 0
