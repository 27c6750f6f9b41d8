"""Whose ratings each write changed, so that a copy in memory need not be read again whole."""

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from tastemap.records import Ints
from tastemap.store.schema import KEY, rating_changes
from tastemap.store.state import advance

LISTED_USERS = 2_000  # a write for more users is not listed, so workers read everyone again
KEPT_WRITES = 100_000
PRUNED_AT_ONCE = 1_000


def stamp_changed_ratings(connection: Connection, user_keys: Ints) -> None:
    """Call it late in the transaction: other writers then wait for its commit."""
    version = advance(connection, "ratings")
    if len(user_keys) <= LISTED_USERS:
        row = {"version": version, "user_keys": user_keys.astype(KEY).tobytes()}
        connection.execute(insert(rating_changes), row)
    if version % PRUNED_AT_ONCE == 0:
        old = rating_changes.c.version <= version - KEPT_WRITES
        connection.execute(delete(rating_changes).where(old))


def changed_users(connection: Connection, known_version: int, version: int) -> Ints | None:
    """Their keys, with repeats. None where there is a gap, as anyone may have changed."""
    since = rating_changes.c.version.between(known_version + 1, version)
    rows = connection.scalars(select(rating_changes.c.user_keys).where(since)).all()
    return np.frombuffer(b"".join(rows), KEY) if len(rows) == version - known_version else None
