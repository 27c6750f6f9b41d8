"""Counts of shown, clicked and converted items, from the logs and from what they roll up into."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    Connection,
    Integer,
    Select,
    Table,
    cast,
    delete,
    func,
    literal_column,
    select,
    update,
)
from sqlalchemy.sql import ColumnElement

from tastemap import limits
from tastemap.store.database import Database
from tastemap.store.schema import clicks, daily_totals, lists, orders, placements, viewer_totals
from tastemap.store.state import read_secret
from tastemap.store.tracking import LOGS_LOCK, Viewer, shown_before

COUNTS = ("impressions", "clicks", "conversions", "value")
OTHER_PLACEMENTS = "(other)"
LISTS_PER_ROLL_UP = 5_000  # in one transaction, for which events wait

Totals = dict[tuple[Any, ...], np.ndarray]  # from the values of some columns to COUNTS

_CONVERSIONS = func.sum(cast(clicks.c.converted, Integer))
# With a literal, to match the partial index.
_IN_EXPERIMENT = lists.c.experiment_id > literal_column("0")


class Scope(NamedTuple):
    """Which lists count. Both days are included."""

    placement: str | None = None
    experiment_id: int | None = None
    since: date | None = None
    until: date | None = None

    def conditions(self, table: Table) -> list[ColumnElement[bool]]:
        return [
            condition
            for given, condition in [
                (self.placement, table.c.placement == self.placement),
                (self.experiment_id, table.c.experiment_id == self.experiment_id),
                (self.since, table.c.day >= str(self.since)),
                (self.until, table.c.day <= str(self.until)),
            ]
            if given
        ]


def read_totals(connection: Connection, by: Sequence[str], scope: Scope) -> Totals:
    """`by` names key columns of `daily_totals`, any `position` last. Needs a snapshot."""
    totals = _logged_totals(connection, by, scope.conditions(lists))
    if by == ["placement"] and len(totals) > limits.PUBLIC_PLACEMENTS:
        totals = _with_others_joined(totals, 0, _named_placements(connection))
    keys = [daily_totals.c[name] for name in by]
    sums = [func.sum(daily_totals.c[name]) for name in COUNTS]
    query = select(*keys, *sums).where(*scope.conditions(daily_totals)).group_by(*keys)
    for row in connection.execute(query):
        totals[row[: len(by)]] += np.array(row[len(by) :], float)
    return totals


def _named_placements(connection: Connection) -> set[str]:
    """Anyone with the read key can invent placements, so of those only the busiest keep a name."""
    vouched_for = select(placements.c.placement)
    public = select(lists.c.placement).where(lists.c.placement.not_in(vouched_for))
    busiest = public.group_by(lists.c.placement).order_by(
        func.count().desc(), func.max(lists.c.list_id).desc()
    )
    return {
        *connection.scalars(vouched_for),
        *connection.scalars(busiest.limit(limits.PUBLIC_PLACEMENTS)),
    }


def _with_others_joined(totals: Totals, column: int, named: Collection[str]) -> Totals:
    joined = _no_totals()
    for key, counts in totals.items():
        name = key[column] if key[column] in named else OTHER_PLACEMENTS
        joined[*key[:column], name, *key[column + 1 :]] += counts
    return joined


def _no_totals() -> Totals:
    return defaultdict(lambda: np.zeros(len(COUNTS)))


def _logged_totals(
    connection: Connection, by: Sequence[str], conditions: Sequence[ColumnElement[bool]]
) -> Totals:
    totals = _no_totals()
    keys = [lists.c[name] for name in by if name != "position"]
    by_position = len(keys) < len(by)
    shapes = [*keys, lists.c.first_position, lists.c.length]
    shown = select(*shapes, func.count()).where(*conditions).group_by(*shapes)
    for *key, first, length, count in connection.execute(shown):
        if by_position:
            for position in range(first, first + length):
                totals[*key, position][0] += count
        elif length:
            totals[tuple(key)][0] += count * length
    keys += [clicks.c.position] * by_position
    clicked = select(*keys, func.count(), _CONVERSIONS, func.sum(clicks.c.value))
    clicked = clicked.join_from(lists, clicks).where(*conditions).group_by(*keys)
    for row in connection.execute(clicked):
        totals[row[: len(by)]][1:] += row[len(by) :]
    return totals


def logged_viewer_totals(*conditions: ColumnElement[bool]) -> Select[Any]:
    """The logs' part of each experiment, in the shape of `viewer_totals`."""
    keys = [lists.c[column.name] for column in viewer_totals.primary_key]
    counts = [lists.c.length, func.count(clicks.c.item_key), _CONVERSIONS, func.sum(clicks.c.value)]
    named = [func.coalesce(count, 0).label(n) for count, n in zip(counts, COUNTS, strict=True)]
    per_list = select(*keys, *named).outerjoin_from(lists, clicks).group_by(lists.c.list_id)
    return summed_per_viewer(per_list.where(_IN_EXPERIMENT, *conditions).subquery())


def summed_per_viewer(rows: Any) -> Select[Any]:
    keys = [rows.c[column.name] for column in viewer_totals.primary_key]
    return select(*keys, *(func.sum(rows.c[name]).label(name) for name in COUNTS)).group_by(*keys)


def roll_up(database: Database, before: datetime) -> int:
    """Replace older lists and their clicks by totals. Counts the lists."""
    oldest = select(lists.c.list_id).where(shown_before(before)).order_by(lists.c.list_id)
    with database.write() as connection:  # without statistics, clicks are scanned once per list
        database.dialect.analyse(connection, lists, clicks)
    with database.read() as connection:
        named, done = _named_placements(connection), 0
    while True:
        with database.write() as connection:
            count = _roll_up(database, connection, oldest.limit(LISTS_PER_ROLL_UP), named)
        done += count
        if count < LISTS_PER_ROLL_UP:
            return done


def erase_viewer(database: Database, connection: Connection, viewer: Viewer) -> None:
    """Their lists stay counted in the daily totals, which name nobody. Experiments lose them."""
    digest = viewer.digest(read_secret(connection))
    _roll_up(database, connection, select(lists.c.list_id).where(lists.c.viewer == digest))
    connection.execute(delete(viewer_totals).where(viewer_totals.c.viewer == digest))


def hand_over_logs(database: Database, connection: Connection, giver: Viewer, taker: Viewer) -> int:
    """Their lists, clicks, credited orders and counts in experiments. Counts the lists."""
    database.dialect.lock(connection, LOGS_LOCK, shared=True)
    old, new = (viewer.digest(read_secret(connection)) for viewer in (giver, taker))
    moved = connection.execute(update(lists).where(lists.c.viewer == old).values(viewer=new))
    taken = connection.execute(delete(orders).where(orders.c.owner == old).returning(orders))
    if rows := [{**row, "owner": new} for row in taken.mappings()]:
        connection.execute(database.dialect.insert(orders).on_conflict_do_nothing(), rows)
    own = delete(viewer_totals).where(viewer_totals.c.viewer == old).returning(viewer_totals)
    totals = [(*row[:2], new, *row[3:]) for row in connection.execute(own)]
    _add(database, connection, viewer_totals, totals)
    return moved.rowcount


def _roll_up(
    database: Database,
    connection: Connection,
    list_ids: Select[str],
    named: Collection[str] | None = None,
) -> int:
    database.dialect.lock(connection, LOGS_LOCK)
    ids = connection.scalars(list_ids).all()  # fixed now, since new lists keep arriving
    if not ids:
        return 0
    chosen = lists.c.list_id.in_(database.dialect.texts(ids))
    daily = _logged_totals(connection, by := daily_totals.primary_key.columns.keys(), [chosen])
    if named is not None:
        daily = _with_others_joined(daily, by.index("placement"), named)
    _add(database, connection, daily_totals, [(*key, *counts) for key, counts in daily.items()])
    per_viewer = connection.execute(logged_viewer_totals(chosen)).all()
    _add(database, connection, viewer_totals, per_viewer)
    connection.execute(delete(lists).where(chosen))
    return len(ids)


def _add(
    database: Database, connection: Connection, table: Table, rows: Sequence[Sequence[Any]]
) -> None:
    if not rows:
        return
    insert = database.dialect.insert(table)
    sums = {name: table.c[name] + insert.excluded[name] for name in COUNTS}
    connection.execute(
        insert.on_conflict_do_update(index_elements=table.primary_key, set_=sums),
        [{c.name: _plain(v, c) for c, v in zip(table.c, row, strict=True)} for row in rows],
    )


def _plain(value: Any, column: ColumnElement[Any]) -> Any:
    """Sums come as numpy's floats or PostgreSQL's decimals."""
    return column.type.python_type(value)
