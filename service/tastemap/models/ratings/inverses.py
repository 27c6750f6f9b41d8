"""Many small inverses. numpy calls LAPACK for each, which makes a fit a fifth longer."""

import numpy as np

from tastemap.models.compiled import compiled
from tastemap.records import Floats

WIDTH = 16  # no matrix is wider, and rows of a fixed length take the processor's widest steps


@compiled
def inverses(matrices: Floats) -> Floats:
    """Gauss-Jordan elimination, with no search for pivots: the matrices are positive definite."""
    size, found, work = matrices.shape[1], np.empty_like(matrices), np.zeros((WIDTH, WIDTH))
    lead = np.empty(WIDTH)
    for number in range(len(matrices)):
        for row in range(size):
            for column in range(size):
                work[row, column] = matrices[number, row, column]
        for pivot in range(size):
            scale, work[pivot, pivot] = 1 / work[pivot, pivot], 1
            for column in range(WIDTH):
                lead[column] = work[pivot, column] * scale
            lead[pivot] += 1  # so the pivot's column is replaced, where others are added to
            for row in range(size):
                factor = work[row, pivot]
                for column in range(WIDTH):
                    work[row, column] -= factor * lead[column]
            lead[pivot] = scale
            for column in range(WIDTH):
                work[pivot, column] = lead[column]
        for row in range(size):
            for column in range(size):
                found[number, row, column] = work[row, column]
    return found
