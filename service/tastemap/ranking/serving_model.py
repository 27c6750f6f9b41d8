"""A model in memory: what was learned from ratings and from text, and where items stand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tastemap.limits import FEWEST_PEOPLE
from tastemap.models.arrays import NOT_STORED, UNPREFIXED
from tastemap.models.content import ContentEmbeddings, ContentModel
from tastemap.models.layout import Layout
from tastemap.models.model import Model
from tastemap.ranking.item_map import ItemMap
from tastemap.records import Floats, History, Ints, Item

# An unrated item gets this share of its nearest rated items' score. More would flood every list.
BORROWED_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class ServingModel:
    model: Model = field(metadata=UNPREFIXED)
    content: ContentModel | None = None
    content_embeddings: ContentEmbeddings | None = None
    layout: Layout | None = None
    withheld: Ints | None = field(default=None, metadata=NOT_STORED)  # see `public`

    @cached_property
    def item_map(self) -> ItemMap:
        return ItemMap(self.model, self.content_embeddings)

    @cached_property
    def public(self) -> "ServingModel":
        """As if items with too few raters had none: their neighbours are those people's history."""
        model = self.model
        thin = (model.counts > 0) & (model.support < FEWEST_PEOPLE)
        if model.scorer and not thin.any():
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
            return replace(public, content=None, content_embeddings=None)
        return public

    def with_items(self, changed: Sequence[Item]) -> "ServingModel":
        """With new or edited items placed by their text, where they are short of ratings."""
        if not (self.content and self.content_embeddings):
            return self
        keys, old = [item.key for item in changed], self.content_embeddings
        fresh, rows = self.content.place(changed, self.model), np.isin(old.keys, keys)
        if (
            np.array_equal(old.keys[rows], fresh.keys)
            and (old.vectors[rows] == fresh.vectors).all()
        ):
            return self
        return replace(self, content_embeddings=old.replacing(keys, fresh))

    def rated_part(self, history: History) -> History:
        known = self.model.has_ratings(history.items)
        return history if known.all() else history.where(known)

    def placed_part(self, history: History) -> History:
        return history.where(self.item_map.rows(history.items) >= 0)

    def model_scores(self, histories: Sequence[History], size: int) -> Iterator[Floats]:
        """For each, a score per key up to `size`. An unrated item borrows from its anchors."""
        keys, anchors = self._borrowers
        for scores in self.model.item_scores(histories):
            if size > len(scores):
                scores.resize(size, refcheck=False)  # adds zeros, most often without a copy
            if self.withheld is not None:
                scores[self.withheld] = 0
            if len(keys):
                scores[keys] = BORROWED_SHARE * scores.take(anchors).mean(axis=0)
            yield scores

    def model_terms(self, history: History, items: Ints) -> Floats:
        """History × items: what each rating adds to `model_scores`."""
        terms = np.zeros((len(history.items), len(items)), np.float32)
        rated = self.model.has_ratings(items)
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
        return vectors * self.model.preferences(history)[:, None]

    @cached_property
    def _borrowers(self) -> tuple[Ints, Ints]:
        """Placed items with no ratings, and anchors × those items."""
        if not self.content_embeddings:
            return np.empty(0, np.intp), np.empty((0, 0), np.intp)
        unrated = ~self.model.has_ratings(self.content_embeddings.keys)
        anchors = np.ascontiguousarray(self.content_embeddings.anchors[unrated].T, np.intp)
        return self.content_embeddings.keys[unrated], anchors
