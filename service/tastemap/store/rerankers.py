"""The reranker that is switched on, if any, and the logs that the next one learns from."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection, Integer, cast, delete, func, insert, select

from tastemap.store.database import Database
from tastemap.store.models import lock_models
from tastemap.store.schema import clicks, lists, rerankers
from tastemap.store.state import read_note, write_note

CHECK_NOTE = "reranker check"
NEVER_CHECKED = {"message": "Nothing has been learned from clicks yet."}

_LEARNABLE = lists.c.model_keys.is_not(None)


def active_reranker_id(connection: Connection) -> int | None:
    return connection.execute(select(rerankers.c.reranker_id)).scalar()


def read_reranker(connection: Connection) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(connection.execute(select(rerankers.c.arrays)).scalar_one())))


def reranker_status(connection: Connection) -> dict[str, Any]:
    """Whether one is on, and how the last check went."""
    active = connection.execute(select(rerankers.c.kind, rerankers.c.created_at)).first()
    kind, since = active or (None, None)
    check = read_note(connection, CHECK_NOTE) or NEVER_CHECKED
    return {"active": bool(active), "kind": kind, "active_since": since, **check}


def record_check(database: Database, connection: Connection, check: dict[str, Any]) -> None:
    write_note(database, connection, CHECK_NOTE, check)


def switch_off(connection: Connection) -> None:
    lock_models(connection)
    connection.execute(delete(rerankers))


def switch_on(connection: Connection, kind: str, arrays: Mapping[str, Any], now: datetime) -> None:
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    switch_off(connection)
    connection.execute(
        insert(rerankers), {"created_at": now, "kind": kind, "arrays": packed.getvalue()}
    )


def events_mark(connection: Connection) -> str | None:
    """Changes whenever there is a new click or conversion to learn from. None for no clicks."""
    converted = func.sum(cast(clicks.c.converted, Integer))
    row = connection.execute(select(func.count(), converted, func.max(clicks.c.clicked_at))).one()
    return " ".join(map(str, row)) if row[0] else None


def read_logs(connection: Connection, most_items: int) -> tuple[Sequence[Any], Sequence[Any]]:
    """The latest lists to learn from, oldest first, and their clicks. Needs a snapshot."""
    newest_first = select(lists).where(_LEARNABLE).order_by(lists.c.list_id.desc())
    shown, size = [], 0
    with connection.execute(newest_first, execution_options={"yield_per": 5_000}) as rows:
        for row in rows:
            if (size := size + max(row.length, 10)) > most_items:  # short lists cost too
                break
            shown.append(row)
    if not shown:
        return [], []
    query = select(clicks.c.list_id, clicks.c.item_key, clicks.c.converted)
    return shown[::-1], connection.execute(query.where(clicks.c.list_id >= shown[-1].list_id)).all()
