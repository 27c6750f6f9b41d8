"""A large catalogue cut into overlapping blocks, each small enough to solve exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse import csr_array

from tastemap.models.matrix import Sparse, sparse_matmul
from tastemap.models.recipe import ItemSpace
from tastemap.records import Floats, Ints

HEAD_ITEMS = 4096
HEAD_SHARE = 0.5  # of all ratings
CORE_ITEMS = 500
CONTEXT_ITEMS = 1000
# With no head, all weights come from these blocks, so they get more context if that is affordable.
HEADLESS_CONTEXT_ITEMS = 1400
FEW_BLOCKS = 200
# A much-rated item would join nearly every block, and make each as slow as the whole data.
MUCH_RATED = 2_000
MUCH_RATED_RATINGS_PER_BLOCK = 300_000
BLOCKS_PER_PASS = 64


@dataclass(frozen=True)
class Block:
    """Yields the weights from each item of its core to all of its items."""

    items: Ints  # the core first, then the context
    core_size: int
    is_head: bool

    @property
    def core(self) -> Ints:
        return self.items[: self.core_size]


def head_items(counts: Ints) -> Ints:
    """The most rated items, if they hold most of the ratings; a small catalogue is all head.

    Where they do, everyone draws on the same items, and cutting those apart would lose much.
    """
    head = np.sort(np.argsort(-counts, kind="stable")[:HEAD_ITEMS])
    return head if counts[head].sum() > HEAD_SHARE * counts.sum() else head[:0]


def plan_blocks(user_items: Sparse, counts: Ints, head: Ints, space: ItemSpace) -> list[Block]:
    """The head if there is one, then the other items in runs of neighbouring clusters."""
    if len(head) == len(counts):
        return [Block(head, len(head), is_head=True)]
    tour = leaves_list(linkage(space.centroids, "average")) if len(space.centroids) > 1 else [0]
    tail = np.argsort(np.argsort(tour)[space.cluster_ids], kind="stable")
    tail = tail[~np.isin(tail, head)]
    cores = [head] if len(head) else []
    cores += np.array_split(tail, -(-len(tail) // CORE_ITEMS))
    size = CONTEXT_ITEMS if len(head) or len(cores) > FEW_BLOCKS else HEADLESS_CONTEXT_ITEMS
    return [
        Block(np.append(core, _context(core, affinity, counts, size)), len(core), core is head)
        for core, affinity in zip(cores, _affinities(user_items, counts, cores), strict=True)
    ]


def _affinities(user_items: Sparse, counts: Ints, cores: list[Ints]) -> Iterator[Floats]:
    """For each core, every item's summed cosine with the core's items."""
    scales = (counts**-0.5).astype(np.float32)
    items = np.concatenate(cores).astype(np.int32)
    core_of = np.repeat(np.arange(len(cores), dtype=np.int32), [len(core) for core in cores])
    item_cores = csr_array((scales[items], (items, core_of)))
    user_cores = (user_items @ item_cores).tocsc()
    for first in range(0, len(cores), BLOCKS_PER_PASS):
        some = user_cores[:, first : first + BLOCKS_PER_PASS].toarray()
        yield from np.multiply(sparse_matmul(user_items.T, some).T, scales, order="C")


def _context(core: Ints, affinity: Floats, counts: Ints, size: int) -> Ints:
    """The outside items most co-rated with the core."""
    affinity[core] = 0
    linked = np.flatnonzero(affinity > 0)
    if len(linked) > 2 * size:
        linked = linked[np.argpartition(-affinity[linked], 2 * size)[: 2 * size]]
    linked = linked[np.argsort(-affinity[linked], kind="stable")]
    costs = np.where(counts[linked] > MUCH_RATED, counts[linked], 0)
    affordable = (costs == 0) | (np.cumsum(costs) <= MUCH_RATED_RATINGS_PER_BLOCK)
    return np.asarray(linked[affordable][:size])
