"""Vector arithmetic that fitting and serving share."""

import numpy as np

from tastemap.records import Floats


def unit_rows(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
