"""Scores for a history of dislikes alone: popular items, away from what was disliked.

By the usual signals, its best items would be those with the most negative weights. These are
largely noise, and can be the disliked item's own neighbours.
"""

from typing import NamedTuple

import numpy as np

from tastemap.models.scorer import NO_CANDIDATES, Taste
from tastemap.records import Floats, Ints, Mask

POPULARITY_WEIGHT = 0.025  # a tenth of the penalty on a close neighbour of a hated item
CLOSENESS_POWER = 8  # of the cosine: popular items are all somewhat alike
MOST_DISLIKES = 32  # each costs a pass over every item's vector


def only_dislikes(preferences: Floats) -> bool:
    # The first row settles it for most histories, with no pass over the rest.
    return bool(len(preferences) and preferences[0] < 0 and preferences.max() < 0)


class AwayFromDislikes(NamedTuple):
    vectors: Floats
    popularity: Floats

    def candidates(self, taste: Taste, allowed: Mask, left_out: Ints) -> tuple[Ints, Floats]:
        return NO_CANDIDATES

    def rough_scores(self, taste: Taste) -> Floats:
        scores = POPULARITY_WEIGHT * self.popularity / (np.abs(self.popularity).max() or 1)
        return np.asarray(scores + self._strongest_terms(taste, self.vectors)[1].sum(axis=0))

    def terms(self, taste: Taste, items: Ints) -> Floats:
        terms = np.zeros((len(taste.preferences), len(items)), np.float32)
        rows, strongest = self._strongest_terms(taste, self.vectors[items])
        terms[rows] = strongest
        return terms

    def _strongest_terms(self, taste: Taste, others: Floats) -> tuple[Ints, Floats]:
        items, preferences = taste.history.items, taste.preferences
        rows = np.lexsort((items, preferences))[:MOST_DISLIKES]
        closeness = np.maximum(self.vectors[items[rows]] @ others.T, 0) ** CLOSENESS_POWER
        return rows, preferences[rows, None] * closeness
