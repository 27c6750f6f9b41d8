"""The main directions of taste: a randomized SVD of the degree-scaled ratings.

scikit-learn's multiplies on one core and orthonormalises slowly, which adds a third to a fit.
"""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np

from tastemap.models.matrix import Sparse, scaled, sparse_matmul
from tastemap.models.parallel import on_every_core
from tastemap.models.vectors import unit_rows
from tastemap.records import Floats, Ints

USER_POWER = 0.35  # a user's row is divided by their count to this power
ITEM_POWER = 0.35  # and an item's column by its own
ROUGH_RATINGS = 4_000_000
PART_ROWS = 4_096  # a float64 copy of so many is cheap; one of all the rows is not
NEGLIGIBLE = 1e-10  # of the largest eigenvalue: the rounding error of float32, squared, with room
VECTOR_POWER = 0.75  # of each variance: weak directions are mostly noise


@dataclass(frozen=True)
class TruncatedSvd:
    directions: Floats  # items × dimensions, orthonormal columns
    variances: Floats  # squared singular values, largest first
    total_variance: float
    item_scales: Floats  # what each item's column was multiplied by

    def item_vectors(self) -> Floats:
        """Items × dimensions, of unit length."""
        return unit_rows(self.directions * self.variances**VECTOR_POWER)

    def first(self, dimensions: int) -> TruncatedSvd:
        return replace(
            self, directions=self.directions[:, :dimensions], variances=self.variances[:dimensions]
        )


def truncated_svd(user_items: Sparse, dimensions: int, iterations: int, seed: int) -> TruncatedSvd:
    item_scales = (user_items.sum(axis=0) ** -ITEM_POWER).astype(np.float32)
    matrix = scaled(user_items, user_items.sum(axis=1) ** -USER_POWER, item_scales)
    total_variance = float(np.square(matrix.data).sum(dtype=np.float64))
    directions, variances = principal_directions(matrix, dimensions, iterations, seed)
    return TruncatedSvd(directions, variances, total_variance, item_scales)


def principal_directions(
    matrix: Sparse, dimensions: int, iterations: int, seed: int
) -> tuple[Floats, Floats]:
    """Subspace iteration. Yields fewer dimensions than asked where the data has a lower rank."""
    width = min(dimensions + 8, *matrix.shape)
    # On large data, a sample of the users brings the basis close, and one full round finishes it.
    random = np.random.default_rng(seed)
    sample = rough_sample(matrix, random)
    rough = matrix if sample is None else matrix[sample]
    users: Floats = random.standard_normal((rough.shape[0], width), np.float32)
    rounds = [rough] * (iterations - 1) + [matrix] * 2
    for current, following in pairwise(rounds):
        basis = _orthonormal(sparse_matmul(current.T, users))
        users = sparse_matmul(following, basis)
    variances, rotation = _principal_axes(users)
    directions = _times(basis, rotation[:, :dimensions])
    return directions, variances[:dimensions].astype(np.float32)


def rough_sample(user_items: Sparse, random: np.random.Generator) -> Ints | None:
    """Rows that hold about ROUGH_RATINGS between them; None if that would save little."""
    if user_items.nnz <= 2 * ROUGH_RATINGS:
        return None
    return np.flatnonzero(random.random(user_items.shape[0]) < ROUGH_RATINGS / user_items.nnz)


def _orthonormal(tall: Floats) -> Floats:
    """A basis of the same span. Several times faster than QR, and it survives a low rank."""
    variances, rotation = _principal_axes(tall)
    return _times(tall, rotation / np.sqrt(variances))


def _times(tall: Floats, square: Floats) -> Floats:
    product, square = np.empty((len(tall), square.shape[1]), np.float32), square.astype(np.float32)
    on_every_core(lambda rows: np.matmul(tall[rows], square, out=product[rows]), _parts(tall))
    return product


def _principal_axes(tall: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of tallᵀ·tall that are not rounding error, largest first, with vectors."""

    def gram(rows: slice) -> Floats:
        part = tall[rows].astype(np.float64)
        return part.T @ part

    values, vectors = np.linalg.eigh(reduce(np.add, on_every_core(gram, _parts(tall))))
    kept = np.flatnonzero(values > NEGLIGIBLE * values[-1])[::-1]
    return values[kept], vectors[:, kept]


def _parts(tall: Floats) -> list[slice]:
    return [slice(first, first + PART_ROWS) for first in range(0, len(tall), PART_ROWS)]
