"""The default recipe's personal scores: each candidate's odds of being wanted next."""

from dataclasses import dataclass

import numpy as np

from tastemap.models.auto import kernels
from tastemap.models.auto.columns import SUMS, WIDTH
from tastemap.models.auto.network import Network
from tastemap.models.auto.signals import Signals
from tastemap.models.scorer import TIE_BREAK, Taste
from tastemap.records import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Ranker:
    signals: Signals
    knees: Floats  # per signal: where its squashing sets in
    new: Network  # for lists of what is new to the person
    again: Network  # for lists that may hold what they have seen

    def candidates(self, taste: Taste, allowed: Mask, left_out: Ints) -> tuple[Ints, Floats]:
        rows, _ = self.signals.rows(taste)
        keys = self.signals.candidates(rows, taste.seen, allowed, left_out)
        return keys, self.scores(taste, self.signals.describe(rows, keys))

    def rough_scores(self, taste: Taste) -> Floats:
        """The fixed sum that picks candidates, and then popularity."""
        popular, scores = self.signals.popular, np.zeros(len(self.signals.lifts), np.float32)
        scores[popular] = np.linspace(TIE_BREAK, 0, len(popular), endpoint=False)
        keys, sums = self.signals.linked(self.signals.rows(taste)[0])
        scores[keys] += sums
        return scores

    def terms(self, taste: Taste, items: Ints) -> Floats:
        """How far each score would fall without a row's part in the signals."""
        (rows, order), (keys, columns) = self.signals.rows(taste), np.unique_inverse(items)
        keys, summed = keys.astype(np.int32), np.arange(WIDTH) < len(SUMS)
        inputs = self.signals.describe(rows, keys)
        without = inputs - self.signals.describe_each_row(rows, keys) * summed
        lower = self.scores(taste, without.reshape(-1, WIDTH)).reshape(without.shape[:2])
        terms = np.zeros((len(order), len(keys)), np.float32)
        terms[order[rows.first :]] = self.scores(taste, inputs) - lower
        return terms[:, columns]

    def scores(self, taste: Taste, inputs: Floats) -> Floats:
        """`inputs` is candidates × `columns.NAMES`, and is overwritten."""
        network = self.new if taste.seen == "exclude" else self.again
        return kernels.odds(inputs, self.knees, network.weights)
