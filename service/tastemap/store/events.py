"""Clicks and conversions. Each click and each order has its own row, so a retry changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Select, Table, bindparam, select, update

from tastemap.errors import ForbiddenError, InputError
from tastemap.records import MICROSECOND
from tastemap.store.database import Database
from tastemap.store.keys import find_keys
from tastemap.store.schema import clicks, items, lists, orders
from tastemap.store.state import read_secret
from tastemap.store.tracking import LOGS_LOCK, Viewer, keyed_digest, unpack_keys

VALUES_PER_QUERY = 5_000

_LISTS = select(lists.c.list_id, lists.c.viewer, lists.c.first_position, lists.c.item_keys)
_CLICKS = select(lists.c.viewer, clicks).join_from(lists, clicks)
_ADD_VALUE = (
    update(clicks)
    .where(clicks.c.list_id == bindparam("list"), clicks.c.item_key == bindparam("item"))
    .values(converted=True, value=clicks.c.value + bindparam("more"))
)

Order = tuple[bytes, int, bytes]  # the key of `orders`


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


class _Batch:
    """The rows that some events come to, worked out before anything is written."""

    def __init__(self, item_keys: dict[str, int], secret: bytes) -> None:
        self.item_keys, self.secret = item_keys, secret
        self.to_write: set[tuple[str, int]] = set()
        self.known: dict[tuple[str, int], _Click] = {}  # by list and item
        self.new_times: set[datetime] = set()  # tell this batch's clicks from earlier ones
        self.stored_orders: set[Order] = set()
        self.orders: dict[Order, tuple[str, float]] = {}  # to the list credited, and the value
        self._ordered: set[tuple[str, int]] = set()
        self._last: dict[tuple[bytes, int], _Click] = {}  # by viewer and item

    def note(self, viewer: bytes, click: _Click) -> None:
        self.known[click.list_id, click.item_key] = click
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
        self._apply(event, shown.viewer or shown.list_id.encode(), click)

    def credit(self, event: Event, viewer: Viewer, since: datetime) -> bool:
        """Last-click attribution. Says whether there was a click to credit."""
        digest, key = viewer.digest(self.secret), self.item_keys.get(event.item_id, 0)
        if self._order(event, digest, key) in self.stored_orders:
            return True
        last = self._last.get((digest, key))
        if not last or last.clicked_at < since:
            return False
        self._apply(event, digest, last)
        return True

    def _apply(self, event: Event, owner: bytes, click: _Click) -> None:
        pair = click.list_id, click.item_key
        if order := self._order(event, owner, click.item_key):
            self.orders.setdefault(order, (click.list_id, event.value))
            self._ordered.add(pair)
        elif event.converted and not click.converted and pair not in self._ordered:
            click.converted, click.value = True, event.value  # with no id, a second is a retry
        self.note(owner, click)
        self.to_write.add(pair)

    def _order(self, event: Event, owner: bytes, item_key: int) -> Order | None:
        if not (event.converted and event.event_id):
            return None
        return owner, item_key, keyed_digest(self.secret, event.event_id)


def record_events(
    database: Database,
    events: Sequence[Event],
    now: datetime,
    window: timedelta,
    most_orders: int | None = None,
) -> EventCounts:
    """All or none. A conversion that names a viewer needs their click within `window`."""
    counts = EventCounts(len(events))
    if not events:
        return counts
    with database.write() as connection:
        database.dialect.lock(connection, LOGS_LOCK, shared=True)
        item_ids = list({event.item_id for event in events})
        item_keys = find_keys(database, connection, items.c.item_id, item_ids)
        batch = _Batch(item_keys, read_secret(connection))
        named = [(event, event.about) for event in events if isinstance(event.about, Viewer)]
        digests = {viewer.digest(batch.secret) for _, viewer in named}
        for digest, *click in _rows_with(connection, _CLICKS, lists.c.viewer, digests):
            batch.note(digest, _Click(*click))
        earlier = _rows_with(connection, select(*orders.primary_key), orders.c.owner, digests)
        batch.stored_orders.update(map(tuple, earlier))
        list_ids = {event.about for event in events if isinstance(event.about, str)}
        shown = {r.list_id: r for r in _rows_with(connection, _LISTS, lists.c.list_id, list_ids)}
        for number, event in enumerate(events):
            if isinstance(event.about, str):  # a later row is a later click
                at = now - (len(events) - number) * MICROSECOND
                batch.add_listed(number, event, shown.get(event.about), at)
        for event, viewer in named:
            counts.unattributed += not batch.credit(event, viewer, now - window)
        # Sorted, so that two batches take their locks in one order.
        rows = [vars(batch.known[pair]) for pair in sorted(batch.to_write)]
        for row in connection.execute(_upsert(database.dialect.insert), rows) if rows else ():
            counts.clicks += row.clicked_at in batch.new_times
            counts.conversions += row.converted
        if batch.orders:
            counts.conversions += _add_orders(database, connection, batch.orders)
            if most_orders:
                _limit_orders(connection, {id_ for id_, _ in batch.orders.values()}, most_orders)
    return counts


def _add_orders(
    database: Database, connection: Connection, given: dict[Order, tuple[str, float]]
) -> int:
    """Adds each new one's value to its click, which this transaction has locked. Counts them."""
    names = "owner", "item_key", "receipt", "list_id", "value"
    rows = [dict(zip(names, (*order, *given[order]), strict=True)) for order in sorted(given)]
    insert = database.dialect.insert(orders).on_conflict_do_nothing().returning(orders)
    new = [
        {"list": row.list_id, "item": row.item_key, "more": row.value}
        for row in connection.execute(insert, rows)
    ]
    if new:
        connection.execute(_ADD_VALUE, new)
    return len(new)


def _limit_orders(connection: Connection, list_ids: set[str], most: int) -> None:
    credited = select(orders.c.list_id, orders.c.item_key)
    per_click = Counter(map(tuple, _rows_with(connection, credited, orders.c.list_id, list_ids)))
    if max(per_click.values(), default=0) > most:
        raise ForbiddenError(f"More than {most} orders after one click need the API key.")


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
        set_={name: insert.excluded[name] for name in ("converted", "value")},
        where=insert.excluded.converted & ~clicks.c.converted,
    ).returning(clicks.c.clicked_at, clicks.c.converted)
