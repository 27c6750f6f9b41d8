"""Predicted ratings: a user is folded into Bayesian PCA with one small solve."""

from dataclasses import dataclass

import numpy as np

from tastemap.records import Floats, History, Ints


@dataclass(frozen=True)
class Predictor:
    levels: Floats
    mean: Floats

    def predict(self, history: History, items: Ints) -> Floats:
        valued = ~np.isnan(history.values)
        offset = (history.values - self.levels[history.items])[valued].sum() / (valued.sum() + 3)
        known = (items >= 0) & (items < len(self.levels))
        return np.asarray(np.where(known, self.levels[items * known], self.mean) + offset)
