from datetime import UTC, datetime, timedelta

import pytest

from tastemap import limits
from tastemap.jobs.feedback import roll_up_logs
from tests.support.clicks import READ_KEY, ids, stored_rows
from tests.support.site import open_site
from tests.support.tastes import group_of, plant

VISITOR = "0123456789abcdef"
THEIRS = f"/v1/visitors/{VISITOR}/recommendations"


def from_page(site, *item_ids, **more):
    rows = [{"visitor_id": VISITOR, "item_id": id_, "type": "view", **more} for id_ in item_ids]
    return site.post("/v1/interactions", json=rows, headers=READ_KEY)


def test_a_pages_views_shape_that_visitors_lists_and_no_one_elses(keyed):
    first = plant(keyed)
    trending = keyed.read("/v1/trending")["items"]
    for number in range(5):
        from_page(keyed, "horror-01", "horror-02", visitor_id=f"{VISITOR}{number}")
    assert from_page(keyed, "horror-01").json()["added"] == 1
    assert {*map(group_of, ids(keyed.get(THEIRS, headers=READ_KEY).json()))} == {0}
    assert keyed.read(f"/v1/users/{VISITOR}/recommendations")["source"] == "popular"

    second = keyed.train()
    assert (second["ratings"], second["ratings_version"]) == (
        first["ratings"],
        first["ratings_version"],
    )
    assert keyed.read("/v1/trending")["items"] == trending

    keyed.act(None, "purchase", "comedy-01", visitor_id=VISITOR)
    assert keyed.ids(THEIRS, seen="only") == ["comedy-01"]
    listed = keyed.read(THEIRS, limit=80, explain=True)["items"]
    assert {why["item_id"] for row in listed for why in row["because"]} == {
        "horror-01",
        "comedy-01",
    }


@pytest.mark.parametrize(
    "more",
    [
        {"type": "purchase"},
        {"type": "like"},
        {"user_id": "u1"},
        {"order_id": "1"},
        {"visitor_id": "short"},
    ],
)
def test_the_read_key_posts_nothing_but_views_and_carts_under_a_long_id(keyed, more):
    keyed.send_json("/v1/items", [{"item_id": "mug"}])
    assert from_page(keyed, "mug", **more).status_code == 403
    assert not stored_rows(keyed)["interactions"]


def test_the_read_key_sees_no_one_by_a_short_id_and_creates_or_reveals_no_item(keyed):
    keyed.send_json("/v1/items", [{"item_id": "secret", "hidden": True}])
    assert from_page(keyed, "secret").json() == from_page(keyed, "unknown").json()
    assert len(stored_rows(keyed)["items"]) == 1
    for path in (
        "/v1/visitors/7/recommendations",
        "/v1/users/ann/interactions",
        THEIRS + "?user_id=a",
    ):
        assert keyed.get(path, headers=READ_KEY).status_code == 403


def test_what_the_read_key_posts_is_capped(database_url, monkeypatch):
    monkeypatch.setattr(limits, "PUBLIC_INTERACTIONS_PER_HOUR", 1_200)
    with open_site(database_url, api_key="secret", read_key="public") as site:
        site.send_json("/v1/items", [{"item_id": "mug"}])
        sizes = [501, 500, 500, 500]
        assert [from_page(site, *["mug"] * n).status_code for n in sizes] == [403, 200, 200, 429]
        assert len(stored_rows(site)["interactions"]) == 500


def test_two_people_who_both_rate_and_buy_are_not_three(keyed):
    for user_id in "ab":
        keyed.rate(user_id, {"private": None})
        keyed.act(user_id, "purchase", "private")
    [row] = keyed.get("/v1/trending", headers=READ_KEY).json()["items"]
    assert row["score"] <= 0


def test_visitors_rows_expire_and_their_orders_stay_as_guests(keyed):
    now = datetime.now(UTC)
    old = {"occurred_at": (now - timedelta(31)).isoformat()}
    keyed.act("ann", "view", "rug", **old)
    keyed.act(None, "like", "rug", visitor_id=VISITOR, **old)
    keyed.act(None, "purchase", "mug", visitor_id=VISITOR, order_id="1", **old)
    keyed.act(None, "like", "vase", visitor_id=VISITOR)
    from_page(keyed, "vase", **old)

    roll_up_logs(keyed.database, keyed.config, now)
    assert keyed.ids(THEIRS, seen="only") == ["vase"]
    assert keyed.act(None, "purchase", "mug", visitor_id=VISITOR, order_id="1", **old)["added"] == 0

    roll_up_logs(keyed.database, keyed.config, now + timedelta(31))
    tables = stored_rows(keyed)
    assert [row.name for row in tables["anonymous"]] == ["guest:1"]
    assert sorted(row.type for row in tables["interactions"]) == ["purchase", "view"]
    assert keyed.ids("/v1/popular") == ["mug", "rug", "vase"]


def test_erasure_leaves_no_row_of_a_user_or_a_visitor(keyed):
    keyed.act("ann", "purchase", "mug", order_id="1")
    keyed.act(None, "purchase", "mug", visitor_id=VISITOR, order_id="2")
    from_page(keyed, "mug")
    for path in ("/v1/users/ann", f"/v1/visitors/{VISITOR}"):
        assert keyed.delete(path).status_code == 204
    tables = stored_rows(keyed)
    assert not any(tables[name] for name in ("users", "anonymous", "interactions", "histories"))
    assert keyed.act("ann", "view", "mug")["added"] == 1
