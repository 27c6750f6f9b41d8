"""Ratings into the database: the one path for HTTP batches and imported files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from sqlalchemy import Connection, delete, select

from tastemap.errors import NotFoundError
from tastemap.progress import Progress, no_progress
from tastemap.records import NO_TIME, Ints, Mask, Ratings, RatingSource, to_microseconds
from tastemap.store.database import Database
from tastemap.store.items import ItemBatches, ItemCounts, add_items, stamp_changed_items
from tastemap.store.keys import ensure_keys, find_keys
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.schema import items, ratings, removed_ratings, users
from tastemap.store.users import erasure_times, hold_off_erasure, user_key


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
    *,
    from_file: bool = False,
    progress: Progress = no_progress,
) -> RatingCounts:
    with database.write() as connection:
        counts = _add_ratings(database, connection, source, from_file, progress)
        if counts.new_items:
            stamp_changed_items(connection)
    return counts


def write_data_set(
    database: Database, source: RatingSource, item_batches: ItemBatches, progress: Progress
) -> tuple[RatingCounts, ItemCounts]:
    """A file of ratings and a file of items, in one transaction."""
    with database.write() as connection:
        item_counts = add_items(database, connection, item_batches, "file", progress)
        counts = _add_ratings(database, connection, source, True, progress)
        if counts.new_items or item_counts.created or item_counts.changed:
            stamp_changed_items(connection)
    return counts, item_counts


def _add_ratings(
    database: Database,
    connection: Connection,
    source: RatingSource,
    from_file: bool,
    progress: Progress,
) -> RatingCounts:
    hold_off_erasure(database, connection, long=from_file)
    erased_at = np.full(len(source.user_ids), NO_TIME)
    if from_file:
        erased_at = erasure_times(connection, source.user_ids)

    def since_erasure(batch: Ratings) -> Ratings:
        cutoffs = erased_at[batch.users]
        erased = (cutoffs != NO_TIME) & (batch.times <= cutoffs)
        return batch[~erased] if erased.any() else batch

    wanted = np.ones(len(erased_at), bool)
    if (erased_at != NO_TIME).any():  # an erased id must not even reach the users table
        wanted[:] = False
        for batch in source.batches():
            wanted[since_erasure(batch).users] = True
    user_keys, new_users = _ensure_users(database, connection, source.user_ids, wanted)
    item_keys, new_items = ensure_keys(database, connection, items.c.item_id, source.item_ids)
    since_removal = _removal_filter(connection) if from_file else lambda batch: batch

    counts = RatingCounts(len(source), 0, int(new_users.sum()), int(new_items.sum()))
    new_keys, done = user_keys[new_users], 0
    for batch in source.batches():
        rows = since_erasure(batch)
        rows = replace(rows, users=user_keys[rows.users], items=item_keys[rows.items])
        rows = since_removal(rows)
        counts.erased += len(batch) - len(rows)
        counts.changed += _store(database, connection, rows, np.isin(rows.users, new_keys))
        done += len(batch)
        progress("Writing ratings", done / len(source))
    if from_file and counts.changed:
        database.dialect.analyse(connection, ratings, users, items)
    if counts.changed:
        stamp_changed_ratings(connection, user_keys)
    return counts


def _ensure_users(
    database: Database, connection: Connection, ids: Sequence[str], wanted: Mask
) -> tuple[Ints, Mask]:
    keys, created = np.zeros(len(ids), np.int32), np.zeros(len(ids), bool)
    keys[wanted], created[wanted] = ensure_keys(
        database, connection, users.c.user_id, [ids[n] for n in np.flatnonzero(wanted).tolist()]
    )
    return keys, created


def _store(database: Database, connection: Connection, rows: Ratings, unseen: Mask) -> int:
    """Nobody else can see this transaction's new users, so their rows cannot conflict."""
    changed = int(unseen.sum())
    if changed:
        database.dialect.insert_ratings(connection, rows if unseen.all() else rows[unseen])
    if not unseen.all():
        changed += database.dialect.upsert_ratings(connection, rows[~unseen])
    return changed


def _removal_filter(connection: Connection) -> Callable[[Ratings], Ratings]:
    """Drops rows that were deleted after their own date, so that an old file undoes nothing."""
    query = select(removed_ratings).order_by(*removed_ratings.primary_key)
    removed = [(u << 32 | i, to_microseconds(at)) for u, i, at in connection.execute(query)]
    if not removed:
        return lambda rows: rows
    pairs, times = np.array(removed, np.int64).T

    def keep(rows: Ratings) -> Ratings:
        wanted = rows.pairs()
        at = np.searchsorted(pairs, wanted).clip(max=len(pairs) - 1)
        return rows[(pairs[at] != wanted) | (rows.times > times[at])]

    return keep


def remove_rating(database: Database, user_id: str, item_id: str, now: datetime) -> None:
    with database.write() as connection:
        hold_off_erasure(database, connection)
        pair = {
            "user_key": user_key(database, connection, user_id),
            "item_key": find_keys(database, connection, items.c.item_id, [item_id]).get(item_id),
        }
        if not connection.execute(delete(ratings).filter_by(**pair)).rowcount:
            raise NotFoundError(f"User {user_id!r} has no rating of item {item_id!r}.")
        insert = database.dialect.insert(removed_ratings).values(**pair, removed_at=now)
        connection.execute(
            insert.on_conflict_do_update(index_elements=list(pair), set_={"removed_at": now})
        )
        stamp_changed_ratings(connection, np.array([pair["user_key"]]))
