"""What makes two rows the same interaction, so that a retry or an overlapping file adds nothing.

Among one person's rows of one item and type, a row is known by the first of these that it has:

1. for a purchase, its order and quantity, whatever time or `event_id` a sender gives it;
2. its `event_id`;
3. its order, quantity and time.

Rows of one file or batch that are alike in this are numbered, since an order may list an item
twice. Fingerprints are stored: a change here takes a migration.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tastemap.records import Ints
from tastemap.store.interactions import per_text

Hashes = NDArray[np.int64]


def identities(rows: pa.Table, times: Ints) -> tuple[Hashes, Hashes]:
    """For each row of the log, the hash of what it is known by, and that of its `event_id` or 0."""
    types, orders, events = (
        per_text(rows[name], _text_hash, np.uint64).view(np.int64)
        for name in ("type", "order_id", "event_id")
    )
    is_line = (orders != 0) & pc.equal(rows["type"], "purchase").to_numpy()
    quantities = rows["quantity"].to_numpy().view(np.int64)
    details = _mixed(orders, quantities, np.where(is_line, 0, times))
    known_by = np.where(is_line | (events == 0), details, events)
    return _mixed(rows["item_key"].to_numpy(), types, known_by), events


def distinct_rows(people: Ints, files: Ints, hashes: Hashes, events: Hashes) -> tuple[Ints, Ints]:
    """The rows to keep, by person and then fingerprint, and each one's number among its like."""
    named = np.flatnonzero(events)
    _, firsts = np.unique(_mixed(*(c[named] for c in (people, files, hashes, events))), True)
    rows = np.delete(np.arange(len(people)), np.delete(named, firsts))
    rows = rows[np.lexsort((hashes[rows], people[rows]))]  # stable, so files stay in order
    runs = _mixed(people[rows], hashes[rows], files[rows])
    places = np.arange(len(rows))
    numbers = places - np.maximum.accumulate(np.where(runs != np.roll(runs, 1), places, 0))
    if files.any():  # what an earlier file had, a later one repeats
        _, firsts = np.unique(_mixed(people[rows], hashes[rows], numbers), True)
        firsts.sort()
        return rows[firsts], numbers[firsts]
    return rows, numbers


def _text_hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


def _mixed(*columns: Ints) -> Hashes:
    """One hash per row, by SplitMix64's finaliser."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state += column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
    return state.view(np.int64)
