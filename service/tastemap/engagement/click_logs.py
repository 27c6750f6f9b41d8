"""Logged lists, and whether another order would have earned more on them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tastemap.records import Floats, Ints

CONVERSION_WORTH = 2  # in clicks, on top of the click that it implies
CONFIDENT_Z = 3.0  # strict, because the check is repeated at every scheduled run
# Lower positions also hold worse items, and logs cannot wholly tell the two apart. So only this
# much of the fall is put down to position, which leaves the benefit of the doubt to the old order.
CORRECTED_SHARE = 0.75

Worth = Callable[[Ints, Floats], Floats]


class LoggedList(NamedTuple):
    """`ranks`, `positions` and `rewards` have one entry per shown item, and count from 0."""

    viewer: int
    placement: int
    keys: Ints  # the model's order
    scores: Floats
    ranks: Ints  # each shown item's place in that order
    positions: Ints
    rewards: Floats  # 0, 1 for a click, or 1 + CONVERSION_WORTH


class Gain(NamedTuple):
    """Of one order over another, as a share of what the other earns."""

    share: float
    standard_error: float

    @property
    def is_sure(self) -> bool:
        return self.share > CONFIDENT_Z * self.standard_error


def model_order(keys: Ints, scores: Floats) -> Floats:
    """A `Worth` that changes nothing."""
    return scores


def gain_of(new: Worth, current: Worth, lists: Sequence[LoggedList], propensity: Floats) -> Gain:
    """Compares the DCG of two orders of each list's shown items, with the viewer as the unit.

    A reward is divided by the `propensity` that its position gets (inverse propensity scoring), so
    that neither order gets credit for where an item happened to stand.
    """
    rewarded = [logged for logged in lists if logged.rewards.any()]
    if not rewarded:
        return Gain(0, 0)
    viewers = [logged.viewer for logged in rewarded]
    before, after = (
        np.bincount(viewers, [_dcg(logged, worth, propensity) for logged in rewarded])
        for worth in (current, new)
    )
    # The variance is not centred, which overstates it, so a few viewers never look significant.
    gains, total = after - before, before.sum()
    return Gain(float(gains.sum() / total), float(np.linalg.norm(gains) / total))


def _dcg(logged: LoggedList, worth: Worth, propensity: Floats) -> float:
    order = np.lexsort((logged.ranks, -worth(logged.keys, logged.scores)[logged.ranks]))
    corrected = logged.rewards / propensity[logged.positions] ** CORRECTED_SHARE
    return float(corrected[order] @ (1 / np.log2(np.arange(len(order)) + 2)))
