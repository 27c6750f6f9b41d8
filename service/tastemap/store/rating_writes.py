"""Ratings into the database: the one path for HTTP batches and imported files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, select

from tastemap import limits
from tastemap.errors import NotFoundError
from tastemap.progress import Progress, no_progress
from tastemap.records import (
    MICROSECOND,
    NO_TIME,
    Ints,
    Mask,
    Ratings,
    RatingSource,
    to_microseconds,
)
from tastemap.store.database import Database
from tastemap.store.items import ItemBatches, ItemCounts, add_items, stamp_changed_items
from tastemap.store.keys import ensure_keys, find_keys
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.schema import items, ratings, removed_ratings, users
from tastemap.store.users import erasure_times, hold_off_erasure, record_removal, user_key


@dataclass
class RatingCounts:
    received: int
    changed: int = 0
    new_users: int = 0
    new_items: int = 0
    erased: int = 0  # a file's rows from before their user was erased or their rating deleted


class _Raters(NamedTuple):
    """One entry for each of a source's user ids."""

    keys: Ints
    new: Mask
    erased_at: Ints

    def since_erasure(self, batch: Ratings) -> Ratings:
        cutoffs = self.erased_at[batch.users]
        erased = (cutoffs != NO_TIME) & (batch.times <= cutoffs)
        return batch[~erased] if erased.any() else batch


def write_ratings(
    database: Database,
    source: RatingSource,
    *,
    from_file: bool = False,
    progress: Progress = no_progress,
) -> RatingCounts:
    if not len(source):
        return RatingCounts(0)
    with database.write() as connection:
        raters = _add_raters(database, connection, source, from_file)
        counts = _add_ratings(database, connection, source, raters, from_file, progress)
        if counts.new_items:
            stamp_changed_items(connection)
    return counts


def write_data_set(
    database: Database, source: RatingSource, item_batches: ItemBatches, progress: Progress
) -> tuple[RatingCounts, ItemCounts]:
    """A file of ratings and a file of items, in one transaction."""
    with database.write() as connection:
        raters = _add_raters(database, connection, source, from_file=True)
        item_counts = add_items(database, connection, item_batches, "file", progress)
        counts = _add_ratings(database, connection, source, raters, True, progress)
        if counts.new_items or item_counts.created or item_counts.changed:
            stamp_changed_items(connection)
    return counts, item_counts


def _add_raters(
    database: Database, connection: Connection, source: RatingSource, from_file: bool
) -> _Raters:
    """Every writer adds users before items, so that no two wait for each other."""
    hold_off_erasure(database, connection, long=from_file)
    count = len(source.user_ids)
    erased_at = erasure_times(connection, source.user_ids) if from_file else np.full(count, NO_TIME)
    erased_at[erased_at != NO_TIME] += _doubt(source)
    raters = _Raters(np.zeros(count, np.int32), np.zeros(count, bool), erased_at)
    wanted = erased_at == NO_TIME  # an erased id must not even reach the users table
    if not wanted.all():
        for batch in source.batches():
            wanted[raters.since_erasure(batch).users] = True
    ids = [source.user_ids[row] for row in np.flatnonzero(wanted).tolist()]
    raters.keys[wanted], raters.new[wanted] = ensure_keys(
        database, connection, users.c.user_id, ids
    )
    return raters


def _add_ratings(
    database: Database,
    connection: Connection,
    source: RatingSource,
    raters: _Raters,
    from_file: bool,
    progress: Progress,
) -> RatingCounts:
    item_keys, new_items = ensure_keys(database, connection, items.c.item_id, source.item_ids)
    since_removal = _removal_filter(connection, source) if from_file else lambda batch: batch
    arrival = None if from_file else datetime.now(UTC)
    counts = RatingCounts(len(source), 0, int(raters.new.sum()), int(new_items.sum()))
    new_keys, done = raters.keys[raters.new], 0
    for batch in source.batches():
        rows = raters.since_erasure(batch)
        rows = replace(rows, users=raters.keys[rows.users], items=item_keys[rows.items])
        rows = since_removal(rows)
        counts.erased += len(batch) - len(rows)
        counts.changed += _store(database, connection, rows, np.isin(rows.users, new_keys), arrival)
        done += len(batch)
        progress("Writing ratings", done / len(source))
    if from_file and counts.changed:
        database.dialect.analyse(connection, ratings, users, items)
    if counts.changed:
        stamp_changed_ratings(connection, raters.keys)
    return counts


def _store(
    database: Database,
    connection: Connection,
    rows: Ratings,
    unseen: Mask,
    arrival: datetime | None,
) -> int:
    """Nobody else can see this transaction's new users, so their rows cannot conflict."""
    changed = int(unseen.sum())
    if changed:
        database.dialect.insert_ratings(connection, rows if unseen.all() else rows[unseen])
    if not unseen.all():
        changed += database.dialect.upsert_ratings(connection, rows[~unseen], arrival)
    return changed


def _doubt(source: RatingSource) -> int:
    """Microseconds by which a row must be dated after a removal, to be surely newer than it."""
    return limits.EASTMOST_ZONE // MICROSECOND if source.local_times else 0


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
        return rows[(pairs[at] != wanted) | (rows.times > times[at] + _doubt(source))]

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
        record_removal(database, connection, removed_ratings.c.removed_at, pair, [now, *dates])
        stamp_changed_ratings(connection, np.array([pair["user_key"]]))
