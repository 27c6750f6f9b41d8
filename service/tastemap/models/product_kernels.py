"""A sparse matrix times a dense one, on several cores. SciPy's also waits on memory more."""

import numpy as np

from tastemap.models.compiled import compiled, fetch_row
from tastemap.records import Floats, Ints

Compressed = tuple[Ints, Ints, Floats]  # a CSR or CSC matrix: starts, indices and values

AHEAD = 8  # entries: about as many as are worked through while memory answers


@compiled
def gather(matrix: Compressed, dense: Floats, first: int, last: int, product: Floats) -> None:
    """Adds these rows of a CSR matrix × `dense` to the same rows of `product`."""
    (starts, columns, values), width = matrix, dense.shape[1]
    for row in range(first, last):
        at, end = starts[row], starts[row + 1]
        while at + 4 <= end:  # four at a time, so that the sum is read and written less often
            for ahead in range(at + AHEAD, min(at + AHEAD + 4, len(columns))):
                fetch_row(dense, columns[ahead], width)
            a, b = np.uint32(columns[at]), np.uint32(columns[at + 1])
            c, d = np.uint32(columns[at + 2]), np.uint32(columns[at + 3])
            of_a, of_b, of_c, of_d = values[at], values[at + 1], values[at + 2], values[at + 3]
            for axis in range(width):
                product[np.uint32(row), axis] += (
                    of_a * dense[a, axis]
                    + of_b * dense[b, axis]
                    + of_c * dense[c, axis]
                    + of_d * dense[d, axis]
                )
            at += 4
        for rest in range(at, end):
            fetch_row(dense, columns[min(rest + AHEAD, len(columns) - 1)], width)
            a, of_a = np.uint32(columns[rest]), values[rest]
            for axis in range(width):
                product[np.uint32(row), axis] += of_a * dense[a, axis]


@compiled
def scatter(matrix: Compressed, dense: Floats, first: int, last: int, product: Floats) -> None:
    """The same for a CSC matrix."""
    (starts, rows, values), width = matrix, dense.shape[1]
    own = np.empty(np.diff(starts).max() + 1, np.int64)
    for column in range(len(starts) - 1):
        count = 0
        for at in range(starts[column], starts[column + 1]):
            own[count] = at
            count += (rows[at] >= first) & (rows[at] < last)
        for place in range(min(AHEAD, count)):
            fetch_row(product, rows[own[place]], width)
        for place in range(count):
            if place + AHEAD < count:
                fetch_row(product, rows[own[place + AHEAD]], width)
            row, value = np.uint32(rows[own[place]]), values[own[place]]
            for axis in range(width):
                product[row, axis] += value * dense[np.uint32(column), axis]
