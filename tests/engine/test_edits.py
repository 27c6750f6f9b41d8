"""A worker that follows edits one by one ends up like one that starts afresh."""

import random

from tastemap.engine.engine import Engine
from tastemap.engine.options import PersonalOptions, SimilarOptions
from tastemap.engine.requests import ListRequest
from tastemap.ranking import item_table
from tastemap.store import item_writes, journal
from tastemap.store.item_writes import ItemSource, write_items
from tastemap.store.items import read_items

FILTERS = [{}, {"attr.stock": 1}, {"min.stock": 1}, {"genre": "Comedy"}, {"min_year": 2000}]


def answers(engine):
    requests = [
        request
        for filters in FILTERS
        for request in (
            ListRequest("similar", SimilarOptions.checked(filters).query, "new-0"),
            ListRequest("personal", PersonalOptions.checked(filters).query, user_ids=["ann"]),
        )
    ]
    return [[row["item_id"] for row in engine.list(r).document()["items"]] for r in requests]


def test_after_any_run_of_edits_under_rules(planted, monkeypatch):
    monkeypatch.setattr(item_table, "UNPACKED_KEYS", 10)
    dice, ids = random.Random(0), [*planted.ids("/v1/popular"), *(f"new-{n}" for n in range(4))]
    planted.rate("ann", {ids[0]: 5})
    planted.send_json("/v1/items", [{"item_id": "new-0", "genres": ["Horror"]}])
    for action, stock in [("block", 2), ("boost", 1), ("pin", 3)]:
        rule = {"name": action, "action": action, "filters": {"attr.stock": stock}}
        planted.send_json("/v1/rules", rule)
    following = Engine(planted.database)
    for _ in range(30):
        answers(following)
        change = dice.choice(
            [
                {"attributes": {"stock": dice.choice([0, 1, 2, 3, True, None])}},
                {"attributes": {"stock": 1}},
                {"hidden": dice.random() < 0.5},
                {"genres": [dice.choice(["Horror", "Comedy"])], "year": dice.randrange(1990, 2010)},
            ]
        )
        planted.send_json("/v1/items", [{"item_id": dice.choice(ids), **change}])
        assert answers(following) == answers(Engine(planted.database))


def test_an_import_that_other_writes_overtake_still_shows(planted, monkeypatch):
    monkeypatch.setattr(journal, "REVISIONS_AHEAD", 0)
    engine = Engine(planted.database)
    engine.cache.refresh()
    write_items(planted.database, ItemSource.of([{"item_id": "late", "title": "Late"}]), "a file")
    assert engine.find_item("late").title == "Late"


def test_an_item_that_another_writer_adds_meanwhile_still_gets_its_fields(database, monkeypatch):
    write_items(database, ItemSource.of([{"item_id": "a"}]))
    read_rows, unseen = item_writes.read_rows, [{}]
    monkeypatch.setattr(
        item_writes, "read_rows", lambda *given: unseen.pop() if unseen else read_rows(*given)
    )
    counts = write_items(database, ItemSource.of([{"item_id": id_, "year": 1} for id_ in "ab"]))
    assert (counts.received, counts.created, counts.changed) == (2, 1, 1)
    with database.snapshot() as connection:
        assert [item.year for item in read_items(database, connection)] == [1, 1]
