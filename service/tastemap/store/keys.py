"""Users' and items' text ids, and the integer keys that stand for them in ratings and arrays."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Column, Connection, select, true

from tastemap.records import Ints, Mask
from tastemap.store.database import Database


def find_keys(
    database: Database, connection: Connection, column: Column[str], ids: Sequence[str]
) -> dict[str, int]:
    """The keys of those `ids` that are in `column`, which is `users.user_id` or `items.item_id`."""
    query = select(column, column.table.c.key).where(column.in_(database.dialect.texts(ids)))
    return dict(connection.execute(query).all())


def ensure_keys(
    database: Database, connection: Connection, column: Column[str], ids: Sequence[str]
) -> tuple[Ints, Mask]:
    """A key for each of the sorted, distinct `ids`, and which ones this call created."""
    keys = find_keys(database, connection, column, ids)
    created: dict[str, int] = {}
    if missing := [id_ for id_ in ids if id_ not in keys]:
        rows = database.dialect.texts(missing).where(true())  # SQLite's upsert wants a WHERE
        insert = database.dialect.insert(column.table).from_select([column], rows)
        returning = insert.on_conflict_do_nothing().returning(column, column.table.c.key)
        created = dict(connection.execute(returning).all())
        keys |= created
        if len(created) < len(missing):  # another writer got there first
            keys |= find_keys(database, connection, column, missing)
    return (
        np.array([keys[id_] for id_ in ids], np.int32),
        np.array([id_ in created for id_ in ids], bool),
    )
