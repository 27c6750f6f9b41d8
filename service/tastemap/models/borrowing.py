"""Personal scores for items with no ratings, which borrow from the rated items most like them."""

import numpy as np

from tastemap.models.compiled import compiled
from tastemap.records import Floats, Ints, Mask


class Borrowers:
    def __init__(self, keys: Ints, anchors: Ints, n_items: int) -> None:
        """`anchors` is keys × the rated items nearest to each."""
        self.keys, self.anchors = keys, anchors
        starts = np.append(0, np.bincount(anchors.ravel(), minlength=n_items).cumsum())
        rows = np.argsort(anchors, axis=None) // anchors.shape[1]
        self._loans = starts.astype(np.int32), rows.astype(np.int32)  # by anchor

    def means(self, lenders: Ints, lent: Floats, allowed: Mask) -> tuple[Ints, Floats]:
        """The allowed items whose anchors' mean is above 0. Any but the `lenders` count as 0."""
        lent = np.asarray(lent / self.anchors.shape[1], np.float32)
        return _lend(lenders.astype(np.int32), lent, *self._loans, self.keys, allowed)


@compiled
def _lend(
    lenders: Ints, lent: Floats, starts: Ints, rows: Ints, keys: Ints, allowed: Mask
) -> tuple[Ints, Floats]:
    sums = np.zeros(len(keys), np.float32)
    for place, lender in enumerate(lenders):
        for loan in range(starts[lender], starts[lender + 1]):
            sums[np.uint32(rows[loan])] += lent[place]
    found, count = np.empty(len(keys), np.int32), 0
    for row, total in enumerate(sums):
        found[count], sums[count] = keys[row], total
        count += (total > 0) & allowed[np.uint32(keys[row])]
    return found[:count], sums[:count]
