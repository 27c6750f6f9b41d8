"""How many rows there are and how they are spread, in a time that does not grow with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, Table, func, literal, select

from tastemap.records import Floats, Ints
from tastemap.store import models
from tastemap.store.database import Database
from tastemap.store.histories import has_interactions, key_span
from tastemap.store.schema import histories, interactions, ratings, users
from tastemap.store.state import read_versions

COUNTED_RATINGS = 1_000_000  # beyond this, the total is the active model's or an estimate
READ_RATINGS = 120_000  # beyond this, the spread is that of a random sample of users
RUN_KEYS = 25  # users are sampled in runs of this many keys
MOST_RUNS = 120
PARTS = 2_000  # that people are split into, where their interactions are sampled


@dataclass(frozen=True)
class Census:
    users: int
    ratings: int
    estimated: bool  # whether `ratings` is
    sampled: bool  # whether the fields below cover some users only
    values: Floats  # NaN is "watched or bought"; a value may repeat
    value_counts: Ints
    ratings_per_user: Ints


def take_census(connection: Connection) -> Census:
    known = _total_at_fit(connection) or _total_if_small(connection, ratings)
    last = connection.scalar(select(func.max(ratings.c.user_key))) or 0
    run = last + 1 if known is not None and known <= READ_RATINGS else RUN_KEYS
    runs, blocks, read = last // run + 1, [], 0
    for number in np.random.default_rng(0).choice(runs, min(runs, MOST_RUNS), replace=False):
        blocks.append(_tallies(connection, int(number) * run, run))
        if (read := read + int(blocks[-1]["f2"].sum())) >= READ_RATINGS:
            break
    user_keys, values, counts = (np.concatenate(blocks)[name] for name in ("f0", "f1", "f2"))
    return Census(
        users=connection.execute(select(func.count()).select_from(users)).scalar_one(),
        ratings=max(read * runs // len(blocks), COUNTED_RATINGS) if known is None else known,
        estimated=known is None,
        sampled=read != known,
        values=values,
        value_counts=counts,
        ratings_per_user=np.bincount(np.unique_inverse(user_keys)[1], counts).astype(np.int64),
    )


def _tallies(connection: Connection, first_user: int, run: int) -> np.ndarray:
    """Rows of user, value and count, for a run of user keys.

    A run, because PostgreSQL answers a list of keys with a full scan until it has statistics.
    """
    by = (ratings.c.user_key, ratings.c.rating)
    query = select(*by, func.count()).where(by[0].between(first_user, first_user + run - 1))
    return np.fromiter(map(tuple, connection.execute(query.group_by(*by)).all()), "i4, f8, i8")


def count_interactions(
    database: Database, connection: Connection
) -> tuple[dict[tuple[int | None, str], int], bool]:
    """By day since 1970 and by type; and whether that is an estimate, from a sample of people."""
    log, span = interactions.c, key_span(connection)
    day = database.dialect.day(log.occurred_at).label("day")
    query = select(day, log.type, func.count()).group_by("day", log.type)
    is_large = _total_if_small(connection, interactions) is None
    run = len(span) // PARTS + 1 if is_large else len(span)
    starts, counts, read = span[::run], Counter[tuple[int | None, str]](), 0
    for number in np.random.default_rng(0).permutation(len(starts)).tolist():
        own = query.where(log.person_key.between(starts[number], starts[number] + run - 1))
        counts.update({(day, type_): count for day, type_, count in connection.execute(own)})
        read += 1
        if counts.total() >= 2 * READ_RATINGS:
            break
    return {key: count * len(starts) // read for key, count in counts.items()}, read < len(starts)


def _total_if_small(connection: Connection, table: Table) -> int | None:
    first = select(literal(1)).select_from(table).limit(COUNTED_RATINGS + 1).subquery()
    total = connection.execute(select(func.count()).select_from(first)).scalar_one()
    return total if total <= COUNTED_RATINGS else None


def _total_at_fit(connection: Connection) -> int | None:
    """The active model's count, if it was fitted on ratings alone and none has changed since."""
    active = models.active_model(connection)
    is_current = active and active["ratings_version"] == read_versions(connection).ratings
    if active and is_current and not has_interactions(connection):
        return active["ratings"]
    return None


def example_user(connection: Connection) -> str | None:
    """The first who rated something, or else the busiest of the first few who did anything."""
    rater = select(func.min(ratings.c.user_key)).scalar_subquery()
    first = select(histories.c.person_key, func.length(histories.c.entries).label("size"))
    few = (
        first.where(histories.c.person_key > 0).order_by(histories.c.person_key).limit(3).subquery()
    )
    other = select(few.c.person_key).order_by(few.c.size.desc()).limit(1)
    first_key = func.coalesce(rater, other.scalar_subquery())
    user_id: str | None = connection.scalar(select(users.c.user_id).where(users.c.key == first_key))
    return user_id


def sample_user_ids(connection: Connection, count: int) -> Sequence[str]:
    """Up to `count`, spread evenly from the oldest to the newest."""
    last = connection.scalar(select(func.max(users.c.key))) or 0
    keys = np.linspace(1, last, count, dtype=int).tolist()
    return connection.scalars(select(users.c.user_id).where(users.c.key.in_(keys))).all()
