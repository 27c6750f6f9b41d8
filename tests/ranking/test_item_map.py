"""The search of a vast catalogue, which follows links out of the clusters that it probes."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.planted import planted_ratings
from tastemap.jobs.training_data import with_content
from tastemap.models.settings import Settings
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.filters import Filters
from tastemap.ranking.lists import best
from tastemap.records import NO_HISTORY, Item
from tests.models.tastes import fitted

RATINGS, SETTINGS = planted_ratings(3_000, 6_000, 60_000), Settings(dimensions=48, clusters=200)
CATALOGUE = Catalogue().with_changes(
    [
        Item(key, str(key), genres=[f"genre-{key % 50}"], year=1950 + key % 70)
        for key in range(1, 6_201)
    ]
)


@pytest.fixture(scope="module")
def unlinked_probes():
    return fitted(RATINGS, SETTINGS).probes


@pytest.fixture(scope="module")
def serving(unlinked_probes):
    with pytest.MonkeyPatch.context() as patch:
        for module in ("model", "auto.signal_fitting"):
            patch.setattr(f"tastemap.models.{module}.LINKED_SEARCH_ITEMS", 0)
        for module in ("models.clusters", "ranking.item_map"):
            patch.setattr(f"tastemap.{module}.POOR_FIT", 0.8)  # small clusters fit more closely
        yield with_content(fitted(RATINGS, SETTINGS), CATALOGUE)


def top(serving, key, count=10, probes=None):
    eligible = CATALOGUE.eligible(Filters())
    keys, scores = serving.item_map.neighbours(key, eligible, NO_HISTORY.items, probes, count)
    return best(scores, count, CATALOGUE.id_ranks, keys)


def share_found(serving, keys, probes=None):
    return np.mean(
        [top(serving, key, 10, probes)[1] >= top(serving, key, 10, 999)[1][-1] for key in keys]
    )


def test_links_find_95_percent_of_the_exact_neighbours_with_fewer_probes(serving, unlinked_probes):
    rated, probes = np.flatnonzero(serving.model.support)[::7].tolist(), serving.model.probes
    assert probes < unlinked_probes
    assert share_found(serving, rated, probes) < 0.95 <= share_found(serving, rated)


def test_an_item_placed_by_its_text_finds_neighbours_in_any_cluster(serving):
    unrated = range(6_001, 6_201)
    assert share_found(serving, unrated, serving.model.probes) < 0.95
    assert share_found(serving, unrated) >= 0.95


@pytest.mark.parametrize("key", [1, 77, 4_000, 6_100])
def test_pages_agree_and_a_whole_list_has_every_other_item_once(serving, key):
    whole = top(serving, key, 10_000)[0].tolist()
    assert sorted(whole) == [other for other in range(1, 6_201) if other != key]
    for count in (1, 10, 25, 400):
        assert top(serving, key, count)[0].tolist() == whole[:count]


def test_the_read_keys_search_follows_no_link_of_an_item_with_few_raters(serving):
    public, ranker = serving.public, serving.model.ranker
    targets = ranker.signals.targets.copy()
    targets[:, public.withheld] = 0
    ranker = replace(ranker, signals=replace(ranker.signals, targets=targets))
    without = replace(public, model=replace(public.model, ranker=ranker))
    assert public.content and len(public.withheld) > 100
    for key in public.withheld[::20].tolist():
        assert top(public, key, 6_000)[0].tolist() == top(without, key, 6_000)[0].tolist()
