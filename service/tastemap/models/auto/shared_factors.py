"""The default recipe's fit: what all settings share, and the scorer for one choice of them."""

import numpy as np

from tastemap.models.auto.blocks import head_items, plan_blocks
from tastemap.models.auto.weights import ItemWeights, fit_item_weights
from tastemap.models.clusters import place_items
from tastemap.models.recipe import TrainingSet
from tastemap.models.scorer import Scorer, tie_break
from tastemap.models.settings import Settings
from tastemap.models.svd import truncated_svd
from tastemap.progress import Progress
from tastemap.records import Floats

LEAST_INTEREST = 0.25  # even a low rating shows that the item drew this kind of user
MOST_DIMENSIONS = 128
ITERATIONS = 6
# Where histories are short and no items dominate, there are many narrow tastes. The low-rank term
# then gains from far more dimensions than the vectors keep.
SHORT_HISTORY = 100
WIDE_DIMENSIONS = 512
WIDE_CELLS = 2**25  # items × dimensions
FADE_STEEPNESS = 3
LEAST_RANK = 8


class SharedFactors:
    def __init__(self, data: TrainingSet, settings: Settings, progress: Progress) -> None:
        self.interactions, self.popularity = data.interactions, data.popularity
        counts, shape = data.interactions.item_counts, data.interactions.shape
        self.user_items = data.interactions.matrix(np.maximum(data.preferences, LEAST_INTEREST))
        self.head = head_items(counts)
        self.unused = () if len(self.head) else ("detail",)  # it shapes the head's low-rank term
        supported = round(3 * min(shape) ** 0.5)
        rank = dimensions = settings.dimensions or min(MOST_DIMENSIONS, supported)
        if not len(self.head) and data.interactions.user_counts.mean() < SHORT_HISTORY:
            rank = max(dimensions, min(WIDE_DIMENSIONS, WIDE_CELLS // shape[1], supported))
        self.svd = truncated_svd(self.user_items, rank, ITERATIONS, settings.seed)

        progress("Finding clusters", 0.7)
        support = data.interactions.item_support
        self.space = place_items(self.svd.first(dimensions), support, settings)
        self.blocks = plan_blocks(self.user_items, counts, self.head, self.space)
        self._weights: dict[float, ItemWeights] = {}  # by ridge, which a search seldom changes

    def scorer(self, settings: Settings, progress: Progress) -> Scorer:
        """Item weights plus a low-rank term, both corrected for popularity and indexed by key."""
        interactions, head, svd, ridge = self.interactions, self.head, self.svd, settings.ridge
        if ridge not in self._weights:
            self._weights[ridge] = fit_item_weights(self.user_items, self.blocks, ridge, progress)
        targets, weights = self._weights[ridge]
        counts = (interactions.item_counts / interactions.item_counts.mean()).astype(np.float32)
        source_scales, target_scales = counts**settings.source_power, counts**settings.target_power

        # The low-rank term projects a history, scaled as in the SVD, onto the directions and back.
        into, out_of = source_scales * svd.item_scales, target_scales / svd.item_scales
        out_of *= settings.mix
        head_factors = svd.directions[head] * out_of[head, None] * self._fade(settings.detail)

        # An average history adds `settings.prior` times each item's share of all ratings.
        prior = settings.prior * self.popularity * (interactions.shape[0] / self.user_items.nnz**2)

        keys = interactions.item_keys.astype(np.min_scalar_type(interactions.item_keys[-1]))
        return Scorer(
            targets=interactions.by_key(keys[targets]),
            weights=interactions.by_key(weights * target_scales[targets] * source_scales[:, None]),
            factors=interactions.by_key(svd.directions * into[:, None]),
            head=interactions.item_keys[head].astype(np.int64),
            head_factors=np.ascontiguousarray(head_factors.T),
            shortlist_scales=interactions.by_key(out_of / into),
            prior=(prior if settings.prior else prior[:0]).astype(np.float32),
            tie_break=tie_break(self.popularity),
        )

    def _fade(self, detail: float) -> Floats:
        """A gain per direction, falling from 1 to 0. This ranks better than a sharp cut.

        Each direction has a parameter per user and item, so the ratings support only so many.
        """
        rank = detail * (LEAST_RANK + self.user_items.nnz / sum(self.interactions.shape))
        places = np.arange(len(self.svd.variances), dtype=np.float32)
        return np.asarray(1 / (1 + (places / rank) ** FADE_STEEPNESS))
