"""The part of the default recipe that none of the chosen settings affects."""

from dataclasses import dataclass

import numpy as np

from tastemap.learning.blocks import Block, head_items, plan_blocks
from tastemap.learning.clusters import ItemSpace, place_items
from tastemap.learning.matrix import Grid, Sparse
from tastemap.learning.settings import Settings
from tastemap.learning.spectrum import Spectrum, fit_spectrum
from tastemap.progress import Progress, no_progress
from tastemap.records import Floats, Ints

LEAST_INTEREST = 0.25  # even a low rating shows that the item drew this kind of user
MOST_DIMENSIONS = 128
ITERATIONS = 6
# Short histories spread over a headless catalogue make many narrow tastes, and the low-rank term
# then gains from far more directions than the vectors keep.
SHORT_HISTORY = 100
WIDE_DIMENSIONS = 512
WIDE_CELLS = 2**25  # items × dimensions


@dataclass(frozen=True)
class Groundwork:
    grid: Grid
    user_items: Sparse
    head: Ints
    spectrum: Spectrum
    space: ItemSpace
    blocks: list[Block]


def lay_groundwork(
    grid: Grid, likings: Floats, settings: Settings, progress: Progress = no_progress
) -> Groundwork:
    user_items = grid.matrix(np.maximum(likings, LEAST_INTEREST))
    head = head_items(grid.item_counts)
    supported = round(3 * min(grid.shape) ** 0.5)
    dimensions = settings.dimensions or min(MOST_DIMENSIONS, supported)
    rank = dimensions
    if not len(head) and grid.user_counts.mean() < SHORT_HISTORY:
        rank = max(dimensions, min(WIDE_DIMENSIONS, WIDE_CELLS // grid.shape[1], supported))
    spectrum = fit_spectrum(user_items, rank, ITERATIONS, settings.seed)

    progress("Finding clusters", 0.7)
    space = place_items(spectrum.first(dimensions), grid.item_support, settings)
    blocks = plan_blocks(user_items, grid.item_counts, head, space.cluster_ids, space.centroids)
    return Groundwork(grid, user_items, head, spectrum, space, blocks)
