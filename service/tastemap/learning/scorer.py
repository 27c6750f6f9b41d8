"""A score for every item from one history: sparse item weights plus a low-rank term."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from tastemap.records import Floats, Ints

# Past this many weights, scipy's faster loop makes up for the cost of building its matrix.
SCIPY_WEIGHTS = 20_000
TIE_BREAK = 1e-6  # the most that popularity adds to a score


@dataclass(frozen=True)
class Scorer:
    targets: Ints  # items × width: the items that each item speaks for or against
    weights: Floats  # items × width: how strongly; unused places hold 0
    factors: Floats  # items × rank
    head: Ints  # the keys, ascending, of the items that get the low-rank term
    head_factors: Floats  # rank × head
    tie_break: Floats  # items: a trace of popularity, to order those that nothing speaks for

    def scores(self, items: Ints, likings: Floats) -> Floats:
        """A fresh array with one score per item key."""
        targets, weights = self.targets.take(items, axis=0), self.weights.take(items, axis=0)
        if weights.size > SCIPY_WEIGHTS:
            starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
            columns = (weights.ravel(), targets.ravel().astype(np.int32), starts)
            scores: Floats = csc_array(columns, shape=(len(self.targets), len(items))) @ likings
            scores += self.tie_break
        else:
            scores = self.tie_break.copy()
            weights *= likings[:, None]
            np.add.at(scores, targets.ravel(), weights.ravel())
        if len(self.head):
            taste = likings @ self.factors.take(items, axis=0)
            np.add.at(scores, self.head, taste @ self.head_factors)
        return scores

    def terms(self, items: Ints, likings: Floats, wanted: Ints) -> Floats:
        """History × wanted: each column sums to that item's score, less its tie-break."""
        distinct, order = np.unique(wanted.astype(np.intp), return_inverse=True)
        column_of = np.full(len(self.targets), -1, np.int32)
        column_of[distinct] = np.arange(len(distinct))
        terms = np.zeros((len(items), len(distinct)), np.float32)

        columns = column_of.take(self.targets.take(items, axis=0))
        rows, places = np.nonzero(columns >= 0)
        np.add.at(terms, (rows, columns[rows, places]), self.weights[items[rows], places])

        places = np.flatnonzero(column_of[self.head] >= 0)
        terms[:, column_of[self.head[places]]] += self.factors[items] @ self.head_factors[:, places]
        return terms[:, order] * likings[:, None]


def tie_break(popularity: Floats) -> Floats:
    return np.asarray(TIE_BREAK * popularity / (np.abs(popularity).max() or 1), np.float32)
