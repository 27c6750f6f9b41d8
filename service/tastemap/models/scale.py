"""What a rating's value means: how much it says for or against an item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tastemap.records import Floats, History, Mask, Ratings

Kind = Literal["ratings", "amounts", "none"]

BARE_PREFERENCE = 1.0  # "watched or bought"
NEUTRAL_SHARE = 0.4  # of the way up the scale: between two and three stars of five
STAR_PREFERENCES = (-0.25, 0.0, 0.6, 1.0)  # at the bottom, at neutral, just above it, at the top
AMOUNT_PREFERENCES = (0.0, 0.5, 1.0)  # of nothing, of the least amount, of a large one
UNCOUNTED_PREFERENCE = 0.25  # among amounts, of the value that stands for "not counted"
STRAY_SHARE = 0.25  # of the scale's length: a value further outside it is a mistake


@dataclass(frozen=True)
class Scale:
    """The defaults are the commonest scale, which serves until the data shows its own."""

    kind: Kind = "none"
    low: float = 1.0  # predictions stay between these two
    high: float = 5.0
    unrated: float | None = None  # a value that stands for "seen, but not rated"
    declared: bool = False  # a declared range of ratings takes every value below it for unrated

    @property
    def bottom(self) -> float:
        if self.declared:
            return self.low
        # Data that holds only fours and fives is still on a scale that starts at one.
        bottom = min(self.low, 1.0) if self.high > 1 else self.low
        return bottom if bottom < self.high else bottom - max(1.0, abs(self.high))

    @property
    def neutral(self) -> float:
        bottom = self.bottom
        return 0.0 if bottom < 0 < self.high else bottom + NEUTRAL_SHARE * (self.high - bottom)

    def preferences(self, values: Floats) -> Floats:
        """Piecewise linear in the value, and flat beyond both ends of the scale."""
        preferences = np.interp(values, *self._curve).astype(np.float32)
        preferences[np.isnan(values)] = BARE_PREFERENCE
        if self.unrated is not None or self.declared:
            amounts = self.kind == "amounts"
            preferences[self.is_unrated(values)] = (
                UNCOUNTED_PREFERENCE if amounts else BARE_PREFERENCE
            )
        return preferences

    def preferences_of(self, rows: History | Ratings) -> Floats:
        """Of ratings and interactions together."""
        rated = self.preferences(rows.values)
        return (
            rated if rows.implied is None else np.where(np.isnan(rows.implied), rated, rows.implied)
        )

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        if self.kind == "amounts":
            large = max(NEUTRAL_SHARE * self.high, 2 * self.low)
            return np.array([0, self.low, large]), np.array(AMOUNT_PREFERENCES)
        neutral = self.neutral
        knots = [self.bottom, neutral, neutral + (self.high - neutral) / 6, self.high]
        return np.array(knots), np.array(STAR_PREFERENCES)

    def is_unrated(self, values: Floats) -> Mask:
        if self.declared and self.kind == "ratings":
            return values < self.low
        return np.asarray(values == (np.nan if self.unrated is None else self.unrated))

    def is_stray(self, values: Floats) -> Mask:
        """A stray value counts in its own user's lists, as the scale's end, and nowhere else."""
        if self.kind == "amounts":  # any size is a real purchase
            outside = values < 0
        else:
            margin = STRAY_SHARE * (self.high - self.bottom)
            highest = self.high + margin
            if not self.declared and self.high >= 0:  # the first person to give top marks
                highest = max(highest, 5 if self.high > 1 else 1)
            outside = (values < self.bottom - margin) | (values > highest)
        return np.asarray(outside & ~self.is_unrated(values))

    def comparable(self, values: Floats) -> Floats:
        """The values that may be averaged with others', and NaN for the rest."""
        kept = np.minimum(values, self.high) if self.kind == "amounts" else values
        return np.where(self.is_unrated(values) | self.is_stray(values), np.nan, kept)

    def __str__(self) -> str:
        how = "Values are declared to be" if self.declared else "Values are read as"
        if self.kind == "none":
            return "Rows have no values, so each counts fully for its item."
        if self.kind == "amounts":
            text = f"{how} amounts, such as quantities: each counts for its item, none against."
        else:
            text = (
                f"{how} ratings from {self.bottom:g} to {self.high:g}: one below "
                f"{self.neutral:g} counts against its item, and one above that for it."
            )
        if self.declared and self.kind == "ratings":
            return f"{text} A value below {self.low:g} means seen, but not rated."
        if self.unrated is None:
            return text
        return f"{text} {self.unrated:g} means seen, but not rated."
