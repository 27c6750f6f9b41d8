"""Why an item is in a personal list: the rows that lift its score."""

from collections.abc import Sequence

import numpy as np

from tastemap.models.scorer import Taste
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.lists import Source, best
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import Ints

REASONS = 3
EXPLAINED_AT_ONCE = 200  # bounds the table of ratings × items


def reasons(
    catalogue: Catalogue,
    serving: ServingModel | None,
    bases: Sequence[tuple[Source, Taste]],
    keys: Ints,
) -> list[list[tuple[int, float]]]:
    """Per item, the liked and still listed items that add most to its score, with their terms.

    `bases` holds, for each person, the rows that their scores rest on, and in which way.
    """
    if not (serving and bases):
        return [[] for _ in keys]
    rated = np.concatenate([taste.history.items for _, taste in bases])
    liked = np.concatenate([taste.preferences for _, taste in bases]) > 0
    citable = liked & catalogue.listed[rated]
    cited, rows = np.unique(rated[citable], return_inverse=True)  # a group may share an item
    terms_of = {"model": serving.model_terms, "content": serving.content_terms}
    found = []
    for page in np.split(keys, range(EXPLAINED_AT_ONCE, len(keys), EXPLAINED_AT_ONCE)):
        terms = np.concatenate([terms_of[source](taste, page) for source, taste in bases])
        for key, column in zip(page, terms[citable].T, strict=True):
            summed = np.bincount(rows, column, len(cited)).astype(np.float32)
            summed[(summed <= 0) | (cited == key)] = -np.inf
            causes, weights = best(summed, REASONS, catalogue.id_ranks, cited)
            found.append(list(zip(causes.tolist(), weights, strict=True)))
    return found
