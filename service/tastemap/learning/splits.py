"""Which rows to keep from a fit, so that it can be scored on them."""

import numpy as np

from tastemap.records import Mask, Ratings


def hold_out(ratings: Ratings, share: float, by_time: bool = False, seed: int = 0) -> Mask:
    """About `share` of each user's rows, never all: the latest if `by_time`, else at random.

    Undated rows count as the oldest, and equal times are ordered at random.
    """
    random = np.random.default_rng(seed)
    starts = np.flatnonzero(np.diff(ratings.users, prepend=-1))
    counts = np.diff(starts, append=len(ratings))
    # Rounding at random gives users with few rows their share too.
    held = np.minimum(np.floor(counts * share + random.random(len(counts))), counts - 1)
    shuffled = np.repeat(np.arange(len(counts)), counts) + random.random(len(ratings)) / 2
    order = np.argsort(shuffled)
    if by_time:
        order = order[np.lexsort((ratings.times[order], np.repeat(starts, counts)))]
    mask = np.empty(len(ratings), np.bool_)
    mask[order] = np.arange(len(ratings)) >= np.repeat(starts + counts - held, counts)
    return mask
