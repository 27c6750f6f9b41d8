"""What a list may be filtered by, and the items that pass."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemap.records import DAY, Ints, Mask, to_microseconds

GENRES = ""  # stands for the genres among attribute names, none of which is empty

TEXT_OVERHEAD_BYTES = 64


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


def spelled(value: object) -> str:
    """An attribute's value as it is written in a URL."""
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")
