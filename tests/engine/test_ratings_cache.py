import random
from datetime import UTC, datetime

import numpy as np
import pytest
from sqlalchemy import func, select

from tastemap.engine import ratings_cache
from tastemap.engine.posted import posted_ratings
from tastemap.store import rating_changes, schema
from tastemap.store.activity import read_events
from tastemap.store.rating_writes import remove_rating, write_ratings
from tastemap.store.ratings import user_ratings
from tastemap.store.users import erase_user


def post(database, chance, count):
    rows = [
        {
            "user_id": str(chance.randrange(900)),
            "item_id": str(chance.randrange(300)),
            "rating": chance.choice([None, 1, 2.5, -7.25]),
        }
        for _ in range(count)
    ]
    write_ratings(database, posted_ratings(rows, datetime.now(UTC)))


def change_something(database, chance):
    user_id, now = str(chance.randrange(900)), datetime.now(UTC)
    with database.read() as connection:
        rated, _ = user_ratings(connection, user_id, 1, 0)
    if (luck := chance.random()) < 0.25:
        erase_user(database, user_id, now)
    elif luck < 0.5 and rated:
        remove_rating(database, user_id, rated[0]["item_id"], now)
    else:
        post(database, chance, chance.choice([1, 5, 300]))


def checked_blocks(database, copy):
    with database.snapshot() as connection:
        blocks, stored = list(copy.blocks(connection)), read_events(database, connection).rolled_up
    assert sorted(user for block in blocks for user in block.users) == sorted(set(stored.users))
    valued = stored[~np.isnan(stored.values)]
    assert list(zip(valued.users, valued.items, valued.values, strict=True)) == sorted(
        row
        for b in blocks
        for row in zip(b.users.repeat(np.diff(b.bounds)), b.items, b.levels[b.codes], strict=True)
    )
    return blocks


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"tastemap.engine.ratings_cache.MOST_BYTES": 100},
        {"tastemap.store.rating_changes.LISTED_USERS": 3},
    ],
    ids=["kept", "streamed", "with gaps"],
)
def test_the_mirror_equals_the_database_after_any_writes(database, monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(name, value)
    chance, copy = random.Random(0), ratings_cache.RatingsCache(database)
    post(database, chance, 3000)
    for _ in range(20):
        for _ in range(chance.randrange(4)):
            change_something(database, chance)
        assert len(checked_blocks(database, copy)) < 8


def test_a_small_write_does_not_make_it_read_everyone_again(database, monkeypatch):
    chance, copy = random.Random(0), ratings_cache.RatingsCache(database)
    post(database, chance, 3000)
    checked_blocks(database, copy)
    monkeypatch.delattr(ratings_cache, "rating_blocks")
    for _ in range(10):
        change_something(database, chance)
    checked_blocks(database, copy)


def test_old_changes_are_pruned_and_a_mirror_that_missed_them_starts_again(database, monkeypatch):
    monkeypatch.setattr(rating_changes, "KEPT_WRITES", 2)
    monkeypatch.setattr(rating_changes, "PRUNED_AT_ONCE", 2)
    chance, copy = random.Random(0), ratings_cache.RatingsCache(database)
    post(database, chance, 3000)
    checked_blocks(database, copy)
    for _ in range(9):
        post(database, chance, 5)
    checked_blocks(database, copy)
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.rating_changes)) <= 4
