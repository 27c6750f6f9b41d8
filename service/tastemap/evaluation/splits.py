"""Which rows to keep from a fit, so that it can be scored on them."""

from typing import Literal, NamedTuple

import numpy as np

from tastemap.models.events import Events
from tastemap.records import Mask, Ratings

USER_SHARE = 0.2  # of a tested user's rows, where there is no one moment to cut at
FEWEST_USERS = 50  # with rows on both sides of that moment
MOST_LATER = 0.25  # of all rows; there may be more than was asked where many share a time


class Split(NamedTuple):
    kind: Literal["time", "latest", "random"]
    held: Mask  # no fit may see these
    tested: Mask  # those of them that are scored


def split_events(events: Events, later_share: float, n_users: int, seed: int = 0) -> Split:
    """At one moment for everyone, as a live service is. Failing that, each user on their own."""
    random, bounds = np.random.default_rng(seed), events.user_bounds()
    counts = np.diff(bounds)

    def rows_of_some(users: Mask) -> Mask:
        chosen = np.zeros(len(counts), bool)
        chosen[random.permutation(np.flatnonzero(users))[:n_users]] = True
        return chosen.repeat(counts)

    if events.is_dated:
        later = events.times >= np.quantile(events.times, 1 - later_share, method="higher")
        later_counts = np.add.reduceat(later, bounds[:-1], dtype=np.intp)
        on_both_sides = (later_counts > 0) & (later_counts < counts)
        if on_both_sides.sum() >= FEWEST_USERS and later.mean() <= MOST_LATER:
            return Split("time", later, later & rows_of_some(on_both_sides))
    held = rows_of_some(counts > 1)
    chosen = events[held]
    held[held] = hold_out(chosen, USER_SHARE, events.is_dated, seed)
    return Split("latest" if _most_have_an_order(chosen) else "random", held, held)


def _most_have_an_order(events: Events) -> bool:
    """Of the users. One whose rows were all posted at once has none."""
    firsts = events.times[events.user_bounds()[:-1]].repeat(np.diff(events.user_bounds()))
    return len(np.unique(events.users[events.times != firsts])) > len(np.unique(events.users)) / 2


def hold_out(ratings: Ratings | Events, share: float, by_time: bool = False, seed: int = 0) -> Mask:
    """About `share` of each user's rows, never all: the latest if `by_time`, else at random.

    Undated rows count as the oldest, and equal times are ordered at random.
    """
    random = np.random.default_rng(seed)
    bounds = ratings.user_bounds()
    starts, counts = bounds[:-1], np.diff(bounds)
    # Rounding at random gives users with few rows their share too.
    held = np.minimum(np.floor(counts * share + random.random(len(counts))), counts - 1)
    shuffled = np.repeat(np.arange(len(counts)), counts) + random.random(len(ratings)) / 2
    order = np.argsort(shuffled)
    if by_time:
        order = order[np.lexsort((ratings.times[order], np.repeat(starts, counts)))]
    mask = np.empty(len(ratings), np.bool_)
    mask[order] = np.arange(len(ratings)) >= np.repeat(starts + counts - held, counts)
    return mask
