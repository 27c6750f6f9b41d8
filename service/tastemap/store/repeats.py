"""Which of a batch's interactions the log has already."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import bindparam, update

from tastemap.records import NO_TIME, Ints, Mask, from_microseconds
from tastemap.store.fingerprints import identities
from tastemap.store.journal import Write
from tastemap.store.keys import find_keys
from tastemap.store.people import GUEST
from tastemap.store.schema import anonymous, interactions

SAME_RETURN = timedelta(days=1)  # between an undated report of a return and the shop's own time


def already_stored(write: Write, rows: pa.Table, asked: Mask) -> Mask:
    """Of the `asked` rows. One that is posted again no longer belongs to the import that had it."""
    places, stored = np.flatnonzero(asked), np.zeros(len(rows), bool)
    keys, prints = (rows[name].to_numpy()[places] for name in ("person_key", "fingerprint"))
    found = write.database.dialect.find_rows(
        write.connection, interactions.c.import_id, keys, prints
    )
    stored[places[[place for place, _ in found]]] = True
    if not write.import_id and (imported := [place for place, import_id in found if import_id]):
        person, fingerprint = interactions.primary_key
        adopt = update(interactions).where(person == bindparam("a"), fingerprint == bindparam("b"))
        pairs = [{"a": int(keys[place]), "b": int(prints[place])} for place in imported]
        write.connection.execute(adopt.values(import_id=None), pairs)
    return stored


def reported_undated(write: Write, rows: pa.Table, repeats: Ints, asked: Mask) -> Mask:
    """Which are an order's returns that were posted with no time, and so are known without one."""
    returns = pc.and_(pc.equal(rows["type"], "return"), rows["order_id"].is_valid()).to_numpy()
    times, reported = rows["occurred_at"].to_numpy(), np.zeros(len(rows), bool)
    if len(places := np.flatnonzero(asked & returns & (times != NO_TIME))):
        some = rows.take(places)
        undated = identities(some, np.full(len(some), NO_TIME))[0] + repeats[places]
        for place, time in write.database.dialect.find_rows(
            write.connection, interactions.c.occurred_at, some["person_key"].to_numpy(), undated
        ):
            given = from_microseconds(int(times[places[place]]))
            reported[places[place]] = bool(time) and abs(time - given) < SAME_RETURN
    return reported


def left_by_visitor(write: Write, rows: pa.Table, visitors: Mask) -> Mask:
    """Which are lines of a visitor's order that became a guest's when the visitor expired."""
    moved = np.zeros(len(rows), bool)
    if len(places := np.flatnonzero(visitors & rows["order_id"].is_valid().to_numpy())):
        names = [GUEST + order_id for order_id in rows["order_id"].take(places).to_pylist()]
        known = find_keys(write.database, write.connection, anonymous.c.name, [*{*names}])
        guests = np.array([-known.get(name, 0) for name in names])
        found = write.database.dialect.find_rows(
            write.connection,
            interactions.c.import_id,
            guests,
            rows["fingerprint"].to_numpy()[places],
        )
        moved[places[[place for place, _ in found]]] = True
    return moved
