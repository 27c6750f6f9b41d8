"""Each item's strongest links, found a row at a time so that the whole matrix is never held."""

import numpy as np

from tastemap.models.compiled import compiled, largest
from tastemap.records import Floats, Ints

Rows = tuple[Ints, Ints, Floats]  # of a CSR matrix: row starts, columns and values

TRACE = np.float32(1e-30)  # so that a sum which has been added to is never 0


@compiled
def top_of_product(left: Rows, right: Rows, first: int, targets: Ints, weights: Floats) -> None:
    """Fills `targets` and `weights` from left × right, whose rows are numbered from `first`."""
    (starts, middles, factors), (right_starts, columns, values) = left, right
    size = 1 + max(first + len(targets), columns.max() if len(columns) else 0)
    sums, touched = np.zeros(size, np.float32), np.zeros(size + 1, np.int32)
    for row in range(len(targets)):
        count = 0
        for at in range(starts[row], starts[row + 1]):
            factor = factors[at]
            for entry in range(right_starts[middles[at]], right_starts[middles[at] + 1]):
                column = np.uint32(columns[np.uint64(entry)])  # unsigned, so never from the end
                touched[count] = column
                count += sums[column] == 0
                sums[column] += factor * values[np.uint64(entry)] + TRACE
        sums[first + row] = 0
        _keep_largest(sums, touched[:count], targets[row], weights[row])


@compiled
def top_followers(
    places: tuple[Ints, Ints],
    sequence: tuple[Ints, Ints, Ints],
    scales: Floats,
    reach: int,
    targets: Ints,
    weights: Floats,
) -> None:
    """Pairs up to `reach` rows on (or back, if it is below 0), weighted by 1 ÷ their distance.

    `sequence` has users, items and times, and `places` each item's rows of it, as in a CSR matrix.
    Rows with one time may have come in either order, so they count half each way.
    """
    (starts, rows), (users, items, times) = places, sequence
    sums, touched = np.zeros(len(scales), np.float32), np.zeros(len(scales) + 1, np.int32)
    for source in range(len(targets)):
        count, own = 0, 0
        for row in rows[starts[source] : starts[source + 1]]:
            own = items[row]
            for other in range(max(row - abs(reach), 0), min(row + abs(reach) + 1, len(users))):
                tied = times[other] == times[row]
                if (
                    users[other] == users[row]
                    and other != row
                    and (tied or (other > row) == (reach > 0))
                ):
                    item = items[other]
                    touched[count] = item
                    count += sums[item] == 0
                    sums[item] += scales[item] / np.float32(abs(other - row) * (1 + tied))
        sums[own] = 0
        _keep_largest(sums, touched[:count], targets[source], weights[source])


@compiled
def _keep_largest(sums: Floats, touched: Ints, targets: Ints, weights: Floats) -> None:
    """Leaves `sums` at zero."""
    values = np.zeros(len(touched), np.float32)
    for place, column in enumerate(touched):
        values[place], sums[column] = sums[column], 0
    for rank, place in enumerate(largest(values, len(targets))):
        targets[rank], weights[rank] = touched[place], values[place]
