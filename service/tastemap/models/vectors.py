"""Vector arithmetic that fitting and serving share."""

import numpy as np

from tastemap.records import Floats, Ints

HALF_TRUST_RATINGS = 5
FULL_TRUST_FACTOR = 3  # times an item's own raters: its neighbours gain nothing from having more
LINKED_SEARCH_ITEMS = 100_000  # from here on, following links is quicker than more probes
POOR_FIT = 0.5  # only an item whose cosine with its centroid is lower needs links, which are slow
FOLLOWED_NEIGHBOURS = 10  # the best in the probed clusters, whose links a search follows
BYTE, ROUNDED_AT_ONCE = 127, 10_000


def unit_rows(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def in_bytes(vectors: Floats) -> tuple[Ints, Floats]:
    """Each row rounded to a byte per number, and what 1 then stands for in it."""
    reach = np.maximum(vectors.max(axis=1, initial=0), -vectors.min(axis=1, initial=0))
    steps, codes = reach / BYTE + np.float32(1e-12), np.empty(vectors.shape, np.int8)
    for first in range(0, len(vectors), ROUNDED_AT_ONCE):
        rows = slice(first, first + ROUNDED_AT_ONCE)
        codes[rows] = np.rint(vectors[rows] / steps[rows, None])
    return codes, steps


def trust_in(support: Ints | Floats) -> Floats:
    """What a neighbour's cosine is multiplied by. With one rater, it is that one person's taste."""
    return np.asarray(support / (support + HALF_TRUST_RATINGS), np.float32)


def most_trust(support: Ints) -> Floats:
    """The cap on trust in these items' neighbours, or hits would fill the lists of niche items."""
    return trust_in(np.maximum(FULL_TRUST_FACTOR * support, 2 * HALF_TRUST_RATINGS))
