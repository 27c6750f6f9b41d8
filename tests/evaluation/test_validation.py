from itertools import pairwise

import numpy as np
import pytest

from benchmarks.planted import planted_ratings
from tastemap.evaluation import validation
from tastemap.evaluation.validation import fit_and_validate, why_broken
from tastemap.models.events import Events
from tastemap.models.settings import Settings
from tests.models.tastes import fitted, make_ratings, taste_groups, with_values

RATINGS = taste_groups()


def scores_of(ratings):
    return fit_and_validate(Events.of(ratings), Settings())[1]


def with_shuffled_items(ratings):
    items = np.random.default_rng(0).permutation(ratings.items)
    pairs, first = np.unique([ratings.users, items], axis=1, return_index=True)
    return make_ratings(*pairs, ratings.values[first])


def test_a_trial_is_scored_and_the_model_is_fitted_on_every_row():
    model, scores = fit_and_validate(Events.of(RATINGS), Settings())
    np.testing.assert_array_equal(model.vectors, fitted(RATINGS).vectors)
    assert scores["recall"] > 0.9 > 0.5 > scores["popular_recall"]
    assert scores["ndcg"] > scores["popular_ndcg"]
    assert 0.45 < scores["rmse"] < 0.8  # the planted noise alone is 0.5
    assert 400 < scores["users"] <= validation.SCORED_USERS


@pytest.mark.parametrize("recipe", ["auto", "classic"])
def test_the_trial_of_large_data_is_on_a_sample_of_its_users(monkeypatch, recipe):
    monkeypatch.setattr(validation, "TRIAL_EVENTS", len(RATINGS) // 4)
    model, scores = fit_and_validate(Events.of(RATINGS), Settings(recipe))
    assert 100 < scores["users"] < 200
    np.testing.assert_array_equal(model.counts, np.bincount(RATINGS.items))


def test_too_little_data_has_no_scores():
    assert scores_of(RATINGS[:3]) == scores_of(taste_groups(10)) == {}


def test_bare_rows_have_no_rmse():
    assert {"recall", "rmse"} & set(scores_of(with_values(RATINGS, np.nan))) == {"recall"}


def test_shuffled_item_ids_show_no_lead_and_are_called_broken():
    good, bad = scores_of(RATINGS), scores_of(with_shuffled_items(RATINGS))
    assert bad["ndcg"] < bad["popular_ndcg"] + 0.03  # more would mean scoring on trained rows
    assert "lead over the best baseline" in why_broken(bad, good)
    assert why_broken(good, bad) is None
    assert why_broken(bad, {}) is why_broken({}, good) is None


def test_ordinary_refits_on_growing_data_pass():
    ratings = planted_ratings(1000, 500, 30_000)
    ends = np.quantile(ratings.times, [0.05, 0.2, 0.5, 0.9, 0.91, 1])
    scores = [scores_of(ratings[ratings.times <= end]) for end in ends]
    assert all(scores)
    assert [why_broken(new, old) for old, new in pairwise(scores)] == [None] * 5


def test_a_lead_that_shrinks_with_every_score_is_not_broken():
    small_catalogue = {"ndcg": 0.5, "popular_ndcg": 0.2, "lead_error": 0.01}
    large_catalogue = {"ndcg": 0.1, "popular_ndcg": 0.02, "lead_error": 0.01}
    assert why_broken(large_catalogue, small_catalogue) is None


def test_a_fall_within_the_noise_is_not_broken():
    before = {"ndcg": 0.3, "popular_ndcg": 0.2, "lead_error": 0.05}
    assert why_broken(before | {"ndcg": 0.2}, before) is None
