"""What a recipe's personal scores must offer."""

from typing import Literal, NamedTuple, Protocol

import numpy as np

from tastemap.records import Floats, History, Ints, Mask

TIE_BREAK = 1e-6  # the most that popularity adds to a score

Seen = Literal["exclude", "include", "only"]


class Taste(NamedTuple):
    """A history of items that the model knows, with each row's preference weight."""

    history: History
    preferences: Floats
    seen: Seen = "exclude"  # what the list does with the items that they have seen


class Scorer(Protocol):
    def candidates(self, taste: Taste, allowed: Mask, left_out: Ints) -> tuple[Ints, Floats]:
        """The few items that may top a list, with scores above 0. They come before all others."""

    def rough_scores(self, taste: Taste) -> Floats:
        """A fresh array with a score for every item key, which orders the others."""

    def terms(self, taste: Taste, items: Ints) -> Floats:
        """History × items: how far each row lifts each item's score."""


def tie_break(popularity: Floats) -> Floats:
    """A trace of popularity, to order the items that nothing speaks for."""
    return np.asarray(TIE_BREAK * popularity / (np.abs(popularity).max() or 1), np.float32)


NO_CANDIDATES: tuple[Ints, Floats] = np.empty(0, np.int32), np.empty(0, np.float32)
