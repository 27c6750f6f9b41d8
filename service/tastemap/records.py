"""Items and ratings, as every layer holds them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

NO_TIME = np.iinfo(np.int64).min  # in an array of microseconds: undated, older than any date
DAY = 86_400 * 10**6  # in microseconds
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def to_microseconds(moment: datetime) -> int:
    """Since 1970; a time with no zone is UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return EPOCH + microseconds * MICROSECOND


class Item(NamedTuple):
    """A stored item. `key` is its number in the ratings table and its row in every array."""

    key: int
    item_id: str
    title: str | None = None
    genres: Sequence[str] = ()
    year: int | None = None
    description: str | None = None
    attributes: dict[str, Any] | None = None
    hidden: bool = False
    deleted: bool = False
    revision: int = 0  # the catalogue's version when it last changed

    @property
    def text(self) -> tuple[object, ...]:
        """What it is searched for and placed on the map by."""
        return self.item_id, self.title, [*self.genres], self.year, self.description, self.deleted


BLOCK_KEYS = 1_024


class ItemBlock(NamedTuple):
    """The stored items among BLOCK_KEYS keys, with what every list needs as columns."""

    keys: Ints
    ids: list[str]
    years: Floats
    hidden: Mask
    deleted: Mask
    revisions: Ints
    attribute_names: set[str]
    items: Callable[[], list[Item]]  # whole, which takes several times as long


class History(NamedTuple):
    """One person's rows: item keys, none twice, and values (NaN for "watched or bought").

    `implied` is the preference that their interactions show, and NaN where a rating speaks.
    """

    items: Ints
    values: Floats
    implied: Floats | None = None  # None where there are only ratings
    times: Ints | None = None  # of each row's latest event: microseconds since 1970, or NO_TIME

    @property
    def seen(self) -> Ints:
        """What was rated, bought, liked or disliked, as opposed to viewed or put in a cart."""
        return self.items if self.implied is None else self.items[~is_browsing(self.implied)]

    def where(self, rows: Mask | slice) -> History:
        implied = None if self.implied is None else self.implied[rows]
        times = None if self.times is None else self.times[rows]
        return History(self.items[rows], self.values[rows], implied, times)


NO_HISTORY = History(np.empty(0, np.int32), np.empty(0))


def is_browsing(implied: Floats) -> Mask:
    """Only views and carts imply a preference between 0 and 1."""
    return (implied > 0) & (implied < 1)


@dataclass(frozen=True)
class Ratings:
    """Ratings as parallel arrays, one row per user and item, each user's rows together.

    `values` and `implied` are as in `History`; `times` is microseconds since 1970, or NO_TIME.
    Guests and visitors have keys below 0.
    """

    users: Ints
    items: Ints
    values: Floats
    times: Ints
    implied: Floats | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Mask | Ints | slice) -> Ratings:
        implied = None if self.implied is None else self.implied[rows]
        return Ratings(
            self.users[rows], self.items[rows], self.values[rows], self.times[rows], implied
        )

    @classmethod
    def joined(cls, blocks: Iterable[Ratings]) -> Ratings:
        parts = [NO_RATINGS, *blocks]
        columns = zip(*((p.users, p.items, p.values, p.times) for p in parts), strict=True)
        whole = cls(*map(np.concatenate, columns))
        if all(part.implied is None for part in parts):
            return whole
        implied = [
            np.full(len(part), np.nan, np.float32) if part.implied is None else part.implied
            for part in parts
        ]
        return replace(whole, implied=np.concatenate(implied))

    def explicit(self) -> Ratings:
        """Without the rows that stand for interactions."""
        return self if self.implied is None else replace(self[np.isnan(self.implied)], implied=None)

    def history(self) -> History:
        """Of rows that are all one person's."""
        return History(self.items, self.values, self.implied, self.times)

    def pairs(self) -> NDArray[np.int64]:
        """Each row's user and item as one number, which sorts by user, then item."""
        return self.users.astype(np.int64) << 32 | self.items

    def without_repeats(self) -> Ratings:
        """Sorted, with one row per pair."""
        order = np.argsort(self.pairs())
        rows = self[order]
        return rows[winning_rows(rows.pairs(), rows.values, rows.times, order)]

    def user_bounds(self) -> Ints:
        """The first row of each user, and then the number of rows."""
        return run_bounds(self.users)

    def user_keys(self) -> Ints:
        return self.users[self.user_bounds()[:-1]]

    def histories(self) -> Iterator[tuple[int, History]]:
        everyones = self.history()
        for start, end in pairwise(self.user_bounds().tolist()):
            yield int(self.users[start]), everyones.where(slice(start, end))


NO_RATINGS = Ratings(
    NO_HISTORY.items, NO_HISTORY.items, np.empty(0, np.float32), np.empty(0, np.int64)
)


def arrival_times(now: datetime, orders: Ints) -> Ints:
    """For posted rows: each is later than the last, but a run with one order above 0 is at once."""
    is_later = np.append(False, (orders[1:] != orders[:-1]) | (orders[1:] == 0))[: len(orders)]
    return np.asarray(to_microseconds(now) - len(orders) + np.cumsum(is_later))


def is_among(keys: Ints, others: Ints) -> Mask:
    """As `np.isin`, which takes several times as long on the few keys of a list."""
    others = np.sort(others)
    return np.asarray(others.searchsorted(keys) != others.searchsorted(keys, "right"))


def run_bounds(values: Ints) -> Ints:
    """Where each run of equal values starts, and then their number."""
    is_bound = np.ones(len(values) + 1, bool)
    is_bound[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(is_bound)


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges from each of `starts`, end to end."""
    offsets: Ints = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return offsets + np.arange(len(offsets))


def winning_rows(pairs: Ints, values: Floats, times: Ints, arrivals: Ints) -> Mask:
    """One row for each pair, among rows sorted by pair.

    A value beats none, then the latest time wins, then the latest arrival.
    """
    wins = np.diff(pairs, append=-1) != 0  # so far, the last of each run
    tied = np.flatnonzero(~wins | ~np.roll(wins, 1))
    best_last = np.lexsort((arrivals[tied], times[tied], ~np.isnan(values[tied]), pairs[tied]))
    wins[tied[best_last]] = wins[tied]
    return np.asarray(wins)


@dataclass(frozen=True)
class RatingSource:
    """Checked ratings on their way in. `users` and `items` of a batch index the two id lists.

    The lists are distinct and sorted by code point, and the rows are sorted by user, then item,
    so that every writer takes its locks in the same order.
    """

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    rows: int
    batches: Callable[[], Iterable[Ratings]]  # may be called more than once
    local_times: bool = False  # times came with no zone, and so may be hours too late

    def __len__(self) -> int:
        return self.rows
