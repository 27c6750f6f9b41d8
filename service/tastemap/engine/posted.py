"""Ratings posted over HTTP, in the shape that the store takes from files too."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, NotRequired

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Strict, with_config
from typing_extensions import TypedDict

from tastemap import limits
from tastemap.engine.recommender import Recommender
from tastemap.errors import InputError
from tastemap.files.times import TimeStyle, to_time
from tastemap.inputs import Id, RatingValue
from tastemap.records import History, Ratings, RatingSource, from_microseconds, to_microseconds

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


@with_config(ConfigDict(extra="forbid"))
class VisitorRating(TypedDict):
    """No `rating` means "watched, bought or liked"."""

    item_id: Id
    rating: NotRequired[Annotated[RatingValue, Strict()] | None]


@with_config(ConfigDict(extra="forbid"))
class PostedRating(VisitorRating):
    """No `rating` means "watched, bought or liked". No `rated_at` means now."""

    user_id: Id
    rated_at: NotRequired[Annotated[datetime, BeforeValidator(_digits_as_in_files)] | None]


def posted_ratings(rows: Sequence[PostedRating], now: datetime) -> RatingSource:
    user_ids, users = _numbered([row["user_id"] for row in rows])
    item_ids, items = _numbered([row["item_id"] for row in rows])
    values = np.array([row.get("rating") for row in rows], np.float64)
    arrival, latest = to_microseconds(now), to_microseconds(now + limits.CLOCK_SKEW)
    times = [to_microseconds(at) if (at := row.get("rated_at")) else arrival for row in rows]
    ratings = Ratings(users, items, values, np.array(times, np.int64))
    for row in np.flatnonzero((ratings.times > latest) | (ratings.times < EARLIEST))[:1]:
        when = "in the future" if times[row] > latest else "before 1900"
        raise InputError(f"body[{row}].rated_at: {rows[row]['rated_at']} is {when}.")
    return RatingSource(user_ids, item_ids, len(rows), lambda: [ratings.without_repeats()])


def _numbered(ids: list[str]) -> tuple[list[str], np.ndarray]:
    distinct = sorted(set(ids))
    numbers = {id_: number for number, id_ in enumerate(distinct)}
    return distinct, np.array([numbers[id_] for id_ in ids], np.int32)


def visitor_history(rows: Sequence[VisitorRating], recommender: Recommender) -> History:
    """Ratings of items that the caller cannot know of say nothing, and are left out."""
    keys = recommender.keys(row["item_id"] for row in rows)
    values = np.array([row.get("rating") for row in rows], np.float64)
    ratings = Ratings(np.zeros_like(keys), keys, values, np.zeros(len(keys), np.int64))
    known = ratings[keys > 0].without_repeats()
    return History(known.items, known.values)
