"""Users, and the erasure of users and visitors."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import numpy as np
from sqlalchemy import Column, Connection, delete, func, select

from tastemap.store import schema
from tastemap.store.database import Database
from tastemap.store.engagement import erase_viewer
from tastemap.store.journal import writing
from tastemap.store.keys import find_keys
from tastemap.store.people import (
    PAGE,
    VISITOR,
    among,
    erasure_digests,
    hold_off_erasure,
    hold_off_writers,
)
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.rows import StoredInteraction, typed
from tastemap.store.schema import anonymous, erasures, users
from tastemap.store.tracking import Viewer

_OWN_ROWS = {  # each column that holds a person's key, and the time of its rows
    schema.ratings.c.user_key: schema.ratings.c.rated_at,
    schema.replaced_ratings.c.user_key: schema.replaced_ratings.c.rated_at,
    schema.removed_ratings.c.user_key: schema.removed_ratings.c.removed_at,
    schema.interactions.c.person_key: schema.interactions.c.occurred_at,
    schema.histories.c.person_key: schema.histories.c.latest,
}


def erase_user(database: Database, user_id: str, now: datetime) -> None:
    """Their vectors follow by ON DELETE CASCADE."""
    with database.write() as connection:
        hold_off_writers(database, connection)
        erase_viewer(database, connection, Viewer("user", user_id))
        keys = [*find_keys(database, connection, users.c.user_id, [user_id]).values()]
        _erase_rows(database, connection, keys, erasure_digests(connection, [user_id])[0], now)
        connection.execute(delete(users).where(users.c.user_id == user_id))


def erase_visitor(database: Database, visitor_id: str, now: datetime) -> None:
    with database.write() as connection:
        hold_off_writers(database, connection)
        erase_viewer(database, connection, Viewer("visitor", visitor_id))
        names = [VISITOR + visitor_id, PAGE + visitor_id]
        gone = delete(anonymous).where(anonymous.c.name.in_(names)).returning(-anonymous.c.key)
        digest = erasure_digests(connection, [], names)[0]
        _erase_rows(database, connection, connection.scalars(gone).all(), digest, now)


def _erase_rows(
    database: Database, connection: Connection, keys: Sequence[int], digest: bytes, now: datetime
) -> None:
    dates: list[datetime | None] = [now]
    for person, time in _OWN_ROWS.items() if keys else ():
        dates.append(connection.scalar(select(func.max(time)).where(person.in_(keys))))
        connection.execute(delete(person.table).where(person.in_(keys)))
    record_removal(database, connection, erasures.c.erased_at, {"digest": digest}, dates)
    if keys:
        stamp_changed_ratings(connection, np.array(keys))


def record_removal(
    database: Database,
    connection: Connection,
    column: Column[datetime],
    key: Mapping[str, object],
    dates: Iterable[datetime | None],
) -> None:
    """Files may not bring back rows dated up to the time in `column`, which never goes back.

    It is the latest of `dates`: now, and those of the removed rows, which may lie ahead of now.
    """
    latest = max(filter(None, dates))
    insert = database.dialect.insert(column.table).values({**key, column.name: latest})
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=list(key), set_={column.name: latest}, where=column < latest
        )
    )


def user_key(database: Database, connection: Connection, user_id: str) -> int | None:
    return find_keys(database, connection, users.c.user_id, [user_id]).get(user_id)


def ensure_user(database: Database, user_id: str) -> int:
    with writing(database) as write:
        hold_off_erasure(database, write.connection)
        return int(write.user_keys([user_id])[0][0])


def user_ids(connection: Connection, keys: Sequence[int] | None = None) -> dict[int, str]:
    """The ids behind `keys`, or everyone's. An erased user is simply absent."""
    query = select(users)
    if keys is not None:
        query = query.where(among(users.c.key, keys))
    return dict(connection.execute(query).all())


def user_interactions(
    connection: Connection, user_id: str, limit: int, offset: int
) -> tuple[list[StoredInteraction], int]:
    """A page of the user's interactions, newest first, and how many there are in all."""
    log, items = schema.interactions.c, schema.items
    own = [log[name] for name in StoredInteraction.__annotations__ if name in log]
    query = (
        select(items.c.item_id, items.c.title, *own)
        .join_from(schema.interactions, items, log.item_key == items.c.key)
        .join(users, log.person_key == users.c.key)
        .where(users.c.user_id == user_id, ~items.c.deleted)
    )
    total = connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
    page = query.order_by(log.occurred_at.desc().nulls_last(), items.c.item_id, log.fingerprint)
    return typed(StoredInteraction, connection.execute(page.limit(limit).offset(offset))), total
