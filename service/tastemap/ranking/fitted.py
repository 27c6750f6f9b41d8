"""A model in memory: what was learned from ratings and from text, and where items stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from tastemap.learning.content import ContentModel, Placement
from tastemap.learning.model import Model
from tastemap.learning.settings import Settings
from tastemap.limits import FEWEST_PEOPLE
from tastemap.ranking.item_map import ItemMap
from tastemap.records import NO_HISTORY, Floats, History, Ints, Item, Mask

# Anchors are proven items and a new one is not: at their full score, new items flood every list.
BORROWED_SHARE = 0.4

_TEXT_PARTS = {"content": ContentModel, "placement": Placement}


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    content: ContentModel | None = None
    placement: Placement | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)  # stored along, by name
    withheld: Ints = field(default_factory=lambda: NO_HISTORY.items)  # see `public`

    @cached_property
    def item_map(self) -> ItemMap:
        return ItemMap(self.model, self.placement)

    @cached_property
    def public(self) -> "Fitted":
        """As if items with too few raters had none: their neighbours are those people's history."""
        model = self.model
        if not (thin := (model.counts > 0) & (model.support < FEWEST_PEOPLE)).any():
            return self
        masked = replace(
            model,
            counts=np.where(thin, 0, model.counts),
            support=np.where(thin, 0, model.support),
            cluster_ids=np.where(thin, -1, model.cluster_ids),
            popularity=np.where(model.counts < FEWEST_PEOPLE, 0, model.popularity),
        )
        public = replace(self, model=masked, withheld=np.flatnonzero(thin))
        if self.content and thin[self.content.teachers].any():
            return replace(public, content=None, placement=None)
        return public

    def with_items(self, changed: Sequence[Item]) -> "Fitted":
        """With new or edited items placed by their text, where they are short of ratings."""
        if not (self.content and self.placement):
            return self
        keys, fresh = [item.key for item in changed], self.content.place(changed, self.model)
        before = np.isin(self.placement.keys, keys)
        if np.array_equal(self.placement.vectors[before], fresh.vectors) and np.array_equal(
            self.placement.keys[before], fresh.keys
        ):
            return self
        return replace(self, placement=self.placement.replacing(keys, fresh))

    def has_ratings(self, keys: Ints) -> Mask:
        """At the time of the fit."""
        return self._rated.take(keys, mode="clip")

    def rated_part(self, history: History) -> History:
        known = self.has_ratings(history.items)
        return history if known.all() else History(history.items[known], history.values[known])

    def placed_part(self, history: History) -> History:
        placed = self.item_map.rows(history.items) >= 0
        return History(history.items[placed], history.values[placed])

    def model_scores(self, history: History, size: int, head_term: Floats | None = None) -> Floats:
        """A score per key up to `size`. An unrated item borrows from its anchors."""
        scores = self.model.item_scores(history, head_term)
        if size > len(scores):
            scores.resize(size, refcheck=False)  # adds zeros, most often without a copy
        if len(self.withheld):
            scores[self.withheld] = 0
        keys, anchors = self._borrowers
        if len(keys):
            scores[keys] = BORROWED_SHARE * scores.take(anchors).mean(axis=0)
        return scores

    def model_terms(self, history: History, items: Ints) -> Floats:
        """History × items: what each rating adds to `model_scores`."""
        terms = np.zeros((len(history.items), len(items)), np.float32)
        rated = self.has_ratings(items)
        terms[:, rated] = self.model.contributions(history, items[rated])
        keys, anchors = self._borrowers
        for column in np.flatnonzero(np.isin(items, keys)):
            own_anchors = anchors[:, keys == items[column]].ravel()
            borrowed = self.model.contributions(history, own_anchors).mean(axis=1)
            terms[:, column] = BORROWED_SHARE * borrowed
        return terms

    def content_scores(self, history: History, size: int) -> Floats:
        """For a history of new items alone: closeness on the map to what was liked."""
        scores = np.zeros(size, np.float32)
        scores[self.item_map.keys] = self.item_map.vectors @ self._pulls(history).sum(axis=0)
        return scores

    def content_terms(self, history: History, items: Ints) -> Floats:
        rows = self.item_map.rows(items)
        terms: Floats = self._pulls(history) @ self.item_map.vectors[rows].T * (rows >= 0)
        return terms

    def _pulls(self, history: History) -> Floats:
        vectors = self.item_map.vectors[self.item_map.rows(history.items)]
        return vectors * self.model.liking(history)[:, None]

    @cached_property
    def _rated(self) -> Mask:
        return np.append(self.model.counts > 0, False)  # the last entry answers for newer keys

    @cached_property
    def _borrowers(self) -> tuple[Ints, Ints]:
        """Placed items with no ratings, and anchors × those items."""
        if not self.placement:
            return np.empty(0, np.intp), np.empty((0, 0), np.intp)
        unrated = ~self.has_ratings(self.placement.keys)
        anchors = np.ascontiguousarray(self.placement.anchors[unrated].T, np.intp)
        return self.placement.keys[unrated], anchors

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.model.to_arrays() | {f"extras.{n}": array for n, array in self.extras.items()}
        for name in _TEXT_PARTS:
            if part := getattr(self, name):
                arrays |= {f"{name}.{f.name}": getattr(part, f.name) for f in fields(part)}
        return arrays

    @classmethod
    def from_arrays(cls, settings: Settings, arrays: dict[str, np.ndarray]) -> "Fitted":
        def under(prefix: str) -> dict[str, np.ndarray]:
            pairs = ((name.partition("."), array) for name, array in arrays.items())
            return {rest: array for (first, _, rest), array in pairs if first == prefix}

        parts: dict[str, Any] = {n: kind(**under(n)) for n, kind in _TEXT_PARTS.items() if under(n)}
        return cls(Model.from_arrays(settings, arrays), extras=under("extras"), **parts)
