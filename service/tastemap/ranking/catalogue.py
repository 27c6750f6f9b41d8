"""The items in memory, by key, and which of them pass a filter or answer a search."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from tastemap.errors import NotFoundError
from tastemap.ranking.attribute_index import AttributeIndex
from tastemap.ranking.filters import GENRES, Eligible, Filters, position_of
from tastemap.ranking.item_table import GAP, ItemTable
from tastemap.ranking.search import relevance
from tastemap.ranking.words import WordIndex, fold
from tastemap.records import Floats, Ints, Item, ItemBlock, Mask

CACHED_FILTERS, CACHED_FILTER_BYTES = 32, 100_000  # each
MERGED_IDS = 2_000  # more new ids than this are quicker to sort with all the others


class Catalogue:
    """Never changes once built, so that a request sees one state: `with_changes` makes the next.

    States share what a change leaves alone, so a change of stock costs the same at any size.
    """

    def __init__(self) -> None:
        self.items = ItemTable()
        self.listed: Mask = np.zeros(1, bool)  # neither hidden nor deleted
        self.hidden: Mask = np.zeros(1, bool)
        self.years: Floats = np.full(1, np.nan, np.float32)
        self.id_ranks: Ints = np.zeros(1, np.int32)  # place in the order of ids, to break ties
        self.revision = 0
        self._index = AttributeIndex(self.items)
        self._by_id: Ints = np.zeros(0, np.int32)
        self._search_texts: list[str] | None = None
        self._eligible: dict[Filters, Eligible] = {}
        self._latest: tuple[Filters, Eligible] | None = None  # for one request's several stages
        # These two are shared with every later state of the catalogue.
        self._key_of: dict[str, int] = {}
        self.words = WordIndex()

    @classmethod
    def of(cls, stored: Iterable[ItemBlock]) -> Catalogue:
        catalogue, blocks = cls(), list[ItemBlock]()
        key_of: dict[str, int] = {}
        for block in stored:  # as they come, while the database reads the next
            key_of.update(zip(block.ids, block.keys.tolist(), strict=True))
            blocks.append(block)
        if blocks:
            keys, _, years, hidden, deleted, revisions, names, _ = zip(*blocks, strict=True)
            catalogue.items = ItemTable.of(blocks)
            catalogue._index = AttributeIndex(catalogue.items, set().union(*names))
            catalogue._set_columns(*map(np.concatenate, (keys, years, hidden, deleted, revisions)))
            catalogue._add_ids(key_of)
        return catalogue

    @classmethod
    def of_keys(cls, listed: Mask) -> Catalogue:
        """Nameless items, for scoring a model on its own keys."""
        catalogue = cls()
        catalogue.items, catalogue.listed = ItemTable(len(listed)), listed
        catalogue.id_ranks = np.arange(len(listed), dtype=np.int32)
        return catalogue

    def __len__(self) -> int:
        return len(self.listed)

    def with_changes(self, changed: Sequence[Item]) -> Catalogue:
        if not changed:
            return self
        keys, _, _, _, years, _, _, hidden, deleted, revisions = zip(*changed, strict=True)
        fresh, before = copy(self), self.items.take(key * (key < len(self)) for key in keys)
        pairs = [*zip(before, changed, strict=True)]
        fresh.items = self.items.with_items(changed)
        fresh._index = self._index.following(fresh.items, before, changed)
        fresh._set_columns(keys, years, hidden, deleted, revisions)
        fresh._retitle([new for old, new in pairs if old is GAP or old.title != new.title])
        fresh._add_ids({new.item_id: new.key for old, new in pairs if old is GAP})
        fresh._eligible, fresh._latest = {}, None
        if fresh.listed is self.listed:
            cached = list(self._eligible.items())
            fresh._eligible = {f: found for f, found in cached if fresh.agrees_with(self, f)}
        return fresh

    def _set_columns(
        self,
        keys: ArrayLike,
        years: ArrayLike,
        hidden: ArrayLike,
        deleted: ArrayLike,
        revisions: ArrayLike,
    ) -> None:
        rows, growth = np.asarray(keys), len(self.items) - len(self)

        def column(old: np.ndarray, values: np.ndarray) -> np.ndarray:
            if not growth and np.array_equal(old[rows], values, equal_nan=True):
                return old
            new = np.append(old, old[:1].repeat(growth))  # key 0 is a gap
            new[rows] = values
            return new

        self.hidden = column(self.hidden, np.asarray(hidden))
        self.listed = column(self.listed, ~(np.asarray(hidden, bool) | np.asarray(deleted, bool)))
        self.years = column(self.years, np.asarray(years, np.float32))
        self.revision = max(self.revision, int(np.asarray(revisions).max()))

    def _retitle(self, changed: Sequence[Item]) -> None:
        if self._search_texts is not None and changed:
            self._search_texts = self._search_texts + [""] * (len(self) - len(self._search_texts))
            for item in changed:
                self._search_texts[item.key] = _search_text(item)

    def _add_ids(self, added: dict[str, int]) -> None:
        if not added:
            return
        self._key_of |= added
        if len(added) > MERGED_IDS:
            keys, ids = np.fromiter(self._key_of.values(), np.int32), [*self._key_of]
            self._by_id = keys[sorted(range(len(ids)), key=ids.__getitem__)]
        else:
            ids = sorted(added)
            places = [bisect(self._by_id, id_, key=lambda k: self.items[k].item_id) for id_ in ids]
            self._by_id = np.insert(self._by_id, places, self.keys(ids))
        self.id_ranks = np.zeros(len(self), np.int32)
        self.id_ranks[self._by_id] = np.arange(len(self._by_id), dtype=np.int32)

    def agrees_with(self, earlier: Catalogue, filters: Filters) -> bool:
        """Whether the same items surely pass `filters` in both."""
        has_same_items = self.id_ranks is earlier.id_ranks
        return has_same_items and self._index.agrees_with(earlier._index, filters.names())

    def without(self, unlisted: Mask) -> Catalogue:
        """A view that shares this one's indexes."""
        view = copy(self)
        view.listed, view._eligible, view._latest = self.listed & ~unlisted, {}, None
        return view

    def changed_since(self, revision: int) -> list[Item]:
        return self.items.take(self.items.changed_since(revision))

    def key(self, item_id: str) -> int:
        """An unknown id gets 0, which is no item's."""
        key = self._key_of.get(item_id, 0)
        return key if key < len(self.listed) else 0

    def keys(self, item_ids: Iterable[str]) -> Ints:
        keys = np.array([self._key_of.get(item_id, 0) for item_id in item_ids], np.int32)
        return keys * (keys < len(self))

    def item(self, item_id: str) -> Item:
        [item] = self.items.take([self.key(item_id)])
        if item.deleted:
            raise NotFoundError(f"There is no item {item_id!r}.")
        return item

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
        return all(self._index.has_ordered(name, at[0]) for name, at in bounds if at)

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
            named = np.zeros(len(self), bool)
            named[self.keys(filters.candidates)] = True
            yield named
        for name, values in [(GENRES, filters.genres), *filters.attributes]:
            if values:
                yield self._index.having(name, values)
        for name, values in [(GENRES, filters.excluded_genres), *filters.excluded_attributes]:
            if values:
                yield ~self._index.having(name, values)
        for name, low, high in filters.ranges:
            if at := position_of(low):
                yield self._index.ordered(name, at[0]).at_least(at[1])
            if at := position_of(high, end_of_day=True):
                yield self._index.ordered(name, at[0]).at_most(at[1])

    @property
    def attribute_names(self) -> list[str]:
        """That any item has had."""
        return sorted(self._index.names - {GENRES})

    def genre_size(self, genre: str) -> int:
        return len(self._index.postings(GENRES)[genre])

    def relevance(self, text: str) -> Floats:
        """Per key, how well the item answers a search; 0 for not at all."""
        index = self.words.following(self.items, self.revision)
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
