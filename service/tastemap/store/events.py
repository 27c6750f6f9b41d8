"""Clicks and conversions: one row per clicked item of a list, so a retry changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Select, Table, select

from tastemap.errors import InputError
from tastemap.records import MICROSECOND
from tastemap.store.database import Database
from tastemap.store.keys import find_keys
from tastemap.store.schema import clicks, items, lists
from tastemap.store.state import read_secret
from tastemap.store.tracking import LOGS_LOCK, Viewer, keyed_digest, unpack_keys

VALUES_PER_QUERY = 5_000

_LISTS = select(lists.c.list_id, lists.c.viewer, lists.c.first_position, lists.c.item_keys)
_CLICKS = select(lists.c.viewer, clicks).join_from(lists, clicks)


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
        self.to_write: set[tuple[str, int]] = set()
        self.known: dict[tuple[str, int], _Click] = {}  # by list and item
        self.new_times: set[datetime] = set()  # tell this batch's clicks from earlier ones
        self._last: dict[tuple[bytes, int], _Click] = {}  # by viewer and item
        self._receipts: set[tuple[bytes, int, bytes | None]] = set()

    def note(self, viewer: bytes, click: _Click) -> None:
        self.known[click.list_id, click.item_key] = click
        self._receipts.add((viewer, click.item_key, click.receipt))
        if click.clicked_at > self._last.setdefault((viewer, click.item_key), click).clicked_at:
            self._last[viewer, click.item_key] = click

    def add_listed(self, number: int, event: Event, shown: Any, at: datetime) -> None:
        if shown is None:
            raise InputError(f"body[{number}].list_id: there is no such list, or no longer.")
        key, listed = self.item_keys.get(event.item_id, 0), unpack_keys(shown.item_keys).tolist()
        if key not in listed:
            raise InputError(f"body[{number}].item_id: {event.item_id!r} was not in that list.")
        if not (click := self.known.get((shown.list_id, key))):
            click = _Click(shown.list_id, key, shown.first_position + listed.index(key), at)
            self.new_times.add(at)
        self._apply(event, shown.viewer, click)

    def credit(self, event: Event, viewer: Viewer, since: datetime) -> bool:
        """Last-click attribution. Says whether there was a click to credit."""
        digest, key = viewer.digest(self.secret), self.item_keys.get(event.item_id, 0)
        if event.event_id and (digest, key, self._receipt(event)) in self._receipts:
            return True
        last = self._last.get((digest, key))
        if not last or last.clicked_at < since:
            return False
        self._apply(event, digest, last)
        return True

    def _apply(self, event: Event, viewer: bytes, click: _Click) -> None:
        if event.converted and not click.converted:
            click.converted, click.value, click.receipt = True, event.value, self._receipt(event)
        self.note(viewer, click)
        self.to_write.add((click.list_id, click.item_key))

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
        digests = {viewer.digest(batch.secret) for _, viewer in named}
        for digest, *click in _rows_with(connection, _CLICKS, lists.c.viewer, digests):
            batch.note(digest, _Click(*click))
        list_ids = {event.about for event in events if isinstance(event.about, str)}
        shown = {r.list_id: r for r in _rows_with(connection, _LISTS, lists.c.list_id, list_ids)}
        for number, event in enumerate(events):
            if isinstance(event.about, str):  # a later row is a later click
                at = now - (len(events) - number) * MICROSECOND
                batch.add_listed(number, event, shown.get(event.about), at)
        for event, viewer in named:
            counts.unattributed += not batch.credit(event, viewer, now - window)
        rows = [vars(batch.known[pair]) for pair in sorted(batch.to_write)]  # or writers deadlock
        for row in connection.execute(_upsert(database.dialect.insert), rows) if rows else ():
            counts.clicks += row.clicked_at in batch.new_times
            counts.conversions += row.converted
    return counts


def _rows_with(
    connection: Connection, query: Select[*tuple[Any, ...]], column: Column[Any], values: set[Any]
) -> Iterator[Any]:
    """Values are spelled out, so that the planner knows how few they are and uses the index."""
    listed = list(values)
    for start in range(0, len(listed), VALUES_PER_QUERY):
        part = listed[start : start + VALUES_PER_QUERY]
        yield from connection.execute(query.where(column.in_(part)))


@cache
def _upsert(insert_into: Callable[[Table], Any]) -> Any:
    """Returns the rows that are new or newly converted. Building it costs more than running it."""
    insert = insert_into(clicks)
    return insert.on_conflict_do_update(
        index_elements=clicks.primary_key,
        set_={name: insert.excluded[name] for name in ("converted", "value", "receipt")},
        where=insert.excluded.converted & ~clicks.c.converted,
    ).returning(clicks.c.clicked_at, clicks.c.converted)
