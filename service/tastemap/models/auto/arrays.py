"""The groups of arrays that the kernels take."""

from typing import NamedTuple

from tastemap.records import Floats, Ints, Mask


class Rows(NamedTuple):
    """A history, oldest first."""

    items: Ints
    preferences: Floats
    purchases: Floats
    seen: Mask
    shares: Floats  # rows × recencies
    since: Floats  # rows × (days, rows)
    first: int  # earlier rows add nothing to signals, so that a long history costs no more
    depth: int  # how many of each row's neighbours are looked up


class Tables(NamedTuple):
    """Tables × items × width, as in `Neighbours`."""

    targets: Ints
    weights: Floats


class Embeddings(NamedTuple):
    vectors: Floats  # items × rank: the directions of the SVD
    scales: Floats  # items × 3: into the projection, out of it, and 1 ÷ the vector's length
    gains: Floats  # rank: each direction's weight in a cosine
    sequence: Floats  # items × rank, of unit length: from an SVD of what follows what
