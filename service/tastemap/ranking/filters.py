"""What a list may be filtered by, and the index from a genre or an attribute to its items."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemap.records import Ints, Item, Mask

GENRES = ""  # stands for the genres among attribute names, none of which is empty

TEXT_OVERHEAD_BYTES = 64

Postings = dict[str, frozenset[int]]  # from a genre or an attribute's value to the items with it


class Filters(NamedTuple):
    """An item must pass each filter that is set, by having any one of its values."""

    genres: tuple[str, ...] = ()
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    min_year: int | None = None
    max_year: int | None = None
    candidates: tuple[str, ...] | None = None

    def size(self) -> int:
        """Roughly the bytes that it holds."""
        groups = [self.genres, self.candidates or (), *(values for _, values in self.attributes)]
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
        return len(self.keys) * 4 <= len(self.mask)


def postings_of(items: Iterable[Item], name: str) -> Postings:
    keys = defaultdict(list)
    for item in items:
        for label in _labels(item, name):
            keys[label].append(item.key)
    return {label: frozenset(found) for label, found in keys.items()}


def updated(postings: Postings, removed: Postings, added: Postings) -> Postings:
    nothing = frozenset[int]()
    return postings | {
        label: postings.get(label, nothing) - removed.get(label, nothing)
        | added.get(label, nothing)
        for label in removed | added
    }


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
