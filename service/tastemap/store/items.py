"""The rows of the catalogue, read and written many at a time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import BigInteger, Connection, Executable, Text, bindparam, cast, func, select, true

from tastemap.models.parallel import one_ahead
from tastemap.records import BLOCK_KEYS, Item, ItemBlock
from tastemap.store.database import Database
from tastemap.store.dialects.common import to_json
from tastemap.store.dialects.postgres import Postgres
from tastemap.store.dialects.sqlite import Sqlite
from tastemap.store.schema import items

Columns = dict[str, Any]  # an item's row, column by column

COLUMN_NAMES = [*map(str, items.c.keys())]  # orjson refuses SQLAlchemy's subclass of `str`
_CELLS = itemgetter(*COLUMN_NAMES)
_CHANGED = select(items).where(items.c.revision > bindparam("revision"))


def read_items(database: Database, connection: Connection) -> Iterator[Item]:
    """In order of key. Needs a snapshot."""
    return (item for block in item_blocks(database, connection) for item in sorted(block.items()))


def item_blocks(database: Database, connection: Connection) -> Iterator[ItemBlock]:
    """Needs a snapshot. Each column comes as a JSON array, in a third of the time of its rows."""
    query = select(*map(database.dialect.json_array_of, items.c))
    query = query.where(items.c.key >= bindparam("first"), items.c.key < bindparam("end"))

    def read(first: int) -> Sequence[str | None]:
        return connection.execute(query, {"first": first, "end": first + BLOCK_KEYS}).one()

    last = connection.scalar(select(func.max(items.c.key))) or 0
    for row in one_ahead(read, range(0, last + 1, BLOCK_KEYS)):
        columns = dict(zip(COLUMN_NAMES, (column or "[]" for column in row), strict=True))
        keys, ids, years, attributes, hidden_by, deleted, revisions = (
            orjson.loads(columns[name])
            for name in ("key", "item_id", "year", "attributes", "hidden_by", "deleted", "revision")
        )
        if keys:
            yield ItemBlock(
                np.array(keys, np.int32),
                ids,
                np.array(years, np.float32),
                np.array(hidden_by, bool),
                np.array(deleted, bool),
                np.array(revisions, np.int64),
                set().union(*filter(None, attributes)),
                partial(_items_in, [*columns.values()]),
            )


def _items_in(columns: Sequence[str]) -> list[Item]:
    return [*map(_item, zip(*map(orjson.loads, columns), strict=True))]


def read_changed_items(connection: Connection, after_revision: int) -> list[Item]:
    return sorted(map(_item, connection.execute(_CHANGED, {"revision": after_revision})))


def _item(row: Sequence[Any]) -> Item:
    key, id_, title, genres, year, text, attributes, hidden_by, deleted, revision = row
    state = bool(hidden_by), bool(deleted), revision
    return Item(key, id_, title, genres or (), year, text, attributes, *state)


def read_rows(database: Database, connection: Connection, ids: Sequence[str]) -> dict[str, Columns]:
    """By id."""
    columns = connection.execute(_statements(database.dialect).read, {"ids": to_json(ids)}).one()
    rows = zip(*(orjson.loads(column or "[]") for column in columns), strict=True)
    found = {row[1]: dict(zip(COLUMN_NAMES, row, strict=True)) for row in rows}
    for row in found.values():
        row["deleted"] = bool(row["deleted"])  # SQLite has no booleans
    return found


def insert_rows(
    database: Database, connection: Connection, rows: Sequence[Columns], revision: int | None
) -> dict[str, int]:
    """Gives the keys of those that no other writer has added first."""
    if not rows:
        return {}
    statement = _statements(database.dialect).insert
    return dict(connection.execute(statement, _bound(rows, revision)).all())


def update_rows(
    database: Database, connection: Connection, rows: Sequence[Columns], revision: int | None
) -> None:
    if rows:
        connection.execute(_statements(database.dialect).update, _bound(rows, revision))


def _bound(rows: Sequence[Columns], revision: int | None) -> dict[str, object]:
    """Genres and attributes go as text, which PostgreSQL does not reorder or respell."""
    cells = [
        (*head, _as_text(genres), year, text, _as_text(attributes), hidden_by, deleted)
        for *head, genres, year, text, attributes, hidden_by, deleted, _ in map(_CELLS, rows)
    ]
    return {"rows": to_json(cells), "stamp": revision}


def _as_text(document: object) -> str | None:
    return None if document is None else to_json(document)


class _Statements(NamedTuple):
    read: Executable
    insert: Executable
    update: Executable


@lru_cache(4)  # building them takes longer than an edit of one item does
def _statements(dialect: Postgres | Sqlite) -> _Statements:
    named = items.c.item_id.in_(dialect.texts(bindparam("ids", type_=Text)))
    cells = dialect.cells(bindparam("rows", type_=Text), [*items.c][:-1])
    cells.append(cast(bindparam("stamp"), BigInteger))
    # An upsert always goes by the index; for UPDATE FROM the planner may scan the whole table.
    # SQLite's wants a WHERE.
    upsert = dialect.insert(items).from_select(COLUMN_NAMES, select(*cells).where(true()))
    insert = dialect.insert(items).from_select(COLUMN_NAMES[1:], select(*cells[1:]).where(true()))
    return _Statements(
        select(*map(dialect.json_array_of, items.c)).where(named),
        insert.on_conflict_do_nothing().returning(items.c.item_id, items.c.key),
        upsert.on_conflict_do_update(
            index_elements=["key"], set_={name: upsert.excluded[name] for name in COLUMN_NAMES[2:]}
        ),
    )
