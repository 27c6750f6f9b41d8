"""Takes back the latest import: restores what it replaced, and keeps what was written since."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple, get_args

import numpy as np
from sqlalchemy import Connection, delete, exists, select, update

from tastemap.errors import ConflictError
from tastemap.records import Ints
from tastemap.store import schema
from tastemap.store.conversions import credit_purchases
from tastemap.store.database import Database
from tastemap.store.interactions import rebuild_histories
from tastemap.store.item_writes import replace_items
from tastemap.store.items import Columns
from tastemap.store.journal import (
    FieldChanges,
    Kind,
    Write,
    forget_import,
    item_changes,
    lock_imports,
    writing,
)
from tastemap.store.keys import UNDONE
from tastemap.store.people import among, hold_off_writers
from tastemap.store.schema import KEY, imports, interactions, items, ratings, users
from tastemap.store.state import advance
from tastemap.wording import counted

_FIELDS = ("title", "genres", "year", "description", "attributes", "hidden_by")


class Undone(NamedTuple):
    description: str
    imported_at: datetime
    removed: dict[str, int]  # by what was: rating, interaction, item or user
    restored: dict[str, int]

    def sentences(self) -> Iterator[str]:
        yield f"Took back the import of {self.description} ({self.imported_at:%Y-%m-%d %H:%M} UTC)."
        for verb, counts in (("Removed", self.removed), ("Restored", self.restored)):
            if named := [counted(n, noun) for noun, n in counts.items() if n]:
                yield f"{verb} {', '.join(named)}."


def undo_import(database: Database, import_id: int | None = None) -> Undone:
    """One transaction, for which other writes wait. `import_id` must be the latest, if given."""
    with writing(database) as write:
        connection = write.connection
        lock_imports(database, connection, get_args(Kind))
        hold_off_writers(database, connection)
        database.dialect.lock(connection, "items")
        undoable = select(imports).where(imports.c.new_user_keys.is_not(None))
        last = connection.execute(undoable.order_by(imports.c.import_id.desc()).limit(1)).first()
        if not last:
            raise ConflictError("There is no import to undo.")
        if import_id not in (None, last.import_id):
            raise ConflictError(f"Nothing was undone: the latest import is now {last.description}.")
        kinds, removed, restored = last.description.partition(" from ")[0], {}, {}
        if "ratings" in kinds:
            restored["rating"], removed["rating"] = _undo_ratings(connection, last.import_id)
        if "interactions" in kinds:
            removed["interaction"] = _undo_interactions(write, last.import_id)
        reverted = _undo_item_changes(write, last.import_id)
        gone = _remove_items(write, np.frombuffer(last.new_item_keys, KEY))
        removed["item"], restored["item"] = len(gone), len(reverted - gone)
        removed["user"] = _remove_users(connection, np.frombuffer(last.new_user_keys, KEY))
        forget_import(connection, last.import_id)
        if kinds != "items":
            advance(connection, "ratings")  # with no list of users, so workers read everyone again
    return Undone(last.description, last.imported_at, removed, restored)


def _undo_ratings(connection: Connection, import_id: int) -> tuple[int, int]:
    old, imported = schema.replaced_ratings.c, ratings.c.import_id == import_id
    restore = update(ratings).where(
        imported,
        old.replaced_by == import_id,
        old.user_key == ratings.c.user_key,
        old.item_key == ratings.c.item_key,
    )
    restore = restore.values(rating=old.rating, rated_at=old.rated_at, import_id=old.import_id)
    restored = connection.execute(restore).rowcount
    return restored, connection.execute(delete(ratings).where(imported)).rowcount


def _undo_interactions(write: Write, import_id: int) -> int:
    connection, imported = write.connection, interactions.c.import_id == import_id
    query = select(interactions.c.person_key).where(imported).distinct()
    people = np.sort(np.array(connection.scalars(query).all(), np.int32))
    removed = connection.execute(delete(interactions).where(imported)).rowcount
    credit_purchases(write, people, lambda row: False, timedelta())
    rebuild_histories(write.database, connection, people)
    return removed


def _undo_item_changes(write: Write, import_id: int) -> set[int]:
    restored: set[int] = set()
    for part in item_changes(write.connection, import_id):
        changes = dict(part)
        query = select(items).where(among(items.c.key, [*changes]), ~items.c.deleted)
        rows = [dict(row) for row in write.connection.execute(query).mappings()]
        pairs = [(row, _reverted(row, changes[row["key"]])) for row in rows]
        pairs = [(old, new) for old, new in pairs if repr(old) != repr(new)]
        replace_items(write, pairs)
        restored.update(row["key"] for row, _ in pairs)
    return restored


def _reverted(row: Columns, changes: FieldChanges) -> Columns:
    """Each field, and each attribute, goes back unless it has been changed since."""

    def undo(now: Any, before: Any, after: Any) -> Any:
        return before if repr(now) == repr(after) else now

    reverted = row | {name: undo(row[name], *pair) for name, pair in changes.items()}
    if "attributes" in changes and repr(row["attributes"]) != repr(changes["attributes"][1]):
        states = [each or {} for each in (row["attributes"], *changes["attributes"])]
        values = {name: undo(*(s.get(name) for s in states)) for name in states[1] | states[0]}
        reverted["attributes"] = {name: v for name, v in values.items() if v is not None} or None
    return reverted


def _remove_items(write: Write, created: Ints) -> set[int]:
    """Those that nothing has been said about since."""
    if not len(created):
        return set()
    used = [select(t.c.item_key).distinct() for t in (ratings, interactions)]
    unused = np.setdiff1d(
        created, [key for query in used for key in write.connection.scalars(query)]
    )
    blank = [items.c[name].is_(None) for name in _FIELDS]
    remove = update(items).where(among(items.c.key, unused), ~items.c.deleted, *blank)
    remove = remove.values(deleted=True, hidden_by=UNDONE, revision=None).returning(items.c.key)
    removed = set(write.connection.scalars(remove))
    write.changed_items |= bool(removed)
    return removed


def _remove_users(connection: Connection, created: Ints) -> int:
    people = ratings.c.user_key, schema.removed_ratings.c.user_key, interactions.c.person_key
    idle = [~exists().where(person == users.c.key) for person in people]
    return connection.execute(delete(users).where(among(users.c.key, created), *idle)).rowcount
