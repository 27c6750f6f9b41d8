from datetime import UTC, datetime
from pathlib import Path

import pytest

from tastemap.errors import InputError
from tastemap.jobs.imports import import_files
from tastemap.jobs.scheduler import Scheduler
from tests.support.tastes import group_of, planted_items, planted_ratings


def test_with_no_ratings_similar_items_come_from_text(site):
    path = Path(__file__).parents[1] / "inputs/items-without-ratings.csv"
    import_files(site.database, site.config, "items", [path])
    assert "text alone" in site.train()["scale"]
    similar = site.read("/v1/items/1/similar")
    assert similar["source"] == "content"
    assert [item["item_id"] for item in similar["items"]] == ["2", "3", "4"]
    assert similar["items"][1]["score"] > 0


def test_text_serves_new_items_and_people_until_there_are_ratings_to_learn_from(keyed):
    keyed.send_json("/v1/items", planted_items())
    keyed.train()
    keyed.send_json("/v1/items", [{"item_id": "horror-99", "title": "A haunted crypt"}])
    keyed.rate("ann", {"western-03": 5})
    for _ in range(2):  # one rating must not undo the map
        assert {group_of(id_) for id_ in keyed.ids("/v1/items/horror-99/similar")} == {0}
        assert {group_of(id_) for id_ in keyed.ids("/v1/users/ann/recommendations", limit=5)} == {2}
        keyed.train()
    assert keyed.ids("/v1/popular")[0] == "western-03"
    public = keyed.get("/v1/popular", headers={"authorization": "Bearer public"}).json()
    assert not any(item["score"] for item in public["items"])

    keyed.send_json("/v1/ratings", planted_ratings(100))
    keyed.train()
    assert keyed.read("/v1/items/horror-01/similar")["source"] == "model"


def test_the_first_ratings_after_a_fit_on_text_start_a_fit(site):
    site.send_json("/v1/items", planted_items())
    site.train()
    site.send_json("/v1/ratings", planted_ratings(20))
    Scheduler(site.database, site.config, now := datetime.now(UTC)).queue_due_fits(now)
    assert site.read("/v1/trainings/2")["trigger"] == "first"


def test_items_with_nothing_in_common_are_nothing_to_learn_from(site):
    site.send_json("/v1/items", [{"item_id": "a", "title": "Mug"}, {"item_id": "b"}])
    with pytest.raises(InputError, match="nothing to learn from"):
        site.train()
