"""A score for every item from one history: sparse item weights plus a low-rank term.

That term would cost a pass over every item's factors, so it goes only to the items that can top
a list: the head where there is one, or else a shortlist of those that the weights favour.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from tastemap.learning.vectors import contenders
from tastemap.records import Floats, Ints

# Past this many weights, scipy's faster loop makes up for the cost of building its matrix.
SCIPY_WEIGHTS = 50_000
SHORTLIST_ITEMS = 200  # beyond one for each item in the history, which may be on it too
HEAD_TERMS_AT_ONCE = 2**20  # users × head
TIE_BREAK = 1e-6  # the most that popularity adds to a score


@dataclass(frozen=True)
class Scorer:
    targets: Ints  # items × width: the items that each item speaks for or against
    weights: Floats  # items × width: how strongly; unused places hold 0
    factors: Floats  # items × rank: a history's taste is their sum, weighted by liking
    head: Ints  # keys, ascending
    head_factors: Floats  # rank × head
    shortlist_scales: Floats  # items: what turns `factors` into their like of `head_factors`
    prior: Floats  # items, or empty: what any liked item adds to each, for its popularity alone
    tie_break: Floats  # items

    def scores(self, items: Ints, likings: Floats, head_term: Floats | None = None) -> Floats:
        """A fresh array with one score per item key. `head_term` is from `head_terms`, if known."""
        scores = self._weighted_sums(items, likings)
        if len(self.head):
            if head_term is None:
                head_term = self._taste(items, likings) @ self.head_factors
            np.add.at(scores, self.head, head_term)
        else:
            keys, taste = _shortlist(scores, len(items)), self._taste(items, likings)
            scores[keys] += self.factors.take(keys, axis=0) @ taste * self.shortlist_scales[keys]
        return scores

    def head_terms(self, user_items: csr_array) -> Iterator[Floats]:
        """Each user's low-rank term. Far quicker together, as `head_factors` is read less often."""
        tastes = np.asarray(user_items @ self.factors)
        parts = len(tastes) * len(self.head) // HEAD_TERMS_AT_ONCE + 1
        for some in np.array_split(tastes, parts):
            yield from some @ self.head_factors

    def _taste(self, items: Ints, likings: Floats) -> Floats:
        return likings @ self.factors.take(items, axis=0)

    def terms(self, items: Ints, likings: Floats, wanted: Ints) -> Floats:
        """History × wanted: each column sums to that item's score, less its tie-break."""
        distinct, order = np.unique(wanted, return_inverse=True)
        column_of = np.full(len(self.targets), -1, np.int32)
        column_of[distinct] = np.arange(len(distinct))
        terms = np.zeros((len(items), len(distinct)), np.float32)

        columns = column_of.take(self.targets.take(items, axis=0))
        rows, places = np.nonzero(columns >= 0)
        np.add.at(terms, (rows, columns[rows, places]), self.weights[items[rows], places])

        if len(self.head):
            places = np.flatnonzero(column_of[self.head] >= 0)
            keys, factors = self.head[places], self.head_factors[:, places]
        else:
            keys = _shortlist(self._weighted_sums(items, likings), len(items))
            keys = keys[column_of[keys] >= 0]
            factors = self.factors[keys].T * self.shortlist_scales[keys]
        terms[:, column_of[keys]] += self.factors[items] @ factors
        if len(self.prior):
            terms += self.prior[distinct]
        return terms[:, order] * likings[:, None]

    def _weighted_sums(self, items: Ints, likings: Floats) -> Floats:
        targets, weights = self.targets.take(items, axis=0), self.weights.take(items, axis=0)
        if weights.size > SCIPY_WEIGHTS:
            starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
            columns = (weights.ravel(), targets.ravel().astype(np.int32), starts)
            matrix = csc_array(columns, shape=(len(self.targets), len(items)))
            sums: Floats = matrix @ likings + self.tie_break
        else:
            sums = self.tie_break.copy()
            weights *= likings[:, None]
            np.add.at(sums, targets.ravel(), weights.ravel())
        if len(self.prior):
            sums += likings.sum() * self.prior
        return sums


def tie_break(popularity: Floats) -> Floats:
    """A trace of popularity, to order the items that nothing speaks for."""
    return np.asarray(TIE_BREAK * popularity / (np.abs(popularity).max() or 1), np.float32)


def _shortlist(sums: Floats, history_length: int) -> Ints:
    length = min(SHORTLIST_ITEMS + history_length, len(sums))
    keys = contenders(sums, length)
    bar = float(np.partition(sums[keys], -length)[-length])
    return keys[sums[keys] > bar]
