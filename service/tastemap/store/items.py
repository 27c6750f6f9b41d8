"""The catalogue in the database."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, func, select, update

from tastemap import limits
from tastemap.errors import InputError, NotFoundError
from tastemap.inputs import ItemChange, ItemFields
from tastemap.models.parallel import one_ahead
from tastemap.progress import Progress, no_progress
from tastemap.records import BLOCK_KEYS, Item, ItemBlock
from tastemap.store.database import Database
from tastemap.store.dialects.common import to_json
from tastemap.store.journal import FieldChanges, Write, stamp_changed_items, writing
from tastemap.store.schema import items

_CHANGED = select(items).where(items.c.revision > bindparam("revision"))

Origin = Literal["api", "file", "missing"]
"""Who hid an item. A file never undoes what was hidden over HTTP, as it may be older; an item
hidden for being missing from a file shows again once a file lists it."""

ItemBatches = Callable[[], Iterable[Sequence[ItemChange]]]  # gone through more than once
Columns = dict[str, Any]  # an item's row while changes are laid over it, column by column


@dataclass
class ItemCounts:
    received: int = 0
    created: int = 0
    changed: int = 0
    kept_out: int = 0  # listed in the file, but hidden or deleted over HTTP
    hidden_as_missing: int = 0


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
        columns = [column or "[]" for column in row]
        keys, ids, years, attributes, hidden_by, deleted, revisions = (
            orjson.loads(columns[place]) for place in (0, 1, 4, 6, 7, 8, 9)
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
                partial(_items_in, columns),
            )


def _items_in(columns: Sequence[str]) -> list[Item]:
    return [*map(_item, zip(*map(orjson.loads, columns), strict=True))]


def read_changed_items(connection: Connection, after_revision: int) -> list[Item]:
    return sorted(map(_item, connection.execute(_CHANGED, {"revision": after_revision})))


def _item(row: Sequence[Any]) -> Item:
    key, id_, title, genres, year, text, attributes, hidden_by, deleted, revision = row
    state = bool(hidden_by), bool(deleted), revision
    return Item(key, id_, title, genres or (), year, text, attributes, *state)


def write_items(
    database: Database,
    batches: ItemBatches,
    file: str | None = None,
    missing: Sequence[str] = (),
    progress: Progress = no_progress,
) -> ItemCounts:
    """Upsert, and hide the `missing` ids, in one transaction. `file` makes it an import."""
    with writing(database, file, "items") as write:
        counts = add_items(write, batches, progress)
        if missing:
            gone = items.c.item_id.in_(database.dialect.texts(missing))
            hide = update(items).where(gone, items.c.hidden_by.is_(None)).returning(items.c.key)
            keys = write.connection.scalars(hide.values(hidden_by="missing", revision=None)).all()
            write.note_items([(key, {"hidden_by": [None, "missing"]}) for key in keys])
            counts.hidden_as_missing = len(keys)
    return counts


def add_items(write: Write, batches: ItemBatches, progress: Progress) -> ItemCounts:
    ids = sorted(_ids(batches()))
    write.database.dialect.lock(write.connection, "items")
    write.item_keys(ids)
    counts = ItemCounts(created=len(write.new_items))
    for batch in batches():
        _write_batch(write, batch, counts)
        progress("Writing items", min(counts.received / max(len(ids), 1), 1))
    return counts


def add_titles(write: Write, titles: Mapping[str, str]) -> None:
    """Only to items that have none, and that no one else is writing."""
    named = items.c.item_id.in_(write.database.dialect.texts([*titles]))
    query = select(items).where(named, items.c.title.is_(None), ~items.c.deleted)
    found = write.connection.execute(query.with_for_update(skip_locked=True)).mappings()
    replace_items(write, [(dict(row), {**row, "title": titles[row["item_id"]]}) for row in found])


def replace_items(write: Write, rows: Sequence[tuple[Columns, Columns]]) -> None:
    """Each pair is a whole row as it is stored, and as it is to be."""
    write.database.dialect.overwrite(write.connection, items, (_driver_row(r) for _, r in rows))
    write.note_items([(old["key"], _changes(old, new)) for old, new in rows])


def _changes(old: Columns, new: Columns) -> FieldChanges:
    # `str`, because SQLAlchemy's names are of a subclass that orjson refuses.
    return {str(name): [old[name], new[name]] for name in old if old[name] is not new[name]}


def missing_items(
    database: Database, batches: Iterable[Sequence[ItemChange]]
) -> tuple[list[str], int]:
    """The visible items that `batches` do not list, and how many are visible in all."""
    with database.read() as connection:
        query = select(items.c.item_id).where(items.c.hidden_by.is_(None), ~items.c.deleted)
        visible = set(connection.scalars(query))
    return sorted(visible - _ids(batches)), len(visible)


def _ids(batches: Iterable[Sequence[ItemChange]]) -> set[str]:
    return {change["item_id"] for batch in batches for change in batch}


def _write_batch(write: Write, batch: Sequence[ItemChange], counts: ItemCounts) -> None:
    origin: Origin = "file" if write.import_id else "api"
    ids = write.database.dialect.texts([change["item_id"] for change in batch])
    found = write.connection.execute(select(items).where(items.c.item_id.in_(ids))).mappings()
    stored = {row["item_id"]: dict(row) for row in found}
    merged = dict(stored)
    for change in batch:
        row = merged[change["item_id"]] = _merge(merged[change["item_id"]], change, origin)
        out = row["deleted"] or (row["hidden_by"] == "api" and not change.get("hidden"))
        counts.kept_out += origin == "file" and out
    # By repr, since `==` takes true for 1.
    changed = [(stored[id_], row) for id_, row in merged.items() if repr(row) != repr(stored[id_])]
    replace_items(write, changed)
    counts.received += len(batch)
    counts.changed += sum(row["revision"] is not None for row, _ in changed)


def _merge(stored: Columns, change: Mapping[str, Any], origin: Origin) -> Columns:
    if stored["deleted"] and origin != "api":
        return stored
    row = stored | {name: value for name, value in change.items() if name in stored}
    row["deleted"] = False
    if change.get("attributes") is not None:
        attributes = (stored["attributes"] or {}) | change["attributes"]
        row["attributes"] = {name: value for name, value in attributes.items() if value is not None}
        if len(row["attributes"]) > limits.ATTRIBUTES_PER_ITEM:
            raise InputError(
                f"Item {row['item_id']!r} would have over {limits.ATTRIBUTES_PER_ITEM} attributes."
            )
    if origin == "api" or stored["hidden_by"] != "api":
        if "hidden" in change:
            row["hidden_by"] = origin if change["hidden"] else None
        elif origin == "file" and stored["hidden_by"] == "missing":
            row["hidden_by"] = None
    return row


def _driver_row(row: Columns) -> list[Any]:
    documents = {
        name: to_json(row[name]) for name in ("genres", "attributes") if row[name] is not None
    }
    return list((row | documents | {"revision": None}).values())


def edit_item(database: Database, item_id: str, fields: ItemFields) -> None:
    with writing(database) as write:
        _lock_existing(database, write.connection, item_id)
        _write_batch(write, [{"item_id": item_id, **fields}], ItemCounts())


def delete_item(database: Database, item_id: str) -> None:
    """The row stays as a marker, so that a later rating or an old file does not bring it back."""
    with database.write() as connection:
        _lock_existing(database, connection, item_id)
        blank = dict.fromkeys(["title", "genres", "year", "description", "attributes", "hidden_by"])
        statement = update(items).where(items.c.item_id == item_id)
        connection.execute(statement.values(**blank, deleted=True, revision=None))
        stamp_changed_items(connection)


def _lock_existing(database: Database, connection: Connection, item_id: str) -> None:
    database.dialect.lock(connection, "items")
    if not connection.scalar(
        select(func.count()).where(items.c.item_id == item_id, ~items.c.deleted)
    ):
        raise NotFoundError(f"There is no item {item_id!r}.")
