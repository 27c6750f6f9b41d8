"""Users' and items' text ids, and the integer keys that stand for them in ratings and arrays."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Column, ColumnElement, Connection, select, true

from tastemap.records import Ints, Mask
from tastemap.store.database import Database
from tastemap.store.schema import items

UNDONE = "undone"
"""The `hidden_by` of an item whose import was undone. It is deleted, until anything names it."""


def find_keys(
    database: Database,
    connection: Connection,
    column: Column[str],
    ids: Sequence[str],
    *conditions: ColumnElement[bool],
) -> dict[str, int]:
    """The keys of those `ids` that are in `column`, such as `users.user_id` or `items.item_id`."""
    listed = column.in_(database.dialect.texts(ids))
    query = select(column, column.table.c.key).where(listed, *conditions)
    return dict(connection.execute(query).all())


def ensure_keys(
    database: Database, connection: Connection, column: Column[str], ids: Sequence[str]
) -> tuple[Ints, Mask]:
    """A key for each of the sorted, distinct `ids`, and which ones this call created."""
    present = [items.c.hidden_by.is_distinct_from(UNDONE)] if column.table is items else []
    keys = find_keys(database, connection, column, ids, *present) if ids else {}
    created: dict[str, int] = {}
    if missing := [id_ for id_ in ids if id_ not in keys]:
        rows = database.dialect.texts(missing).where(true())  # SQLite's upsert wants a WHERE
        insert = database.dialect.insert(column.table).from_select([column], rows)
        if present:
            afresh = {"hidden_by": None, "deleted": False, "revision": None}
            insert = insert.on_conflict_do_update(
                index_elements=[column], set_=afresh, where=~present[0]
            )
        else:
            insert = insert.on_conflict_do_nothing()
        created = dict(connection.execute(insert.returning(column, column.table.c.key)).all())
        keys |= created
        if len(created) < len(missing):  # another writer got there first
            keys |= find_keys(database, connection, column, missing)
    return (
        np.array([keys[id_] for id_ in ids], np.int32),
        np.array([id_ in created for id_ in ids], bool),
    )
