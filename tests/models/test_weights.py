import joblib
import numpy as np
import pytest
from scipy.sparse import csr_array
from tastemap.models.auto.ease import DIAGONAL_PENALTY, ease_weights

from benchmarks.planted import planted_ratings
from tastemap.evaluation.evaluator import make_holdouts
from tastemap.evaluation.splits import hold_out
from tastemap.evaluation.validation import score_model
from tastemap.models.auto import blocks
from tastemap.models.fitting import fit_model
from tastemap.models.scale import Scale
from tastemap.models.settings import Settings
from tests.models.tastes import assert_same_model, with_values

RATINGS = with_values(planted_ratings(1500, 700, 30_000), np.nan)


def cut_into_blocks(monkeypatch, head_items):
    monkeypatch.setattr(blocks, "HEAD_ITEMS", head_items)
    monkeypatch.setattr(blocks, "CORE_ITEMS", 80)
    monkeypatch.setattr(blocks, "CONTEXT_ITEMS", 160)
    monkeypatch.setattr(blocks, "HEADLESS_CONTEXT_ITEMS", 160)


def test_ease_equals_a_ridge_regression_of_each_item_on_the_others():
    random = np.random.default_rng(0)
    activity = random.random((300, 1)) ** 3  # light users and heavy ones take different paths
    user_items = (random.random((300, 130)) < activity).astype(np.float32)
    weights = ease_weights(csr_array(user_items.T), ridge=7)
    for item in (0, 64, 129):
        others = np.delete(user_items, item, axis=1).astype(float)
        penalties = np.diag(7 + DIAGONAL_PENALTY * others.sum(axis=0))
        expected = np.linalg.solve(others.T @ others + penalties, others.T @ user_items[:, item])
        np.testing.assert_allclose(weights[:, item], np.insert(expected, item, 0), atol=1e-5)


@pytest.mark.parametrize("head_items", [1, 200], ids=["headless", "head and tail"])
def test_blocks_rank_nearly_as_well_as_one_solve(monkeypatch, head_items):
    held = hold_out(RATINGS, 0.2)
    holdouts = make_holdouts(RATINGS[~held], RATINGS[held], Scale())
    whole = score_model(fit_model(RATINGS[~held], Settings()), holdouts)
    cut_into_blocks(monkeypatch, head_items)
    model = fit_model(RATINGS[~held], Settings())
    assert len(model.scorer.head) == (head_items if head_items > 1 else 0)
    assert score_model(model, holdouts)["recall"] > 0.88 * whole["recall"]

    own = holdouts[0].history
    terms = model.contributions(own, np.arange(model.n_items))
    np.testing.assert_allclose(terms.sum(axis=0), next(model.item_scores([own])), atol=1e-5)


def test_long_and_short_histories_are_scored_alike():
    model = fit_model(RATINGS, Settings())
    items = np.flatnonzero(model.counts)[:400]
    preferences = np.linspace(-1, 1, len(items), dtype=np.float32)
    parts = model.scorer.scores([(items[i::20], preferences[i::20]) for i in range(20)])
    np.testing.assert_allclose(
        next(model.scorer.scores([(items, preferences)])), sum(parts), atol=1e-4
    )


def test_blocks_sent_to_other_processes_give_the_same_model(monkeypatch):
    cut_into_blocks(monkeypatch, 200)
    with joblib.parallel_config(backend="loky"):
        sent = fit_model(RATINGS, Settings())
    assert_same_model(sent, fit_model(RATINGS, Settings()))
