import numpy as np
import pytest
from scipy import stats

from handfarm.core.draws import Draws

MANY = np.arange(20_000)


def test_a_sample_draws_the_same_in_any_batch():
    def story(draws):
        return np.column_stack([draws.uniform(), draws.normal(3), draws.fork("a").integers(9, 2)])

    rows = [77, 3, 3, 99]
    assert np.array_equal(story(Draws.of(5, rows)), story(Draws.of(5, range(100)))[rows])


def test_a_fork_does_not_depend_on_what_was_drawn():
    used, rows = Draws.of(0, range(9)), np.array([1, 7])
    used.normal(4)
    assert np.array_equal(used.fork("a", rows).uniform(), Draws.of(0, rows).fork("a").uniform())


@pytest.mark.parametrize("seed", [0, 1, 2**62])
def test_draws_follow_their_distributions(seed):
    draws = Draws.of(seed, MANY)
    assert stats.kstest(draws.uniform(-2, 3), stats.uniform(-2, 5).cdf).pvalue > 1e-3
    assert stats.kstest(draws.normal(), stats.norm.cdf).pvalue > 1e-3
    assert stats.kstest(draws.log_uniform(2, 50), stats.loguniform(2, 50).cdf).pvalue > 1e-3
    counts = np.bincount(draws.integers(7))
    assert len(counts) == 7 and stats.chisquare(counts).pvalue > 1e-3
    assert draws.chance(0.2).mean() == pytest.approx(0.2, abs=0.01)
    assert draws.chance(1).all() and not draws.chance(0).any()


def test_seeds_neighbours_forks_and_successive_draws_are_unrelated():
    draws = Draws.of(0, MANY)
    others = [Draws.of(1, MANY), Draws.of(0, MANY + 1), draws.fork("a"), draws.fork("b")]
    streams = np.column_stack([d.normal(3) for d in (draws, draws, *others, others[2].fork("a"))])
    assert abs(np.corrcoef(streams.T) - np.eye(21)).max() < 0.03
