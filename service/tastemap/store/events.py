"""Clicks and conversions: one row per clicked item of a list, so a retry changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from tastemap.errors import InputError
from tastemap.records import MICROSECOND
from tastemap.store.database import Database
from tastemap.store.keys import find_keys
from tastemap.store.schema import clicks, items, lists
from tastemap.store.state import read_secret
from tastemap.store.tracking import LOGS_LOCK, Viewer, keyed_digest, unpack_keys

VIEWERS_PER_QUERY = 5_000


class Event(NamedTuple):
    about: str | Viewer  # a list's id, or whose last click a conversion is credited to
    item_id: str
    converted: bool
    value: float = 0.0
    event_id: str | None = None


@dataclass
class EventCounts:
    received: int
    clicks: int = 0  # new ones, here and below
    conversions: int = 0
    unattributed: int = 0


@dataclass
class _Click:
    """A row of `clicks`."""

    list_id: str
    item_key: int
    position: int
    clicked_at: datetime
    converted: bool = False
    value: float = 0.0
    receipt: bytes | None = None


class _Batch:
    """The rows that some events come to, worked out before anything is written."""

    def __init__(self, item_keys: dict[str, int], secret: bytes) -> None:
        self.item_keys, self.secret = item_keys, secret
        self.rows: dict[tuple[str, int], _Click] = {}
        self.by_viewer: dict[tuple[bytes, int], list[_Click]] = defaultdict(list)
        self.new_times: set[datetime] = set()  # tell this batch's clicks from earlier ones

    def add_stored(self, viewer: bytes, click: _Click) -> None:
        self.by_viewer[viewer, click.item_key].append(click)

    def add_listed(self, number: int, event: Event, shown: Any, at: datetime) -> None:
        if shown is None:
            raise InputError(f"body[{number}].list_id: there is no such list, or no longer.")
        key, listed = self.item_keys.get(event.item_id, 0), unpack_keys(shown.item_keys).tolist()
        if key not in listed:
            raise InputError(f"body[{number}].item_id: {event.item_id!r} was not in that list.")
        known = self.by_viewer[shown.viewer, key] if shown.viewer else []
        click = next((click for click in known if click.list_id == shown.list_id), None)
        if not click:
            click = _Click(shown.list_id, key, shown.first_position + listed.index(key), at)
            known.append(click)
            self.new_times.add(at)
        self._apply(event, click)

    def credit(self, event: Event, viewer: Viewer, since: datetime) -> bool:
        """Last-click attribution. Says whether there was a click to credit."""
        known = self.by_viewer[viewer.digest(self.secret), self.item_keys.get(event.item_id, 0)]
        if event.event_id and self._receipt(event) in [click.receipt for click in known]:
            return True
        last = max(known, key=lambda click: click.clicked_at, default=None)
        if not last or last.clicked_at < since:
            return False
        self._apply(event, last)
        return True

    def _apply(self, event: Event, click: _Click) -> None:
        click = self.rows.setdefault((click.list_id, click.item_key), click)
        if event.converted and not click.converted:
            click.converted, click.value, click.receipt = True, event.value, self._receipt(event)

    def _receipt(self, event: Event) -> bytes | None:
        return keyed_digest(self.secret, event.event_id) if event.event_id else None


def record_events(
    database: Database, events: Sequence[Event], now: datetime, window: timedelta
) -> EventCounts:
    """All or none. A conversion that names a viewer needs their click within `window`."""
    counts = EventCounts(len(events))
    with database.write() as connection:
        database.dialect.lock(connection, LOGS_LOCK, shared=True)
        item_ids = list({event.item_id for event in events})
        item_keys = find_keys(database, connection, items.c.item_id, item_ids)
        batch = _Batch(item_keys, read_secret(connection))
        named = [(event, event.about) for event in events if isinstance(event.about, Viewer)]
        _add_stored_clicks(connection, batch, list({viewer for _, viewer in named}))
        shown = _read_lists(database, connection, events)
        for number, event in enumerate(events):
            if isinstance(event.about, str):  # a later row is a later click
                at = now - (len(events) - number) * MICROSECOND
                batch.add_listed(number, event, shown.get(event.about), at)
        for event, viewer in named:
            counts.unattributed += not batch.credit(event, viewer, now - window)
        for row in _upsert(database, connection, batch.rows):
            counts.clicks += row.clicked_at in batch.new_times
            counts.conversions += row.converted
    return counts


def _read_lists(
    database: Database, connection: Connection, events: Sequence[Event]
) -> dict[str, Any]:
    ids = list({event.about for event in events if isinstance(event.about, str)})
    query = select(lists.c.list_id, lists.c.viewer, lists.c.first_position, lists.c.item_keys)
    rows = connection.execute(query.where(lists.c.list_id.in_(database.dialect.texts(ids))))
    return {row.list_id: row for row in rows}


def _add_stored_clicks(connection: Connection, batch: _Batch, viewers: list[Viewer]) -> None:
    digests = [viewer.digest(batch.secret) for viewer in viewers]
    for start in range(0, len(digests), VIEWERS_PER_QUERY):
        theirs = lists.c.viewer.in_(digests[start : start + VIEWERS_PER_QUERY])
        query = select(lists.c.viewer, clicks).join_from(lists, clicks).where(theirs)
        for viewer, *click in connection.execute(query):
            batch.add_stored(viewer, _Click(*click))


def _upsert(
    database: Database, connection: Connection, rows: dict[tuple[str, int], _Click]
) -> Sequence[Any]:
    """Gives the rows that are new or newly converted. Sorted, so that writers cannot deadlock."""
    if not rows:
        return []
    insert = database.dialect.insert(clicks)
    upsert = insert.on_conflict_do_update(
        index_elements=clicks.primary_key,
        set_={name: insert.excluded[name] for name in ("converted", "value", "receipt")},
        where=insert.excluded.converted & ~clicks.c.converted,
    )
    ordered = [vars(rows[pair]) for pair in sorted(rows)]
    return connection.execute(upsert.returning(clicks), ordered).all()
