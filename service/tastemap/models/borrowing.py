"""Personal scores for items with no ratings, which borrow from the rated items most like them."""

import numpy as np
from scipy.sparse import csr_array

from tastemap.models.compiled import compiled, largest, scratch
from tastemap.records import Floats, Ints, Mask

MOST_LOANS = 2_000  # for one list, so that its cost does not grow with the catalogue
BORROWERS = 200  # among a list's candidates


class Borrowers:
    def __init__(self, keys: Ints, anchors: Ints, n_items: int) -> None:
        """`anchors` is keys × the rated items nearest to each."""
        self.keys, self.anchors, self._n_items = keys, anchors, n_items
        bounds = np.arange(len(keys) + 1, dtype=np.int32) * anchors.shape[1]
        loans = keys.repeat(anchors.shape[1]), anchors.ravel(), bounds
        by_borrower = csr_array(loans, shape=(len(keys), n_items))
        by_borrower.check_format()  # a damaged model must not reach the kernel
        by_anchor = by_borrower.tocsc()
        self._loans = np.asarray(by_anchor.indptr, np.int32), np.asarray(by_anchor.data, np.int32)

    def replacing(self, edited: Ints, keys: Ints, anchors: Ints) -> Borrowers:
        """Without the `edited` items, and with these."""
        kept = np.flatnonzero(np.isin(self.keys, edited, invert=True))
        anchors = np.concatenate([self.anchors.take(kept, axis=0), anchors])
        return Borrowers(np.append(self.keys[kept], keys), anchors, self._n_items)

    def means(self, lenders: Ints, lent: Floats, allowed: Mask) -> tuple[Ints, Floats]:
        """The allowed items whose anchors' mean is highest. Any but the `lenders` count as 0."""
        lent = np.asarray(lent / self.anchors.shape[1], np.float32)
        lenders = np.asarray(lenders, np.int32)
        return _lend(lenders, lent, *self._loans, allowed, scratch(len(allowed)))


@compiled
def _lend(
    lenders: Ints, lent: Floats, starts: Ints, borrowers: Ints, allowed: Mask, slots: Ints
) -> tuple[Ints, Floats]:
    """Those who have most to lend go first."""
    totals, keys, count, loans = slots.view(np.float32), np.empty(MOST_LOANS, np.int32), 0, 0
    for place in largest(lent, len(lent)):
        for key in borrowers[starts[lenders[place]] : starts[lenders[place] + 1]]:
            if loans == MOST_LOANS:
                break
            if allowed[np.uint32(key)]:
                keys[count], total = key, totals[np.uint32(key)]
                count, loans = count + (total == 0), loans + 1
                totals[np.uint32(key)] = total + lent[place]
    sums = np.empty(count, np.float32)
    for place in range(count):
        sums[place], totals[keys[place]] = totals[keys[place]], 0
    kept = largest(sums, BORROWERS)
    return keys[kept], sums[kept]
