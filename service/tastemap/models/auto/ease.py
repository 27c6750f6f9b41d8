"""EASE (Steck, 2019): each item's column regressed on all the others, in closed form."""

import numpy as np

from tastemap.models.matrix import Sparse
from tastemap.models.parallel import on_every_core
from tastemap.records import Floats

DIAGONAL_PENALTY = 2.0  # times an item's own Gram entry: the same as dropout on the history
DENSE_SHARE = 1 / 18  # of a block: past it, a user's row is multiplied faster dense than sparse
DENSE_USERS_PER_CHUNK = 4096
STRIP_ITEMS = 512
DIRECT_INVERSE_SIZE = 48


def gram_matrix(item_users: Sparse) -> Floats:
    """Items × items: `item_users` times its transpose, dense."""
    user_items = item_users.T.tocsr()
    counts = np.diff(user_items.indptr)
    is_dense = counts > DENSE_SHARE * item_users.shape[0]
    light = user_items[np.flatnonzero(~is_dense & (counts > 0))]
    gram = _sparse_gram(light)
    heavy = np.flatnonzero(is_dense)
    for first in range(0, len(heavy), DENSE_USERS_PER_CHUNK):
        rows = user_items[heavy[first : first + DENSE_USERS_PER_CHUNK]].toarray()
        gram += rows.T @ rows
    return gram


def _sparse_gram(user_items: Sparse) -> Floats:
    """In strips up to the diagonal, mirrored: little over half the work, and on every core."""
    item_users, size = user_items.T.tocsr(), user_items.shape[1]
    gram = np.empty((size, size), np.float32)

    def fill(start: int) -> None:
        end = start + STRIP_ITEMS
        strip = (item_users[start:end] @ user_items[:, :end]).toarray()
        gram[start:end, :end], gram[:start, start:end] = strip, strip[:, :start].T

    on_every_core(fill, range(0, size, STRIP_ITEMS)[::-1])
    return gram


def ease_weights(item_users: Sparse, ridge: float) -> Floats:
    """Items × items: the weight of each row's item in predicting each column's."""
    weights = gram_matrix(item_users)
    np.fill_diagonal(weights, weights.diagonal() * (1 + DIAGONAL_PENALTY) + ridge)
    _invert_in_place(weights)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def _invert_in_place(matrix: Floats) -> None:
    """Invert a positive definite matrix by Schur complements.

    scipy's inverse holds the GIL, so blocks could not run side by side: a third more for a fit.
    """
    if len(matrix) <= DIRECT_INVERSE_SIZE:
        matrix[:] = np.linalg.inv(matrix)
        return
    half = len(matrix) // 2
    upper, corner, lower = matrix[:half, :half], matrix[:half, half:], matrix[half:, half:]
    _invert_in_place(upper)
    solved = upper @ corner
    lower -= corner.T @ solved
    _invert_in_place(lower)
    np.matmul(solved, lower, out=corner)
    upper += corner @ solved.T
    corner *= -1
    matrix[half:, :half] = corner.T
