"""Ratings as a sparse matrix, and the few operations on it that every step shares."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from tastemap.models import product_kernels
from tastemap.models.parallel import cores, on_every_core
from tastemap.models.product_kernels import Compressed
from tastemap.records import Floats, Ints, Ratings

Sparse = csr_array  # float32 throughout
SAMPLED_ENTRIES = 10_000  # show how the others are spread over the rows
THREADED_PRODUCTS = 10**7  # a smaller product is done before the threads have started


@dataclass(frozen=True)
class InteractionMatrix:
    """Where each rating sits in a users × items matrix with no empty row or column."""

    row_starts: Ints
    columns: Ints
    item_keys: Ints  # of each column
    item_counts: Ints  # of each column

    @property
    def user_counts(self) -> Ints:
        return np.diff(self.row_starts)

    @cached_property
    def item_support(self) -> Ints:
        """Of each column, the users who have a rating in another column too."""
        alone = self.columns[self.row_starts[:-1][self.user_counts == 1]]
        return self.item_counts - np.bincount(alone, minlength=len(self.item_keys)).astype(np.int32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_starts) - 1, len(self.item_keys)

    def matrix(self, entries: Floats) -> Sparse:
        """Users × items, from one entry per rating."""
        data = entries.astype(np.float32, copy=False)
        return csr_array((data, self.columns, self.row_starts), shape=self.shape)

    def by_key(self, by_column: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """A row per item key from a row per column; keys with no ratings get `fill`."""
        spread = np.full((self.item_keys[-1] + 1, *by_column.shape[1:]), fill, by_column.dtype)
        spread[self.item_keys] = by_column
        return spread


def interaction_matrix(ratings: Ratings) -> InteractionMatrix:
    counts = np.bincount(ratings.items).astype(np.int32)
    column_of_key = np.cumsum(counts > 0, dtype=np.int32) - 1
    return InteractionMatrix(
        row_starts=ratings.user_bounds().astype(np.int32),
        columns=column_of_key[ratings.items],
        item_keys=np.flatnonzero(counts).astype(np.int32),
        item_counts=counts[counts > 0],
    )


def scaled(matrix: Sparse, row_scales: Floats, column_scales: Floats | None = None) -> Sparse:
    data = matrix.data * np.repeat(row_scales.astype(np.float32), np.diff(matrix.indptr))
    if column_scales is not None:
        data *= column_scales.astype(np.float32)[matrix.indices]
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def sparse_matmul(matrix: Sparse | csc_array, dense: Floats) -> Floats:
    """`matrix @ dense` on every core. Each has its own rows, so the result never varies."""
    product = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    arrays, dense = compressed(matrix), np.ascontiguousarray(dense, np.float32)
    parts = cores() if matrix.nnz * dense.shape[1] >= THREADED_PRODUCTS else 1
    if matrix.format == "csr":
        kernel, bounds = product_kernels.gather, even_runs(matrix.indptr, parts)
    else:
        sample = np.sort(matrix.indices[:: matrix.nnz // SAMPLED_ENTRIES + 1])
        starts = sample.searchsorted(np.arange(len(product) + 1, dtype=sample.dtype))
        kernel, bounds = product_kernels.scatter, even_runs(starts, parts)
    on_every_core(lambda rows: kernel(arrays, dense, *rows, product), bounds)
    return product


def compressed(matrix: Sparse | csc_array) -> Compressed:
    """In the one set of types that kernels are compiled for."""
    starts, indices = np.asarray(matrix.indptr, np.int64), np.asarray(matrix.indices, np.int32)
    return starts, indices, np.asarray(matrix.data, np.float32)


def even_runs(row_starts: Ints, count: int) -> list[tuple[int, int]]:
    """Up to `count` runs of rows with about as many entries each."""
    cuts = np.searchsorted(row_starts, np.arange(1, count) * int(row_starts[-1]) // count)
    return list(pairwise(sorted({0, *cuts.tolist(), len(row_starts) - 1})))
