"""The items in memory, by key, with the indexes that filters and search need."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemap.errors import NotFoundError
from tastemap.records import Floats, Ints, Item, Mask

CACHED_FILTERS = 32
GENRES = ""  # stands for the genres among attribute names, none of which is empty

_GAP = Item(0, "", deleted=True)  # stands where no item has the key

Postings = dict[str, frozenset[int]]  # from a genre or an attribute's value to the items with it


class Filters(NamedTuple):
    """An item must pass each filter that is set, by having any one of its values."""

    genres: tuple[str, ...] = ()
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    min_year: int | None = None
    max_year: int | None = None
    candidates: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Eligible:
    """The items that pass some filters, in the forms that ranking needs."""

    mask: Mask

    @cached_property
    def keys(self) -> Ints:
        return np.flatnonzero(self.mask)

    @cached_property
    def others(self) -> Ints:
        return np.flatnonzero(~self.mask)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether picking the eligible items out is quicker than going through them all."""
        return len(self.keys) * 4 <= len(self.mask)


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
        self._by_id: list[int] = []
        self._search_texts: list[str] | None = None
        self._postings: dict[str, Postings] = {}
        self._eligible: dict[Filters, Eligible] = {}

    def __len__(self) -> int:
        return len(self.items)

    def with_changes(self, changed: Sequence[Item]) -> "Catalogue":
        if not changed:
            return self
        fresh = copy(self)
        keys = [item.key for item in changed]
        growth = max(max(keys) + 1 - len(self), 0)
        fresh.items = self.items + [_GAP] * growth
        before = [fresh.items[key] for key in keys]
        for item in changed:
            fresh.items[item.key] = item
        fresh.listed = np.pad(self.listed, (0, growth))
        fresh.listed[keys] = [not (item.hidden or item.deleted) for item in changed]
        fresh.hidden = np.pad(self.hidden, (0, growth))
        fresh.hidden[keys] = [item.hidden for item in changed]
        fresh.years = np.pad(self.years, (0, growth), constant_values=np.nan)
        fresh.years[keys] = np.array([item.year for item in changed], np.float32)
        fresh.revision = max(item.revision for item in changed)
        if added := {item.item_id: item.key for item in changed if item.item_id not in self.key_of}:
            fresh.key_of = self.key_of | added
            fresh._by_id = [*self._by_id, *added.values()]
            fresh._by_id.sort(key=lambda key: fresh.items[key].item_id)
            fresh.id_ranks = np.zeros(len(fresh), np.int32)
            fresh.id_ranks[fresh._by_id] = np.arange(len(fresh._by_id))
        if self._search_texts is not None:
            fresh._search_texts = self._search_texts + [""] * growth
            for item in changed:
                fresh._search_texts[item.key] = _search_text(item)
        fresh._postings = {
            name: _updated(postings, _index(before, name), _index(changed, name))
            for name, postings in list(self._postings.items())
        }
        fresh._eligible = {}
        return fresh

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
        if not (found := self._eligible.get(filters)):
            if len(self._eligible) >= CACHED_FILTERS:
                self._eligible = {}
            found = self._eligible[filters] = Eligible(self.listed & self.passing(filters))
        return found

    def passing(self, filters: Filters) -> Mask:
        mask = np.ones(len(self), bool)
        if filters.min_year is not None:
            mask &= self.years >= filters.min_year
        if filters.max_year is not None:
            mask &= self.years <= filters.max_year
        if filters.candidates is not None:
            mask &= self._mask([self.keys(filters.candidates)])
        for name, values in [(GENRES, filters.genres), *filters.attributes]:
            if values:
                postings = self._postings_of(name)
                mask &= self._mask(np.fromiter(postings.get(v, ()), np.int32) for v in values)
        return mask

    def genre_size(self, genre: str) -> int:
        return len(self._postings_of(GENRES)[genre])

    def _mask(self, groups: Iterable[Ints]) -> Mask:
        mask = np.zeros(len(self), bool)
        for keys in groups:
            mask[keys] = True
        return mask

    def _postings_of(self, name: str) -> Postings:
        if (postings := self._postings.get(name)) is None:
            postings = _index(self.items, name)
            if postings or name == GENRES:  # made-up names must not fill the memory
                self._postings[name] = postings
        return postings

    def matching(self, text: str) -> Ints:
        """Items whose title (or else id) holds every word of `text`, in any case or accent."""
        if self._search_texts is None:
            self._search_texts = [_search_text(item) for item in self.items]
        keys, texts = self._by_id, self._search_texts
        for word in fold(text).split():
            keys = [key for key in keys if word in texts[key]]
        return np.array(keys, np.int32)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def _search_text(item: Item) -> str:
    return fold(item.title or item.item_id)


def _labels(item: Item, name: str) -> Iterable[str]:
    """An item's values for one filter, spelled as they are in a URL."""
    if name == GENRES:
        return item.genres
    if not item.attributes or name not in item.attributes:
        return ()
    value = item.attributes[name]
    return [
        each if isinstance(each, str) else str(each).lower().removesuffix(".0")
        for each in (value if isinstance(value, list) else [value])
    ]


def _index(items: Iterable[Item], name: str) -> Postings:
    keys = defaultdict(list)
    for item in items:
        for label in _labels(item, name):
            keys[label].append(item.key)
    return {label: frozenset(found) for label, found in keys.items()}


def _updated(postings: Postings, removed: Postings, added: Postings) -> Postings:
    nothing = frozenset[int]()
    return postings | {
        label: postings.get(label, nothing) - removed.get(label, nothing)
        | added.get(label, nothing)
        for label in removed | added
    }
