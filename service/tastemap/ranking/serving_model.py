"""A model in memory: what was learned from ratings and from text, and where items stand."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tastemap.limits import FEWEST_PEOPLE
from tastemap.models.arrays import (
    NOT_STORED,
    UNPREFIXED,
    NamedArrays,
    Share,
    from_arrays,
    to_arrays,
    unshared,
)
from tastemap.models.borrowing import Borrowers
from tastemap.models.content import ContentEmbeddings, ContentModel, short_of_ratings
from tastemap.models.layout import Layout
from tastemap.models.model import Model
from tastemap.models.scorer import Seen, Taste
from tastemap.models.vectors import unit_rows
from tastemap.ranking.filters import Eligible
from tastemap.ranking.item_map import ItemMap, MapRows
from tastemap.records import NO_HISTORY, Floats, History, Ints, Item, Mask, is_among

# An unrated item gets this share of its nearest rated items' score. More would flood every list.
BORROWED_SHARE = 0.4


class Edits(NamedTuple):
    """The items whose text has changed since the fit, and where that places them."""

    keys: Ints
    placed: ContentEmbeddings


@dataclass(frozen=True, eq=False)
class ServingModel:
    model: Model = field(metadata=UNPREFIXED)
    content: ContentModel | None = None
    content_embeddings: ContentEmbeddings | None = None  # as of the fit
    layout: Layout | None = None
    withheld: Ints | None = field(default=None, metadata=NOT_STORED)  # see `public`
    edits: Edits | None = field(default=None, metadata=NOT_STORED)
    unedited: ServingModel | None = field(default=None, metadata=NOT_STORED)
    share: Share = field(default=unshared, metadata=NOT_STORED)

    @cached_property
    def item_map(self) -> ItemMap:
        keys, placed = self.edits or (NO_HISTORY.items, None)
        fitted = (self.unedited or self).map_rows
        teachers = self.content.teachers if self.content else NO_HISTORY.items
        return ItemMap(self.model, fitted, MapRows.of(self.model, placed, keys), keys, teachers)

    @cached_property
    def map_rows(self) -> MapRows:
        """As of the fit."""

        def laid_out() -> NamedArrays:
            placed = self.content_embeddings
            size = max(self.model.n_items, placed.keys.max(initial=0) + 1 if placed else 0)
            return to_arrays(MapRows.of(self.model, placed, np.arange(size))).items()

        name = "map" if self.withheld is None else "public-map"
        return from_arrays(MapRows, self.share(name, laid_out))

    @property
    def public(self) -> ServingModel:
        """As if items with too few raters had none: their neighbours are those people's history."""
        return self._masked or self

    @cached_property
    def _masked(self) -> ServingModel | None:
        """Never itself: in a cycle, a model that is swapped out would not be freed at once."""
        if unedited := self.unedited:
            if (public := unedited.public) is unedited:
                return None
            return replace(public, edits=self.edits, unedited=public) if public.content else public
        model = self.model
        thin = (model.counts > 0) & (model.support < FEWEST_PEOPLE)
        if model.counts.any() and not thin.any():
            return None
        few, now = model.counts < FEWEST_PEOPLE, model.popular_now
        masked = replace(
            model,
            counts=np.where(thin, 0, model.counts),
            support=np.where(thin, 0, model.support),
            cluster_ids=np.where(thin, -1, model.cluster_ids),
            popularity=np.where(few, 0, model.popularity),
            popular_now=None if now is None else np.where(few, 0, now),
        )
        public = replace(self, model=masked, withheld=np.flatnonzero(thin))
        if self.content and thin[self.content.teachers].any():
            return replace(public, content=None, content_embeddings=None)
        return public

    def caught_up(self, changed: Sequence[Item]) -> ServingModel:
        """As `with_items`, for all changes since the fit. Most are of stock or price, not text."""
        fitted = self.content_embeddings
        if not (changed and self.content and fitted and len(fitted.keys)):
            return self.with_items(changed)
        keys, vectors = self.content.guess(changed, self.model)
        rows = fitted.keys.searchsorted(keys).clip(max=len(fitted.keys) - 1)
        is_same = (fitted.keys[rows] == keys) & (abs(fitted.vectors[rows] - vectors) < 1e-5).all(1)
        unmoved = set(keys[is_same].tolist())
        return self.with_items([item for item in changed if item.key not in unmoved])

    def with_items(self, changed: Sequence[Item]) -> ServingModel:
        """With new or edited items placed by their text, where they are short of ratings."""
        if not (self.content and self.content_embeddings):
            return self
        if not (changed := short_of_ratings(changed, self.model)):
            return self
        keys = np.unique([item.key for item in changed])
        placed = self.content.place(changed, self.model)
        if self.edits:
            placed = self.edits.placed.replacing(keys, placed)
            keys = np.union1d(self.edits.keys, keys)
        return replace(self, edits=Edits(keys, placed), unedited=self.unedited or self)

    def rated_part(self, history: History) -> History:
        known = self.model.has_ratings(history.items)
        return history if known.all() else history.where(known)

    def placed_part(self, history: History) -> History:
        return history.where(self.item_map.has(history.items))

    def taste(self, history: History, seen: Seen = "exclude") -> Taste:
        return Taste(history, self.model.preferences(history), seen)

    def candidates(self, taste: Taste, eligible: Eligible, left_out: Ints) -> tuple[Ints, Floats]:
        """The eligible items that may top a list. An unrated item borrows from its anchors."""
        scorer, allowed = self.model.scorer(taste), self.shareable(eligible)
        keys, scores = scorer.candidates(taste, allowed, left_out)
        if not (borrowers := self.borrowers) or not len(keys) or taste.seen == "only":
            return keys, scores
        lenders, lent = keys, scores
        if eligible.is_narrow:  # few anchors would pass, and yet they lend their scores
            lenders, lent = scorer.candidates(taste, self.model.rated, left_out[:0])
        liked = taste.history.items[taste.preferences > 0]  # each lends the best score of all
        if taste.seen == "include" or taste.history.implied is not None:  # some may be candidates
            liked = liked[~is_among(liked, lenders)]
        lent = np.concatenate([lent, np.full(len(liked), lent.max(initial=0))])
        more, borrowed = borrowers.means(
            np.concatenate([lenders, liked]), BORROWED_SHARE * lent, eligible.mask
        )
        if len(left_out):
            more, borrowed = more[kept := ~is_among(more, left_out)], borrowed[kept]
        return np.concatenate([keys, more]), np.concatenate([scores, borrowed])

    def shareable(self, eligible: Eligible) -> Mask:
        """The eligible items, less those that this view must treat as unrated."""
        if self.withheld is None:
            return eligible.mask
        if (allowed := self._shareable.get(eligible)) is None:
            allowed = self._shareable[eligible] = eligible.mask.copy()
            allowed[self.withheld] = False
        return allowed

    @cached_property
    def _shareable(self) -> MutableMapping[Eligible, Mask]:
        return WeakKeyDictionary()

    def rough_scores(self, taste: Taste, size: int) -> Floats:
        """A score per key up to `size`, for the items that are no candidates."""
        scores = self.model.scorer(taste).rough_scores(taste)
        scores = np.pad(scores, (0, max(size - len(scores), 0)))
        if self.withheld is not None:
            scores[self.withheld] = 0
        if borrowers := self.borrowers:
            scores[borrowers.keys] = BORROWED_SHARE * scores.take(borrowers.anchors).mean(axis=1)
        return scores

    def model_terms(self, taste: Taste, items: Ints) -> Floats:
        """History × items: how far each row lifts each item."""
        terms = np.zeros((len(taste.preferences), len(items)), np.float32)
        rated, scorer = self.model.has_ratings(items), self.model.scorer(taste)
        terms[:, rated] = scorer.terms(taste, items[rated])
        if borrowers := self.borrowers:
            for column in np.flatnonzero(np.isin(items, borrowers.keys)):
                anchors = borrowers.anchors[borrowers.keys == items[column]].ravel()
                terms[:, column] = BORROWED_SHARE * scorer.terms(taste, anchors).mean(axis=1)
        return terms

    def content_scores(self, history: History, size: int) -> Floats:
        """For a history of new items alone: closeness on the map to what was liked."""
        return self.item_map.dot(self._pulls(history).sum(axis=0), size)

    def closeness(self, history: History, keys: Ints) -> Floats:
        """The cosine between their taste and each item; 0 for one that is not on the map."""
        taste = unit_rows(self._pulls(history).sum(axis=0))
        return np.asarray(unit_rows(self.item_map.vectors(keys)) @ taste)

    def content_terms(self, taste: Taste, items: Ints) -> Floats:
        return self._pulls(taste.history) @ self.item_map.vectors(items).T

    def _pulls(self, history: History) -> Floats:
        return self.item_map.vectors(history.items) * self.model.preferences(history)[:, None]

    @cached_property
    def borrowers(self) -> Borrowers | None:
        """The placed items that have no ratings."""
        if not (placed := self.content_embeddings) or not placed.anchors.shape[1]:
            return None
        earlier = None
        if self.edits and self.unedited:
            (edited, placed), earlier = self.edits, self.unedited.borrowers
            if self.model.has_ratings(edited).all():
                return earlier
        unrated = ~self.model.has_ratings(placed.keys)
        found = placed.keys[unrated], placed.anchors[unrated]
        if earlier:
            return earlier.replacing(edited, *found)
        return Borrowers(*found, self.model.n_items) if unrated.any() else None
