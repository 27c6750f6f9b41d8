"""A fitted model, and what it can say about people's histories."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tastemap.models.arrays import NOT_STORED, to_arrays
from tastemap.models.auto.ranker import Ranker
from tastemap.models.dislikes import BEST_KNOWN, AwayFromDislikes, only_dislikes
from tastemap.models.matrix import sparse_matmul
from tastemap.models.ratings.predictor import Predictor
from tastemap.models.recipe import Recipe, recipe_named
from tastemap.models.scale import Scale
from tastemap.models.scorer import Scorer, Taste
from tastemap.models.settings import Settings
from tastemap.models.together import Together
from tastemap.models.vectors import LINKED_SEARCH_ITEMS, unit_rows
from tastemap.records import Floats, History, Ints, Mask, Ratings


@dataclass(frozen=True, eq=False)
class Model:
    """Per-item arrays are indexed by item key. A key with no ratings is zero, in cluster −1."""

    settings: Settings = field(metadata=NOT_STORED)
    vectors: Floats  # items × dimensions
    cluster_ids: Ints
    centroids: Floats  # clusters × dimensions
    probes: int  # clusters to search for 95% of an item's exact neighbours
    explained_variance: Floats  # share of the whole, per dimension
    counts: Ints
    support: Ints  # how many of an item's raters link it to others, by rating something else too
    popularity: Floats
    popular_now: Floats | None = None  # None where the rows have no times
    ranker: Ranker | None = None  # of the default recipe
    together: Together | None = None
    predictor: Predictor | None = None  # None where the rows have no values

    @property
    def n_items(self) -> int:
        return len(self.counts)

    @property
    def recipe(self) -> Recipe:
        return recipe_named(self.settings.recipe)

    @property
    def scale(self) -> Scale:
        assert self.settings.scale
        return self.settings.scale

    def preferences(self, history: History) -> Floats:
        """How much each row counts for (above 0) or against (below 0) its item."""
        return self.scale.preferences_of(history)

    def scorer(self, taste: Taste) -> Scorer:
        if self.recipe.avoids_dislikes and only_dislikes(taste.preferences):
            return self._away_from_dislikes
        return self._scorer

    @cached_property
    def _away_from_dislikes(self) -> Scorer:
        best_known = np.argsort(-self.popularity)[:BEST_KNOWN].astype(np.int32)
        return AwayFromDislikes(self.vectors, self.popularity, best_known)

    @cached_property
    def _scorer(self) -> Scorer:
        return self.recipe.scorer(self)

    def user_vector(self, history: History) -> Floats:
        """The direction of a user's taste among the item vectors; zero if nothing is known."""
        return unit_rows(self.preferences(history) @ self.vectors[history.items])

    def user_vectors(self, ratings: Ratings) -> tuple[Ints, Floats]:
        """User keys, and `user_vector` of each. Items newer than the model are left out."""
        bounds, known = ratings.user_bounds(), ratings.items < self.n_items
        rows = self.scale.preferences_of(ratings) * known, ratings.items * known, bounds
        user_items = csr_array(rows, shape=(len(bounds) - 1, self.n_items))
        return ratings.users[bounds[:-1]], unit_rows(sparse_matmul(user_items, self.vectors))

    def predict(self, history: History, items: Ints, *, rough: bool = False) -> Floats:
        """Ratings within the scale. An item the model does not know gets the user's level.

        `rough` leaves out the last refinement, which costs too much for a whole catalogue.
        """
        if not self.predictor:
            return np.ones(len(items))
        items = np.asarray(items, np.intp)
        known, usable = self.has_ratings(items), self.has_ratings(history.items)
        values = history.values.clip(self.scale.low, self.scale.high, dtype=np.float64)
        values[self.scale.is_unrated(history.values)] = np.nan
        predicted = np.full(len(items), self.predictor.user_level(values))
        predicted[known] = self.predictor.predict(
            History(history.items[usable], values[usable]), items[known], rough=rough
        )
        return predicted.clip(self.scale.low, self.scale.high)

    @property
    def search_links(self) -> Ints | None:
        """Tables × items × linked keys, if the search for similar items follows them."""
        if self.ranker and self.n_items >= LINKED_SEARCH_ITEMS:
            return self.ranker.signals.targets
        return None

    def support_of(self, keys: Ints) -> Ints:
        """0 for an item that is newer than the model."""
        return self.support.take(keys, mode="clip") * (keys < self.n_items)

    def has_ratings(self, keys: Ints) -> Mask:
        """At the time of the fit."""
        return self.rated.take(keys, mode="clip")

    @cached_property
    def rated(self) -> Mask:
        return np.append(self.counts > 0, False)  # the last entry is for newer keys

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in to_arrays(self).values())
