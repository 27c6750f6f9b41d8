"""Ratings in about three bytes each, so that a worker can hold them all."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastemap.models.scale import Scale
from tastemap.records import Floats, Ints, Ratings


@dataclass(frozen=True)
class PackedRatings:
    """Some users' rows that have a value. A user with none keeps an empty run."""

    users: Ints
    bounds: Ints  # the first row of each user, and then the number of rows
    items: Ints
    codes: Ints  # each row's place among `levels`
    levels: Floats  # the distinct values

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        bounds, valued = ratings.user_bounds(), ~np.isnan(ratings.values)
        values = ratings.values[valued]
        levels = np.unique(values)
        return cls(
            ratings.users[bounds[:-1]],
            bounds - np.searchsorted(np.flatnonzero(~valued), bounds),
            _narrowed(ratings.items[valued]),
            _narrowed(np.searchsorted(levels, values)),
            levels.astype(np.float64),
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    def on(self, scale: Scale) -> Self:
        """With only the values that may be averaged with others'."""
        levels = scale.comparable(self.levels)
        if not np.isnan(levels).any():
            return replace(self, levels=levels)
        dropped = np.isnan(levels)[self.codes]
        bounds = self.bounds - np.searchsorted(np.flatnonzero(dropped), self.bounds)
        items, codes = self.items[~dropped], self.codes[~dropped]
        return replace(self, bounds=bounds, items=items, codes=codes, levels=levels)

    def without(self, users: Ints) -> Self:
        kept, counts = ~np.isin(self.users, users), np.diff(self.bounds)
        if kept.all():
            return self
        rows = np.repeat(kept, counts)
        return replace(
            self,
            users=self.users[kept],
            bounds=np.append(0, np.cumsum(counts[kept])),
            items=self.items[rows],
            codes=self.codes[rows],
        )


def _narrowed(numbers: Ints) -> Ints:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
