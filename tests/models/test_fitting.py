from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.planted import planted_ratings
from tastemap.errors import ConflictError
from tastemap.evaluation.metrics import co_liking, rmse
from tastemap.models.settings import Settings
from tests.models.tastes import (
    assert_same_model,
    fitted,
    group_of,
    history,
    make_ratings,
    ranked,
    taste_groups,
    top_items,
    with_values,
)
from tests.shared_data import shared_data

RATINGS = taste_groups(300)
RECIPES = ["auto", "classic"]
VALUES = st.sampled_from([np.nan, -1e9, -1, 0, 1e-30, 1, 5, 1e9])


def movielens(name):
    return make_ratings(*np.loadtxt(shared_data(f"ml-100k/{name}")).T)


def nearest(model, item, among, length=10):
    distances = np.linalg.norm(model.vectors - model.vectors[item], axis=1)
    distances[~among] = distances[item] = np.inf
    return np.argsort(distances)[:length]


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    rows=st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 6)), VALUES, min_size=1),
    recipe=st.sampled_from(RECIPES),
    size=st.sampled_from([None, 1, 2, 500]),
)
def test_any_handful_of_ratings_gives_a_usable_model(rows, recipe, size):
    users, items = np.array([*rows]).T
    ratings = make_ratings(users, items, [*rows.values()], (users * items % 3) * 10**15)
    asked = Settings(recipe, dimensions=size, clusters=size, probes=size)
    model = fitted(ratings, asked)
    assert model.is_finite()
    assert replace(model.settings, scale=None) == asked
    assert 1 <= model.probes <= len(model.centroids)
    lowest, highest = (model.scale.low, model.scale.high) if model.predictor else (1, 1)
    for _, own in ratings.histories():
        assert np.isfinite(ranked(model, own, seen="include").scores).all()
        predicted = model.predict(own, np.arange(-1, 8))
        assert ((lowest <= predicted) & (predicted <= highest)).all()


@pytest.mark.parametrize(
    "rescale",
    [
        lambda stars: stars * 0,
        lambda stars: stars * 0 + 3,
        lambda stars: stars * 5 - 15,
        lambda stars: stars > 3,
        lambda stars: stars * 20,
        lambda stars: stars * np.nan,
        lambda stars: np.where(stars == 4, np.nan, stars),
    ],
    ids=["zero", "equal", "signed", "thumbs", "percent", "bare", "mixed"],
)
def test_tastes_are_found_on_any_scale(rescale):
    ratings = with_values(RATINGS, rescale(RATINGS.values))
    model = fitted(ratings)
    hits = [
        group_of(top_items(model, rows, 3)) == group_of(user) for user, rows in ratings.histories()
    ]
    assert np.mean(hits) > 0.95


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_same_ratings_give_the_same_model(recipe):
    assert_same_model(fitted(RATINGS, Settings(recipe)), fitted(RATINGS, Settings(recipe)))


def test_no_ratings_is_a_clear_error():
    with pytest.raises(ConflictError, match="nothing to learn from"):
        fitted(RATINGS[:0])


def test_progress_only_rises_and_reaches_the_end():
    shares = []
    fitted(RATINGS, Settings(), lambda stage, share: shares.append(share))
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)


def test_popularity_takes_many_good_ratings():
    users = np.r_[0:3, 0:40, 0:100]
    ratings = make_ratings(
        users, np.repeat([1, 2, 3], [3, 40, 100]), np.repeat([5, 4, 1], [3, 40, 100])
    )
    perfect, well_liked, hated = fitted(ratings).popularity[1:]
    assert well_liked > perfect > hated


def test_a_stranger_is_predicted_each_items_own_level():
    users, items = np.divmod(np.arange(600), 3)
    stars = np.array([2, 3, 4])[items] + np.random.default_rng(0).integers(-1, 2, 600)
    model = fitted(make_ratings(users, items, stars))
    np.testing.assert_allclose(model.predict(history({}), np.arange(3)), [2, 3, 4], atol=0.2)


def test_the_default_probes_find_nearly_all_exact_neighbours():
    model = fitted(with_values(planted_ratings(1500, 1200, 30_000), np.nan))
    rated, found = model.counts > 0, []
    for item in np.flatnonzero(rated):
        searched = np.argsort(-model.centroids @ model.vectors[item])[: model.probes]
        assert searched[0] == model.cluster_ids[item]
        found.append(np.isin(model.cluster_ids[nearest(model, item, rated)], searched))
    assert np.mean(found) >= 0.95
    assert model.probes < 0.6 * len(model.centroids)


def test_the_classic_recipe_gives_the_textbook_neighbours_of_toy_story():
    model = fitted(movielens("u.data"), Settings("classic"))
    neighbours = nearest(model, 1, model.cluster_ids == model.cluster_ids[1], 6)
    assert neighbours.tolist() == [121, 117, 405, 151, 118, 222]
    assert np.linalg.norm(model.vectors[1] - model.vectors[121]) == pytest.approx(67, abs=0.5)
    assert 0.72 < model.explained_variance.sum() < 0.73


def test_similar_items_share_more_fans_than_the_classic_recipes():
    ratings = movielens("u.data")
    is_held = ratings.users % 4 == 0
    fans = ratings[is_held & (ratings.values >= 4)]
    auto, classic = (fitted(ratings[~is_held], Settings(recipe)) for recipe in RECIPES)
    ours = co_liking(lambda item: nearest(auto, item, auto.counts > 0), fans)
    ids = classic.cluster_ids
    assert ours > 1.25 * co_liking(lambda item: nearest(classic, item, ids == ids[item]), fans)


def test_predicted_ratings_on_movielens_beat_the_published_error():
    train, test = movielens("u1.base"), movielens("u1.test")
    model, histories = fitted(train), dict(train.histories())
    predicted = [model.predict(histories[user], rows.items) for user, rows in test.histories()]
    assert rmse(np.concatenate(predicted), test.values) < 0.889
