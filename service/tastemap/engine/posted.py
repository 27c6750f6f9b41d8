"""Ratings and interactions posted over HTTP, in the shape that the store takes from files too."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, NotRequired, TypedDict

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, Strict, with_config

from tastemap import limits
from tastemap.engine.recommender import Recommender
from tastemap.errors import InputError
from tastemap.files.times import TimeStyle, to_time
from tastemap.inputs import Id, RatingValue
from tastemap.interactions import InteractionSource, type_named
from tastemap.models.implicit_feedback import (
    combined,
    entries_of,
    implied_ratings,
    kind_of,
    roll_up,
)
from tastemap.records import (
    NO_TIME,
    History,
    Ints,
    Ratings,
    RatingSource,
    arrival_times,
    from_microseconds,
    to_microseconds,
)

EARLIEST = to_microseconds(datetime.fromisoformat("1900-01-01"))
LEAST_EPOCH = 10**14  # microseconds, in 1973: nearer to 0, a number is a year, a day or a counter

_DIGITS = re.compile(r"\s*[+-]?\d{1,20}(\.\d*)?\s*")


def _digits_as_in_files(time: object) -> object:
    """Pydantic would take every number for an epoch, and so 20240325 for a day in 1970."""
    if isinstance(time, datetime) or not _DIGITS.fullmatch(str(time)):
        return time
    moment = to_time(str(time), TimeStyle())
    if abs(moment) < LEAST_EPOCH and not re.fullmatch(r"19[67]\d{5}", str(time)):
        raise ValueError("this number is no date and no epoch time; write it as 2024-03-25")
    return from_microseconds(min(max(moment, EARLIEST - 1), 2**57))


Time = Annotated[datetime, BeforeValidator(_digits_as_in_files)]


@with_config(ConfigDict(extra="forbid"))
class VisitorRating(TypedDict):
    """No `rating` means "watched, bought or liked". No `rated_at` means now."""

    item_id: Id
    rating: NotRequired[Annotated[RatingValue, Strict()] | None]
    rated_at: NotRequired[Time | None]


@with_config(ConfigDict(extra="forbid"))
class PostedRating(VisitorRating):
    """No `rating` means "watched, bought or liked". No `rated_at` means now."""

    user_id: Id


@with_config(ConfigDict(extra="forbid"))
class SessionInteraction(TypedDict):
    """`type` is view, cart, purchase, return, like or dislike; another name is mild interest."""

    item_id: Id
    type: Annotated[str, AfterValidator(lru_cache(256)(type_named))]
    quantity: NotRequired[Annotated[float, Strict(), Field(gt=0, le=limits.QUANTITY)] | None]
    order_id: NotRequired[Id | None]
    value: NotRequired[Annotated[float, Strict(), Field(ge=0, le=limits.CONVERSION_VALUE)] | None]
    occurred_at: NotRequired[Time | None]
    event_id: NotRequired[Id | None]


@with_config(ConfigDict(extra="forbid"))
class PostedInteraction(SessionInteraction):
    """With no user or visitor it is a guest's, and needs an `order_id`. `value` is the line's."""

    user_id: NotRequired[Id | None]
    visitor_id: NotRequired[Id | None]


def posted_ratings(rows: Sequence[PostedRating], now: datetime) -> RatingSource:
    user_ids, users = _numbered([row["user_id"] for row in rows])
    item_ids, items = _numbered([row["item_id"] for row in rows])
    values = np.array([row.get("rating") for row in rows], np.float64)
    times = _checked_times([row.get("rated_at") for row in rows], "body[{}].rated_at", now)
    ratings = Ratings(users, items, values, np.where(times == NO_TIME, to_microseconds(now), times))
    return RatingSource(user_ids, item_ids, len(rows), lambda: [ratings.without_repeats()])


def posted_interactions(rows: Sequence[PostedInteraction], now: datetime) -> InteractionSource:
    import pyarrow as pa  # here, so that a worker that takes no interactions does without it

    distinct, people = _numbered([*map(_person, rows)])
    if distinct and not distinct[0]:
        raise InputError(f"body[{people.argmin()}]: name a user_id, a visitor_id or an order_id.")
    item_ids, items = _numbered([row["item_id"] for row in rows])
    times = [row.get("occurred_at") for row in rows]
    columns = {
        "person": people,
        "item": items,
        "type": pa.array([row["type"] for row in rows], pa.string()),
        "quantity": pa.array([row.get("quantity") or 1.0 for row in rows], pa.float64()),
        "order_id": pa.array([row.get("order_id") for row in rows], pa.string()),
        "value": pa.array([row.get("value") for row in rows], pa.float64()),
        "occurred_at": _checked_times(times, "body[{}].occurred_at", now),
        "event_id": pa.array([row.get("event_id") for row in rows], pa.string()),
        "file": np.zeros(len(rows), np.int32),
    }
    batch = pa.table(columns).take(np.argsort(people, kind="stable"))
    users, guests, visitors = ([id_[1:] for id_ in distinct if id_[0] == mark] for mark in "123")
    return InteractionSource(users, guests, visitors, item_ids, len(rows), lambda: [batch])


def _person(row: PostedInteraction) -> str:
    """Behind a digit, so that users sort first, then guests, then visitors. Empty for nobody."""
    if user_id := row.get("user_id"):
        return "1" + user_id
    if visitor_id := row.get("visitor_id"):
        return "3" + visitor_id
    return "2" + order_id if (order_id := row.get("order_id")) else ""


def _checked_times(given: Sequence[datetime | None], place: str, now: datetime) -> Ints:
    times = np.array([to_microseconds(at) if at else NO_TIME for at in given], np.int64)
    latest = to_microseconds(now + limits.CLOCK_SKEW)
    for row in np.flatnonzero((times > latest) | ((times < EARLIEST) & (times != NO_TIME)))[:1]:
        when = "in the future" if times[row] > latest else "before 1900"
        raise InputError(f"{place.format(row)}: {given[row]} is {when}.")
    return times


def _numbered(ids: list[str]) -> tuple[list[str], np.ndarray]:
    distinct = sorted(set(ids))
    numbers = {id_: number for number, id_ in enumerate(distinct)}
    return distinct, np.array([numbers[id_] for id_ in ids], np.int32)


def session_history(
    ratings: Sequence[VisitorRating],
    interactions: Sequence[SessionInteraction],
    recommender: Recommender,
) -> History:
    """Rows about items that the caller cannot know of say nothing, and are left out."""
    keys = recommender.keys(row["item_id"] for row in ratings)
    values = np.array([row.get("rating") for row in ratings], np.float64)
    now = datetime.now(UTC)
    times = _checked_times([row.get("rated_at") for row in ratings], "ratings[{}].rated_at", now)
    times = np.where(times == NO_TIME, to_microseconds(now), times)
    rated = Ratings(np.zeros_like(keys), keys, values, times)[keys > 0].without_repeats()
    if not interactions:
        return rated.history()
    keys = recommender.keys(row["item_id"] for row in interactions)
    given = [row.get("occurred_at") for row in interactions]
    times = _checked_times(given, "interactions[{}].occurred_at", now)
    _, orders = _numbered(["", *(_purchase_order(row) for row in interactions)])
    entries = entries_of(
        0,
        keys,
        [kind_of(row["type"]) for row in interactions],
        [row.get("quantity") or 1 for row in interactions],
        np.where(times == NO_TIME, arrival_times(now, orders[1:]), times),
    )
    return combined(rated, implied_ratings(roll_up(entries[keys > 0]))).history()


def _purchase_order(row: SessionInteraction) -> str:
    return (row["type"] == "purchase" and row.get("order_id")) or ""
