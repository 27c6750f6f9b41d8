"""Vector arithmetic that fitting and serving share."""

import numpy as np

from tastemap.records import Floats

LEAST_GROUPS = 1024


def unit_rows(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def bar_for_best(scores: Floats, count: int) -> float:
    """A score that the best `count` all reach, and few others.

    Of many scores, it is taken among the maxima of groups: one quick pass, not a partition of all.
    """
    if count >= len(scores):
        return -np.inf
    groups = max(8 * count, LEAST_GROUPS)
    if len(scores) >= 4 * groups:
        scores = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0)
    else:
        scores = scores.copy()
    scores.partition(-count)
    return float(scores[-count])
