"""Interactions into the database: the one path for HTTP batches and imported files."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Row, delete, select

from tastemap import limits
from tastemap.interactions import InteractionSource
from tastemap.models.implicit_feedback import PURCHASE, RETURN
from tastemap.models.parallel import one_ahead
from tastemap.progress import Progress, no_progress
from tastemap.records import NO_TIME, Ints, arrival_times
from tastemap.store.conversions import credit_purchases
from tastemap.store.database import Database
from tastemap.store.fingerprints import distinct_rows, identities
from tastemap.store.histories import add_entries
from tastemap.store.interactions import LOG, append_to_log, entries_in, order_numbers
from tastemap.store.item_writes import add_titles
from tastemap.store.journal import Write, writing
from tastemap.store.people import GUEST, PAGE, VISITOR, People, add_people
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.repeats import already_stored, left_by_visitor, reported_undated
from tastemap.store.schema import anonymous, histories, interactions, items, users


@dataclass
class InteractionCounts:
    received: int
    added: int = 0
    new_users: int = 0
    new_items: int = 0
    conversions: int = 0  # purchases credited to a click
    erased: int = 0  # a file's rows from before their person was erased


class _Batch(NamedTuple):
    rows: pa.Table  # as they would be stored, none twice
    people: Ints  # per row: its person's number in the source
    repeats: Ints  # per row: its number among those that are alike
    received: int
    erased: int


def write_interactions(
    database: Database,
    source: InteractionSource,
    conversion_window: timedelta,
    file: str | None = None,
    progress: Progress = no_progress,
    *,
    trusted: bool = True,
) -> InteractionCounts:
    """All or none. `file` makes it an import; what is not `trusted` teaches the model nothing."""
    counts = InteractionCounts(len(source))
    if not len(source):
        return counts
    with writing(database, file, "interactions") as write:
        connection, people = write.connection, _add_people(write, source, trusted)
        item_keys = write.item_keys(source.item_ids)
        first_visitor = len(source.user_ids) + len(source.guest_order_ids)
        buyers, posted, done = [], set[int](), 0
        prepare = partial(_prepared, write, people, item_keys)
        for batch in (one_ahead if file else map)(prepare, source.batches()):
            added = _add_batch(write, people, first_visitor, batch)
            entries = entries_in(added)
            known = np.intersect1d(entries["person"], people.keys[~people.new])
            add_entries(database, connection, entries, known, trusted=trusted)
            buyers.append(
                np.unique(entries["person"][np.isin(entries["kind"], (PURCHASE, RETURN))])
            )
            posted.update(() if file else added["fingerprint"].to_pylist())
            counts.added += len(added)
            counts.erased += batch.erased
            progress("Writing interactions", (done := done + batch.received) / len(source))

        def is_new(row: Row[tuple[int, int]]) -> bool:
            return bool(row.import_id == write.import_id if file else row.fingerprint in posted)

        counts.new_users, counts.new_items = len(write.new_users), len(write.new_items)
        counts.conversions = credit_purchases(
            write, np.concatenate(buyers), is_new, conversion_window
        )
        if source.titles:
            add_titles(write, source.titles)
        if not trusted:
            _cap_rows(write, people.keys)
        elif counts.added:
            if file:
                database.dialect.analyse(
                    connection, interactions, histories, anonymous, users, items
                )
            write.changed = True
            stamp_changed_ratings(connection, people.keys[:0])
    return counts


def _add_people(write: Write, source: InteractionSource, trusted: bool) -> People:
    names = [GUEST + order_id for order_id in source.guest_order_ids]
    names += [(VISITOR if trusted else PAGE) + visitor_id for visitor_id in source.visitor_ids]
    return add_people(
        write,
        lambda: ((b["person"].to_numpy(), b["occurred_at"].to_numpy()) for b in source.batches()),
        source.local_times,
        source.user_ids,
        names,
    )


def _prepared(write: Write, people: People, item_keys: Ints, given: pa.Table) -> _Batch:
    """All that needs no database."""
    erased = people.were_erased(given["person"].to_numpy(), given["occurred_at"].to_numpy())
    numbers = (given := given.filter(~erased))["person"].to_numpy()
    rows, times = _log_rows(write, given, people.keys[numbers], item_keys)
    hashes, events = identities(rows, times)
    kept, repeats = distinct_rows(numbers, given["file"].to_numpy(), hashes, events)
    rows = rows.take(kept).set_column(2, "fingerprint", [hashes[kept] + repeats])
    return _Batch(rows, numbers[kept], repeats, len(erased), int(erased.sum()))


def _add_batch(write: Write, people: People, first_visitor: int, batch: _Batch) -> pa.Table:
    """Appends the rows that are new to the log, and gives them."""
    rows, may_be_stored = batch.rows, ~people.new[batch.people]
    new = ~reported_undated(write, rows, batch.repeats, may_be_stored)
    new &= ~left_by_visitor(write, rows, batch.people >= first_visitor)
    if not may_be_stored.any():  # nobody else can see this transaction's new people
        append_to_log(write.database, write.connection, rows := rows.filter(new))
        return rows
    while True:
        new &= ~already_stored(write, rows, new & may_be_stored)
        with write.database.dialect.unless_duplicate(write.connection):
            append_to_log(write.database, write.connection, added := rows.filter(new))
            return added
        # Another writer committed some of the same rows meanwhile.


def _log_rows(write: Write, batch: pa.Table, keys: Ints, item_keys: Ints) -> tuple[pa.Table, Ints]:
    """The rows as they would be stored, and the time that each is known by."""
    times = known_by = batch["occurred_at"].to_numpy()
    if not write.import_id:  # an undated row happened now, and a person's later row later
        orders = order_numbers(batch["order_id"]) * pc.equal(batch["type"], "purchase").to_numpy()
        times = np.where(times == NO_TIME, arrival_times(datetime.now(UTC), orders), times)
        known_by = np.where(batch["order_id"].is_valid().to_numpy(), known_by, times)
    own = {
        "person_key": keys,
        "item_key": item_keys[batch["item"].to_numpy()],
        "fingerprint": np.zeros(len(batch), np.int64),
        "occurred_at": times,
        "import_id": pa.repeat(pa.scalar(write.import_id, pa.int32()), len(batch)),
    }
    return pa.table([own[n] if n in own else batch[n] for n in LOG.names], schema=LOG), known_by


def _cap_rows(write: Write, people: Ints) -> None:
    for key in people.tolist():
        own = interactions.c.person_key == key
        newest = select(interactions.c.fingerprint).where(own)
        rest = newest.order_by(interactions.c.occurred_at.desc()).offset(limits.PUBLIC_INTERACTIONS)
        write.connection.execute(
            delete(interactions).where(own, interactions.c.fingerprint.in_(rest))
        )
