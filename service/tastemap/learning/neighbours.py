"""Textbook user-based filtering, exact, over blocks of ratings that never split a user."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from tastemap.records import Floats, History, Ints, Ratings

Metric = Literal["pearson", "euclidean"]

ROUNDING = 1e-12  # a correlation or relative variance below this is float error


def user_similarities(own: History, others: Ratings, metric: Metric) -> tuple[Ints, Floats]:
    """Each user in `others`, and their similarity over the items that both gave a value.

    Euclidean is 1 / (1 + distance). Either is 0 with nothing in common, and Pearson is 0 with no
    variance.
    """
    starts = np.diff(others.users, prepend=-1) != 0
    users = others.users[starts]
    own_values = np.full(max(own.items.max(initial=0), others.items.max(initial=0)) + 1, np.nan)
    own_values[own.items] = own.values
    mine = own_values[others.items]
    shared = np.flatnonzero(~np.isnan(mine + others.values))
    rows, mine, theirs = (np.cumsum(starts) - 1)[shared], mine[shared], others.values[shared]

    def by_user(terms: Floats) -> Floats:
        return np.bincount(rows, terms, len(users)).astype(np.float64)

    counts = by_user(np.ones(len(rows)))
    if metric == "euclidean":
        return users, (counts > 0) / (1 + np.sqrt(by_user((mine - theirs) ** 2)))

    def centred(values: Floats) -> tuple[Floats, Floats]:
        deviations = values - by_user(values)[rows] / counts[rows]
        squares = by_user(deviations**2)
        return deviations, squares * (squares > ROUNDING**2 * by_user(values**2))

    (mine, my_squares), (theirs, their_squares) = centred(mine), centred(theirs)
    spread = np.sqrt(my_squares * their_squares)
    correlations = np.divide(by_user(mine * theirs), spread, np.zeros(len(users)), where=spread > 0)
    return users, np.clip(correlations * (np.abs(correlations) > ROUNDING), -1, 1)


def neighbour_scores(
    own: History, own_key: int | None, blocks: Iterable[Ratings], n_items: int
) -> Floats:
    """Per item, others' mean rating weighted by positive Pearson similarity; NaN if none."""
    totals, weights = np.zeros(n_items), np.zeros(n_items)
    for block in blocks:
        users, similarities = user_similarities(own, block, "pearson")
        similarities[users == own_key] = 0
        row_weights = similarities[np.cumsum(np.diff(block.users, prepend=-1) != 0) - 1]
        rows = np.flatnonzero((row_weights > 0) & ~np.isnan(block.values) & (block.items < n_items))
        totals += np.bincount(block.items[rows], row_weights[rows] * block.values[rows], n_items)
        weights += np.bincount(block.items[rows], row_weights[rows], n_items)
    means: Floats = np.divide(totals, weights, np.full(n_items, np.nan), where=weights > 0)
    return means.round(12)  # so that equal means tie, whatever the order of their sums
