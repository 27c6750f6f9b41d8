"""Reads the scale off the ratings, in a way that no one person can move."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastemap.inputs import parse_scale
from tastemap.models.scale import Scale
from tastemap.records import Floats, Ints, Mask, Ratings

SAMPLED_ROWS = 1_000_000
QUORUM_SHARE = 0.002  # of the users, once that is more than three
MOST_LEVELS = 11  # a scale with more distinct values is looked at in tenths
NOT_RATED_CODES = (-9, -99, -999, -9999)  # besides 0 and −1
AMOUNTS_NEAR_TOP = 0.03  # the most of their rows that amounts have in the top quarter of the range


@dataclass(frozen=True)
class _Votes:
    """Rows that have a value, each user's together. No user outweighs the other heavy ones."""

    users: Ints
    values: Floats
    weights: Floats
    quorum: int  # how many people it takes to vouch for an end of the scale

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        if (stride := len(ratings) // SAMPLED_ROWS) > 1:
            ratings = ratings[np.isin(ratings.users, ratings.user_keys()[::stride])]
        counts = np.diff(ratings.user_bounds())
        people = len(counts)
        quorum = max(1 + (people >= 5) + (people >= 20), round(QUORUM_SHARE * people))
        weights = np.minimum(np.sort(counts)[-quorum] / counts, 1).repeat(counts)
        raters = np.bincount(ratings.items, minlength=2)  # nor does one item that many hate
        weights *= np.minimum(max(np.sort(raters)[-2], 1) / raters[ratings.items], 1)
        votes = cls(ratings.users, ratings.values.astype(np.float64), weights, quorum)
        return votes.where(~np.isnan(votes.values))

    def where(self, rows: Mask) -> Self:
        return replace(
            self, users=self.users[rows], values=self.values[rows], weights=self.weights[rows]
        )

    def ends(self) -> tuple[float, float] | None:
        """The lowest and highest values that a quorum of people reach."""
        starts = np.flatnonzero(np.diff(self.users, prepend=-1))
        if len(starts) < self.quorum:
            return None
        low = np.sort(np.minimum.reduceat(self.values, starts))[self.quorum - 1]
        high = np.sort(np.maximum.reduceat(self.values, starts))[-self.quorum]
        return float(min(low, high)), float(max(low, high))

    def share(self, rows: Mask) -> float:
        return float(self.weights[rows].sum() / self.weights.sum())

    def are_most(self, rows: Mask) -> bool:
        """Over half, by more than two standard errors."""
        return self.share(rows) > 0.5 + 1 / math.sqrt(self.weights.sum())

    def levels(self, low: float, high: float) -> Floats:
        distinct = np.unique(self.values[(self.values >= low) & (self.values <= high)])
        return distinct if len(distinct) <= MOST_LEVELS else np.linspace(low, high, MOST_LEVELS)


def read_scale(ratings: Ratings, declared: str = "auto") -> Scale:
    """`declared` is as `inputs.parse_scale` takes it."""
    if ends := parse_scale(declared):
        return Scale("ratings", *ends, declared=True)
    ratings = ratings.explicit()
    if not len(ratings) or not (ends := (votes := _Votes.of(ratings)).ends()):
        return Scale("amounts", 1, 1, declared=True) if declared == "amounts" else Scale()
    scale, above = Scale("ratings", *ends), votes.where(votes.values > ends[0])
    if (rest := above.ends()) and _stands_for_unrated(votes, scale.low, *rest):
        votes, scale = above, Scale("ratings", *rest, unrated=scale.low)
    if declared == "amounts" or _are_amounts(votes, scale):
        least, most = votes.where(votes.values > 0).ends() or (1, 1)
        return Scale("amounts", least, most, scale.unrated, declared == "amounts")
    return scale


def _stands_for_unrated(votes: _Votes, lowest: float, low: float, high: float) -> bool:
    """Whether `lowest` is a code, and no part of the scale from `low` to `high` above it."""
    if lowest in NOT_RATED_CODES:
        return 0 <= low <= high < -lowest
    is_thumbs, is_signed = low == high == 1, low < 0 or (lowest == -1 and high <= 3)
    if lowest not in (0, -1) or is_thumbs or is_signed:
        return False
    if votes.are_most(coded := votes.values == lowest):
        return True
    if len(levels := votes.levels(low, high)) < 2:
        return False
    step = float(np.diff(levels).min())
    if lowest == -1:
        return low + 1 > step or len(levels) > 4
    # A real 0 is about as common as the values next to it.
    near, nearby = (
        votes.share((votes.values > 0) & (votes.values < low + steps * step))
        for steps in (0.5, 1.5)
    )
    return low > 2 * step or votes.share(coded) > max(3 * near, nearby)


def _are_amounts(votes: _Votes, scale: Scale) -> bool:
    """Plays, quantities or event weights: the small values are the common ones."""
    low, high, values = scale.low, scale.high, votes.values
    if not 0 <= low <= scale.neutral or low == high:
        return False
    levels = votes.levels(low, high)
    if low > 0 and (votes.are_most(values == low) or levels.tolist() == [1, 2]):
        return True
    rows = np.array([votes.weights[values == level].sum() for level in levels])
    if low > 0 and (np.diff(rows) < 0).all() and rows[0] - rows[1] > 3 * math.sqrt(rows[:2].sum()):
        return True
    small, large = (values > low) & (values <= scale.neutral), values > scale.neutral
    near_top = values > high - (high - scale.bottom) / 4
    return votes.share(small) > votes.share(large) and votes.share(near_top) < AMOUNTS_NEAR_TOP
