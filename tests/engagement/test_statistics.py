import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from tastemap.engagement.statistics import Ratio, sequential_lift, wilson_interval


def ratio(successes, trials):
    successes, trials = np.array(successes, float), np.array(trials, float)
    sums = successes.sum(), trials.sum(), successes @ successes, successes @ trials, trials @ trials
    return Ratio(*map(float, sums))


def daily_lifts(random, lift, days=60, users=1_500):
    """Users come back, and some both visit and click far more than others."""
    visiting, clicking = random.lognormal(-2.5, 1, (2, 2, users))
    shown = 10 * random.poisson(visiting, (days, 2, users))
    clicked = random.binomial(shown, (clicking / 2).clip(max=0.5) * [[1], [1 + lift]])
    for clicks, impressions in zip(clicked.cumsum(axis=0), shown.cumsum(axis=0), strict=True):
        yield sequential_lift(*map(ratio, clicks, impressions, strict=True))


@given(st.integers(0, 500), st.integers(0, 10_000))
def test_wilsons_interval_agrees_with_scipy(successes, failures):
    trials = successes + failures + 1
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("lift", [0, 0.2])
def test_the_true_lift_stays_inside_the_interval_however_often_it_is_read(lift):
    random = np.random.default_rng(0)
    missed = [
        any(not seen.low <= lift <= seen.high for seen in daily_lifts(random, lift))
        for _ in range(100)
    ]
    assert np.mean(missed) <= 0.05


def test_a_real_lift_is_found():
    random = np.random.default_rng(1)
    assert all(any(seen.low > 0 for seen in daily_lifts(random, 0.2, 20, 30_000)) for _ in range(3))


users = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 50)), min_size=1, max_size=60)


@given(users, users)
def test_the_interval_holds_the_estimate_and_agrees_when_the_sides_are_swapped(first, second):
    a, b = (ratio([s for s, _ in side], [s + f for s, f in side]) for side in (first, second))
    if a.successes or b.successes:
        lift = sequential_lift(a, b)
        assert -1 <= lift.low <= lift.estimate <= lift.high
        assert (lift.low > 0) == (sequential_lift(b, a).high < 0)
