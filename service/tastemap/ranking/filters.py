"""What a list may be filtered by, and the indexes from genres and attributes to items."""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemap.records import DAY, Floats, Ints, Item, Mask, to_microseconds

GENRES = ""  # stands for the genres among attribute names, none of which is empty

TEXT_OVERHEAD_BYTES = 64

Postings = dict[str, Ints]  # from a genre or an attribute's value to the items with it


class Range(NamedTuple):
    """Inclusive. The bounds are numbers or ISO dates, as they were written."""

    name: str
    low: str | None
    high: str | None


class Filters(NamedTuple):
    """An item must pass each filter that is set, by having any one of its values."""

    genres: tuple[str, ...] = ()
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    min_year: int | None = None
    max_year: int | None = None
    candidates: tuple[str, ...] | None = None
    excluded_genres: tuple[str, ...] = ()
    excluded_attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    ranges: tuple[Range, ...] = ()

    def attribute_names(self) -> list[str]:
        named = [name for name, _ in (*self.attributes, *self.excluded_attributes)]
        return named + [bounds.name for bounds in self.ranges]

    def names(self) -> list[str]:
        """Of all that it looks at in an item: attributes, the year and GENRES."""
        has_years = (self.min_year, self.max_year) != (None, None)
        has_genres = bool(self.genres or self.excluded_genres)
        return self.attribute_names() + ["year"] * has_years + [GENRES] * has_genres

    def are_ranges(self) -> bool:
        """And nothing else."""
        years = self.min_year, self.max_year
        is_set = bool(self.ranges) or years != (None, None)
        return is_set and self == Filters((), (), *years, ranges=self.ranges)

    def size(self) -> int:
        """Roughly the bytes that it holds."""
        groups = [self.genres, self.excluded_genres, self.candidates or (), self.attribute_names()]
        groups += [values for _, values in (*self.attributes, *self.excluded_attributes)]
        return sum(
            sum(map(len, texts)) + TEXT_OVERHEAD_BYTES * (len(texts) + 1) for texts in groups
        )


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
        return bool(np.count_nonzero(self.mask) * 4 <= len(self.mask))


def postings_of(items: Iterable[Item], name: str) -> Postings:
    keys = defaultdict(list)
    for item in items:
        for label in {*_labels(item, name)}:
            keys[label].append(item.key)
    return {label: np.array(found, np.int32) for label, found in keys.items()}


def updated(postings: Postings, removed: Postings, added: Postings) -> Postings:
    fresh, nothing = postings.copy(), np.zeros(0, np.int32)
    for label, keys in removed.items():
        fresh[label] = fresh[label][np.isin(fresh[label], keys, invert=True)]
    for label, keys in added.items():
        fresh[label] = np.append(fresh.get(label, nothing), keys)
    return fresh


def position_of(value: object, *, end_of_day: bool = False) -> tuple[bool, float] | None:
    """Whether a value is a date, and where it stands among its kind; None if it has no order."""
    if isinstance(value, bool) or not isinstance(value, (str, float, int)):
        return None
    try:  # not `suppress`, which would take most of the time of indexing a catalogue
        return (False, number) if math.isfinite(number := float(value)) else None
    except ValueError, OverflowError:
        pass
    with suppress(ValueError, OverflowError):
        rest_of_day = DAY - 1 if end_of_day and len(str(value)) <= 10 else 0
        return True, to_microseconds(datetime.fromisoformat(str(value))) + rest_of_day
    return None


def positions_of(items: Iterable[Item], name: str, dates: bool) -> Floats:
    """Per item, its attribute as a number or a time; NaN where it is not one."""
    is_year = name == "year"  # the item's own, unless it has such an attribute
    found = (
        position_of((item.attributes or {}).get(name, item.year if is_year else None))
        for item in items
    )
    return np.array([at[1] if at and at[0] == dates else np.nan for at in found], np.float64)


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


def _labels(item: Item, name: str) -> Iterable[str]:
    if name == GENRES:
        return item.genres
    if not item.attributes or name not in item.attributes:
        return ()
    value = item.attributes[name]
    return map(spelled, value if isinstance(value, list) else [value])


def spelled(value: object) -> str:
    """An attribute's value as it is written in a URL."""
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")
