import numpy as np
import pytest

from benchmarks.planted import planted_ratings
from tastemap.evaluation.splits import SCARCE_RATINGS, hold_out, hold_out_sample

RATINGS = planted_ratings(400, 600, 4_000)


@pytest.mark.parametrize("by_time", [False, True])
def test_about_the_share_is_held_and_every_user_keeps_a_row(by_time):
    assert hold_out(RATINGS, 0.2, by_time, seed=1).mean() == pytest.approx(0.2, abs=0.01)
    kept = RATINGS[~hold_out(RATINGS, 0.99, by_time, seed=1)]
    assert set(kept.users) == set(RATINGS.users)
    assert len(hold_out(RATINGS[:0], 0.2, by_time, seed=1)) == 0


def test_a_split_by_time_holds_each_users_latest_rows():
    held = hold_out(RATINGS, 0.3, by_time=True)
    for user in np.unique(RATINGS.users[held]):
        own = RATINGS.users == user
        assert RATINGS.times[own & held].min() >= RATINGS.times[own & ~held].max()


def test_the_seed_decides_a_random_split():
    assert (hold_out(RATINGS, 0.2, seed=1) == hold_out(RATINGS, 0.2, seed=1)).all()
    assert (hold_out(RATINGS, 0.2, seed=1) != hold_out(RATINGS, 0.2, seed=2)).any()


def test_a_sample_is_bounded_and_spares_scarce_items():
    held = hold_out_sample(RATINGS, n_users=100, rows_per_user=2, seed=0)
    assert 50 < len(np.unique(RATINGS.users[held])) <= 100
    assert np.bincount(RATINGS.users[held]).max() == 2
    assert np.bincount(RATINGS.items)[RATINGS.items[held]].min() > SCARCE_RATINGS
    assert set(RATINGS.items[~held]) == set(RATINGS.items)
