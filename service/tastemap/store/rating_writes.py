"""Ratings into the database: the one path for HTTP batches and imported files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from sqlalchemy import Connection, delete, select, tuple_

from tastemap.errors import NotFoundError
from tastemap.progress import Progress, no_progress
from tastemap.records import Ints, Mask, Ratings, RatingSource, from_microseconds, to_microseconds
from tastemap.store.database import Database
from tastemap.store.item_writes import ItemCounts, ItemSource, add_items
from tastemap.store.journal import Write, writing
from tastemap.store.keys import find_keys
from tastemap.store.people import People, add_people, doubt, hold_off_erasure
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.schema import items, ratings, removed_ratings, replaced_ratings, users
from tastemap.store.users import record_removal, user_key


@dataclass
class RatingCounts:
    received: int
    changed: int = 0
    new_users: int = 0
    new_items: int = 0
    erased: int = 0  # a file's rows from before their user was erased or their rating deleted


def write_ratings(
    database: Database,
    source: RatingSource,
    file: str | None = None,
    progress: Progress = no_progress,
) -> RatingCounts:
    """`file` makes it an import, which may be older than what is stored."""
    if not len(source):
        return RatingCounts(0)
    with writing(database, file, "ratings") as write:
        return _add_ratings(write, source, _add_raters(write, source), progress)


def write_data_set(
    database: Database, name: str, source: RatingSource, items: ItemSource, progress: Progress
) -> tuple[RatingCounts, ItemCounts]:
    """A file of ratings and a file of items, as one import."""
    with writing(database, name, "ratings", "items") as write:
        raters = _add_raters(write, source)
        item_counts = add_items(write, items, progress)
        return _add_ratings(write, source, raters, progress), item_counts


def _add_raters(write: Write, source: RatingSource) -> People:
    def rows() -> Iterator[tuple[Ints, Ints]]:
        return ((batch.users, batch.times) for batch in source.batches())

    return add_people(write, rows, source.local_times, source.user_ids)


def _add_ratings(
    write: Write, source: RatingSource, raters: People, progress: Progress
) -> RatingCounts:
    database, connection, earlier_items = write.database, write.connection, len(write.new_items)
    item_keys = write.item_keys(source.item_ids)
    since_removal = _removal_filter(connection, source) if write.import_id else lambda batch: batch
    counts = RatingCounts(
        len(source), 0, len(write.new_users), len(write.new_items) - earlier_items
    )
    new_keys, done = raters.keys[raters.new], 0
    for batch in source.batches():
        erased = raters.were_erased(batch.users, batch.times)
        rows = batch[~erased] if erased.any() else batch
        rows = replace(rows, users=raters.keys[rows.users], items=item_keys[rows.items])
        rows = since_removal(rows)
        counts.erased += len(batch) - len(rows)
        counts.changed += _store(write, rows, np.isin(rows.users, new_keys))
        done += len(batch)
        progress("Writing ratings", done / len(source))
    if counts.changed:
        if write.import_id:
            database.dialect.analyse(connection, ratings, users, items)
        write.changed = True
        stamp_changed_ratings(connection, raters.keys)
    return counts


def _store(write: Write, rows: Ratings, unseen: Mask) -> int:
    """Nobody else can see this transaction's new users, so their rows cannot conflict."""
    dialect, changed = write.database.dialect, int(unseen.sum())
    if changed:
        new = rows if unseen.all() else rows[unseen]
        dialect.insert_ratings(write.connection, new, write.import_id)
    if not unseen.all():
        changed += dialect.upsert_ratings(write.connection, rows[~unseen], write.import_id)
    if changed < len(rows) and not write.import_id:
        _keep_for_undo(write, rows[~unseen])
    return changed


def _keep_for_undo(write: Write, posted: Ratings) -> None:
    """A posted rating that an imported one beat is what stands if that import is undone."""
    dialect, connection = write.database.dialect, write.connection
    found = dialect.find_rows(connection, ratings.c.import_id, posted.users, posted.items)
    beaten = [
        {
            "user_key": int(posted.users[row]),
            "item_key": int(posted.items[row]),
            "rating": None if np.isnan(posted.values[row]) else float(posted.values[row]),
            "rated_at": from_microseconds(int(posted.times[row])),
            "replaced_by": import_id,
        }
        for row, import_id in found
        if import_id
    ]
    if not beaten:
        return
    insert = dialect.insert(replaced_ratings)
    new, old = (
        tuple_(row.rating.is_not(None), row.rated_at.is_not(None), row.rated_at)
        for row in (insert.excluded, replaced_ratings.c)
    )
    values = {name: insert.excluded[name] for name in ("rating", "rated_at", "import_id")}
    upsert = insert.on_conflict_do_update(
        index_elements=replaced_ratings.primary_key, set_=values, where=new >= old
    )
    connection.execute(upsert, beaten)


def _removal_filter(connection: Connection, source: RatingSource) -> Callable[[Ratings], Ratings]:
    """Drops rows that were deleted after their own date, so that an old file undoes nothing."""
    query = select(removed_ratings).order_by(*removed_ratings.primary_key)
    removed = [(u << 32 | i, to_microseconds(at)) for u, i, at in connection.execute(query)]
    if not removed:
        return lambda rows: rows
    pairs, times = np.array(removed, np.int64).T

    def keep(rows: Ratings) -> Ratings:
        wanted = rows.pairs()
        at = np.searchsorted(pairs, wanted).clip(max=len(pairs) - 1)
        return rows[(pairs[at] != wanted) | (rows.times > times[at] + doubt(source.local_times))]

    return keep


def remove_rating(database: Database, user_id: str, item_id: str, now: datetime) -> None:
    with database.write() as connection:
        hold_off_erasure(database, connection)
        pair = {
            "user_key": user_key(database, connection, user_id),
            "item_key": find_keys(database, connection, items.c.item_id, [item_id]).get(item_id),
        }
        removal = delete(ratings).filter_by(**pair).returning(ratings.c.rated_at)
        if not (dates := connection.scalars(removal).all()):
            raise NotFoundError(f"User {user_id!r} has no rating of item {item_id!r}.")
        connection.execute(delete(replaced_ratings).filter_by(**pair))
        record_removal(database, connection, removed_ratings.c.removed_at, pair, [now, *dates])
        stamp_changed_ratings(connection, np.array([pair["user_key"]]))
