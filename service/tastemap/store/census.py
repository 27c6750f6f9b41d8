"""How many ratings there are and how they are spread, in a time that does not grow with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, literal, select

from tastemap.records import Floats, Ints
from tastemap.store import models
from tastemap.store.schema import ratings, users
from tastemap.store.state import read_versions

COUNTED_RATINGS = 2_000_000  # beyond this, the total is the active model's or an estimate
READ_RATINGS = 120_000  # beyond this, the spread is that of a random sample of users
USERS_PER_QUERY = 200
DRAWN_KEYS = 50_000


@dataclass(frozen=True)
class Census:
    users: int
    ratings: int
    estimated: bool  # of `ratings`; what follows is a sample if `share` is below 1
    share: float
    values: Floats  # NaN is "watched or bought"; a value may repeat
    value_counts: Ints
    ratings_per_user: Ints


def take_census(connection: Connection) -> Census:
    first = select(literal(1)).select_from(ratings).limit(COUNTED_RATINGS + 1).subquery()
    total = connection.execute(select(func.count()).select_from(first)).scalar_one()
    blocks, share = [], 0.0
    for chosen, their_share in _user_groups(connection, everyone=total <= READ_RATINGS):
        by = (ratings.c.user_key, ratings.c.rating)
        found = connection.execute(select(*by, func.count()).where(chosen).group_by(*by))
        blocks.append(np.fromiter(map(tuple, found), "i4, f8, i8"))
        share += their_share
        if sum(block["f2"].sum() for block in blocks) >= READ_RATINGS:
            break
    user_keys, values, counts = (np.concatenate(blocks)[name] for name in ("f0", "f1", "f2"))

    known = total if total <= COUNTED_RATINGS else _total_at_fit(connection)
    return Census(
        users=connection.execute(select(func.count()).select_from(users)).scalar_one(),
        ratings=max(round(counts.sum() / share), total) if known is None else known,
        estimated=known is None,
        share=counts.sum() / known if known else share,
        values=values,
        value_counts=counts,
        ratings_per_user=np.bincount(np.unique_inverse(user_keys)[1], counts).astype(np.int64),
    )


def _user_groups(
    connection: Connection, *, everyone: bool
) -> Iterator[tuple[ColumnElement[bool], float]]:
    """Conditions that each pick some users, with the share of all keys that they stand for."""
    if everyone:
        yield literal(True), 1.0
        return
    last = connection.execute(select(func.max(ratings.c.user_key))).scalar_one()
    keys = np.random.default_rng(0).choice(last, min(last, DRAWN_KEYS), replace=False) + 1
    for start in range(0, len(keys), USERS_PER_QUERY):
        group = keys[start : start + USERS_PER_QUERY].tolist()
        yield ratings.c.user_key.in_(group), len(group) / last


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
