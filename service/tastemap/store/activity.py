"""Every rating and interaction, for a fit."""

from collections import ChainMap
from functools import partial

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection, func, select

from tastemap.models.events import Events
from tastemap.models.implicit_feedback import kind_of
from tastemap.models.parallel import on_every_core
from tastemap.records import NO_TIME
from tastemap.store.database import Database
from tastemap.store.histories import has_interactions, key_span
from tastemap.store.interactions import LOG, order_numbers, per_text
from tastemap.store.ratings import key_ranges
from tastemap.store.schema import histories, interactions

TURNS, FEWEST_PER_TURN = 32, 2_000
_READ = ("person_key", "item_key", "type", "quantity", "order_id", "occurred_at")


def read_events(database: Database, connection: Connection) -> Events:
    """Without what the read key posted. Needs a snapshot."""
    untrusted = connection.scalars(select(histories.c.person_key).where(~histories.c.trusted)).all()
    only_ratings, everyone = not has_interactions(connection), key_span(connection)

    def read(reader: Connection, keys: range) -> Events:
        rated = Events.of(database.dialect.read_ratings(reader, keys, dated=True))
        if only_ratings:
            return rated
        both = Events.joined([rated, _interactions(database, reader, keys)])
        both = both[~np.isin(both.users, untrusted)]
        return both[np.lexsort((both.kinds, both.times, both.items, both.users))]

    # Readers take turns, as the people who came first have more rows each.
    step = max(len(everyone) // TURNS, FEWEST_PER_TURN)
    turns = [everyone[first : first + step] for first in range(0, len(everyone), step)]
    with database.dialect.readers(connection) as readers:

        def share(number: int) -> dict[range, list[Events]]:
            own = partial(read, readers[number])
            return {keys: [*key_ranges(keys, own)] for keys in turns[number :: len(readers)]}

        blocks = ChainMap(*on_every_core(share, range(len(readers))))
    return Events.joined(block for keys in turns for block in blocks[keys])


def _interactions(database: Database, connection: Connection, keys: range) -> Events:
    log = interactions.c
    time = func.coalesce(database.dialect.microseconds(log.occurred_at), NO_TIME)
    query = select(*(log[name] for name in _READ[:-1]), time.label("occurred_at"))
    schema = pa.schema(LOG.field(name) for name in _READ)
    rows = database.dialect.read_table(
        connection, query.where(log.person_key.between(keys[0], keys[-1])), schema
    )
    return events_in(*rows.columns)


def events_in(*columns: pa.ChunkedArray) -> Events:
    """From Arrow columns of person, item, type, quantity, order id and time."""
    people, items, types, quantities, order_ids, times = columns
    return Events(
        people.to_numpy(),
        items.to_numpy(),
        per_text(types, kind_of, np.uint8),
        quantities.to_numpy().astype(np.float32),
        times.to_numpy(),
        order_numbers(order_ids),
    )
