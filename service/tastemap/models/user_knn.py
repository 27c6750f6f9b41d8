"""Textbook user-based filtering, exact, over blocks of ratings that never split a user."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from scipy.sparse import csc_array

from tastemap.models.packed import PackedRatings
from tastemap.records import Floats, History

Metric = Literal["pearson", "euclidean"]

ROUNDING = 1e-12  # a correlation or relative variance below this is float error


def user_similarities(own: History, others: PackedRatings, metric: Metric) -> Floats:
    """Of each user in `others`, over the items that both gave a value.

    Euclidean is 1 / (1 + distance). Either is 0 with nothing in common, and Pearson is 0 with no
    variance.
    """
    own_values = np.full(own.items.max(initial=0) + 2, np.nan)  # the last is for higher keys
    own_values[own.items] = own.values
    shared = np.flatnonzero(np.isfinite(own_values).take(others.items, mode="clip"))
    mine, theirs = own_values.take(others.items[shared]), others.levels.take(others.codes[shared])
    counts = np.diff(np.searchsorted(shared, others.bounds))
    rows = np.repeat(np.arange(len(counts)), counts)

    def by_user(terms: Floats) -> Floats:
        return np.bincount(rows, terms, len(counts)).astype(np.float64)

    if metric == "euclidean":
        return np.asarray((counts > 0) / (1 + np.sqrt(by_user((mine - theirs) ** 2))))

    def centred(values: Floats) -> tuple[Floats, Floats]:
        deviations = values - by_user(values)[rows] / counts[rows]
        squares = by_user(deviations**2)
        return deviations, squares * (squares > ROUNDING**2 * by_user(values**2))

    (mine, my_squares), (theirs, their_squares) = centred(mine), centred(theirs)
    spread = np.sqrt(my_squares * their_squares)
    correlations = by_user(mine * theirs) / np.where(spread > 0, spread, np.inf)
    return np.asarray(np.clip(correlations * (np.abs(correlations) > ROUNDING), -1, 1))


def neighbour_scores(
    own: History, own_key: int | None, blocks: Iterable[PackedRatings], n_items: int
) -> Floats:
    """Per item, others' mean rating weighted by positive Pearson similarity; NaN if none."""
    totals, weights = np.zeros((2, n_items))
    for block in blocks:
        similarities = user_similarities(own, block, "pearson").clip(0) * (block.users != own_key)
        # An item rated a moment ago may lie past the catalogue's end.
        shape = max(n_items, int(block.items.max(initial=0)) + 1), len(block.users)
        pattern = block.items.astype(np.int32), block.bounds.astype(np.int32)
        item_users = csc_array((block.levels.take(block.codes), *pattern), shape)
        totals += (item_users @ similarities)[:n_items]
        item_users.data[:] = 1
        weights += (item_users @ similarities)[:n_items]
    means: Floats = np.divide(totals, weights, np.full(n_items, np.nan), where=weights > 0)
    return means.round(12)  # so that equal means tie, whatever the order of their sums
