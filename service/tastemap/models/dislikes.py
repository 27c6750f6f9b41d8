"""Scores for a history of dislikes alone: popular items, away from what was disliked.

The scorer is linear, so for such a history its best items would be those with the most negative
weights. These are largely noise, and can be the disliked item's own neighbours.
"""

import numpy as np

from tastemap.records import Floats, Ints

POPULARITY_WEIGHT = 0.025  # a tenth of the penalty on a close neighbour of a hated item
CLOSENESS_POWER = 8  # of the cosine: popular items are all somewhat alike
MOST_DISLIKES = 32  # each costs a pass over every item's vector


def only_dislikes(preferences: Floats) -> bool:
    # The first row settles it for most histories, with no pass over the rest.
    return bool(len(preferences) and preferences[0] < 0 and preferences.max() < 0)


def dislike_scores(vectors: Floats, popularity: Floats, items: Ints, preferences: Floats) -> Floats:
    _, terms = _strongest_terms(vectors[items], items, preferences, vectors)
    scores: Floats = POPULARITY_WEIGHT * popularity / (np.abs(popularity).max() or 1)
    return np.asarray(scores + terms.sum(axis=0))


def dislike_terms(vectors: Floats, items: Ints, preferences: Floats, wanted: Ints) -> Floats:
    """History × wanted: each column sums to that item's score, less its popularity term."""
    terms = np.zeros((len(items), len(wanted)), np.float32)
    rows, strongest = _strongest_terms(vectors[items], items, preferences, vectors[wanted])
    terms[rows] = strongest
    return terms


def _strongest_terms(
    disliked: Floats, items: Ints, preferences: Floats, others: Floats
) -> tuple[Ints, Floats]:
    rows = np.lexsort((items, preferences))[:MOST_DISLIKES]
    closeness = np.maximum(disliked[rows] @ others.T, 0) ** CLOSENESS_POWER
    return rows, preferences[rows, None] * closeness
