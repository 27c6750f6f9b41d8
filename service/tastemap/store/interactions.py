"""The log of interactions, in and out of Arrow tables."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, Connection, delete, func, select

from tastemap.models.implicit_feedback import Entries, entries_of, kind_of
from tastemap.records import NO_TIME, Ints
from tastemap.store.database import Database
from tastemap.store.histories import add_entries
from tastemap.store.people import PAGE, among
from tastemap.store.ratings import key_ranges
from tastemap.store.schema import anonymous, histories, interactions

LOG = pa.schema(  # the columns of `interactions`
    {
        "person_key": pa.int32(),
        "item_key": pa.int32(),
        "fingerprint": pa.int64(),
        "occurred_at": pa.int64(),  # microseconds since 1970, or NO_TIME
        "quantity": pa.float64(),
        "value": pa.float64(),
        "import_id": pa.int32(),
        "type": pa.string(),
        "order_id": pa.string(),
        "event_id": pa.string(),
    }
)
_TIME = LOG.get_field_index("occurred_at")


def append_to_log(database: Database, connection: Connection, rows: pa.Table) -> None:
    times = rows["occurred_at"].to_numpy()
    moments = pa.array(times, pa.timestamp("us"), mask=times == NO_TIME)
    database.dialect.copy_table(
        connection, interactions, rows.set_column(_TIME, "occurred_at", moments)
    )


def read_log(database: Database, connection: Connection, *where: ColumnElement[bool]) -> pa.Table:
    """In no order."""
    columns: list[ColumnElement[Any]] = [*interactions.columns]
    columns[_TIME] = database.dialect.microseconds(interactions.c.occurred_at).label("occurred_at")
    rows = database.dialect.read_table(connection, select(*columns).where(*where), LOG)
    return rows.set_column(_TIME, "occurred_at", rows["occurred_at"].fill_null(NO_TIME))


def log_blocks(database: Database, connection: Connection) -> Iterator[pa.Table]:
    """The whole log, in blocks that never split a person."""
    person = interactions.c.person_key
    first, last = (connection.scalar(select(end(person))) or 0 for end in (func.min, func.max))
    read = partial(read_log, database, connection)
    return key_ranges(range(first, last + 1), lambda keys: read(person.between(keys[0], keys[-1])))


def entries_in(rows: pa.Table) -> Entries:
    columns = (
        rows[name].to_numpy() for name in ("person_key", "item_key", "quantity", "occurred_at")
    )
    people, items, quantities, times = columns
    return entries_of(people, items, per_text(rows["type"], kind_of, np.uint8), quantities, times)


def per_text(column: pa.ChunkedArray, convert: Callable[[str], int], kind: type) -> Ints:
    """Each text as a number, and 0 for a null. Each distinct text is converted once."""
    coded = pc.dictionary_encode(column.combine_chunks())
    numbers: Ints = np.array([*map(convert, coded.dictionary.to_pylist()), 0], kind)
    return np.asarray(numbers[np.asarray(coded.indices.fill_null(-1))])


def rebuild_histories(database: Database, connection: Connection, people: Ints) -> None:
    """After rows were taken out of the log, while no one else writes. Drops empty visitors."""

    def rebuild(places: range) -> pa.Table:
        keys = people[places.start : places.stop]
        connection.execute(delete(histories).where(among(histories.c.person_key, keys)))
        rows = read_log(database, connection, among(interactions.c.person_key, keys))
        entries = entries_in(rows)
        gone = np.setdiff1d(keys[keys < 0], entries["person"])
        connection.execute(delete(anonymous).where(among(anonymous.c.key, -gone)))
        pages = select(-anonymous.c.key).where(
            among(anonymous.c.key, -keys[keys < 0]), anonymous.c.name.startswith(PAGE)
        )
        public = np.isin(entries["person"], connection.scalars(pages).all())
        add_entries(database, connection, entries[~public], keys[:0])
        add_entries(database, connection, entries[public], keys[:0], trusted=False)
        return rows

    for _ in key_ranges(range(len(people)), rebuild):
        pass


def order_numbers(order_ids: pa.ChunkedArray) -> Ints:
    """The same number for the same id, and 0 for none."""
    numbers = pc.rank(order_ids, tiebreaker="dense").to_numpy() * order_ids.is_valid().to_numpy()
    return np.asarray(numbers, np.int32)
