"""What lists and fits know of a person: their ratings, and their interactions rolled up.

Every write rolls its interactions into the person's row of `histories`, so a list never reads the
log. A writer that finds that row locked adds a second part beside it, and a later one joins them.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection, delete, exists, func, select, tuple_

from tastemap.models.implicit_feedback import ENTRY, Entries, combined, implied_ratings, roll_up
from tastemap.records import (
    NO_HISTORY,
    NO_RATINGS,
    NO_TIME,
    History,
    Ints,
    Ratings,
    to_microseconds,
)
from tastemap.store.database import Database
from tastemap.store.dialects.common import StoredHistory
from tastemap.store.people import PAGE, VISITOR, among
from tastemap.store.ratings import key_ranges, rating_blocks
from tastemap.store.schema import histories, ratings
from tastemap.store.tracking import Viewer


def add_entries(
    database: Database, connection: Connection, fresh: Entries, known: Ints, *, trusted: bool = True
) -> None:
    """`known` are those of the entries' people who may have a history already."""
    parts: Sequence[bytes] = []
    if len(known):
        free = select(*histories.primary_key).where(among(histories.c.person_key, known))
        taken = tuple_(*histories.primary_key).in_(free.with_for_update(skip_locked=True))
        removal = delete(histories).where(among(histories.c.person_key, known), taken)
        parts = connection.scalars(removal.returning(histories.c.entries)).all()
    entries = roll_up(np.concatenate([_unpacked(parts), fresh]))
    people, starts = np.unique(entries["person"], return_index=True)
    if not len(people):
        return
    packed, part = entries.tobytes(), secrets.randbits(63)
    latest = np.maximum.reduceat(entries["last"], starts).tolist()
    bounds = pairwise([*(starts * ENTRY.itemsize).tolist(), len(packed)])
    database.dialect.insert_histories(
        connection,
        (
            (person, part, None if time == NO_TIME else time, trusted, packed[start:end])
            for person, time, (start, end) in zip(people.tolist(), latest, bounds, strict=True)
        ),
    )


def read_histories(database: Database, people: Sequence[Viewer]) -> list[History]:
    """An unknown person's history is empty."""
    if not people:
        return []
    with database.read() as connection:
        return _histories(people, database.dialect.read_histories(connection, *_names(people)))


async def await_histories(database: Database, people: Sequence[Viewer]) -> list[History]:
    return _histories(people, await database.dialect.await_histories(*_names(people)))


def _names(people: Sequence[Viewer]) -> tuple[list[str], list[str]]:
    distinct = set(people)
    return (
        [id_ for kind, id_ in distinct if kind == "user"],
        [prefix + id_ for kind, id_ in distinct if kind == "visitor" for prefix in (VISITOR, PAGE)],
    )


def _histories(people: Sequence[Viewer], found: Iterable[StoredHistory]) -> list[History]:
    stored: dict[tuple[str, str], tuple[History, list[bytes]]] = {}
    for is_user, name, rated, parts in found:
        person = ("user", name) if is_user else ("visitor", name.partition(":")[2])
        stored.setdefault(person, (rated, []))[1].extend(parts)
    made = {person: _history(*own) for person, own in stored.items()}
    return [made.get(person, NO_HISTORY) for person in people]


def _history(rated: History, parts: Sequence[bytes]) -> History:
    if not parts:
        return rated
    entries = _unpacked(parts).copy()
    entries["person"] = 0  # a visitor's parts may have two keys
    zeros = np.zeros(len(rated.items), np.int64)
    own = Ratings(zeros, rated.items, rated.values, zeros if rated.times is None else rated.times)
    return combined(own, implied_ratings(roll_up(entries) if parts[1:] else entries)).history()


def history_blocks(database: Database, connection: Connection) -> Iterator[Ratings]:
    """As `rating_blocks`, with users' interactions."""
    if not has_interactions(connection):
        return rating_blocks(database, connection)

    def read(keys: range) -> Ratings:
        rated = database.dialect.read_ratings(connection, keys, dated=True)
        return combined(rated, _implied(database, connection, keys))

    return key_ranges(range(key_span(connection).stop), read)


def unrated_interactions(
    database: Database, connection: Connection, since: datetime | None
) -> Iterator[Ratings]:
    """The rows that interactions add to the ratings given `since`, or at any time."""
    recent = [histories.c.latest >= since] if since else []
    query = select(histories.c.person_key).where(histories.c.trusted, *recent).distinct()
    keys = np.sort(np.array(connection.scalars(query).all(), np.int32))
    start = to_microseconds(since) if since else NO_TIME

    def read(places: range) -> Ratings:
        some = keys[places.start : places.stop].tolist()
        rows = _implied(database, connection, some, start)
        rated = database.dialect.read_ratings(connection, some, dated=True)
        spoken_for = rated[(rated.times >= start) | ~np.isnan(rated.values)]
        return rows[~np.isin(rows.pairs(), spoken_for.pairs())]

    return key_ranges(range(len(keys)), read)


def _implied(
    database: Database, connection: Connection, keys: Sequence[int], since: int = NO_TIME
) -> Ratings:
    person = histories.c.person_key
    own = person.between(keys[0], keys[-1]) if isinstance(keys, range) else among(person, keys)
    query = select(histories.c.entries).where(own, histories.c.trusted)
    entries = _unpacked([part for (part,) in database.dialect.read_blobs(connection, query)])
    return (
        implied_ratings(roll_up(entries[entries["last"] >= since])) if len(entries) else NO_RATINGS
    )


def _unpacked(parts: Iterable[bytes]) -> Entries:
    return np.frombuffer(b"".join(parts), ENTRY)


def key_span(connection: Connection) -> range:
    """Of everyone who has rated or done anything. Guests and visitors are below 0."""
    person, user = histories.c.person_key, ratings.c.user_key
    ends = [
        connection.scalar(select(end)) or 0
        for end in (func.min(person), func.max(person), func.max(user))
    ]
    return range(min(ends[0], 0), max(ends[1:]) + 1)


def has_interactions(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(histories.c.trusted))))


def has_activity(connection: Connection) -> bool:
    """Whether there is a rating or an interaction to learn from."""
    return bool(connection.scalar(select(exists(ratings.select())))) or has_interactions(connection)
