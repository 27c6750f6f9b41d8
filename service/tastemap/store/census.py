"""How many ratings there are and how they are spread, in a time that does not grow with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, func, literal, select, union_all

from tastemap.records import Floats, Ints
from tastemap.store import models
from tastemap.store.schema import ratings, users
from tastemap.store.state import read_versions

COUNTED_RATINGS = 1_000_000  # beyond this, the total is the active model's or an estimate
READ_RATINGS = 120_000  # beyond this, the spread is that of a random sample of users
RUN_KEYS = 10
RUNS_PER_QUERY = 20
MOST_RUNS = 400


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
    known = _total_at_fit(connection) or _total_if_small(connection)
    blocks, share = [], 0.0
    everyone = known is not None and known <= READ_RATINGS
    for runs, their_share in _user_runs(connection, everyone=everyone):
        found = connection.execute(union_all(*(_tallies(*run) for run in runs))).all()
        blocks.append(np.fromiter(map(tuple, found), "i4, f8, i8"))
        share += their_share
        if sum(block["f2"].sum() for block in blocks) >= READ_RATINGS:
            break
    user_keys, values, counts = (np.concatenate(blocks)[name] for name in ("f0", "f1", "f2"))
    return Census(
        users=connection.execute(select(func.count()).select_from(users)).scalar_one(),
        ratings=max(round(counts.sum() / share), COUNTED_RATINGS) if known is None else known,
        estimated=known is None,
        sampled=bool(counts.sum() != known),
        values=values,
        value_counts=counts,
        ratings_per_user=np.bincount(np.unique_inverse(user_keys)[1], counts).astype(np.int64),
    )


def _user_runs(
    connection: Connection, *, everyone: bool
) -> Iterator[tuple[list[tuple[int, int]], float]]:
    """Groups of random runs of user keys, as (first, last), with each group's share of all runs.

    Runs, because PostgreSQL answers a list of keys with a full scan until it has statistics.
    """
    last = connection.scalar(select(func.max(ratings.c.user_key))) or 0
    if everyone:
        yield [(0, last)], 1.0
        return
    count = last // RUN_KEYS + 1
    firsts = RUN_KEYS * np.random.default_rng(0).choice(count, min(count, MOST_RUNS), replace=False)
    for start in range(0, len(firsts), RUNS_PER_QUERY):
        group = firsts[start : start + RUNS_PER_QUERY].tolist()
        yield [(first, first + RUN_KEYS - 1) for first in group], len(group) / count


def _tallies(first_user: int, last_user: int) -> Select[Any, Any, int]:
    by = (ratings.c.user_key, ratings.c.rating)
    return select(*by, func.count()).where(by[0].between(first_user, last_user)).group_by(*by)


def _total_if_small(connection: Connection) -> int | None:
    first = select(literal(1)).select_from(ratings).limit(COUNTED_RATINGS + 1).subquery()
    total = connection.execute(select(func.count()).select_from(first)).scalar_one()
    return total if total <= COUNTED_RATINGS else None


def _total_at_fit(connection: Connection) -> int | None:
    """The active model's count, if no rating has changed since."""
    active = models.active_model(connection)
    if active and active["ratings_version"] == read_versions(connection).ratings:
        return int(active["ratings"])
    return None


def example_user(connection: Connection) -> str | None:
    first_key = select(func.min(ratings.c.user_key)).scalar_subquery()
    user_id: str | None = connection.scalar(select(users.c.user_id).where(users.c.key == first_key))
    return user_id
