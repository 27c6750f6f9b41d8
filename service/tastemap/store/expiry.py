"""Visitors' interactions expire. Their orders stay, as guests' orders that name nobody."""

from datetime import datetime

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, or_, select

from tastemap.records import Ints
from tastemap.store.database import Database
from tastemap.store.keys import ensure_keys
from tastemap.store.people import GUEST, IS_VISITOR, among, hold_off_writers
from tastemap.store.rating_changes import stamp_changed_ratings
from tastemap.store.schema import anonymous, histories, imports, interactions

VISITORS_AT_ONCE = 500  # in one transaction, for which other writes wait


def has_visitors(connection: Connection) -> bool:
    return connection.scalar(select(anonymous.c.key).where(IS_VISITOR).limit(1)) is not None


def expire_visitors(database: Database, before: datetime) -> int:
    """A posted row goes by its own time, and a file's by that of the import. Counts the rows."""
    from tastemap.store.interactions import rebuild_histories  # a scheduler does without Arrow

    log, expired = interactions.c, 0
    is_old = or_(
        log.import_id.is_(None) & (log.occurred_at < before),
        log.import_id.in_(select(imports.c.import_id).where(imports.c.imported_at < before)),
    )
    with database.read() as connection:
        own = select(log.person_key).where(log.person_key == -anonymous.c.key)
        due = own.where(is_old).exists() | ~own.exists()
        visitors = connection.scalars(select(-anonymous.c.key).where(IS_VISITOR, due)).all()
    for start in range(0, len(visitors), VISITORS_AT_ONCE):
        keys = np.array(visitors[start : start + VISITORS_AT_ONCE])
        old = among(log.person_key, keys) & is_old
        with database.write() as connection:
            hold_off_writers(database, connection)
            trusted = select(histories).where(
                among(histories.c.person_key, keys), histories.c.trusted
            )
            taught_model = connection.scalar(select(trusted.exists()))
            guests = _copy_orders_to_guests(database, connection, old)
            expired += connection.execute(delete(interactions).where(old)).rowcount
            rebuild_histories(database, connection, np.append(keys, guests))
            if taught_model:
                stamp_changed_ratings(connection, keys[:0])
    return expired


def _copy_orders_to_guests(
    database: Database, connection: Connection, rows: ColumnElement[bool]
) -> Ints:
    query = select(interactions).where(rows, interactions.c.order_id.is_not(None))
    lines = connection.execute(query).mappings().all()
    names = sorted({GUEST + line["order_id"] for line in lines})
    keys = -ensure_keys(database, connection, anonymous.c.name, names)[0]
    key_of = dict(zip(names, keys.tolist(), strict=True))
    if copies := [{**line, "person_key": key_of[GUEST + line["order_id"]]} for line in lines]:
        connection.execute(database.dialect.insert(interactions).on_conflict_do_nothing(), copies)
    return keys
