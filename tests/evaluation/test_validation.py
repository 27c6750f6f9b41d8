from itertools import pairwise

import numpy as np
import pytest

from benchmarks.planted import planted_ratings
from tastemap.evaluation import validation
from tastemap.evaluation.validation import fit_and_validate, why_broken
from tastemap.models.fitting import fit_model
from tastemap.models.settings import Settings
from tests.models.tastes import assert_same_model, make_ratings, taste_groups, with_values

RATINGS = taste_groups()


def scores_of(ratings):
    return fit_and_validate(ratings, Settings())[1]


def with_shuffled_items(ratings):
    items = np.random.default_rng(0).permutation(ratings.items)
    pairs, first = np.unique([ratings.users, items], axis=1, return_index=True)
    return make_ratings(*pairs, ratings.values[first])


def test_small_data_is_scored_and_then_fitted_on_every_row():
    model, scores = fit_and_validate(RATINGS, Settings())
    assert_same_model(model, fit_model(RATINGS, Settings()))
    assert scores["recall"] > 0.9 > 0.5 > scores["popular_recall"]
    assert scores["ndcg"] > scores["popular_ndcg"]
    assert 0.45 < scores["rmse"] < 0.8  # the planted noise alone is 0.5
    assert 400 < scores["users"] <= validation.SCORED_USERS


@pytest.mark.parametrize(("recipe", "n_fits"), [("auto", 1), ("classic", 2)])
def test_large_data_is_fitted_once_except_by_the_classic_recipe(monkeypatch, recipe, n_fits):
    sizes = []

    def counted_fit(ratings, *rest):
        sizes.append(len(ratings))
        return fit_model(ratings, *rest)

    monkeypatch.setattr(validation, "fit_model", counted_fit)
    monkeypatch.setattr(validation, "SCORED_USERS", 25)
    model, scores = fit_and_validate(RATINGS, Settings(recipe))
    assert len(sizes) == n_fits
    assert sizes[0] < len(RATINGS)
    assert scores["users"] >= validation.MIN_USERS
    np.testing.assert_array_equal(model.counts, np.bincount(RATINGS.items))


def test_too_little_data_has_no_scores():
    assert scores_of(RATINGS[:3]) == scores_of(taste_groups(10)) == {}


def test_bare_rows_have_no_rmse():
    assert {"recall", "rmse"} & set(scores_of(with_values(RATINGS, np.nan))) == {"recall"}


def test_shuffled_item_ids_show_no_lead_and_are_called_broken():
    good, bad = scores_of(RATINGS), scores_of(with_shuffled_items(RATINGS))
    assert bad["ndcg"] < bad["popular_ndcg"] + 0.03  # more would mean scoring on trained rows
    assert "lead over popular items" in why_broken(bad, good)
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
