"""A network with one hidden layer that says what each of a list's best items is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from tastemap.engagement.item_columns import ItemColumns
from tastemap.models.arrays import NOT_STORED, UNPREFIXED, from_arrays
from tastemap.records import Floats, Ints, Item

TASTE_ITEMS = 3  # the model's first picks, whose vectors stand for the viewer's taste
RANK_TRUST = 0.25  # a penalty on low ranks, as the logs say little about items seldom shown


@dataclass(frozen=True, eq=False)
class Reranker:
    """The first layer is multiplied out per item key, so a request only adds up rows.

    It keeps its own copy of what it needs from the model, and so outlives refits. The last row of
    each table is for newer keys.
    """

    columns: ItemColumns = field(metadata=UNPREFIXED)
    column_weights: Floats  # columns × units
    learned: Floats  # items × units: the bias, and what an item's vector and past clicks add
    tastes: Floats  # items × units: what an item adds as one of the first picks
    score_weights: Floats  # units
    output_weights: Floats  # units
    # items × units: `learned`, plus what the item's columns add as they stand now
    inputs: Floats = field(metadata=NOT_STORED)

    def __call__(self, keys: Ints, scores: Floats) -> Floats:
        """In proportion to expected clicks and conversions. Takes the model's best, in order."""
        units = self.inputs.take(keys, axis=0, mode="clip")
        units += np.add.reduce(self.tastes.take(keys[:TASTE_ITEMS], axis=0, mode="clip"))
        units += shortfalls(scores)[:, None] * self.score_weights
        logs = np.maximum(units, 0, out=units) @ self.output_weights + _log_trust(len(keys))
        worth: Floats = np.exp(logs)
        return worth

    def with_items(self, changed: Sequence[Item]) -> Self:
        """Their rows are written in place, so that an edit does not copy every item's."""
        keys = np.array([item.key for item in changed], np.intp)
        inputs = self.inputs
        if (growth := int(keys.max(initial=0)) + 2 - len(inputs)) > 0:
            inputs = np.pad(inputs, [(0, growth), (0, 0)], mode="edge")
        learned = self.learned.take(keys, axis=0, mode="clip")
        inputs[keys] = learned + self.columns(changed) @ self.column_weights
        return replace(self, inputs=inputs)

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], items: Sequence[Item]) -> Self:
        return from_arrays(cls, {**arrays, "inputs": arrays["learned"].copy()}).with_items(items)


def shortfalls(scores: Floats) -> Floats:
    """How far each score is below the first, from 0 to −1: the same for models of any scale."""
    top = float(scores[0])
    return np.maximum((scores - top) / (abs(top) or 1), -1)


@cache
def _log_trust(length: int) -> Floats:
    """In double precision, which leaves room for the exponential of any output."""
    return -RANK_TRUST * np.log(np.arange(length, dtype=np.float64) + 2)
