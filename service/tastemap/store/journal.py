"""A write of ratings, interactions or items, and the journal that lets an import be undone.

Ratings and interactions carry their `import_id`. What an import overwrote is kept in
`replaced_ratings` and `replaced_items`.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from tastemap.records import Ints, Mask
from tastemap.store.database import Database
from tastemap.store.keys import ensure_keys
from tastemap.store.rows import ImportRow, typed
from tastemap.store.schema import KEY, imports, items, replaced_items, replaced_ratings, users
from tastemap.store.state import advance, read_versions

UNDOABLE_IMPORTS = 100
REVISIONS_AHEAD = 1_000_000

_STAMP = update(items).values(revision=bindparam("stamp"))
_STAMP_NEW = _STAMP.where(items.c.revision.is_(None))

Kind = Literal["interactions", "items", "ratings"]
FieldChanges = Mapping[str, Sequence[Any]]  # of an item: each field's value before and after


@dataclass
class Write:
    database: Database
    connection: Connection
    import_id: int | None  # None for what is posted
    changed: bool = False
    changed_items: bool = False
    new_users: list[int] = field(default_factory=list)
    new_items: list[int] = field(default_factory=list)
    revision: int | None = None  # for the items that it writes; None has them stamped at the end
    _parts: int = 0

    def reserve_revision(self) -> None:
        """One far ahead, so that a large import need not write each row again to stamp it.

        Needs the lock on items.
        """
        self.revision = read_versions(self.connection).catalogue + REVISIONS_AHEAD

    def user_keys(self, ids: Sequence[str]) -> tuple[Ints, Mask]:
        """As `ensure_keys`. Every writer adds people before items, so that no two deadlock."""
        keys, new = ensure_keys(self.database, self.connection, users.c.user_id, ids)
        self.new_users += keys[new].tolist()
        return keys, new

    def item_keys(self, ids: Sequence[str]) -> Ints:
        keys, new = ensure_keys(self.database, self.connection, items.c.item_id, ids)
        self.new_items += keys[new].tolist()
        self.changed_items |= bool(new.any())
        return keys

    def note_items(self, changes: Sequence[tuple[int, FieldChanges]]) -> None:
        """By key. Their rows must have been given this write's `revision`, or none."""
        self.changed_items |= bool(changes)
        if self.import_id and changes:
            self._parts += 1
            row = self.import_id, self._parts, zlib.compress(orjson.dumps(changes), 1)
            self.connection.execute(insert(replaced_items).values(row))


@contextmanager
def writing(database: Database, file: str | None = None, *kinds: Kind) -> Iterator[Write]:
    """One transaction. With `file`, the name of what is imported, it can be undone.

    An import that changes nothing leaves no record, so that undo takes back the one before.
    """
    with database.write() as connection:
        import_id = None
        if file is not None:
            lock_imports(database, connection, kinds)
            row = {"description": f"{' and '.join(kinds)} from {file}"}
            start = insert(imports).values(**row, imported_at=datetime.now(UTC))
            import_id = connection.scalar(start.returning(imports.c.import_id))
        yield (write := Write(database, connection, import_id))
        if import_id:
            _close_journal(write)
        if write.changed_items:
            stamp_changed_items(connection, write.revision)


def lock_imports(database: Database, connection: Connection, kinds: Sequence[Kind]) -> None:
    """Imports of one kind take turns, so that the later id is the one that wrote later."""
    for kind in sorted(kinds):
        database.dialect.lock(connection, f"import of {kind}")


def stamp_changed_items(connection: Connection, reserved: int | None = None) -> None:
    """Give this transaction's items the next revision, by which servers find them. Call it last."""
    stamp = {"stamp": advance(connection, "catalogue", at_least=reserved or 0)}
    connection.execute(_STAMP_NEW, stamp)
    if reserved and reserved != stamp["stamp"]:  # other writes have overtaken it
        connection.execute(_STAMP.where(items.c.revision == reserved), stamp)


def _close_journal(write: Write) -> None:
    connection, own = write.connection, imports.c.import_id == write.import_id
    if not (write.changed or write.changed_items or write.new_users):
        connection.execute(delete(imports).where(own))
        return
    new_users, new_items = (np.array(k, KEY).tobytes() for k in (write.new_users, write.new_items))
    record = update(imports).where(own)
    connection.execute(record.values(new_user_keys=new_users, new_item_keys=new_items))
    undoable = select(imports.c.import_id).where(imports.c.new_user_keys.is_not(None))
    for import_id in connection.scalars(
        undoable.order_by(imports.c.import_id.desc()).offset(UNDOABLE_IMPORTS)
    ).all():
        forget_import(connection, import_id)


def undoable_imports(connection: Connection, limit: int) -> list[ImportRow]:
    """Newest first."""
    query = select(*(imports.c[name] for name in ImportRow.__annotations__))
    query = query.where(imports.c.new_user_keys.is_not(None))
    query = query.order_by(imports.c.import_id.desc()).limit(limit)
    return typed(ImportRow, connection.execute(query))


def forget_import(connection: Connection, import_id: int) -> None:
    """It can no longer be undone. Its row stays, since visitors' rows expire by its time."""
    record = update(imports).where(imports.c.import_id == import_id)
    connection.execute(record.values(new_user_keys=None, new_item_keys=None))
    for table in (replaced_ratings, replaced_items):
        connection.execute(delete(table).where(table.c.replaced_by == import_id))


def item_changes(
    connection: Connection, import_id: int
) -> Iterator[list[tuple[int, FieldChanges]]]:
    """What `note_items` was given, the latest first."""
    own = replaced_items.c.replaced_by == import_id
    parts = select(replaced_items.c.part).where(own).order_by(replaced_items.c.part.desc())
    for part in connection.scalars(parts).all():
        query = select(replaced_items.c.changes).where(own, replaced_items.c.part == part)
        yield orjson.loads(zlib.decompress(connection.execute(query).scalar_one()))
