"""Ratings out of the database."""

from collections.abc import Callable, Iterator, Sized
from datetime import datetime
from functools import partial

import numpy as np
from sqlalchemy import Connection, func, select

from tastemap.records import History, Ints, Ratings
from tastemap.store.database import Database
from tastemap.store.rows import StoredRating, typed
from tastemap.store.schema import items, ratings, users
from tastemap.store.state import read_note, write_note

BLOCK_RATINGS = 250_000  # large enough to hide round trips, small enough to keep memory flat
LISTED_USERS = 1_000
SCALE_NOTE = "scale"


def rating_blocks(
    database: Database, connection: Connection, *, dated: bool = True
) -> Iterator[Ratings]:
    """Every rating, sorted by user and item, in blocks that never split a user.

    Leaving out the times saves a quarter of the work.
    """
    last_user = connection.scalar(select(func.max(ratings.c.user_key))) or 0
    read = partial(database.dialect.read_ratings, connection, dated=dated)
    return key_ranges(range(last_user + 1), read)


def key_ranges[Block: Sized](keys: range, read: Callable[[range], Block]) -> Iterator[Block]:
    """What `read` gives for run after run of `keys`, each sized to hold about BLOCK_RATINGS."""
    first, span = keys.start, 500
    while first < keys.stop:
        # No run crosses 0, as guests have far fewer rows each than users.
        end = min(first + span, 0 if first < 0 < keys.stop else keys.stop)
        block = read(range(first, end))
        span = int(np.clip(span * BLOCK_RATINGS // max(len(block), 1), 1, min(span * 4, 50_000)))
        first, span = end, span if end else 500
        if len(block):
            yield block


def ratings_of_users(database: Database, connection: Connection, keys: Ints) -> Iterator[Ratings]:
    """In blocks like those of `rating_blocks`, without times."""
    for first in range(0, len(keys), LISTED_USERS):
        some = keys[first : first + LISTED_USERS].tolist()
        yield database.dialect.read_ratings(connection, some, dated=False)


def read_declared_scale(connection: Connection) -> str:
    return str(read_note(connection, SCALE_NOTE) or "auto")


def declare_scale(database: Database, connection: Connection, scale: str) -> None:
    write_note(database, connection, SCALE_NOTE, scale)


def user_ratings(
    connection: Connection, user_id: str, limit: int, offset: int
) -> tuple[list[StoredRating], int]:
    """A page of the user's ratings, newest first, and how many there are in all."""
    query = (
        select(items.c.item_id, items.c.title, ratings.c.rating, ratings.c.rated_at)
        .join_from(ratings, items, ratings.c.item_key == items.c.key)
        .join(users, ratings.c.user_key == users.c.key)
        .where(users.c.user_id == user_id, ~items.c.deleted)
    )
    total = connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
    page = query.order_by(ratings.c.rated_at.desc().nulls_last(), items.c.item_id)
    rows = connection.execute(page.limit(limit).offset(offset))
    return typed(StoredRating, rows), total


def rating_tallies(connection: Connection, since: datetime | None = None) -> tuple[History, Ints]:
    """Each distinct pair of item and value, and how many people gave it. Items may repeat."""
    query = select(ratings.c.item_key, ratings.c.rating, func.count())
    if since:
        query = query.where(ratings.c.rated_at >= since)
    found = connection.execute(query.group_by(ratings.c.item_key, ratings.c.rating))
    rows = np.fromiter(map(tuple, found), "i4, f8, i8")
    return History(rows["f0"], rows["f1"]), rows["f2"]
