"""A fitted model and everything it can say about one history."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tastemap.learning.dislikes import dislike_scores, dislike_terms, only_dislikes
from tastemap.learning.predictor import Predictor
from tastemap.learning.scale import Scale
from tastemap.learning.scorer import Scorer
from tastemap.learning.settings import Settings
from tastemap.learning.vectors import unit_rows
from tastemap.records import Floats, History, Ints, Mask, Ratings

Arrays = dict[str, NDArray[Any]]

_PARTS = {"scorer": Scorer, "predictor": Predictor}
_ARRAYS = (
    "vectors",
    "cluster_ids",
    "centroids",
    "explained_variance",
    "counts",
    "support",
    "popularity",
)


@dataclass(frozen=True, eq=False)
class Model:
    """Per-item arrays are indexed by item key. A key with no ratings is zero, in cluster −1."""

    settings: Settings
    vectors: Floats  # items × dimensions
    cluster_ids: Ints
    centroids: Floats  # clusters × dimensions
    probes: int  # clusters to search for 95% of an item's exact neighbours
    explained_variance: Floats  # share of the whole, per dimension
    counts: Ints
    support: Ints  # how many of an item's raters link it to others, by rating something else too
    popularity: Floats
    scorer: Scorer
    predictor: Predictor

    @property
    def n_items(self) -> int:
        return len(self.counts)

    @property
    def scale(self) -> Scale:
        assert self.settings.scale
        return self.settings.scale

    @property
    def predicts_ratings(self) -> bool:
        """Not where the rows have no values."""
        return bool(len(self.predictor.standard))

    def liking(self, history: History) -> Floats:
        """How much each row counts for (above 0) or against (below 0) its item."""
        return self.scale.likings(history.values)

    def item_scores(self, history: History, head_term: Floats | None = None) -> Floats:
        """A fresh array with a score for every item key, seen or not."""
        likings = self.liking(history)
        if self._steers_away(likings):
            return dislike_scores(self.vectors, self.popularity, history.items, likings)
        return self.scorer.scores(history.items, likings, head_term)

    def contributions(self, history: History, items: Ints) -> Floats:
        """History × items: the terms that sum to each score, less its trace of popularity."""
        likings, wanted = self.liking(history), np.asarray(items, np.intp)
        if self._steers_away(likings):
            return dislike_terms(self.vectors, history.items, likings, wanted)
        return self.scorer.terms(history.items, likings, wanted)

    def _steers_away(self, likings: Floats) -> bool:
        return self.settings.recipe == "auto" and only_dislikes(likings)

    def user_vector(self, history: History) -> Floats:
        """The direction of a user's taste among the item vectors; zero if nothing is known."""
        return unit_rows(self.liking(history) @ self.vectors[history.items])

    def user_vectors(self, ratings: Ratings) -> tuple[Ints, Floats]:
        """User keys, and `user_vector` of each."""
        return ratings.user_keys(), unit_rows(np.asarray(self.user_items(ratings) @ self.vectors))

    def user_items(self, ratings: Ratings) -> csr_array:
        """Likings, with a row for each user who has ratings. Newer items are left out."""
        bounds = ratings.user_bounds()
        known = ratings.items < self.n_items
        return csr_array(
            (self.scale.likings(ratings.values) * known, ratings.items * known, bounds),
            shape=(len(bounds) - 1, self.n_items),
        )

    def predict(self, history: History, items: Ints, *, rough: bool = False) -> Floats:
        """Ratings within the scale. An item the model does not know gets the user's level.

        `rough` leaves out the last refinement, which costs too much for a whole catalogue.
        """
        if not self.predicts_ratings:
            return np.ones(len(items))
        items = np.asarray(items, np.intp)
        known = self._is_rated(items)
        usable = self._is_rated(history.items)
        values = history.values.clip(self.scale.low, self.scale.high, dtype=np.float64)
        values[self.scale.is_unrated(history.values)] = np.nan
        predicted = np.full(len(items), self.predictor.user_level(values))
        predicted[known] = self.predictor.predict(
            History(history.items[usable], values[usable]), items[known], rough=rough
        )
        return predicted.clip(self.scale.low, self.scale.high)

    def _is_rated(self, items: Ints) -> Mask:
        in_range = (items >= 0) & (items < self.n_items)
        return np.asarray(in_range & (self.counts[items * in_range] > 0))

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.to_arrays().values())

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays["probes"] = np.array([self.probes])
        for name, part in _PARTS.items():
            for field in fields(part):
                arrays[f"{name}.{field.name}"] = getattr(getattr(self, name), field.name)
        return arrays

    @classmethod
    def from_arrays(cls, settings: Settings, arrays: Arrays) -> Self:
        parts: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
        for name, part in _PARTS.items():
            parts[name] = part(*(arrays[f"{name}.{field.name}"] for field in fields(part)))
        return cls(settings, probes=int(arrays["probes"][0]), **parts)
