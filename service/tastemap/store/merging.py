"""At sign-in, a visitor's interactions, lists and clicks become a user's."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, select

from tastemap.models.implicit_feedback import entries_of, kind_of
from tastemap.records import NO_TIME, to_microseconds
from tastemap.store.conversions import credit_purchases
from tastemap.store.database import Database
from tastemap.store.engagement import hand_over_logs
from tastemap.store.histories import add_entries
from tastemap.store.journal import Write, writing
from tastemap.store.people import PAGE, VISITOR, erasure_digests, hold_off_erasure
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.schema import anonymous, erasures, histories, interactions
from tastemap.store.tracking import Viewer
from tastemap.store.users import record_removal


class Merged(NamedTuple):
    interactions: int
    lists: int


def merge_visitor(
    database: Database, user_id: str, visitor_id: str, now: datetime, conversion_window: timedelta
) -> Merged:
    """One transaction, beside other writers. A second time, it moves only what has come since."""
    with writing(database) as write:
        hold_off_erasure(database, write.connection)
        keys, _ = write.user_keys([user_id])
        viewers = Viewer("visitor", visitor_id), Viewer("user", user_id)
        merged = Merged(
            _move_interactions(write, visitor_id, int(keys[0]), now),
            hand_over_logs(database, write.connection, *viewers),
        )
        if any(merged):  # an order may have been reported a moment before the sign-in
            credit_purchases(write, keys, lambda row: True, conversion_window)
        if merged.interactions:
            stamp_changed_ratings(write.connection, keys[:0])
    return merged


def _move_interactions(write: Write, visitor_id: str, user_key: int, now: datetime) -> int:
    database, connection = write.database, write.connection
    names = [VISITOR + visitor_id, PAGE + visitor_id]
    keys = connection.scalars(select(-anonymous.c.key).where(anonymous.c.name.in_(names))).all()
    connection.execute(delete(histories).where(histories.c.person_key.in_(keys)))
    taken = delete(interactions).where(interactions.c.person_key.in_(keys)).returning(interactions)
    rows = [{**row, "person_key": user_key} for row in connection.execute(taken).mappings()]
    if not rows:
        return 0
    if any(row["import_id"] for row in rows):  # or that file would give them to the visitor again
        key, dates = {"digest": erasure_digests(connection, [], names)[0]}, [now]
        dates += [row["occurred_at"] for row in rows]
        record_removal(database, connection, erasures.c.erased_at, key, dates)
    insert = database.dialect.insert(interactions).on_conflict_do_nothing().returning(interactions)
    added = connection.execute(insert, rows).all()
    entries = entries_of(
        user_key,
        np.array([row.item_key for row in added]),
        [kind_of(row.type) for row in added],
        [row.quantity for row in added],
        [to_microseconds(row.occurred_at) if row.occurred_at else NO_TIME for row in added],
    )
    add_entries(database, connection, entries, np.array([user_key]))
    return len(added)
