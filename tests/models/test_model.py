"""The contract that every recipe keeps."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from tastemap.models.arrays import from_arrays, to_arrays
from tastemap.models.model import Model
from tastemap.models.scorer import Taste
from tastemap.models.settings import Settings
from tests.models.tastes import (
    assert_same_model,
    fitted,
    group_of,
    history,
    make_ratings,
    taste_groups,
    top_items,
)

RATINGS = taste_groups()


@pytest.fixture(
    scope="module",
    params=[Settings(), Settings(recipe="classic", dimensions=3)],
)
def model(request):
    return fitted(RATINGS, request.param)


def taste_of(model, ratings):
    return Taste(history(ratings), model.preferences(history(ratings)))


def test_each_group_is_recommended_its_own_items(model):
    shares = [
        np.mean(group_of(top_items(model, rows, 3)) == group_of(user))
        for user, rows in RATINGS.histories()
    ]
    assert np.mean(shares) > 0.98


def test_a_new_user_gets_the_neighbours_of_a_liked_item_but_not_of_a_hated_one(model):
    assert (group_of(top_items(model, history({2: 5}))) == group_of(2)).all()
    assert (group_of(top_items(model, history({2: np.nan}))) == group_of(2)).all()
    assert (group_of(top_items(model, history({2: 1}))) != group_of(2)).all()


def test_an_empty_history_is_scored_by_popularity(model):
    assert model.popularity[top_items(model, history({}))[0]] == model.popularity.max()
    assert not model.user_vector(history({})).any()


def test_scores_may_be_overwritten(model):
    taste = taste_of(model, {2: 5})
    model.scorer(taste).rough_scores(taste)[:] = np.nan
    assert model.is_finite()


def test_keys_without_ratings_are_zero_and_in_no_cluster(model):
    unrated = np.r_[0, 1:160:2]
    assert model.n_items == 161
    assert not model.vectors[unrated].any()
    assert not model.counts[unrated].any()
    assert (model.cluster_ids[unrated] == -1).all()
    assert set(model.cluster_ids[2::2]) == set(range(len(model.centroids)))


def test_dislikes_alone_are_explained_by_their_own_terms(model):
    taste, neighbour, stranger = taste_of(model, {2: 1, 4: 2}), 10, 6
    terms = model.scorer(taste).terms(taste, np.array([neighbour, stranger]))
    scores = model.scorer(taste).rough_scores(taste)
    assert terms[0, 0] < min(terms[1, 0], terms[0, 1], 0)
    assert scores[neighbour] < scores[stranger]


def test_each_item_is_lifted_most_by_the_row_of_its_own_group(model):
    taste, wanted = taste_of(model, {2: 5, 4: 5, 6: np.nan}), np.array([18, 12, 18, 14])
    terms = model.scorer(taste).terms(taste, wanted)
    assert terms.argmax(axis=0).tolist() == [0, 1, 0, 2]
    assert (terms.max(axis=0) > 0).all()


def test_user_vectors_in_bulk_match_those_made_one_by_one(model):
    keys, vectors = model.user_vectors(RATINGS)
    singles = {user: model.user_vector(rows) for user, rows in RATINGS.histories()}
    assert keys.tolist() == list(singles)
    np.testing.assert_allclose(vectors, list(singles.values()), atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_user_vectors_leave_out_items_newer_than_the_model(model):
    _, vectors = model.user_vectors(make_ratings([1, 1, 5], [2, 900, 901], 5))
    np.testing.assert_allclose(vectors[0], model.user_vector(history({2: 5})), atol=1e-6)
    assert not vectors[1].any()


def test_predictions_follow_a_new_users_taste(model):
    own, other = model.predict(history({2: 5, 10: 4, 18: 5, 4: 1}), np.array([26, 12]))
    assert own > 4
    assert other < 2.5


def test_unknown_items_are_predicted_at_the_users_level(model):
    harsh = history(dict.fromkeys(range(2, 80, 2), 2))
    np.testing.assert_allclose(model.predict(harsh, np.array([-1, 3, 10**6])), 2, atol=0.1)


def test_predictions_stay_within_the_scale_whatever_is_posted(model):
    predicted = model.predict(history({2: 1e9, 4: -1e9, 3: 2, 6: np.nan}), np.arange(-1, 170))
    assert ((predicted >= 1) & (predicted <= 5)).all()


def test_a_model_survives_being_stored_as_plain_arrays(model):
    arrays = to_arrays(model)
    assert {array.dtype.kind for array in arrays.values()} <= set("fiu")
    settings = Settings.from_json(json.loads(json.dumps(dataclasses.asdict(model.settings))))
    loaded = from_arrays(Model, arrays | {"settings": settings})
    assert_same_model(loaded, model)
    assert (loaded.settings, loaded.probes) == (model.settings, model.probes)
    assert (loaded.scale.low, loaded.scale.high) == (1, 5)


def test_a_number_that_is_not_finite_is_noticed(model):
    arrays = to_arrays(model)
    arrays["predictor.moments"] = arrays["predictor.moments"] * np.nan
    assert not from_arrays(Model, arrays | {"settings": model.settings}).is_finite()


def test_serving_does_not_load_scikit_learn():
    modules = "tastemap.api.app, tastemap.models.auto, tastemap.models.classic"
    code = f"import sys, {modules}; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
