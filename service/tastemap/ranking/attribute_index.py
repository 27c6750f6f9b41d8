"""The indexes from genres and attributes to items, each built when a filter first needs it."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tastemap.ranking.filters import GENRES, position_of, spelled
from tastemap.ranking.item_table import GAP, ItemTable
from tastemap.records import Floats, Ints, Item, Mask

Postings = dict[str, Ints]  # from a genre or an attribute's value to the items with it

_INDEXING = threading.Lock()  # or each waiting request would build the same index


class Ordered(NamedTuple):
    """An attribute as each item's rank among its values, which is a few times quicker to scan."""

    levels: Floats  # sorted and distinct; the last is NaN, for the items with no value
    ranks: Ints  # per key

    def with_values(self, keys: Ints | list[int], values: Floats, size: int) -> Ordered:
        levels = np.union1d(self.levels, values)
        ranks = np.full(size, len(levels) - 1, np.min_scalar_type(len(levels)))
        is_same = len(levels) == len(self.levels)
        ranks[: len(self.ranks)] = (
            self.ranks if is_same else levels.searchsorted(self.levels)[self.ranks]
        )
        ranks[keys] = levels.searchsorted(values)
        return Ordered(levels, ranks)

    def at_least(self, bound: float) -> Mask:
        return (self.ranks >= int(self.levels.searchsorted(bound))) & self.at_most(np.inf)

    def at_most(self, bound: float) -> Mask:
        return self.ranks < int(self.levels.searchsorted(bound, "right"))


NO_VALUES = Ordered(np.array([np.nan]), np.zeros(1, np.uint8))


class AttributeIndex:
    """Of one state of the catalogue. `names` are the attributes that any item has had."""

    def __init__(self, items: ItemTable, names: Iterable[str] = ()) -> None:
        self._items, self.names = items, {GENRES, *names}
        self._changes: dict[str, int] = {}  # how often each name's values have changed
        self._postings: dict[str, Postings] = {}
        self._positions: dict[tuple[str, bool], Ordered] = {}  # by name, and whether of dates

    def following(
        self, items: ItemTable, before: Sequence[Item], after: Sequence[Item]
    ) -> AttributeIndex:
        """Of the next state, given the items that changed as they were and as they are."""
        fresh = AttributeIndex(items, self.names.union(*(i.attributes or () for i in after)))
        changed = fresh.names | {"year"}
        if GAP not in before:
            changed = set().union(*map(_differences, before, after, strict=True))
        fresh._changes = self._changes | {name: self._changes.get(name, 0) + 1 for name in changed}
        fresh._postings, fresh._positions = self._postings.copy(), self._positions.copy()
        for name in changed & fresh._postings.keys():
            removed, added = _postings_of(before, name), _postings_of(after, name)
            fresh._postings[name] = _updated(fresh._postings[name], removed, added)
        for (name, dates), old in fresh._positions.items():
            if name in changed:
                keys, values = [item.key for item in after], _positions_of(after, name, dates)
                fresh._positions[name, dates] = old.with_values(keys, values, len(items))
        return fresh

    def agrees_with(self, earlier: AttributeIndex, names: Iterable[str]) -> bool:
        return all(self._changes.get(name) == earlier._changes.get(name) for name in names)

    def having(self, name: str, values: Iterable[str]) -> Mask:
        postings, mask = self.postings(name), np.zeros(len(self._items), bool)
        for value in postings.keys() & values:
            mask[postings[value]] = True
        return mask

    def postings(self, name: str) -> Postings:
        if name not in self.names:  # made-up names must cost neither time nor memory
            return {}
        if name not in self._postings:
            with _INDEXING:
                if name not in self._postings:
                    self._postings[name] = _postings_of(self._items, name)
        return self._postings[name]

    def has_ordered(self, name: str, dates: bool) -> bool:
        return (name, dates) in self._positions

    def ordered(self, name: str, dates: bool) -> Ordered:
        if name not in self.names and name != "year":
            return NO_VALUES
        if not self.has_ordered(name, dates):
            with _INDEXING:
                if not self.has_ordered(name, dates):
                    size, values = len(self._items), _positions_of(self._items, name, dates)
                    self._positions[name, dates] = NO_VALUES.with_values(
                        np.arange(size), values, size
                    )
        return self._positions[name, dates]


def _postings_of(items: Iterable[Item], name: str) -> Postings:
    keys = defaultdict(list)
    for item in items:
        for label in {*_labels(item, name)}:
            keys[label].append(item.key)
    return {label: np.array(found, np.int32) for label, found in keys.items()}


def _updated(postings: Postings, removed: Postings, added: Postings) -> Postings:
    fresh, nothing = postings.copy(), np.zeros(0, np.int32)
    for label, keys in removed.items():
        fresh[label] = fresh[label][np.isin(fresh[label], keys, invert=True)]
    for label, keys in added.items():
        fresh[label] = np.append(fresh.get(label, nothing), keys)
    return fresh


def _positions_of(items: Iterable[Item], name: str, dates: bool) -> Floats:
    """Per item, its attribute as a number or a time; NaN where it is not one."""
    is_year = name == "year"  # the item's own, unless it has such an attribute
    found = (
        position_of((item.attributes or {}).get(name, item.year if is_year else None))
        for item in items
    )
    return np.array([at[1] if at and at[0] == dates else np.nan for at in found], np.float64)


def _labels(item: Item, name: str) -> Iterable[str]:
    if name == GENRES:
        return item.genres
    if not item.attributes or name not in item.attributes:
        return ()
    value = item.attributes[name]
    return map(spelled, value if isinstance(value, list) else [value])


def _differences(old: Item, new: Item) -> Iterator[str]:
    """The names of what a filter could tell apart."""
    if [*old.genres] != [*new.genres]:
        yield GENRES
    if old.year != new.year:
        yield "year"
    was, now = old.attributes or {}, new.attributes or {}
    # By repr, since `==` takes true for 1.
    yield from (name for name in was | now if repr(was.get(name)) != repr(now.get(name)))
