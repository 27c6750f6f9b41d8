"""Items and ratings, as every layer holds them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

NO_TIME = np.iinfo(np.int64).min  # in an array of microseconds: undated, older than any date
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


class History(NamedTuple):
    """One person's ratings: item keys, none twice, and values (NaN for "watched or bought")."""

    items: Ints
    values: Floats


NO_HISTORY = History(np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Ratings:
    """Ratings as parallel arrays, one row per user and item, each user's rows together.

    `values` is NaN for "watched or bought"; `times` is microseconds since 1970, or NO_TIME.
    """

    users: Ints
    items: Ints
    values: Floats
    times: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Mask | Ints | slice) -> "Ratings":
        return Ratings(self.users[rows], self.items[rows], self.values[rows], self.times[rows])

    @classmethod
    def joined(cls, blocks: Iterable["Ratings"]) -> "Ratings":
        nothing = cls(
            NO_HISTORY.items, NO_HISTORY.items, np.empty(0, np.float32), np.empty(0, np.int64)
        )
        columns = zip(*(vars(block).values() for block in [nothing, *blocks]), strict=True)
        return cls(*map(np.concatenate, columns))

    def pairs(self) -> NDArray[np.int64]:
        """Each row's user and item as one number, which sorts by user, then item."""
        return self.users.astype(np.int64) << 32 | self.items

    def without_repeats(self) -> "Ratings":
        """Sorted, with one row per pair."""
        order = np.argsort(self.pairs())
        rows = self[order]
        return rows[winning_rows(rows.pairs(), rows.values, rows.times, order)]

    def user_bounds(self) -> Ints:
        """The first row of each user, and then the number of rows."""
        is_bound = np.ones(len(self) + 1, bool)
        is_bound[1:-1] = self.users[1:] != self.users[:-1]
        return np.flatnonzero(is_bound)

    def user_keys(self) -> Ints:
        return self.users[self.user_bounds()[:-1]]

    def histories(self) -> Iterator[tuple[int, History]]:
        for start, end in pairwise(self.user_bounds().tolist()):
            yield int(self.users[start]), History(self.items[start:end], self.values[start:end])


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
