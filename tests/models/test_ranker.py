"""The default recipe's signals, and the learning of their weights."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.planted import planted_ratings
from tastemap.evaluation.validation import fit_and_validate
from tastemap.models import borrowing, product_kernels, search_kernels
from tastemap.models.auto import kernels
from tastemap.models.auto.columns import SUMS
from tastemap.models.auto.learning import hold_out_queries
from tastemap.models.events import Events
from tastemap.models.precompile import precompile
from tastemap.models.scorer import Taste
from tastemap.models.settings import Settings
from tastemap.records import DAY, History, spans
from tests.models.tastes import fitted, make_ratings, taste_groups, top_items

RING = 120


def walks(step):
    """Users go round a ring, an item a day, and now and then jump to another place on it."""
    random, (users, days) = np.random.default_rng(0), np.divmod(np.arange(8 * 900), 8)
    jumps = (random.random(len(days)) < 0.25) | (days == 0)
    places = np.cumsum(np.where(jumps, random.integers(RING, size=len(days)), step)) % RING
    return make_ratings(users + 1, places + 1, np.nan, days * DAY).without_repeats()


def in_turn(*items):
    return History(np.array(items), np.full(len(items), np.nan), None, np.arange(len(items)) * DAY)


@pytest.mark.parametrize("step", [1, -1])
def test_the_list_follows_what_was_done_last_in_the_direction_that_people_go(step):
    model, _ = fit_and_validate(Events.of(walks(step)), Settings())
    assert top_items(model, in_turn(50))[0] == 50 + step
    assert top_items(model, in_turn(20, 20 + step, 80))[0] == 80 + step
    assert top_items(model, in_turn(80, 80 + step, 20))[0] == 20 + step


def test_with_too_little_to_learn_from_fixed_weights_serve():
    model, _ = fit_and_validate(Events.of(taste_groups(60)), Settings())
    assert not model.ranker.new.inner.size
    assert (top_items(model, in_turn(2)) % 8 == 2).all()


def test_learned_weights_still_steer_away_from_a_low_rating():
    model, _ = fit_and_validate(Events.of(taste_groups()), Settings())
    assert model.ranker.new.inner.size
    rows = History(np.array([2, 4]), np.array([5.0, 1.0]))
    assert (top_items(model, rows, 19) % 8 == 2).all()
    assert not (top_items(model, rows, 50) % 8 == 4).any()


def test_the_rows_parts_add_up_to_the_signals():
    ratings = planted_ratings(300, 200, 9_000)
    model = fitted(ratings)
    signals, keys = model.ranker.signals, np.arange(1, 200, dtype=np.int32)
    for _, history in ratings[:900].histories():
        rows, _ = signals.rows(Taste(history, model.preferences(history)))
        whole, parts = signals.describe(rows, keys), signals.describe_each_row(rows, keys)
        assert np.abs(whole[:, : len(SUMS)]).max(axis=0).all()
        summed = parts.sum(axis=0)[:, : len(SUMS)]
        np.testing.assert_allclose(summed, whole[:, : len(SUMS)], rtol=1e-3, atol=0.02)


def test_only_latest_moments_are_held_out_and_each_is_held_whole():
    ratings = planted_ratings(400, 300, 12_000)
    events = Events.of(replace(ratings, times=ratings.times // (400 * DAY)))
    (ordered, starts, cuts, ends), held = hold_out_queries(events, seed=0)
    assert held.sum() == (ends - cuts).sum() > 400
    assert (ordered.times[cuts - 1] < ordered.times[cuts]).all()
    assert (ordered.users[starts] == ordered.users[ends - 1]).all()
    assert (
        ordered.times[spans(cuts, ends - cuts)] == ordered.times[cuts].repeat(ends - cuts)
    ).all()
    for user in np.unique(events.users[held]):
        own = events.users == user
        assert events.times[own & held].min() > events.times[own & ~held].max()


def test_a_damaged_model_is_noticed_before_a_kernel_reads_it():
    signals = fitted(taste_groups(60)).ranker.signals
    signals.check()
    for damage in ({"targets": signals.targets + 1000}, {"vectors": signals.vectors[:-1]}):
        with pytest.raises(ValueError, match="do not fit"):
            replace(signals, **damage).check()


def test_no_request_waits_for_a_kernel_to_be_compiled(planted):
    precompile()
    modules = kernels, search_kernels, borrowing, product_kernels
    compiled = [k for each in modules for k in vars(each).values() if hasattr(k, "signatures")]
    before = [len(kernel.signatures) for kernel in compiled]
    planted.act("u1", "view", "horror-01")
    for options in ({}, {"seen": "only"}, {"exclude": "horror-02"}, {"explain": True}):
        planted.ids("/v1/users/u1/recommendations", genre="Comedy", **options)
    planted.send_json("/v1/recommendations", {"user_ids": ["u1", "u2"], "limit": 500})
    planted.send_json("/v1/items", [{"item_id": "new", "title": "Horror", "genres": ["Horror"]}])
    for path in ("items/new/similar", "items/horror-01/similar", "popular", "search"):
        planted.ids(f"/v1/{path}", **({"q": "horror"} if path == "search" else {"limit": 500}))
    planted.ids("/v1/users/u1/recommendations", diversity=0.5)
    planted.ids("/v1/users/u1/recommendations", method="neighbours")
    assert [len(kernel.signatures) for kernel in compiled] == before
    ranking = [each for each in vars(kernels).values() if hasattr(each, "signatures")]
    assert max(len(kernel.signatures) for kernel in ranking) == 1
