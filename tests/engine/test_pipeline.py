"""On a catalogue large enough that similar items are searched by cluster."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.planted import planted_ratings
from tastemap.engine import pipeline, sources
from tastemap.engine.pipeline import Context
from tastemap.engine.policy import Policy
from tastemap.engine.recommender import Recommender
from tastemap.engine.requests import ListRequest
from tastemap.jobs.bulk_lists import PARALLEL_LISTS, as_rows, lists_of
from tastemap.models.settings import Settings
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.filters import Filters
from tastemap.ranking.item_map import SCAN_ALL_ITEMS
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import History, Item
from tests.models.tastes import fitted


@pytest.fixture(scope="module")
def recommender():
    model = fitted(planted_ratings(1500, 3200, 90_000, seed=0), Settings(dimensions=16))
    assert np.count_nonzero(model.counts) > SCAN_ALL_ITEMS
    items = [
        Item(key, str(key), genres=[f"half-{key % 2}", f"rare-{key % 100}"], hidden=key % 37 == 0)
        for key in np.flatnonzero(model.counts).tolist()
        if key
    ]
    return Recommender(Catalogue().with_changes(items), ServingModel(model))


def similar(context, item_id):
    return pipeline.rank(context, sources.similar(context, context.recommender.item(item_id).key))


def personal(context, history):
    return pipeline.rank(context, sources.personal(context, history))


def test_default_probes_find_95_percent_of_the_exact_neighbours(recommender):
    def neighbours(item_id, probes):
        return set(similar(Context(recommender, ListQuery(probes=probes)), item_id).keys)

    ids = [item.item_id for item in recommender.catalogue.items if not item.deleted][::7]
    found = {
        p: np.mean([len(neighbours(i, p) & neighbours(i, 10_000)) for i in ids]) / 10
        for p in (1, None)
    }
    assert found[1] < 0.95 <= found[None]


@settings(max_examples=40)
@given(
    genre=st.sampled_from([(), ("half-1",), ("rare-5",), ("none",)]),
    limit=st.integers(150, 900),
    kind=st.sampled_from(["similar", "personal", "diverse", "reranked"]),
    which=st.integers(0, 2000),
)
def test_pages_join_into_one_full_sorted_list_whichever_clusters_its_items_are_in(
    recommender, genre, limit, kind, which
):
    catalogue = recommender.catalogue
    item = [item for item in catalogue.items if not item.deleted][which]
    query = ListQuery(
        filters=Filters(genre), exclude=("5", "6"), diversity=0.9 * (kind == "diverse")
    )
    reranker = (lambda keys, _: 1.0 + keys % 7) if kind == "reranked" else None

    def page(limit, offset):
        context = Context(recommender, query._replace(limit=limit, offset=offset), reranker)
        if kind == "similar":
            return similar(context, item.item_id)
        return personal(context, History(np.array([item.key]), np.array([5.0])))

    whole = page(10_000, 0)
    pages = [page(10, 0), *(page(limit, offset) for offset in range(10, 3200, limit))]
    assert np.concatenate([each.keys for each in pages]).tolist() == whole.keys.tolist()
    assert np.all(np.diff(whole.scores) <= 0)
    assert sorted(whole.keys) == [
        other.key
        for other in catalogue.items
        if not (other.deleted or other.hidden or other.key in (item.key, 5, 6))
        and set(genre) <= set(other.genres)
    ]


def test_lists_made_in_bulk_match_those_made_one_by_one(recommender):
    ratings, query = planted_ratings(300, 3300, 40_000, seed=1), ListQuery()
    recommender = recommender.with_items(
        recommender.catalogue.with_changes([Item(3300, "new")]), []
    )
    plan = Policy().plan(ListRequest("personal", query), recommender)
    one_by_one = as_rows({u: personal(plan.context, own) for u, own in ratings.histories()})

    [in_bulk] = lists_of(None, plan, [ratings], PARALLEL_LISTS, {})
    assert np.array_equal(in_bulk.owners, one_by_one.owners)
    assert np.mean(in_bulk.keys == one_by_one.keys) > 0.995  # near ties may swap
    assert in_bulk.scores == pytest.approx(one_by_one.scores, rel=1e-4)
