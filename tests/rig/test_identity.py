import numpy as np
import pytest
from support.sightings import hand

from handfarm.rig.events import Tracker


def numbers(frames):
    """For each frame, the hands' numbers by their postures."""
    tracker = Tracker()
    steps = (tracker.update(hands, i, i / 30)[0] for i, hands in enumerate(frames))
    return [{seen.candidates[0][0]: seen.number for seen in hands} for hands in steps]


@pytest.mark.parametrize(
    "places",
    [
        pytest.param(lambda s: (200 - 400 * s, 400 * s - 200), id="both cross"),
        pytest.param(lambda s: (250 - 500 * s, 0), id="the front one passes"),
        pytest.param(lambda s: (0, 250 - 500 * s), id="the back one passes"),
        pytest.param(lambda s: np.array([1, -1]) * (200 - 180 * np.sin(np.pi * s)), id="they meet"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_two_right_hands_keep_their_numbers_though_one_hides_the_other(places, seed):
    random, frames = np.random.default_rng(seed), []
    for t in np.clip(np.linspace(-0.2, 1.2, random.integers(30, 70)), 0, 1):
        front, back = places(t * t * (3 - 2 * t)) + 4 * random.normal(size=2)
        both = [hand("front", x=front), hand("back", x=back, z=760)]
        frames.append(both[:: random.choice([1, -1])] if abs(front - back) > 80 else both[:1])
    first, *rest = numbers(frames)
    assert any(len(now) == 1 for now in rest) and rest[-1] == first
    assert all(now.items() <= first.items() for now in rest)


@pytest.mark.parametrize(("hidden", "x", "same"), [(20, 30, True), (40, 0, False), (0, 900, False)])
def test_a_hand_is_new_after_a_long_absence_or_far_away(hidden, x, same):
    seen = numbers([[hand("a")]] * 9 + [[]] * hidden + [[hand("a", x=x)]])
    assert (seen[0] == seen[-1]) == same


def test_a_swiping_hand_that_blurs_away_keeps_its_number_beside_another():
    frames = [
        [hand("still", x=-700), *[hand("fast", x=70 * i - 400)] * (i not in range(5, 10))]
        for i in range(12)
    ]
    seen = numbers(frames)
    assert seen[0] == seen[-1]
