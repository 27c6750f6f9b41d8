"""Purchases as conversions: each is credited to the click before it, less what was returned.

The amounts are worked out afresh from the log, so the order of arrival does not matter, and the
same step serves when rows are taken out of it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, select, update

from tastemap.records import EPOCH, Ints
from tastemap.store.journal import Write
from tastemap.store.people import viewers_of
from tastemap.store.schema import clicks, interactions, lists, orders
from tastemap.store.state import read_secret
from tastemap.store.tracking import LOGS_LOCK, keyed_digest

PEOPLE_AT_ONCE = 5_000
CLOCK_SLACK = timedelta(minutes=1)  # a click is dated on arrival, and an order by the shop

AnyRow = Row[*tuple[Any, ...]]
Pair = tuple[bytes, int]  # a viewer's digest and an item's key


@dataclass
class _Order:
    """One order's lines of one item."""

    at: datetime | None
    is_new: bool = False
    quantity: float = 0.0
    value: float = 0.0
    returned_quantity: float = 0.0
    returned_value: float = 0.0


def credit_purchases(
    write: Write, people: Ints, is_new: Callable[[AnyRow], bool], window: timedelta
) -> int:
    """Bring these people's conversions in line with the log. Counts the new ones."""
    connection, credited = write.connection, 0
    if not len(people) or not connection.scalar(select(exists(clicks.select()))):
        return 0
    write.database.dialect.lock(connection, LOGS_LOCK, shared=True)
    secret = read_secret(connection)
    for start in range(0, len(people), PEOPLE_AT_ONCE):
        viewers = viewers_of(connection, people[start : start + PEOPLE_AT_ONCE])
        digests = {key: viewer.digest(secret) for key, viewer in viewers.items()}
        for pair, (clicked, rows, stored) in _read_pairs(connection, digests).items():
            logged, known = _orders_in(rows, secret, is_new), {row.receipt: row for row in stored}
            for receipt in sorted(logged.keys() | known.keys()):
                key = {"owner": pair[0], "item_key": pair[1], "receipt": receipt}
                order = logged.get(receipt)
                if receipt in known:
                    _amend(connection, key, known[receipt], order)
                elif order and order.is_new and (click := _last_click(clicked, order.at, window)):
                    credited += _credit(write, key, click.list_id, order)
    return credited


def _read_pairs(
    connection: Connection, digests: dict[int, bytes]
) -> dict[Pair, tuple[list[AnyRow], list[AnyRow], list[AnyRow]]]:
    """Per clicked pair: its clicks, now locked; its purchases and returns; its credited orders."""
    pairs = defaultdict[Pair, tuple[list[AnyRow], list[AnyRow], list[AnyRow]]](lambda: ([], [], []))
    clicked = select(lists.c.viewer, clicks).join_from(lists, clicks).order_by(*clicks.primary_key)
    clicked = clicked.where(lists.c.viewer.in_(digests.values())).with_for_update(of=clicks)
    for row in connection.execute(clicked):
        pairs[row.viewer, row.item_key][0].append(row)
    if not (owners := {owner for owner, _ in pairs}):
        return {}
    logged = select(interactions).where(
        interactions.c.person_key.in_([key for key in digests if digests[key] in owners]),
        interactions.c.type.in_(["purchase", "return"]),
    )
    for row in connection.execute(logged):
        if (pair := (digests[row.person_key], row.item_key)) in pairs:
            pairs[pair][1].append(row)
    for row in connection.execute(select(orders).where(orders.c.owner.in_(owners))):
        if (pair := (row.owner, row.item_key)) in pairs:
            pairs[pair][2].append(row)
    return pairs


def _orders_in(
    rows: Sequence[AnyRow], secret: bytes, is_new: Callable[[AnyRow], bool]
) -> dict[bytes, _Order]:
    """By receipt. A return goes to the order that it names, or else to the latest before it."""

    def receipt(row: AnyRow) -> bytes:
        return keyed_digest(secret, row.order_id or row.event_id or f"\0{row.fingerprint}")

    found: dict[bytes, _Order] = {}
    rows = sorted(rows, key=lambda row: row.occurred_at or EPOCH)
    for row in (row for row in rows if row.type == "purchase"):
        order = found.setdefault(receipt(row), _Order(row.occurred_at))
        order.is_new |= is_new(row)
        order.quantity, order.value = order.quantity + row.quantity, order.value + (row.value or 0)
    for row in (row for row in rows if row.type == "return"):
        earlier = [
            o for o in found.values() if not (row.occurred_at and o.at) or o.at <= row.occurred_at
        ]
        left = row.quantity
        for order in [found[receipt(row)]] if receipt(row) in found else reversed(earlier):
            taken = min(left, order.quantity - order.returned_quantity)
            each = order.value / order.quantity if row.value is None else row.value / row.quantity
            order.returned_quantity += taken
            order.returned_value += taken * each
            left -= taken
    return found


def _last_click(clicked: Sequence[AnyRow], at: datetime | None, window: timedelta) -> AnyRow | None:
    before = [row for row in clicked if at and -CLOCK_SLACK <= at - row.clicked_at <= window]
    return max(before, key=lambda row: row.clicked_at, default=None)


def _credit(write: Write, key: dict[str, Any], list_id: str, order: _Order) -> int:
    amounts = {"value": order.value, "returned": min(order.returned_value, order.value)}
    insert = write.database.dialect.insert(orders).on_conflict_do_nothing().returning(orders)
    row = key | amounts | {"list_id": list_id, "from_purchase": True}
    if not write.connection.execute(insert, row).all():
        return 0
    net = amounts["value"] - amounts["returned"]
    click = update(clicks).filter_by(list_id=list_id, item_key=key["item_key"])
    write.connection.execute(click.values(converted=True, value=clicks.c.value + net))
    return 1


def _amend(
    connection: Connection, key: dict[str, Any], stored: AnyRow, order: _Order | None
) -> None:
    """An order that came as an event keeps its value; a purchase's follows the log."""
    value = (order.value if order else 0.0) if stored.from_purchase else stored.value
    returned = min(order.returned_value, value) if order else 0.0
    change = (value - returned) - (stored.value - stored.returned)
    pair = {"list_id": stored.list_id, "item_key": stored.item_key}
    changes: dict[str, Any] = {"value": clicks.c.value + change}
    if stored.from_purchase and not order:
        connection.execute(delete(orders).filter_by(**key))
        changes["converted"] = select(orders).filter_by(**pair).exists() | (changes["value"] > 1e-6)
    elif (value, returned) != (stored.value, stored.returned):
        connection.execute(update(orders).filter_by(**key).values(value=value, returned=returned))
    else:
        return
    connection.execute(update(clicks).filter_by(**pair).values(changes))
