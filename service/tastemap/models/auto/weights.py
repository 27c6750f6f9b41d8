"""Item-to-item weights, solved block by block."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from tastemap.models.auto.blocks import Block
from tastemap.models.auto.ease import ease_weights
from tastemap.models.matrix import Sparse, scaled
from tastemap.models.parallel import in_parallel
from tastemap.progress import Progress
from tastemap.records import Floats, Ints

USER_POWER = 0.25  # someone who rates everything says less about each pair
SECOND_HOP = 0.7  # outside the head co-ratings are scarce, so neighbours' neighbours count too
WEIGHTS_PER_ITEM = 200


class ItemWeights(NamedTuple):
    """Each item's strongest weights. Both arrays are items × width; unused places weigh 0."""

    targets: Ints
    weights: Floats


def fit_item_weights(
    user_items: Sparse, blocks: list[Block], ridge: float, progress: Progress
) -> ItemWeights:
    totals = user_items.sum(axis=1)
    item_users = scaled(user_items, (totals / totals.mean()) ** -USER_POWER).T.tocsr()
    penalty = ridge * float(np.square(user_items.data).sum()) / len(totals)

    jobs = ((block, item_users[block.items], penalty) for block in blocks)
    # The head outweighs dozens of other blocks, so it gets every core to itself.
    head = [_solve_block(*next(jobs))] if blocks[0].is_head else []
    solutions = chain(head, in_parallel(_solve_block, jobs))

    n_items = user_items.shape[1]
    shape = (n_items, min(WEIGHTS_PER_ITEM, n_items))
    whole = ItemWeights(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
    for done, (block, part) in enumerate(zip(blocks, solutions, strict=True), 1):
        whole.targets[block.core, : part.targets.shape[1]] = part.targets
        whole.weights[block.core, : part.targets.shape[1]] = part.weights
        progress("Weighing items", done / len(blocks))
    return whole


def _solve_block(block: Block, item_users: Sparse, penalty: float) -> ItemWeights:
    """The rows of the block's core, from the ratings of all its items."""
    ease = ease_weights(item_users, penalty)
    weights = ease[: block.core_size]
    if not block.is_head:
        weights = weights + SECOND_HOP * (weights @ ease)
        np.fill_diagonal(weights, 0)
    kept = min(WEIGHTS_PER_ITEM, len(block.items))
    places = np.argpartition(np.abs(weights), -kept, axis=1)[:, -kept:]
    return ItemWeights(block.items[places], np.take_along_axis(weights, places, axis=1))
