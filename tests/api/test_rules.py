import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from tastemap.jobs.feedback import _logged_lists
from tests.support.clicks import click, ids
from tests.support.processes import eventually
from tests.support.site import open_site

PERSONAL, SIMILAR = "/v1/users/u0/recommendations", "/v1/items/horror-01/similar"
LISTS = [
    *(f"{path}?" for path in (PERSONAL, SIMILAR, "/v1/popular", "/v1/trending", "/v1/newest")),
    *("/v1/together?item_id=horror-01&", "/v1/search?q=the&", f"{PERSONAL}?diversity=0.5&"),
]


def add(site, action, *item_ids, **more):
    named = {"item_ids": item_ids} if item_ids else {}
    return site.send_json("/v1/rules", {"name": action, "action": action, **named, **more})


def marks(answer):
    return {n: (i["item_id"], i["rule"]) for n, i in enumerate(answer["items"], 1) if "rule" in i}


def test_a_block_holds_on_every_list_follows_the_items_and_beats_a_pin(planted):
    planted.ids(SIMILAR, limit=20)  # now cached
    add(planted, "pin", "horror-04")
    rule = add(planted, "block", filters={"attr.shelf": 0})
    planted.send_json("/v1/items/horror-02", {"attributes": {"shelf": 0}}, "PATCH")
    for path in LISTS:
        found = planted.ids(f"{path}limit=99")
        assert len(found) > 45 and "horror-02" not in found, path
        assert all(int(id_[-2:]) % 4 for id_ in found), path
    assert "horror-08" not in planted.ids(SIMILAR, limit=20)
    assert planted.ids("/v1/items/horror-04/similar")  # its own page still has a list
    planted.delete(f"/v1/rules/{rule['rule_id']}")
    assert "horror-08" in planted.ids(SIMILAR, limit=20)


def test_each_action_moves_and_marks_its_items(planted):
    before = planted.ids("/v1/popular", limit=99)
    add(planted, "pin", before[50], before[40], position=2)
    add(planted, "boost", before[29], strength=2)
    add(planted, "bury", before[0])
    add(planted, "bury", before[1], strength=9)
    answer = planted.read("/v1/popular", limit=99)
    assert marks(answer) == {
        2: (before[50], "pin"),
        3: (before[40], "pin"),
        10: (before[29], "boost"),
        14: (before[1], "bury"),
        80: (before[0], "bury"),
    }
    unmoved = [item["item_id"] for item in answer["items"] if "rule" not in item]
    assert unmoved == [id_ for id_ in before if id_ in unmoved]


def test_a_pin_never_shows_what_the_list_must_leave_out(planted):
    seen = planted.ids("/v1/users/u0/ratings")[0]
    add(planted, "pin", "comedy-01", "unknown", "western-01", seen)
    planted.send_json("/v1/items/western-01", {"hidden": True}, "PATCH")

    def pinned(path, **options):
        return [id_ for id_, _ in marks(planted.read(path, **options)).values()]

    assert pinned("/v1/popular") == ["comedy-01", seen]
    assert pinned(PERSONAL) == pinned("/v1/popular", user_id="u0") == ["comedy-01"]
    assert pinned(PERSONAL, seen="only") == pinned("/v1/items/comedy-01/similar") == [seen]
    assert pinned("/v1/together", item_id="comedy-01") == [seen]
    assert pinned(PERSONAL, genre="Western") == pinned(PERSONAL, exclude="comedy-01") == []
    assert pinned("/v1/search", q="unheard") == []
    shelves = planted.send_json("/v1/shelves", {"shelves": [{"kind": "popular"}] * 2})["shelves"]
    assert [len(marks(shelf)) for shelf in shelves] == [2, 0]


@pytest.mark.parametrize("seed", range(2))
def test_pages_join_up_under_any_rules(planted, seed):
    chance, every = random.Random(seed), planted.ids("/v1/popular", limit=99)
    for _ in range(3):
        add(planted, "pin", *chance.sample(every, 2), position=chance.randint(1, 90))
        add(planted, "boost", *chance.sample(every, 5), strength=chance.uniform(0.1, 4))
        add(planted, "bury", *chance.sample(every, 5), strength=chance.choice([None, 0.5]))
    add(planted, "bury", filters={"genre": "Horror", "max.shelf": 1})
    for path in LISTS:
        whole = planted.read(f"{path}limit=99")["items"]
        pages = [planted.read(f"{path}limit=7&offset={n}")["items"] for n in range(0, 84, 7)]
        assert [item for page in pages for item in page] == whole, path
        assert len({item["item_id"] for item in whole}) == len(whole) >= 68
        assert sorted(whole, key=lambda item: -item["score"]) == whole


def test_a_rule_holds_for_its_placement_and_between_its_dates(planted):
    soon, first = datetime.now(UTC) + timedelta(seconds=2), planted.ids(SIMILAR)[0]
    add(planted, "pin", "comedy-01", placement="home")
    add(planted, "pin", "comedy-02", ends_at=soon.isoformat())
    add(planted, "block", first, starts_at=soon.isoformat())
    assert planted.ids(SIMILAR)[:2] == ["comedy-02", first]
    assert planted.ids(SIMILAR, placement="home")[:2] == ["comedy-01", "comedy-02"]
    time.sleep((soon - datetime.now(UTC)).total_seconds())
    assert not {"comedy-01", "comedy-02", first} & set(planted.ids(SIMILAR))


def test_another_worker_follows_and_a_rule_can_be_changed(planted, database_url):
    with open_site(database_url) as other:
        rule = add(planted, "pin", "comedy-01")
        eventually(lambda: other.ids(SIMILAR)[0] == "comedy-01")
        changed = planted.send_json("/v1/rules/1", {"position": 3}, "PATCH")
        eventually(lambda: other.ids(SIMILAR)[2] == "comedy-01")
        assert other.read("/v1/rules")["rules"] == [changed] == [rule | {"position": 3}]
    assert planted.patch("/v1/rules/1", json={"action": "block"}).status_code == 422
    assert planted.delete("/v1/rules/2").status_code == 404


def test_the_reranker_does_not_learn_from_a_click_on_a_pin(planted):
    add(planted, "pin", planted.ids(PERSONAL)[5])
    shown = planted.read(PERSONAL, placement="home")
    planted.send_json("/v1/events", [click(shown, 0), click(shown, 3)])
    with planted.database.read() as connection:
        [logged] = _logged_lists(connection)
    assert logged.positions.tolist() == [*range(1, len(ids(shown)))]
    assert logged.positions[logged.rewards > 0].tolist() == [3]
    assert planted.read("/v1/engagement")["rows"][0]["clicks"] == 2


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "either item_ids or filters"),
        ({"filters": {}}, "every item"),
        ({"filters": {"attr.brand": []}}, "every item"),
        ({"filters": {"in_stock": False}}, "attr.in_stock"),
        ({"filters": {"max_price": 9}}, "max.price"),
        ({"filters": {"max.price": "cheap"}}, "must be a number"),
        ({"item_ids": ["a"], "position": 1}, "only a pin"),
        ({"item_ids": ["a"], "starts_at": "2030-02-01", "ends_at": "2030-01-01"}, "after"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(unchanging, fields, cause):
    refusal = unchanging.post("/v1/rules", json={"name": "x", "action": "block", **fields})
    assert refusal.status_code == 422 and cause in refusal.text
