"""A visitor becomes a user, and a user asks for their data."""

from tests.support.clicks import READ_KEY, click, ids, start_experiment
from tests.support.processes import tastemap
from tests.support.tastes import plant

VISITOR = "0123456789abcdef"


def merge(site, user_id="ann"):
    return site.send_json(f"/v1/users/{user_id}/merge", {"visitor_id": VISITOR})


def test_a_visitors_views_and_click_become_the_users_and_earn_the_order(keyed):
    plant(keyed)
    view = {"visitor_id": VISITOR, "item_id": "western-01", "type": "view"}
    keyed.post("/v1/interactions", json=[view], headers=READ_KEY).raise_for_status()
    keyed.act(None, "cart", "western-02", visitor_id=VISITOR)
    shown = keyed.read(f"/v1/visitors/{VISITOR}/recommendations", placement="home")
    keyed.send_json("/v1/events", [click(shown)])

    assert merge(keyed) == {"interactions": 2, "lists": 1}
    assert merge(keyed) == merge(keyed, "bob") == {"interactions": 0, "lists": 0}
    assert keyed.ids("/v1/users/ann/recommendations") == ids(shown)
    assert keyed.read(f"/v1/visitors/{VISITOR}/recommendations")["source"] == "popular"
    assert keyed.act("ann", "purchase", ids(shown)[0], order_id="7", value=12)["conversions"] == 1
    assert keyed.read("/v1/engagement")["rows"][0]["value"] == 12


def test_an_order_counts_once_whichever_side_of_the_merge_it_came(planted):
    shown = planted.read("/v1/popular", placement="home", visitor_id=VISITOR)
    planted.send_json("/v1/events", [click(shown, 0), click(shown, 1)])
    first, second = ids(shown)[:2]
    planted.act(None, "purchase", first, visitor_id=VISITOR, order_id="1", value=10)
    planted.act("ann", "purchase", second, order_id="2", value=5)
    merge(planted)
    assert planted.act("ann", "purchase", first, order_id="1", value=10)["added"] == 0
    assert planted.read("/v1/engagement")["rows"][0]["value"] == 15
    planted.act("ann", "return", first, order_id="1")
    assert planted.read("/v1/engagement")["rows"][0]["value"] == 5


def test_an_old_file_does_not_give_the_rows_back_to_the_visitor(site, database_url, tmp_path):
    (file := tmp_path / "views.csv").write_text(f"visitor_id,item_id,type\n{VISITOR},a,view\n")
    tastemap(database_url, "import", "interactions", file)
    assert merge(site)["interactions"] == 1
    site.delete("/v1/users/ann")
    tastemap(database_url, "import", "interactions", file)
    assert merge(site)["interactions"] == 0


def test_the_export_holds_all_that_erasure_removes(planted):
    start_experiment(planted, {}, {"diversity": 0.5})
    shown = planted.read("/v1/users/u0/recommendations", placement="home")
    planted.send_json("/v1/events", [click(shown)])
    planted.act("u0", "purchase", ids(shown)[0], order_id="7", value=12)
    removed, deleted, *_ = rated = planted.ids("/v1/users/u0/ratings")
    planted.delete(f"/v1/users/u0/ratings/{removed}")
    planted.delete(f"/v1/items/{deleted}")

    data = planted.read("/v1/users/u0/export")
    assert {row["item_id"] for row in data["ratings"]} == set(rated[1:])
    assert [row["item_id"] for row in data["removed_ratings"]] == [removed]
    assert [(row["order_id"], row["value"]) for row in data["interactions"]] == [("7", 12)]
    assert [(row["item_ids"], row["variant"]) for row in data["lists"]] == [
        (ids(shown), shown["variant"])
    ]
    assert [row["value"] for row in data["clicks"] + data["orders"]] == [12, 12]
    assert len(data["user_vectors"][0]["vector"]) == planted.read("/v1/models/active")["dimensions"]
    planted.delete("/v1/users/u0")
    assert [*filter(None, planted.read("/v1/users/u0/export").values())] == ["u0"]
