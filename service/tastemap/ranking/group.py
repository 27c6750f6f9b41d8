"""One list for several people."""

from collections.abc import Sequence

import numpy as np

from tastemap.learning.model import Model
from tastemap.records import Floats, History

HATED_SCORE = -0.2  # of the member's strongest score: close to what they rated low
VETO = 3  # more than the whole range of the other scores


def group_scores(model: Model, members: Sequence[tuple[Floats, History]]) -> Floats:
    """The mean of the members' scores, each on the same scale, so that each counts the same.

    Whatever one of them would hate sinks below everything else.
    """
    total = np.zeros(len(members[0][0]), np.float32)
    hated = np.zeros(len(total), bool)
    for scores, history in members:
        unseen = np.delete(scores, history.items)
        scores = np.clip(scores / (np.abs(unseen).max(initial=0) or 1), -1, 1)
        total += scores
        hated |= scores < HATED_SCORE
        if model.scale and history.items.max() < model.n_items:
            keys = np.arange(len(total))
            hated |= model.liking(History(keys, model.predict(history, keys))) < 0
    return total / len(members) - VETO * hated.astype(np.float32)
