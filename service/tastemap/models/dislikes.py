"""Scores for a history of dislikes alone: popular items, away from what was disliked.

By the usual signals, its best items would be those with the most negative weights. These are
largely noise, and can be the disliked item's own neighbours.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastemap.models.scorer import NO_CANDIDATES, Taste
from tastemap.records import Floats, Ints, Mask, is_among

POPULARITY_WEIGHT = 0.025  # a tenth of the penalty on a close neighbour of a hated item
CLOSENESS_SQUARINGS = 3  # the cosine to the eighth: popular items are all somewhat alike
BEST_KNOWN = 2_000
MOST_DISLIKES = 32  # each costs a pass over every item's vector


def only_dislikes(preferences: Floats) -> bool:
    # The first row settles it for most histories, with no pass over the rest.
    return bool(len(preferences) and preferences[0] < 0 and preferences.max() < 0)


@dataclass(frozen=True, eq=False)
class AwayFromDislikes:
    vectors: Floats
    popularity: Floats
    best_known: Ints  # the keys of the BEST_KNOWN most popular items, in that order

    def candidates(self, taste: Taste, allowed: Mask, left_out: Ints) -> tuple[Ints, Floats]:
        """Those of the best known that beat all others, whatever those are like."""
        keys = self.best_known
        if len(keys) < BEST_KNOWN or taste.seen != "exclude":
            return NO_CANDIDATES
        scores, bar = self._scores(taste, keys), max(self._fame[keys[-1]], 0)
        kept = (
            (scores > bar)
            & allowed[keys]
            & ~is_among(keys, np.append(left_out, taste.history.items))
        )
        return keys[kept], scores[kept]

    def rough_scores(self, taste: Taste) -> Floats:
        return self._scores(taste, slice(None))

    def _scores(self, taste: Taste, keys: Ints | slice) -> Floats:
        penalties = self._strongest_terms(taste, self.vectors[keys])[1].sum(axis=0)
        return np.asarray(self._fame[keys] + penalties)

    @cached_property
    def _fame(self) -> Floats:
        most = np.abs(self.popularity).max() or 1
        return np.asarray(POPULARITY_WEIGHT * self.popularity / most)

    def terms(self, taste: Taste, items: Ints) -> Floats:
        terms = np.zeros((len(taste.preferences), len(items)), np.float32)
        rows, strongest = self._strongest_terms(taste, self.vectors[items])
        terms[rows] = strongest
        return terms

    def _strongest_terms(self, taste: Taste, others: Floats) -> tuple[Ints, Floats]:
        items, preferences = taste.history.items, taste.preferences
        rows = np.lexsort((items, preferences))[:MOST_DISLIKES]
        closeness = np.maximum(self.vectors[items[rows]] @ others.T, 0)
        for _ in range(CLOSENESS_SQUARINGS):  # several times quicker than a power
            closeness *= closeness
        return rows, preferences[rows, None] * closeness
