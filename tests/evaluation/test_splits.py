import numpy as np
import pytest

from benchmarks.planted import planted_ratings
from tastemap.evaluation.splits import hold_out, split_events
from tastemap.models.events import Events
from tests.models.tastes import make_ratings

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


def test_dated_rows_are_cut_at_one_moment_for_everyone():
    kind, held, tested = split_events(Events.of(RATINGS), 0.1, n_users=60)
    assert (kind, held.mean()) == ("time", pytest.approx(0.1, abs=0.01))
    assert RATINGS.times[held].min() > RATINGS.times[~held].max()
    assert len(set(RATINGS.users[tested])) == 60
    assert set(RATINGS.users[tested]) <= set(RATINGS.users[~held])


def test_users_who_never_come_back_are_split_each_at_their_own_latest_rows():
    times = RATINGS.users.astype(np.int64) * 10**6 + RATINGS.items
    kind, held, _ = split_events(
        Events.of(make_ratings(RATINGS.users, RATINGS.items, 1, times)), 0.1, 60
    )
    assert (kind, len(set(RATINGS.users[held])) in range(30, 61)) == ("latest", True)


def test_undated_rows_are_split_at_random():
    assert (
        split_events(Events.of(make_ratings(RATINGS.users, RATINGS.items)), 0.1, 60).kind
        == "random"
    )
