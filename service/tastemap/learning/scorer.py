"""A score for every item from one history."""

from dataclasses import dataclass

import numpy as np

from tastemap.records import Floats, Ints


@dataclass(frozen=True)
class Scorer:
    factors: Floats
    tie_break: Floats

    def scores(self, items: Ints, likings: Floats) -> Floats:
        return np.asarray(self.factors @ (likings @ self.factors[items]) + self.tie_break)

    def terms(self, items: Ints, likings: Floats, targets: Ints) -> Floats:
        return np.asarray(likings[:, None] * self.factors[items] @ self.factors[targets].T)
