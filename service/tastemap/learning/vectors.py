"""Vector arithmetic that fitting and serving share."""

import numpy as np

from tastemap.records import Floats, Ints

LEAST_GROUPS = 1024
LOWEST_SCORE = float(np.finfo(np.float32).min)


def unit_rows(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def contenders(scores: Floats, count: int) -> Ints:
    """The rows of the best `count` scores and of all that tie with them, and few others.

    Of many scores, only the groups with the highest maxima are looked into: one quick pass, where
    a partition would move them all. −inf is never among them.
    """
    groups = max(8 * count, LEAST_GROUPS)
    if len(scores) < 8 * groups:
        return (scores >= _nth_best(scores, count)).nonzero()[0]
    whole = len(scores) // groups * groups
    maxima = scores[:whole].reshape(-1, groups).max(axis=0)
    bar = _nth_best(maxima, count)
    rows = np.arange(0, whole, groups)[:, None] + (maxima >= bar).nonzero()[0]
    rest = whole + (scores[whole:] >= bar).nonzero()[0]
    return np.concatenate([rows[scores.take(rows) >= bar], rest])


def _nth_best(scores: Floats, count: int) -> float:
    if count >= len(scores):
        return LOWEST_SCORE
    scores = scores.copy()
    scores.partition(-count)
    return max(float(scores[-count]), LOWEST_SCORE)
