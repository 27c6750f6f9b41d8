"""Changes to items, laid over what is stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select, update

from tastemap import limits
from tastemap.errors import InputError, NotFoundError
from tastemap.inputs import ItemChange, ItemFields
from tastemap.models.parallel import one_ahead
from tastemap.progress import Progress, no_progress
from tastemap.store.database import Database
from tastemap.store.items import COLUMN_NAMES, Columns, insert_rows, read_rows, update_rows
from tastemap.store.journal import FieldChanges, Write, stamp_changed_items, writing
from tastemap.store.keys import UNDONE
from tastemap.store.schema import items

Origin = Literal["api", "file", "missing"]
"""Who hid an item. A file never undoes what was hidden over HTTP, as it may be older; an item
hidden for being missing from a file shows again once a file lists it."""

_BLANK: Columns = dict.fromkeys(COLUMN_NAMES) | {"deleted": False}


class ItemSource(NamedTuple):
    """Batches go in order of id and share none, so that all writers take locks in one order."""

    rows: int
    batches: Iterable[Sequence[ItemChange]]

    @classmethod
    def of(cls, changes: Sequence[ItemChange]) -> ItemSource:
        return cls(len(changes), [changes])


@dataclass
class ItemCounts:
    received: int = 0
    created: int = 0
    changed: int = 0
    kept_out: int = 0  # listed in the file, but hidden or deleted over HTTP
    hidden_as_missing: int = 0


class _Merged(NamedTuple):
    batch: Sequence[ItemChange]
    new: list[tuple[Columns, FieldChanges]]  # in order of id
    changed: list[tuple[Columns, FieldChanges]]
    kept_out: int


def write_items(
    database: Database,
    source: ItemSource,
    file: str | None = None,
    missing: Sequence[str] = (),
    progress: Progress = no_progress,
) -> ItemCounts:
    """Upsert, and hide the `missing` ids, in one transaction. `file` makes it an import."""
    with writing(database, file, "items") as write:
        counts = add_items(write, source, progress)
        if missing:
            gone = items.c.item_id.in_(database.dialect.texts(missing))
            hide = update(items).where(gone, items.c.hidden_by.is_(None)).returning(items.c.key)
            keys = write.connection.scalars(hide.values(hidden_by="missing", revision=None)).all()
            write.note_items([(key, {"hidden_by": [None, "missing"]}) for key in keys])
            counts.hidden_as_missing = len(keys)
    return counts


def add_items(write: Write, source: ItemSource, progress: Progress) -> ItemCounts:
    write.database.dialect.lock(write.connection, "items")
    origin: Origin = "file" if write.import_id else "api"
    if write.import_id:
        write.reserve_revision()
    counts, earlier = ItemCounts(), len(write.new_items)
    found = ((batch, _stored(write, batch)) for batch in source.batches)

    def merge(both: tuple[Sequence[ItemChange], dict[str, Columns]]) -> _Merged:
        return _merged(*both, origin)

    for merged in (one_ahead if write.import_id else map)(merge, found):
        _write(write, merged, origin, counts)
        counts.received += len(merged.batch)
        progress("Writing items", min(counts.received / max(source.rows, 1), 1))
    counts.created = len(write.new_items) - earlier
    return counts


def _stored(write: Write, batch: Sequence[ItemChange]) -> dict[str, Columns]:
    ids = [change["item_id"] for change in batch]
    stored = read_rows(write.database, write.connection, ids)
    if any(row["hidden_by"] == UNDONE for row in stored.values()):
        write.item_keys(sorted({*ids}))  # which brings those back
        return read_rows(write.database, write.connection, ids)
    return stored


def _merged(batch: Sequence[ItemChange], stored: dict[str, Columns], origin: Origin) -> _Merged:
    rows, kept_out = stored.copy(), 0
    for change in batch:
        id_ = change["item_id"]
        row = rows[id_] = _merge(rows.get(id_, _BLANK), change, origin)
        out = row["deleted"] or (row["hidden_by"] == "api" and not change.get("hidden"))
        kept_out += origin == "file" and out
    new = [(rows[id_], _changes(_BLANK, rows[id_])) for id_ in sorted(rows.keys() - stored.keys())]
    changed = ((rows[id_], _changes(old, rows[id_])) for id_, old in stored.items())
    return _Merged(batch, new, [each for each in changed if each[1]], kept_out)


def _write(write: Write, merged: _Merged, origin: Origin, counts: ItemCounts) -> None:
    batch, new, changed, kept_out = merged
    keys = insert_rows(write.database, write.connection, [row for row, _ in new], write.revision)
    write.new_items += keys.values()
    write.note_items(
        [(keys[id_], fields) for row, fields in new if (id_ := row["item_id"]) in keys]
    )
    _replace(write, changed)
    counts.changed += sum(row["revision"] is not None for row, _ in changed)
    counts.kept_out += kept_out
    if taken := {row["item_id"] for row, _ in new} - keys.keys():  # by a rating, meanwhile
        again = [change for change in batch if change["item_id"] in taken]
        _write(write, _merged(again, _stored(write, again), origin), origin, counts)


def add_titles(write: Write, titles: Mapping[str, str]) -> None:
    """Only to items that have none, and that no one else is writing."""
    named = items.c.item_id.in_(write.database.dialect.texts([*titles]))
    query = select(items).where(named, items.c.title.is_(None), ~items.c.deleted)
    found = write.connection.execute(query.with_for_update(skip_locked=True)).mappings()
    replace_items(write, [(dict(row), {**row, "title": titles[row["item_id"]]}) for row in found])


def replace_items(write: Write, rows: Sequence[tuple[Columns, Columns]]) -> None:
    """Each pair is a whole row as it is stored, and as it is to be."""
    _replace(write, [(new, _changes(old, new)) for old, new in rows])


def _replace(write: Write, changed: Sequence[tuple[Columns, FieldChanges]]) -> None:
    update_rows(write.database, write.connection, [row for row, _ in changed], write.revision)
    write.note_items([(row["key"], fields) for row, fields in changed])


def _changes(old: Columns, new: Columns) -> FieldChanges:
    return {
        name: (before, after)
        for name in _BLANK
        if (before := old[name]) is not (after := new[name]) and name != "item_id"
        if before != after or repr(before) != repr(after)  # `==` takes true for 1
    }


def missing_items(
    database: Database, batches: Iterable[Sequence[ItemChange]]
) -> tuple[list[str], int]:
    """The visible items that `batches` do not list, and how many are visible in all."""
    with database.read() as connection:
        query = select(items.c.item_id).where(items.c.hidden_by.is_(None), ~items.c.deleted)
        visible = set(connection.scalars(query))
    listed = {change["item_id"] for batch in batches for change in batch}
    return sorted(visible - listed), len(visible)


def _merge(stored: Columns, change: Mapping[str, Any], origin: Origin) -> Columns:
    if stored["deleted"] and origin != "api":
        return stored
    row = {**stored, **change, "deleted": False}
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


def edit_item(database: Database, item_id: str, fields: ItemFields) -> None:
    with writing(database) as write:
        stored = _locked(database, write.connection, item_id)
        _replace(write, _merged([{"item_id": item_id, **fields}], stored, "api").changed)


def delete_item(database: Database, item_id: str) -> None:
    """The row stays as a marker, so that a later rating or an old file does not bring it back."""
    with database.write() as connection:
        _locked(database, connection, item_id)
        blank = dict.fromkeys(["title", "genres", "year", "description", "attributes", "hidden_by"])
        statement = update(items).where(items.c.item_id == item_id)
        connection.execute(statement.values(**blank, deleted=True, revision=None))
        stamp_changed_items(connection)


def _locked(database: Database, connection: Connection, item_id: str) -> dict[str, Columns]:
    database.dialect.lock(connection, "items")
    stored = read_rows(database, connection, [item_id])
    if not stored or stored[item_id]["deleted"]:
        raise NotFoundError(f"There is no item {item_id!r}.")
    return stored
