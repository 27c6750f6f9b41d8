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
    vectors: Ints  # items × rank, in bytes: the directions of the SVD, once scaled
    scales: Floats  # items × 3: into the projection, out of it, and 1 ÷ the vector's length
    gains: Floats  # rank: each direction's weight in a cosine
    sequence: Ints  # items × rank, in bytes, all of one length: from an SVD of what follows what
