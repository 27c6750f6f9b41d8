from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tastemap.store.histories import read_histories
from tastemap.store.tracking import Viewer
from tests.support.clicks import ids, stored_rows
from tests.support.tastes import group_of, planted_items, planted_ratings

ANNS = "/v1/users/ann/recommendations"
NOON = "2024-05-01T12:00:00Z"


def logged(site, user_id="ann", **parameters):
    page = site.read(f"/v1/users/{user_id}/interactions", **parameters)
    return [(row["item_id"], row["type"], row["quantity"]) for row in page["items"]]


def groups(listed):
    return {group_of(id_) for id_ in listed}


def test_interactions_shape_the_next_list_and_only_what_was_bought_or_judged_is_seen(planted):
    planted.act("ann", "view", "horror-01")
    assert groups(planted.ids(ANNS)) == {0}
    planted.act("ann", "cart", "comedy-01")
    assert groups(planted.ids(ANNS, limit=5)) == {1}
    planted.act("ann", "purchase", "western-01")
    assert groups(planted.ids(ANNS, limit=5)) == {2}
    planted.act("ann", "like", "western-02")
    planted.act("ann", "dislike", "musical-01")

    assert {*planted.ids(ANNS, seen="only")} == {"western-01", "western-02", "musical-01"}
    assert {"horror-01", "comedy-01"} <= {*planted.ids(ANNS, limit=80)}
    others = planted.ids("/v1/popular", user_id="ann", limit=80)
    assert len(others) == 77 and "horror-01" in others
    [best] = planted.read(ANNS, limit=1, explain=True)["items"]
    assert best["because"][0]["item_id"].startswith("western")


def test_a_return_cancels_only_what_was_returned_and_a_rating_has_the_last_word(planted):
    planted.act("ann", "purchase", "horror-01", "comedy-01", quantity=2, order_id="1")
    planted.act("ann", "return", "horror-01", order_id="1")
    planted.act("ann", "return", "comedy-01", quantity=2, order_id="1")
    assert planted.ids(ANNS, seen="only") == ["horror-01"]
    assert groups(planted.ids(ANNS)) == {0}

    planted.rate("ann", {"horror-01": 1})
    planted.act("ann", "purchase", "horror-01", "comedy-01", order_id="2")
    assert groups(planted.ids(ANNS)) == {1}


def test_a_posted_session_gives_the_list_that_the_same_stored_rows_give(planted):
    acts = [("horror-01", "view"), ("comedy-01", "dislike"), ("comedy-01", "like")]
    session = [{"item_id": item_id, "type": type_} for item_id, type_ in acts]
    planted.send_json("/v1/interactions", [row | {"user_id": "ann"} for row in session])
    planted.rate("ann", {"western-03": 4})
    body = {"interactions": session, "ratings": [{"item_id": "western-03", "rating": 4}]}
    assert ids(planted.send_json("/v1/recommendations", body)) == planted.ids(ANNS)
    assert "comedy-01" not in planted.ids(ANNS, limit=80)


@pytest.mark.parametrize("person", ["user_id", "visitor_id", "order_id"])
def test_a_model_learns_from_users_visitors_and_guests_orders_alone(site, person):
    site.send_json("/v1/items", [{"item_id": item["item_id"]} for item in planted_items()])
    rows = [
        {person: row["user_id"], "item_id": row["item_id"], "type": "purchase"}
        for row in planted_ratings(200)
        if row["rating"] > 3
    ]
    site.send_json("/v1/interactions", rows)
    site.train()
    assert groups(site.ids("/v1/items/comedy-03/similar")) == {1}
    site.act("ann", "view", "western-01")
    assert groups(site.ids(ANNS)) == {2}


def test_popular_and_trending_count_each_person_once_whatever_the_quantity(site):
    site.act("wholesaler", "purchase", *["pallet"] * 50, quantity=80_000)
    for user_id in "abc":
        site.act(user_id, "purchase", "mug")
        site.act(user_id, "view", "rug")
        site.act(user_id, "purchase", "vase", "hat", occurred_at=NOON)
        site.act(user_id, "like", "hat")
        site.rate(user_id, {"hat": 1, "lamp": 5})
    site.act("d", "purchase", "vase", occurred_at=NOON)
    site.rate("d", {"lamp": 5, "mug": 4})
    trending = site.read("/v1/trending")["items"]
    assert [row["item_id"] for row in trending if row["score"] > 0] == [
        "lamp",
        "mug",
        "pallet",
        "rug",
    ]
    before = site.ids("/v1/popular")
    site.train()
    assert before == site.ids("/v1/popular") == ["lamp", "vase", "mug", "pallet", "rug", "hat"]


@pytest.mark.parametrize(
    "known_by",
    [
        {"event_id": "e1"},
        {"order_id": "o1"},
        {"occurred_at": NOON},
        {"order_id": "o1", "type": "return"},
    ],
)
def test_retries_add_nothing_even_side_by_side(site, known_by):
    site.act("ann", "view", "rug")
    rows = [{"user_id": "ann", "item_id": id_, "type": "purchase", **known_by} for id_ in "ab"]
    with ThreadPoolExecutor(6) as threads:
        answers = [*threads.map(site.send_json, ["/v1/interactions"] * 6, [rows] * 6)]
    assert sorted(answer["added"] for answer in answers) == [0, 0, 0, 0, 0, 2]
    assert len(logged(site)) == 3


def test_what_differs_is_no_retry(site):
    assert site.act("ann", "purchase", "mug", "mug", order_id="1")["added"] == 2
    assert site.act("ann", "purchase", "mug", order_id="1", quantity=3)["added"] == 1
    assert site.act("ann", "purchase", "mug", order_id="2")["added"] == 1
    assert site.act("bob", "purchase", "mug", order_id="2")["added"] == 1
    assert (
        site.act("ann", "purchase", "mug", order_id="2", event_id="x", occurred_at=NOON)["added"]
        == 0
    )
    assert site.act("ann", "view", "mug", "mug", event_id="e")["added"] == 1
    assert [site.act("ann", "view", "mug")["added"] for _ in "12"] == [1, 1]
    for time in (NOON, "2024-05-01T13:00:00Z"):
        assert site.act("ann", "return", "mug", order_id="1", occurred_at=time)["added"] == 1


def test_writers_for_one_person_lose_none_of_each_others_rows(site):
    items = [f"i{n}" for n in range(40)]
    with ThreadPoolExecutor(8) as threads:
        [*threads.map(lambda id_: site.act("ann", "purchase", id_, "mug"), items)]
    [history] = read_histories(site.database, [Viewer("user", "ann")])
    assert sorted(history.implied.tolist()) == pytest.approx([1] * 40 + [2 - 1 / 40])
    site.act("ann", "view", "mug")
    assert len(stored_rows(site)["histories"]) == 1


def test_the_log_is_paged_newest_first_and_keeps_text_as_it_is(site):
    odd = {"order_id": 'a,"b"\n\\.', "event_id": "NULL", "value": 0.1, "quantity": 2.5}
    site.act("ann", "Add to cart", "007", occurred_at=NOON, **odd)
    site.act("ann", "Wishlist", "a", "b")
    assert logged(site) == [("b", "wishlist", 1), ("a", "wishlist", 1), ("007", "cart", 2.5)]
    page = site.read("/v1/users/ann/interactions", limit=1, offset=2)
    oldest = {"item_id": "007", "title": None, "type": "cart", "occurred_at": NOON, **odd}
    assert page == {"items": [oldest], "total": 3}
    assert logged(site, "nobody") == []


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"user_id": None}, "body[1]: name a user_id, a visitor_id or an order_id"),
        ({"quantity": -1}, "body[1].quantity"),
        ({"value": -1}, "body[1].value"),
        ({"type": "x" * 65}, "body[1].type"),
        ({"type": "a\0"}, "body[1].type"),
        ({"occurred_at": (datetime.now(UTC) + timedelta(9)).isoformat()}, "body[1].occurred_at"),
        ({"rating": 5}, "body[1].rating"),
    ],
)
def test_a_bad_row_is_named_and_nothing_of_its_batch_is_stored(site, fault, named):
    good = {"user_id": "ann", "item_id": "mug", "type": "view"}
    response = site.post("/v1/interactions", json=[good, good | fault])
    assert response.status_code == 422 and named in response.json()["detail"]
    assert not stored_rows(site)["users"] and not stored_rows(site)["interactions"]


def test_a_history_stays_small_however_much_was_viewed(site):
    site.act("ann", "purchase", "mug")
    for _ in range(2):
        site.act("ann", "view", *(f"i{n % 3_000}" for n in range(10_000)))
    [row] = stored_rows(site)["histories"]
    assert len(row.entries) < 20_000
    assert site.ids(ANNS, seen="only") == ["mug"]
    assert site.read("/v1/users/ann/interactions")["total"] == 20_001
