"""Ratings and interactions as they happened, which is what a fit learns from."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np

from tastemap.models import implicit_feedback as feedback
from tastemap.models.scale import Scale
from tastemap.records import NO_RATINGS, NO_TIME, Floats, Ints, Mask, Ratings, run_bounds

RATING = feedback.DISLIKE + 1  # a kind beside those of interactions
SORTED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Events:
    """Parallel arrays, sorted by user. A user's ratings are sorted by item."""

    users: Ints  # guests and visitors are below 0
    items: Ints
    kinds: Ints
    amounts: Floats  # a rating's value, or an interaction's quantity
    times: Ints  # microseconds since 1970, or NO_TIME
    orders: Ints  # tells one user's orders apart; 0 for none

    @classmethod
    def of(cls, ratings: Ratings) -> Events:
        kinds = np.broadcast_to(np.array(RATING, np.uint8), len(ratings))
        orders = np.broadcast_to(np.array(0, np.int32), len(ratings))
        values = ratings.values.astype(np.float32, copy=False)
        return cls(ratings.users, ratings.items, kinds, values, ratings.times, orders)

    @classmethod
    def joined(cls, parts: Iterable[Events]) -> Events:
        columns = zip(*(part.columns() for part in [cls.of(NO_RATINGS), *parts]), strict=True)
        return cls(*map(np.concatenate, columns))

    def columns(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Mask | Ints | slice) -> Events:
        return Events(*(column[rows] for column in self.columns()))

    def user_bounds(self) -> Ints:
        return run_bounds(self.users)

    @cached_property
    def rolled_up(self) -> Ratings:
        """One row per user and item, as a list would read it."""
        rated = self.kinds == RATING
        ratings = Ratings(self.users, self.items, self.amounts, self.times)
        if rated.all():
            return ratings
        acts = self[~rated]
        entries = feedback.entries_of(acts.users, acts.items, acts.kinds, acts.amounts, acts.times)
        implied = feedback.implied_ratings(feedback.roll_up(entries))
        ratings = ratings[rated]
        return feedback.combined(ratings[np.argsort(ratings.pairs(), kind="stable")], implied)

    def preferences(self, scale: Scale) -> Floats:
        """What each event would say for or against its item, were it the only one."""
        of_acts = feedback.SINGLE_PREFERENCES.take(self.kinds, mode="clip")
        return np.where(self.kinds == RATING, scale.preferences(self.amounts), of_acts)

    @cached_property
    def is_dated(self) -> bool:
        """Whether the times tell any two events apart."""
        return bool(((self.times != NO_TIME) & (self.times != self.times.max(initial=0))).any())


def in_order_of_time(users: Ints, times: Ints, seed: int = 0) -> Ints:
    """Rows by user and then time. Ties fall at random, as the order of keys means nothing."""
    random, order = np.random.default_rng(seed), np.empty(len(users), np.intp)
    # A piece at a time is several times quicker, as it stays in the processor's cache.
    cuts = np.searchsorted(users, users[::SORTED_AT_ONCE])
    for start, end in pairwise([*np.unique(cuts), len(users)]):
        rows = start + random.permutation(end - start)
        rows = rows[np.argsort(times[rows])]
        sizes = np.diff(run_bounds(users[start:end]))
        owners = np.arange(len(sizes), dtype=np.uint16).repeat(sizes)  # small, for a radix sort
        order[start:end] = rows[np.argsort(owners[rows - start], kind="stable")]
    return order
