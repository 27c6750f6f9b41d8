"""Rerankers fitted to simulated clicks whose causes are known."""

import numpy as np
import pytest

from tastemap.engagement.click_fitting import fit_rerankers
from tastemap.engagement.click_logs import LoggedList, gain_of, model_order
from tastemap.engagement.item_columns import ItemColumns
from tastemap.engagement.reranker import Reranker
from tastemap.models.arrays import to_arrays
from tastemap.records import Item, Ratings
from tests.models.tastes import fitted

KEYS = np.arange(1, 61)  # odd and even keys are two tastes
ITEMS = [Item(key, str(key), attributes={"sale": key % 3 == 0}) for key in range(61)]
PLACES = np.arange(10)
SCORES = np.linspace(1, 0.5, 10, dtype=np.float32)


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(0)
    items = np.concatenate(
        [np.sort(random.choice(KEYS[u % 2 :: 2], 10, False)) for u in range(300)]
    )
    users = np.arange(len(items)) // 10 + 1
    return fitted(Ratings(users, items, np.full(len(items), np.nan), users * 0))


def logs(appeal, count=3_000, seed=0):
    """Lists of one taste in random order. Attention falls as 1 / √position."""
    random, lists = np.random.default_rng(seed), []
    for viewer in range(count):
        keys = random.choice(KEYS[viewer % 2 :: 2], 10, replace=False)
        clicked = random.random(10) < 0.2 * appeal(keys) / np.sqrt(PLACES + 1)
        scores = np.sort(random.uniform(random.random(), 1, 10).astype(np.float32))[::-1]
        lists.append(LoggedList(viewer, 0, keys, scores, PLACES, PLACES, clicked * 1.0))
    return lists


def gains(model, appeal):
    rerankers, propensity = fit_rerankers(logs(appeal), ITEMS, model)
    later = logs(appeal, seed=1)
    return {kind: gain_of(each, model_order, later, propensity) for kind, each in rerankers.items()}


def test_position_is_told_apart_from_appeal(model):
    _, propensity = fit_rerankers(logs(lambda keys: 1 + (keys % 3 == 0)), ITEMS, model)
    assert propensity == pytest.approx(1 / np.sqrt(PLACES + 1), rel=0.2)


@pytest.mark.parametrize("cause", [3, 7], ids=["an attribute", "the item itself"])
def test_both_kinds_learn_what_ratings_do_not_show(model, cause):
    found = gains(model, lambda keys: 1 + 2 * (keys % cause == 0))
    assert [gain.is_sure and gain.share > 0.05 for gain in found.values()] == [True, True]


def test_neither_passes_when_position_alone_decides(model):
    assert [gain.is_sure for gain in gains(model, lambda keys: 1).values()] == [False, False]


def test_conversions_count_for_more_than_clicks(model):
    lists = [
        each._replace(rewards=each.rewards * np.where(each.keys % 3, 1, 3))
        for each in logs(lambda keys: 1)
    ]
    for reranker in fit_rerankers(lists, ITEMS, model)[0].values():
        worth = reranker(np.array([1, 3]), np.ones(2, np.float32))
        assert worth[1] > 1.5 * worth[0]


def test_a_stored_reranker_scores_new_and_edited_items_by_their_attributes(model):
    fitted = fit_rerankers(logs(lambda keys: 1 + 2 * (keys % 3 == 0)), ITEMS, model)[0]["network"]
    reranker = Reranker.load(to_arrays(fitted), ITEMS)
    assert np.array_equal(reranker(KEYS[:10], SCORES), fitted(KEYS[:10], SCORES))
    changed = [Item(key, str(key), attributes={"sale": key != 80}) for key in (5, 80, 90)]
    worth = reranker.with_items(changed)(np.array([1, 80, 5, 90, 999]), np.ones(5, np.float32))
    assert min(worth[[2, 3]]) > max(worth[[0, 1, 4]]) > 0


def test_the_clicks_of_a_few_viewers_are_never_sure():
    lists = [
        each._replace(viewer=each.viewer % 5) for each in logs(lambda keys: 3 * (keys % 3 == 0))
    ]
    gain = gain_of(lambda keys, _: 1.0 + (keys % 3 == 0), model_order, lists, np.ones(10))
    assert gain.share > 0.1 and not gain.is_sure


def test_columns_hold_common_labels_and_standard_scores():
    items = [
        Item(n, str(n), genres=["Drama"], attributes={"price": 1.5 * n, "image": f"{n}.png"})
        for n in range(1, 6)
    ]
    columns = ItemColumns.common_to(items)
    dear, bare = Item(6, "6", attributes={"price": 1e300}), Item(7, "7")
    assert columns.names.tolist() == ["genre 'Drama'", "number 'price'"]
    assert columns([dear, bare]).toarray().tolist() == [[0, 1.5], [0, 0]]
    assert ItemColumns.common_to([bare])([dear]).shape == (1, 0)
