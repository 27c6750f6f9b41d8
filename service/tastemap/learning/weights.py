"""Item-to-item weights, solved block by block, and the scorer made from them."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from tastemap.learning.blocks import Block, head_items
from tastemap.learning.ease import ease_weights
from tastemap.learning.matrix import Grid, Sparse, scaled
from tastemap.learning.parallel import in_parallel
from tastemap.learning.scorer import Scorer, tie_break
from tastemap.learning.settings import Settings
from tastemap.learning.spectrum import Spectrum
from tastemap.records import Floats, Ints, Progress, no_progress

USER_POWER = 0.25  # someone who rates everything says less about each pair
SECOND_HOP = 1.5  # outside the head co-ratings are scarce, so neighbours' neighbours count too
WEIGHTS_PER_ITEM = 200
FADE_LIMIT = 0.6  # of the dimensions: the low-rank term needs room to fade out


@dataclass(frozen=True)
class ItemWeights:
    """Each item's strongest weights. Both arrays are items × width; unused places weigh 0."""

    targets: Ints
    weights: Floats


def fit_item_weights(
    user_items: Sparse, blocks: list[Block], ridge: float, progress: Progress = no_progress
) -> ItemWeights:
    totals = user_items.sum(axis=1)
    item_users = scaled(user_items, (totals / totals.mean()) ** -USER_POWER).T.tocsr()
    penalty = ridge * float(np.square(user_items.data).sum()) / user_items.shape[0]

    jobs = ((item_users[block.items], block, penalty) for block in blocks)
    # The head outweighs dozens of other blocks, so it gets every core to itself.
    head = [_solve_block(*next(jobs))] if blocks[0].is_head else []
    solutions = chain(head, in_parallel(_solve_block, jobs))

    n_items = user_items.shape[1]
    shape = (n_items, min(WEIGHTS_PER_ITEM, n_items))
    whole = ItemWeights(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
    for done, (block, part) in enumerate(zip(blocks, solutions, strict=True), 1):
        whole.targets[block.core, : part.targets.shape[1]] = part.targets
        whole.weights[block.core, : part.targets.shape[1]] = part.weights
        progress("weights", done / len(blocks))
    return whole


def _solve_block(item_users: Sparse, block: Block, penalty: float) -> ItemWeights:
    """The rows of the block's core, from the ratings of all its items."""
    ease = ease_weights(item_users, penalty)
    weights = ease[: block.core_size]
    if not block.is_head:
        weights = weights + SECOND_HOP * (weights @ ease)
        np.fill_diagonal(weights, 0)
    kept = min(WEIGHTS_PER_ITEM, len(block.items))
    places = np.argpartition(np.abs(weights), -kept, axis=1)[:, -kept:]
    return ItemWeights(block.items[places], np.take_along_axis(weights, places, axis=1))


def make_scorer(
    grid: Grid, fitted: ItemWeights, spectrum: Spectrum, popularity: Floats, settings: Settings
) -> Scorer:
    """Blend the weights with the low-rank term, correct both for popularity, and index by key."""
    counts = (grid.item_counts / grid.item_counts.mean()).astype(np.float32)
    source_scales = counts[:, None] ** settings.source_power
    target_scales = counts**settings.target_power

    head = head_items(grid.item_counts)
    dimensions = len(spectrum.variances)
    rank = settings.detail * min(min(grid.shape) ** 0.5, FADE_LIMIT * dimensions)
    sources, targets = spectrum.low_rank_factors(rank)
    used = dimensions if len(head) else 0

    keys = grid.item_keys.astype(np.min_scalar_type(grid.item_keys[-1]))
    return Scorer(
        targets=grid.by_key(keys[fitted.targets]),
        weights=grid.by_key(fitted.weights * target_scales[fitted.targets] * source_scales),
        factors=grid.by_key(settings.mix * sources[:, :used] * source_scales),
        head=grid.item_keys[head].astype(np.int64),
        head_factors=np.ascontiguousarray(targets[head, :used].T * target_scales[head]),
        tie_break=tie_break(popularity),
    )
