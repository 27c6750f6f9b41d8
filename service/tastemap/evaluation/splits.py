"""Which rows to keep from a fit, so that it can be scored on them."""

import numpy as np

from tastemap.records import Mask, Ratings

SCARCE_RATINGS = 3


def hold_out(ratings: Ratings, share: float, by_time: bool = False, seed: int = 0) -> Mask:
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


def hold_out_sample(
    ratings: Ratings, n_users: int, rows_per_user: int, seed: int, share: float = 0.2
) -> Mask:
    """`share` of the rows of a random `n_users`, up to `rows_per_user` each.

    A rarely rated item keeps all its rows and any other most of them, so that a model fitted on
    the rest still knows every user and item.
    """
    random = np.random.default_rng(seed)
    bounds = ratings.user_bounds()
    starts, counts = bounds[:-1], np.diff(bounds)
    rows = [np.empty(0, np.intp)]
    for user in random.permutation(np.flatnonzero(counts > 1))[:n_users]:
        size = min(max(round(share * int(counts[user])), 1), rows_per_user)
        rows.append(starts[user] + random.choice(counts[user], size, replace=False))
    held = np.concatenate(rows)

    items = ratings.items[held]
    had, lost = np.bincount(ratings.items)[items], np.bincount(items)[items]
    mask = np.zeros(len(ratings), np.bool_)
    mask[held[(had > SCARCE_RATINGS) & (2 * lost <= had)]] = True
    return mask
