"""A score for every item from a history: sparse item weights plus a low-rank term.

That term would cost a pass over every item's factors, so it goes only to the items that can top
a list: the head (the most rated items, where they hold most ratings), or else a shortlist of those
that the weights favour.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from tastemap.models.vectors import top_k_candidates
from tastemap.records import Floats, Ints

# Past this many weights, scipy's faster loop makes up for the cost of building its matrix.
SCIPY_WEIGHTS = 50_000
SHORTLIST_ITEMS = 200  # beyond one for each item in the history, which may be on it too
HEAD_TERMS_AT_ONCE, LEAST_HEAD = 2**20, 1_000  # users × head
TIE_BREAK = 1e-6  # the most that popularity adds to a score


@dataclass(frozen=True)
class Scorer:
    targets: Ints  # items × width: the items that each item speaks for or against
    weights: Floats  # items × width: how strongly; unused places hold 0
    factors: Floats  # items × rank: a history's embedding is their sum, weighted by preference
    head: Ints  # keys, ascending
    head_factors: Floats  # rank × head
    shortlist_scales: Floats  # items: used in place of `head_factors` where there is no head
    prior: Floats  # items, or empty: what any liked item adds to each, for its popularity alone
    tie_break: Floats  # items

    def scores(self, histories: Sequence[tuple[Ints, Floats]]) -> Iterator[Floats]:
        """For each history's items and preference weights, a fresh array of scores by item key.

        Many at once are quicker, as `head_factors` is read once, but may differ in the last digit.
        """
        step = HEAD_TERMS_AT_ONCE // max(len(self.head), LEAST_HEAD) + 1
        for some in (histories[start : start + step] for start in range(0, len(histories), step)):
            embeddings = np.array(
                [weights @ self.factors.take(items, axis=0) for items, weights in some]
            )
            head_terms = embeddings @ self.head_factors
            for row, (items, preferences) in enumerate(some):
                scores = self._weighted_sums(items, preferences)
                if len(self.head):
                    np.add.at(scores, self.head, head_terms[row])
                else:
                    keys = _shortlist(scores, len(items))
                    low_rank = self.factors.take(keys, axis=0) @ embeddings[row]
                    scores[keys] += low_rank * self.shortlist_scales[keys]
                yield scores

    def terms(self, items: Ints, preferences: Floats, wanted: Ints) -> Floats:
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
            keys = _shortlist(self._weighted_sums(items, preferences), len(items))
            keys = keys[column_of[keys] >= 0]
            factors = self.factors[keys].T * self.shortlist_scales[keys]
        terms[:, column_of[keys]] += self.factors[items] @ factors
        if len(self.prior):
            terms += self.prior[distinct]
        return terms[:, order] * preferences[:, None]

    def _weighted_sums(self, items: Ints, preferences: Floats) -> Floats:
        targets, weights = self.targets.take(items, axis=0), self.weights.take(items, axis=0)
        if weights.size > SCIPY_WEIGHTS:
            starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
            columns = (weights.ravel(), targets.ravel().astype(np.int32), starts)
            matrix = csc_array(columns, shape=(len(self.targets), len(items)))
            sums: Floats = matrix @ preferences + self.tie_break
        else:
            sums = self.tie_break.copy()
            weights *= preferences[:, None]
            np.add.at(sums, targets.ravel(), weights.ravel())
        if len(self.prior):
            sums += preferences.sum() * self.prior
        return sums


def tie_break(popularity: Floats) -> Floats:
    """A trace of popularity, to order the items that nothing speaks for."""
    return np.asarray(TIE_BREAK * popularity / (np.abs(popularity).max() or 1), np.float32)


def _shortlist(sums: Floats, history_length: int) -> Ints:
    length = min(SHORTLIST_ITEMS + history_length, len(sums))
    keys = top_k_candidates(sums, length)
    bar = float(np.partition(sums[keys], -length)[-length])
    return keys[sums[keys] > bar]
