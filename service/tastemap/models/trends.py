"""Popularity that fades with time. Ages count from the newest row, so that a fit is repeatable."""

import numpy as np

from tastemap.limits import FEWEST_PEOPLE
from tastemap.records import DAY, NO_TIME, Floats, Ints, Ratings

HALF_LIFE_DAYS = 14
PRIOR_ROWS = 50  # shared out by all-time popularity, which so decides where little is recent


def faded(times: Ints, newest: int, half_life_days: float) -> Floats:
    """1 for the newest row, and half of that for each half-life before it. Undated rows get 0."""
    ages = (newest - np.where(times == NO_TIME, newest, times)).astype(np.float32)
    return np.asarray(np.exp2(ages / np.float32(-DAY * half_life_days)) * (times != NO_TIME))


def popular_now(ratings: Ratings, preferences: Floats, popularity: Floats) -> Floats:
    """Per item key, the sum of faded preference weights."""
    times = _hiding_the_latest(ratings)
    weights = preferences * faded(times, int(times.max()), HALF_LIFE_DAYS)
    prior = PRIOR_ROWS * popularity / (np.abs(popularity).sum() or 1)
    return np.asarray(np.bincount(ratings.items, weights) + prior, np.float32)


def _hiding_the_latest(ratings: Ratings) -> Ints:
    """No row counts as newer than its item's third newest, so that no list shows one person's."""
    items, times = ratings.items, ratings.times
    limits = np.full(items.max() + 1, np.iinfo(np.int64).max)
    for _ in range(FEWEST_PEOPLE):
        enough = np.bincount(items[times >= limits[items]], minlength=len(limits)) >= FEWEST_PEOPLE
        older, newest = times < limits[items], np.full(len(limits), NO_TIME)
        np.maximum.at(newest, items[older], times[older])
        limits = np.where(enough, limits, newest)
    return np.asarray(np.minimum(times, limits[items]))
