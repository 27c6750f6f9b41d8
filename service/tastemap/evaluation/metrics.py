"""How good lists and predictions are, against rows that the model has not seen."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tastemap.records import Floats, Ints, Mask, Ratings

LIST_LENGTH = 20  # the cut-off of published Recall and NDCG figures
MIN_FANS = 5


def recall(ranked: Ints, relevant: Ints) -> float:
    """The share of all the relevant items that the list holds."""
    return float(_hits(ranked, relevant).sum() / max(len(relevant), 1))


def ndcg(ranked: Ints, relevant: Ints, length: int = LIST_LENGTH) -> float:
    """Normalised discounted cumulative gain at `length`; a shorter list gains nothing by it."""
    if not len(relevant):
        return 0.0
    discounts = 1 / np.log2(np.arange(length) + 2)
    hits = _hits(ranked[:length], relevant)
    return float(discounts[: len(hits)] @ hits / discounts[: len(relevant)].sum())


def rmse(predicted: Floats, actual: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - actual, dtype=np.float64))))


def standard_error(sample: Floats) -> float:
    return float(sample.std() / np.sqrt(len(sample)))


def co_liking(neighbours_of: Callable[[int], Ints], fans: Ratings) -> float:
    """Mean cosine between the fans of an item and the fans of each of its neighbours.

    `fans` holds the high ratings of users that the model has not seen. Items with fewer than
    MIN_FANS of them, or with no neighbours, are not judged.
    """
    counts = np.bincount(fans.items)
    lists = {item: neighbours_of(item) for item in np.flatnonzero(counts >= MIN_FANS).tolist()}
    lists = {item: neighbours for item, neighbours in lists.items() if len(neighbours)}
    if not lists:
        return 0.0
    n_items = max(len(counts), *(int(np.max(neighbours)) + 1 for neighbours in lists.values()))
    item_fans = csr_array(
        (counts[fans.items] ** -0.5, (fans.items, fans.users)),
        shape=(n_items, int(fans.users.max()) + 1),
    )
    cosines = [(item_fans[near] @ item_fans[[item]].T).mean() for item, near in lists.items()]
    return float(np.mean(cosines))


def _hits(ranked: Ints, relevant: Ints) -> Mask:
    wanted = set(np.asarray(relevant).tolist())
    return np.array([item in wanted for item in np.asarray(ranked).tolist()], np.bool_)
