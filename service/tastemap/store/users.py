"""Users, and their erasure."""

import hmac
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, Connection, bindparam, delete, func, select

from tastemap.records import NO_TIME, to_microseconds
from tastemap.store.database import Database
from tastemap.store.engagement import erase_viewer
from tastemap.store.keys import find_keys
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.schema import erasures, ratings, removed_ratings, users
from tastemap.store.state import read_secret
from tastemap.store.tracking import Viewer


def hold_off_erasure(database: Database, connection: Connection, *, long: bool = False) -> None:
    """No user is erased until this transaction ends.

    Long transactions have a lock of their own, so that an erasure waiting for an import does not
    make short writes queue behind it.
    """
    database.dialect.lock(connection, "long writes" if long else "short writes", shared=True)


def erase_user(database: Database, user_id: str, now: datetime) -> None:
    """Every table but `ratings` and the logs follows by ON DELETE CASCADE."""
    with database.write() as connection:
        database.dialect.lock(connection, "long writes")
        database.dialect.lock(connection, "short writes")
        erase_viewer(database, connection, Viewer("user", user_id))
        dates: list[datetime | None] = [now]
        if (key := user_key(database, connection, user_id)) is not None:
            for column in (ratings.c.rated_at, removed_ratings.c.removed_at):
                own = column.table.c.user_key == key
                dates.append(connection.scalar(select(func.max(column)).where(own)))
            connection.execute(delete(ratings).where(ratings.c.user_key == key))
            connection.execute(delete(users).where(users.c.key == key))
            stamp_changed_ratings(connection, np.array([key]))
        [digest] = _digests(connection, [user_id])
        record_removal(database, connection, erasures.c.erased_at, {"digest": digest}, dates)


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


def erase_visitor(database: Database, visitor_id: str) -> None:
    with database.write() as connection:
        erase_viewer(database, connection, Viewer("visitor", visitor_id))


def erasure_times(connection: Connection, user_ids: Sequence[str]) -> NDArray[np.int64]:
    """When each user was last erased, in microseconds; NO_TIME for never."""
    erased = {digest: to_microseconds(at) for digest, at in connection.execute(select(erasures))}
    if not erased:
        return np.full(len(user_ids), NO_TIME)
    return np.array([erased.get(d, NO_TIME) for d in _digests(connection, user_ids)], np.int64)


def _digests(connection: Connection, user_ids: Sequence[str]) -> list[bytes]:
    secret = read_secret(connection)
    return [hmac.digest(secret, user_id.encode(), "sha256") for user_id in user_ids]


def user_key(database: Database, connection: Connection, user_id: str) -> int | None:
    return find_keys(database, connection, users.c.user_id, [user_id]).get(user_id)


def user_ids(connection: Connection, keys: Sequence[int] | None = None) -> dict[int, str]:
    """The ids behind `keys`, or everyone's. An erased user is simply absent."""
    query = select(users)
    if keys is not None:  # written into the statement: there may be more than parameters allow
        query = query.where(users.c.key.in_(bindparam("keys", keys, literal_execute=True)))
    return dict(connection.execute(query).all())
