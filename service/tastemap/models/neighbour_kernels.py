"""Each item's strongest links, found a row at a time so that the whole matrix is never held."""

import numpy as np

from tastemap.models.compiled import compiled, fetch_from, largest
from tastemap.models.product_kernels import Compressed
from tastemap.records import Floats, Ints

TRACE = np.float32(1e-30)  # so that a sum which has been added to is never 0
AHEAD = 4  # rows are asked of memory so many before their turn
SAME_TIME, LATER, NEXT_USER = range(3)  # the steps from one row of a sequence to the next


@compiled
def top_of_product(
    left: Compressed, right: Compressed, first: int, targets: Ints, weights: Floats
) -> None:
    """Fills `targets` and `weights` from left × right, whose rows are numbered from `first`."""
    (starts, middles, factors), (right_starts, columns, values) = left, right
    size = 1 + max(first + len(targets), columns.max() if len(columns) else 0)
    sums, touched = np.zeros(size, np.float32), np.zeros(size + 1, np.int32)
    for row in range(len(targets)):
        count, work = np.uint32(0), 0
        for middle in middles[starts[row] : starts[row + 1]]:
            work += right_starts[middle + 1] - right_starts[middle]
        is_dense = work > size  # then one pass at the end is quicker than noting each column
        for at in range(starts[row], starts[row + 1]):
            coming = right_starts[middles[min(at + AHEAD, len(middles) - 1)]]
            fetch_from(columns, coming, 64)
            fetch_from(values, coming, 64)
            factor, middle = factors[at], middles[at]
            start, end = np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])
            if is_dense:
                for entry in range(start, end):  # unsigned, so never counted from the end
                    sums[np.uint32(columns[entry])] += factor * values[entry]
                continue
            for entry in range(start, end):
                touched[count] = column = np.uint32(columns[entry])
                count += np.uint32(sums[column] == 0)
                sums[column] += factor * values[entry] + TRACE
        for place in range(size if is_dense else 0):
            touched[count] = place
            count += np.uint32(sums[place] != 0)
        sums[first + row] = 0
        _keep_largest(sums, touched[:count], targets[row], weights[row])


@compiled
def top_followers(
    places: tuple[Ints, Ints],
    sequence: tuple[Ints, Ints],
    scales: Floats,
    reach: int,
    targets: Ints,
    weights: Floats,
) -> None:
    """Pairs up to `reach` rows on (or back, if it is below 0), weighted by 1 ÷ their distance.

    `sequence` has items and the step before each, with one more after the last. `places` has each
    item's rows of it, as in a CSR matrix. Rows with one time may have come in either order, so they
    count half each way.
    """
    (starts, rows), (items, steps) = places, sequence
    sums, touched = np.zeros(len(scales), np.float32), np.zeros(len(scales) + 1, np.int32)
    shares = (1 / np.arange(1, abs(reach) + 1)).astype(np.float32)
    for source in range(len(targets)):
        count, own = np.uint32(0), 0
        for at in range(starts[source], starts[source + 1]):
            coming = max(rows[min(at + AHEAD, len(rows) - 1)] + min(reach, 0), 0)
            fetch_from(items, coming, abs(reach))
            fetch_from(steps, coming, abs(reach))
            row = rows[at]
            own = items[row]
            for way in (1, -1):
                other, widest = row, SAME_TIME
                furthest = LATER if way * reach > 0 else SAME_TIME
                for share in shares:
                    widest = max(widest, steps[np.uint64(other + (way > 0))])
                    if widest > furthest:
                        break
                    other += way
                    touched[count] = item = np.uint32(items[np.uint64(other)])
                    count += np.uint32(sums[item] == 0)
                    sums[item] += share if widest else share / np.float32(2)
        sums[own] = 0
        for item in touched[:count]:
            sums[item] *= scales[item]
        _keep_largest(sums, touched[:count], targets[source], weights[source])


@compiled
def _keep_largest(sums: Floats, touched: Ints, targets: Ints, weights: Floats) -> None:
    """Leaves `sums` at zero."""
    values = np.zeros(len(touched), np.float32)
    for place, column in enumerate(touched):
        values[place], sums[column] = sums[column], 0
    for rank, place in enumerate(largest(values, len(targets))):
        targets[rank], weights[rank] = touched[place], values[place]
