"""How many ratings there are and how they are spread, in a time that does not grow with them."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, Table, func, literal, select

from tastemap.records import Floats, Ints
from tastemap.store import models
from tastemap.store.schema import histories, interactions, ratings, users
from tastemap.store.state import read_versions

COUNTED_RATINGS = 1_000_000  # beyond this, the total is the active model's or an estimate
READ_RATINGS = 120_000  # beyond this, the spread is that of a random sample of users
RUN_KEYS = 25  # users are sampled in runs of this many keys
MOST_RUNS = 120


@dataclass(frozen=True)
class Census:
    users: int
    interactions: int  # at most COUNTED_RATINGS + 1
    ratings: int
    estimated: bool  # whether `ratings` is
    sampled: bool  # whether the fields below cover some users only
    values: Floats  # NaN is "watched or bought"; a value may repeat
    value_counts: Ints
    ratings_per_user: Ints


def take_census(connection: Connection) -> Census:
    acts = _rows_up_to_limit(connection, interactions)
    known = (None if acts else _total_at_fit(connection)) or _total_if_small(connection)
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
        interactions=acts,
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


def _total_if_small(connection: Connection) -> int | None:
    total = _rows_up_to_limit(connection, ratings)
    return total if total <= COUNTED_RATINGS else None


def _rows_up_to_limit(connection: Connection, table: Table) -> int:
    first = select(literal(1)).select_from(table).limit(COUNTED_RATINGS + 1).subquery()
    return connection.execute(select(func.count()).select_from(first)).scalar_one()


def _total_at_fit(connection: Connection) -> int | None:
    """The active model's count, if no rating has changed since. It would include interactions."""
    active = models.active_model(connection)
    if active and active["ratings_version"] == read_versions(connection).ratings:
        return active["ratings"]
    return None


def example_user(connection: Connection) -> str | None:
    rater = select(func.min(ratings.c.user_key)).scalar_subquery()
    other = select(func.min(histories.c.person_key)).where(histories.c.person_key > 0)
    first_key = func.coalesce(rater, other.scalar_subquery())
    user_id: str | None = connection.scalar(select(users.c.user_id).where(users.c.key == first_key))
    return user_id
