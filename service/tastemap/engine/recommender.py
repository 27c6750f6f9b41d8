"""A catalogue and a model as they stood at one moment, which is all that a list may see."""

from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from tastemap.errors import NO_MODEL, ConflictError, NotFoundError
from tastemap.limits import FEWEST_PEOPLE
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.cluster_names import NAMING_ITEMS, name_clusters
from tastemap.ranking.filters import Filters
from tastemap.ranking.inheriting import inheriting
from tastemap.ranking.lists import Chart, Popularity, best
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import NO_HISTORY, Floats, History, Ints, Item


@dataclass(frozen=True, eq=False)
class Recommender:
    catalogue: Catalogue
    serving: ServingModel | None = None
    model_id: int | None = None
    live_popularity: Popularity | None = None  # until there is a model
    public_attributes: frozenset[str] | None = None  # None where there is no read key
    is_public: bool = False

    @cached_property
    def public(self) -> Recommender:
        """The read key's view: no hidden item, private attribute or trace of a single person."""
        return replace(self, serving=self.serving and self.serving.public, is_public=True)

    def item(self, item_id: str) -> Item:
        item = self.catalogue.item(item_id)
        if item.hidden and self.is_public:
            raise NotFoundError(f"There is no item {item_id!r}.")
        return item

    def keys(self, item_ids: Iterable[str]) -> Ints:
        """One key per id; 0 for an item that this view does not know."""
        keys = self.catalogue.keys(item_ids)
        return keys * self.catalogue.listed[keys] if self.is_public else keys

    def basket(self, item_ids: Sequence[str]) -> Ints:
        """The keys of those that this view knows, which must be one or more."""
        keys = [*dict.fromkeys(self.keys(item_ids).tolist())]
        known = [key for key in keys if not self.catalogue.items[key].deleted]
        return np.array(known or [self.item(item_ids[0]).key])

    def shows_attribute(self, name: str) -> bool:
        return not self.is_public or name in (self.public_attributes or ())

    @cached_property
    def popularity(self) -> Floats:
        if self.serving:
            return self.per_key(self.serving.model.popularity)
        return self.counted(self.live_popularity or Popularity())

    @cached_property
    def popular_now(self) -> Floats:
        now = self.serving.model.popular_now if self.serving else None
        return self.popularity if now is None else self.per_key(now)

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Keys are given out in order, so the newest items have the highest."""
        newest = self.every_key.astype(np.float32)
        scores = {"popular": self.popularity, "popular_now": self.popular_now, "newest": newest}
        return {name: Chart(each, self.catalogue.id_ranks) for name, each in scores.items()}

    def trending(self, lately: Popularity) -> Chart:
        """Items with no popularity `lately` follow, the most popular first, scored below 0."""
        if lately not in self._trending:
            recent, ever = self.counted(lately), self.popularity
            others = ever / (np.abs(ever).max() * 4 + 1) - 0.5
            scores = np.where(recent > 0, recent, others)
            self._trending[lately] = Chart(scores, self.catalogue.id_ranks)
        return self._trending[lately]

    @cached_property
    def _trending(self) -> MutableMapping[Popularity, Chart]:
        return WeakKeyDictionary()

    @cached_property
    def fame(self) -> Floats:
        """Popularity on a logarithmic scale from 0 to 1."""
        logs = np.log1p(self.popularity.clip(0))
        return np.asarray(logs / (logs.max() or 1))

    def counted(self, popularity: Popularity) -> Floats:
        fewest = FEWEST_PEOPLE if self.is_public else 0
        return self.per_key(np.where(popularity.people >= fewest, popularity.preferences, 0))

    @cached_property
    def cluster_ids(self) -> Ints:
        known = self.serving.item_map.cluster_ids if self.serving else NO_HISTORY.items
        return np.pad(known, (0, len(self.catalogue) - len(known)), constant_values=-1)

    @cached_property
    def clusters(self) -> list[Ints]:
        """Each cluster's listed items."""
        members = self.serving.item_map.members if self.serving else []
        return [keys[self.catalogue.listed[keys]] for keys in members]

    @cached_property
    def cluster_names(self) -> list[str]:
        return name_clusters([self.best_known(keys, NAMING_ITEMS) for keys in self.clusters])

    def best_known(self, keys: Ints, count: int) -> list[Item]:
        """The most popular first."""
        found, _ = best(self.popularity[keys], count, self.catalogue.id_ranks, keys)
        return self.catalogue.items.take(found.tolist())

    def per_key(self, values: Floats | Ints) -> Floats:
        """Cut, or filled with zeros, to one value per key of the catalogue."""
        values = values[: len(self.catalogue)]
        return np.pad(values, (0, len(self.catalogue) - len(values))).astype(np.float32)

    @cached_property
    def every_key(self) -> Ints:
        return np.arange(len(self.catalogue), dtype=np.int32)

    def predict(self, history: History, keys: Ints) -> tuple[Floats, bool]:
        """Ratings, and whether they are this user's rather than everyone's."""
        serving = self.require_model()
        rated = serving.rated_part(history)
        return serving.model.predict(rated, keys), bool(len(rated.items))

    def require_model(self) -> ServingModel:
        if not self.serving:
            raise ConflictError(NO_MODEL)
        return self.serving

    def with_items(self, catalogue: Catalogue, changed: Sequence[Item]) -> Recommender:
        """The same model beside a later catalogue, in which these items have changed."""
        before = self.catalogue.items
        reworded = [i for i in changed if i.key >= len(before) or i.text != before[i.key].text]
        serving = self.serving and self.serving.with_items(reworded)
        fresh = replace(self, catalogue=catalogue, serving=serving)
        fresh._inherit(self, bool(reworded))
        if self.public_attributes is not None:
            fresh.public._inherit(self.public, bool(reworded))
        return fresh.warmed()

    def _inherit(self, earlier: Recommender, reworded: bool) -> None:
        if self.catalogue.id_ranks is not earlier.catalogue.id_ranks:  # there are new items
            return
        inheriting(self, earlier, "popularity", "popular_now", "fame", "every_key")
        inheriting(self, earlier, "charts", "_trending")
        if not reworded:
            inheriting(self, earlier, "cluster_ids")
            if self.catalogue.listed is earlier.catalogue.listed:
                inheriting(self, earlier, "clusters", "cluster_names")

    def warmed(self) -> Recommender:
        """With its indexes built, so that no request has to wait for them."""
        _ = self.popular_now, self.cluster_ids, self.every_key, self.catalogue.eligible(Filters())
        _ = self.serving and self.serving.borrowers
        if self.public_attributes is not None and not self.is_public:
            self.public.warmed()
        return self
