"""The one ranking path: HTTP, the command line, exports and evaluation all get lists here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastemap.errors import NO_MODEL, ConflictError, NotFoundError
from tastemap.limits import FEWEST_PEOPLE
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.fitted import Fitted
from tastemap.ranking.group import group_scores
from tastemap.ranking.lists import ListQuery, Popularity, Ranked, Source, best, reranked, spread
from tastemap.ranking.reasons import reasons
from tastemap.records import NO_HISTORY, Floats, History, Ints, Item

NOTHING = NO_HISTORY.items


@dataclass(frozen=True, eq=False)
class Recommender:
    """A catalogue and a model as they stood at one moment. `seen` holds item keys throughout."""

    catalogue: Catalogue
    fitted: Fitted | None = None
    model_id: int | None = None
    live_popularity: Popularity | None = None  # until there is a model
    public_attributes: frozenset[str] | None = None  # None where there is no read key
    is_public: bool = False

    @cached_property
    def public(self) -> "Recommender":
        """The read key's view: no hidden item, private attribute or trace of a single person."""
        return replace(self, fitted=self.fitted and self.fitted.public, is_public=True)

    def item(self, item_id: str) -> Item:
        item = self.catalogue.item(item_id)
        if item.hidden and self.is_public:
            raise NotFoundError(f"There is no item {item_id!r}.")
        return item

    def keys(self, item_ids: Iterable[str]) -> Ints:
        """One key per id; 0 for an item that this view does not know."""
        keys = self.catalogue.keys(item_ids)
        return keys * self.catalogue.listed[keys] if self.is_public else keys

    def shows_attribute(self, name: str) -> bool:
        return not self.is_public or name in (self.public_attributes or ())

    @cached_property
    def popularity(self) -> Floats:
        if self.fitted:
            return self.per_key(self.fitted.model.popularity)
        return self._counted(self.live_popularity or Popularity())

    def _counted(self, popularity: Popularity) -> Floats:
        fewest = FEWEST_PEOPLE if self.is_public else 0
        return self.per_key(np.where(popularity.people >= fewest, popularity.likings, 0))

    @cached_property
    def cluster_ids(self) -> Ints:
        known = self.fitted.item_map.cluster_ids if self.fitted else NOTHING
        return np.pad(known, (0, len(self.catalogue) - len(known)), constant_values=-1)

    def per_key(self, values: Floats) -> Floats:
        """Cut, or filled with zeros, to one value per key of the catalogue."""
        values = values[: len(self.catalogue)]
        return np.pad(values, (0, len(self.catalogue) - len(values))).astype(np.float32)

    def popular(self, query: ListQuery, seen: Ints = NOTHING) -> Ranked:
        return self.rank(self.popularity.copy(), "popular", query, seen)

    def trending(self, lately: Popularity, query: ListQuery) -> Ranked:
        """By popularity `lately`. Items without any follow, most popular first, scored below 0."""
        recent = self._counted(lately)
        others = self.popularity / (np.abs(self.popularity).max() * 4 + 1) - 0.5
        return self.rank(np.where(recent > 0, recent, others), "popular", query)

    def similar(self, item_id: str, query: ListQuery) -> Ranked:
        key = self.item(item_id).key
        if not self.fitted or self.cluster_ids[key] < 0:
            return self.popular(query, np.array([key]))
        item_map = self.fitted.item_map
        left_out = self.catalogue.keys(query.exclude) if query.exclude else NOTHING
        eligible = self.catalogue.eligible(query.filters)
        keys, scores = item_map.neighbours(key, eligible, left_out, query.probes, query.depth)
        source: Source = "content" if item_map.from_content[key] else "model"
        ranked = self._page(scores, keys, source, query)
        if item_map.euclidean:
            ranked.distances = item_map.distances(key, ranked.keys)
        return ranked

    def recommend(
        self, history: History, query: ListQuery, head_term: Floats | None = None
    ) -> Ranked:
        scores, source, used = self._personal_scores(history, head_term)
        ranked = self.rank(scores, source, query, history.items)
        if query.explain:
            ranked.because = reasons(self.catalogue, self.fitted, [(source, used)], ranked.keys)
        return ranked

    def recommend_to_group(self, histories: Sequence[History], query: ListQuery) -> Ranked:
        members = [m for m in map(self._personal_scores, histories) if m[1] != "popular"]
        seen = np.concatenate([history.items for history in histories])
        if not (self.fitted and members):
            ranked = self.popular(query, seen)
        else:
            tastes = [(scores, used) for scores, _, used in members]
            ranked = self.rank(group_scores(self.fitted, tastes), "model", query, seen)
        if query.explain:
            bases = [(source, used) for _, source, used in members]
            ranked.because = reasons(self.catalogue, self.fitted, bases, ranked.keys)
        return ranked

    def predict(self, history: History, keys: Ints) -> tuple[Floats, bool]:
        """Ratings, and whether they are this user's rather than everyone's."""
        fitted = self.require_fitted()
        rated = fitted.rated_part(history)
        return fitted.model.predict(rated, keys), bool(len(rated.items))

    def require_fitted(self) -> Fitted:
        if not self.fitted:
            raise ConflictError(NO_MODEL)
        return self.fitted

    def rank(
        self, scores: Floats, source: Source, query: ListQuery, seen: Ints = NOTHING
    ) -> Ranked:
        """The page that `query` asks for, from a score per key. Overwrites `scores`."""
        catalogue = self.catalogue
        seen = np.where(seen < len(scores), seen, 0)  # rated a moment ago, and not yet known here
        if query.seen == "exclude":
            scores[seen] = -np.inf
        elif query.seen == "only":
            scores[np.isin(np.arange(len(scores)), seen, invert=True)] = -np.inf
        if query.exclude:
            scores[catalogue.keys(query.exclude)] = -np.inf
        eligible = catalogue.eligible(query.filters)
        if eligible.is_narrow:
            return self._page(scores[eligible.keys], eligible.keys, source, query)
        scores[eligible.others] = -np.inf
        return self._page(scores, None, source, query)

    def _page(self, scores: Floats, keys: Ints | None, source: Source, query: ListQuery) -> Ranked:
        id_ranks = self.catalogue.id_ranks
        keys, scores = best(scores, query.depth, id_ranks, keys)
        if query.rerank:
            keys, scores = reranked(keys, scores, query.rerank, id_ranks)
        if query.diversity:
            keys, scores = spread(keys, scores, query.diversity, self.cluster_ids, id_ranks)
        page = slice(query.offset, query.offset + query.limit)
        return Ranked(keys[page], scores[page], source)

    def _personal_scores(
        self, history: History, head_term: Floats | None = None
    ) -> tuple[Floats, Source, History]:
        """The fallback chain. Also gives the part of the history that the scores rest on."""
        if self.fitted:
            if len((rated := self.fitted.rated_part(history)).items):
                scores = self.fitted.model_scores(rated, len(self.catalogue), head_term)
                return scores, "model", rated
            if len((placed := self.fitted.placed_part(history)).items):
                return self.fitted.content_scores(placed, len(self.catalogue)), "content", placed
        return self.popularity.copy(), "popular", NO_HISTORY

    def with_items(self, catalogue: Catalogue, changed: Sequence[Item]) -> "Recommender":
        """The same model beside a later catalogue, in which these items have changed."""
        fitted = self.fitted and self.fitted.with_items(changed)
        return replace(self, catalogue=catalogue, fitted=fitted).warmed()

    def warmed(self) -> "Recommender":
        """With its indexes built, so that no request has to wait for them."""
        self.popular(ListQuery(1))
        _ = self.cluster_ids
        if self.public_attributes is not None and not self.is_public:
            self.public.warmed()
        return self
