"""The items in memory, by key, with the indexes that filters and search need."""

import threading
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from tastemap.errors import NotFoundError
from tastemap.ranking.filters import (
    GENRES,
    NO_VALUES,
    Eligible,
    Filters,
    Ordered,
    Postings,
    position_of,
    positions_of,
    postings_of,
    updated,
)
from tastemap.ranking.search import relevance
from tastemap.ranking.words import WordIndex, fold
from tastemap.records import Floats, Ints, Item, Mask

CACHED_FILTERS, CACHED_FILTER_BYTES = 32, 100_000  # each

_INDEXING = threading.Lock()  # or each waiting request would build the same index
_GAP = Item(0, "", deleted=True)  # fills the keys that no item has


class Catalogue:
    """Never changes once built, so that a request sees one state: `with_changes` makes the next."""

    def __init__(self) -> None:
        self.items: list[Item] = [_GAP]
        self.key_of: dict[str, int] = {}
        self.listed: Mask = np.zeros(1, bool)  # neither hidden nor deleted
        self.hidden: Mask = np.zeros(1, bool)
        self.years: Floats = np.full(1, np.nan, np.float32)
        self.id_ranks: Ints = np.zeros(1, np.int32)  # place in the order of ids, to break ties
        self.revision = 0
        self._revisions: Ints = np.zeros(1, np.int64)
        self._by_id: Ints = np.zeros(0, np.int32)
        self._search_texts: list[str] | None = None
        self._postings: dict[str, Postings] = {}
        self._positions: dict[tuple[str, bool], Ordered] = {}  # by name, and whether of dates
        self._attribute_names = {GENRES}  # that any item has had
        self._eligible: dict[Filters, Eligible] = {}
        self._latest: tuple[Filters, Eligible] | None = None
        self.words = WordIndex()  # shared with every later state of the catalogue

    @classmethod
    def of_keys(cls, listed: Mask) -> Catalogue:
        """Nameless items, for scoring a model on its own keys."""
        catalogue = cls()
        catalogue.items, catalogue.listed = [_GAP] * len(listed), listed
        catalogue.id_ranks = np.arange(len(listed))
        return catalogue

    def __len__(self) -> int:
        return len(self.items)

    def with_changes(self, changed: Sequence[Item]) -> Catalogue:
        if not changed:
            return self
        fresh = copy(self)
        keys = [item.key for item in changed]
        growth = max(max(keys) + 1 - len(self), 0)
        fresh.items = self.items + [_GAP] * growth
        before = [fresh.items[key] for key in keys]
        for item in changed:
            fresh.items[item.key] = item

        def column(old: np.ndarray, values: ArrayLike) -> np.ndarray:
            new = np.pad(old, (0, growth), constant_values=old[0])  # key 0 is a gap
            new[keys] = np.array(values, old.dtype)
            return new

        fresh.listed = column(self.listed, [not (item.hidden or item.deleted) for item in changed])
        fresh.hidden = column(self.hidden, [item.hidden for item in changed])
        fresh.years = column(self.years, np.array([item.year for item in changed], float))
        fresh._revisions = column(self._revisions, [item.revision for item in changed])
        fresh.revision = int(fresh._revisions.max())
        if added := {item.item_id: item.key for item in changed if item.item_id not in self.key_of}:
            fresh.key_of = self.key_of | added
            ids = sorted(added)
            fresh._by_id = np.insert(self._by_id, self._places(ids), [added[id_] for id_ in ids])
            fresh.id_ranks = np.zeros(len(fresh), np.int32)
            fresh.id_ranks[fresh._by_id] = np.arange(len(fresh._by_id))
        if self._search_texts is not None:
            fresh._search_texts = self._search_texts + [""] * growth
            for item in changed:
                fresh._search_texts[item.key] = _search_text(item)
        fresh._postings = {
            name: updated(postings, postings_of(before, name), postings_of(changed, name))
            for name, postings in list(self._postings.items())
        }
        fresh._positions = {
            kind: old.with_values(keys, positions_of(changed, *kind), len(fresh))
            for kind, old in list(self._positions.items())
        }
        fresh._attribute_names = self._attribute_names.union(
            *(item.attributes for item in changed if item.attributes)
        )
        fresh._eligible, fresh._latest = {}, None
        return fresh

    def without(self, unlisted: Mask) -> Catalogue:
        """A view that shares this one's indexes."""
        view = copy(self)
        view.listed, view._eligible, view._latest = self.listed & ~unlisted, {}, None
        return view

    def _places(self, item_ids: Iterable[str]) -> list[int]:
        """Where each would go in the order of ids."""
        return [bisect(self._by_id, id_, key=lambda k: self.items[k].item_id) for id_ in item_ids]

    def changed_since(self, revision: int) -> list[Item]:
        return [self.items[key] for key in np.flatnonzero(self._revisions > revision).tolist()]

    def item(self, item_id: str) -> Item:
        item = self.items[self.key_of.get(item_id, 0)]
        if item.deleted:
            raise NotFoundError(f"There is no item {item_id!r}.")
        return item

    def keys(self, item_ids: Iterable[str]) -> Ints:
        """One key per id; an unknown id gets 0, which is no item's."""
        return np.array([self.key_of.get(item_id, 0) for item_id in item_ids], np.int32)

    def eligible(self, filters: Filters) -> Eligible:
        """The listed items that pass `filters`."""
        if found := self._eligible.get(filters):
            return found
        if (latest := self._latest) and latest[0] == filters:
            return latest[1]
        found = Eligible(self.passing(filters, self.listed))
        if filters.are_ranges():  # quick to apply, and often new: they would only crowd the cache
            self._latest = filters, found
        elif filters.size() <= CACHED_FILTER_BYTES:
            if len(self._eligible) >= CACHED_FILTERS:
                self._eligible = {}
            self._eligible[filters] = found
        return found

    def has_ready(self, filters: Filters) -> bool:
        """If not, `eligible` may have to go through the items one by one."""
        if not filters.are_ranges():
            return filters in self._eligible or not any(filters)
        bounds = ((name, position_of(at)) for name, *both in filters.ranges for at in both if at)
        return all((name, at[0]) in self._positions for name, at in bounds if at)

    def passing(self, filters: Filters, among: Mask | None = None) -> Mask:
        """Not to be written to: it may be `among` itself."""
        everything = np.ones(len(self), bool) if among is None else among
        return reduce(np.logical_and, self._conditions(filters), everything)

    def _conditions(self, filters: Filters) -> Iterator[Mask]:
        if filters.min_year is not None:
            yield self.years >= filters.min_year
        if filters.max_year is not None:
            yield self.years <= filters.max_year
        if filters.candidates is not None:
            yield self._mask([self.keys(filters.candidates)])
        for name, values in [(GENRES, filters.genres), *filters.attributes]:
            if values:
                yield self._having(name, values)
        for name, values in [(GENRES, filters.excluded_genres), *filters.excluded_attributes]:
            if values:
                yield ~self._having(name, values)
        for name, low, high in filters.ranges:
            if at := position_of(low):
                yield self._ordered(name, at[0]).at_least(at[1])
            if at := position_of(high, end_of_day=True):
                yield self._ordered(name, at[0]).at_most(at[1])

    def _having(self, name: str, values: Iterable[str]) -> Mask:
        postings = self._indexed(name)
        return self._mask(np.fromiter(postings.get(value, ()), np.int32) for value in {*values})

    def _ordered(self, name: str, dates: bool) -> Ordered:
        if name not in self._attribute_names and name != "year":
            return NO_VALUES
        if (name, dates) not in self._positions:
            with _INDEXING:
                if (name, dates) not in self._positions:
                    keys, values = np.arange(len(self)), positions_of(self.items, name, dates)
                    self._positions[name, dates] = NO_VALUES.with_values(keys, values, len(self))
        return self._positions[name, dates]

    @property
    def attribute_names(self) -> list[str]:
        """That any item has had."""
        return sorted(self._attribute_names - {GENRES})

    def genre_size(self, genre: str) -> int:
        return len(self._indexed(GENRES)[genre])

    def _mask(self, groups: Iterable[Ints]) -> Mask:
        mask = np.zeros(len(self), bool)
        for keys in groups:
            mask[keys] = True
        return mask

    def _indexed(self, name: str) -> Postings:
        if name not in self._attribute_names:  # made-up names must cost neither time nor memory
            return {}
        if name not in self._postings:
            with _INDEXING:
                if name not in self._postings:
                    self._postings[name] = postings_of(self.items, name)
        return self._postings[name]

    def relevance(self, text: str) -> Floats:
        """Per key, how well the item answers a search; 0 for not at all."""
        index = self.words.following(self.items, self.revision, self._revisions)
        return relevance(index, text, self.listed)

    def matching(self, text: str) -> Ints:
        """Items whose title (or else id) holds every word of `text`, in any case or accent."""
        if self._search_texts is None:
            self._search_texts = [_search_text(item) for item in self.items]
        keys, texts = self._by_id.tolist(), self._search_texts
        for word in set(fold(text).split()):
            keys = [key for key in keys if word in texts[key]]
        return np.array(keys, np.int32)


def _search_text(item: Item) -> str:
    return fold(item.title or item.item_id)
