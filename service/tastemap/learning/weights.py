"""Item-to-item weights, solved block by block, and the scorer made from them."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from tastemap.learning.blocks import Block
from tastemap.learning.ease import ease_weights
from tastemap.learning.groundwork import Groundwork
from tastemap.learning.matrix import Sparse, scaled
from tastemap.learning.parallel import in_parallel
from tastemap.learning.scorer import Scorer, tie_break
from tastemap.learning.settings import Settings
from tastemap.progress import Progress, no_progress
from tastemap.records import Floats, Ints

USER_POWER = 0.25  # someone who rates everything says less about each pair
SECOND_HOP = 0.7  # outside the head co-ratings are scarce, so neighbours' neighbours count too
WEIGHTS_PER_ITEM = 200
FADE_STEEPNESS = 3
LEAST_RANK = 8


@dataclass(frozen=True)
class ItemWeights:
    """Each item's strongest weights. Both arrays are items × width; unused places weigh 0."""

    targets: Ints
    weights: Floats


def fit_item_weights(
    base: Groundwork, ridge: float, progress: Progress = no_progress
) -> ItemWeights:
    user_items = base.user_items
    totals = user_items.sum(axis=1)
    item_users = scaled(user_items, (totals / totals.mean()) ** -USER_POWER).T.tocsr()
    penalty = ridge * float(np.square(user_items.data).sum()) / len(totals)

    jobs = ((block, item_users[block.items], penalty) for block in base.blocks)
    # The head outweighs dozens of other blocks, so it gets every core to itself.
    head = [_solve_block(*next(jobs))] if len(base.head) else []
    solutions = chain(head, in_parallel(_solve_block, jobs))

    n_items = user_items.shape[1]
    shape = (n_items, min(WEIGHTS_PER_ITEM, n_items))
    whole = ItemWeights(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
    for done, (block, part) in enumerate(zip(base.blocks, solutions, strict=True), 1):
        whole.targets[block.core, : part.targets.shape[1]] = part.targets
        whole.weights[block.core, : part.targets.shape[1]] = part.weights
        progress("Weighing items", done / len(base.blocks))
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


def make_scorer(
    base: Groundwork, fitted: ItemWeights, popularity: Floats, settings: Settings
) -> Scorer:
    """Add the low-rank term, correct both terms for popularity, and index them by key."""
    grid, head = base.grid, base.head
    counts = (grid.item_counts / grid.item_counts.mean()).astype(np.float32)
    source_scales, target_scales = counts**settings.source_power, counts**settings.target_power

    # The low-rank term projects a history, scaled as in the SVD, onto the directions and back.
    spectrum = base.spectrum
    into, out_of = source_scales * spectrum.item_scales, target_scales / spectrum.item_scales
    out_of *= settings.mix
    head_factors = spectrum.directions[head] * out_of[head, None] * _fade(base, settings.detail)

    # An average history adds `settings.prior` times each item's share of all ratings.
    prior = settings.prior * popularity * (grid.shape[0] / base.user_items.nnz**2)

    keys = grid.item_keys.astype(np.min_scalar_type(grid.item_keys[-1]))
    weights = fitted.weights * target_scales[fitted.targets] * source_scales[:, None]
    return Scorer(
        targets=grid.by_key(keys[fitted.targets]),
        weights=grid.by_key(weights),
        factors=grid.by_key(spectrum.directions * into[:, None]),
        head=grid.item_keys[head].astype(np.int64),
        head_factors=np.ascontiguousarray(head_factors.T),
        shortlist_scales=grid.by_key(out_of / into),
        prior=(prior if settings.prior else prior[:0]).astype(np.float32),
        tie_break=tie_break(popularity),
    )


def _fade(base: Groundwork, detail: float) -> Floats:
    """A gain per direction, from 1 down to 0. This ranks better than a sharp cut.

    A direction has a parameter per user and item, so the ratings support only so many.
    """
    rank = detail * (LEAST_RANK + base.user_items.nnz / sum(base.grid.shape))
    places = np.arange(len(base.spectrum.variances), dtype=np.float32)
    return np.asarray(1 / (1 + (places / rank) ** FADE_STEEPNESS))
