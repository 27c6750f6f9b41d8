"""Predicted ratings: a user is folded into Bayesian PCA, and their residuals are smoothed."""

from dataclasses import dataclass

import numpy as np

from tastemap.models.ratings.posterior import V_SIZE, expected_ratings, gather_evidence, user_noise
from tastemap.models.vectors import unit_rows
from tastemap.records import Floats, History, Ints

LEVEL_PRIOR_RATINGS = 1  # of the overall mean, added to a user's own
KERNEL_SHARPNESS = 5.0
KERNEL_NOISE = 2.0  # the variance of a residual's noise, over that of its smooth part
KERNEL_ROWS = 500  # the smoothing solve is cubic in the rows that it uses


@dataclass(frozen=True)
class Predictor:
    """Per-item arrays are indexed by key."""

    standard: Floats  # the ratings' mean and standard deviation, and the shared noise variance
    moments: Floats  # items × moments: see `posterior`
    audiences: Floats  # items × dimensions, unit: who rates the item, whatever they give it
    audience_lengths: Floats  # items: the weight of each in a user's profile
    profile_scales: Floats  # dimensions
    count_range: Floats  # of users' log counts: see `describe_counts`
    prior_weights: Floats  # features × BELIEF_SIZE: a user's prior mean from their features
    prior_precision: Floats  # BELIEF_SIZE × BELIEF_SIZE

    def user_level(self, values: Floats) -> float:
        """What to expect of the user for an item that nothing is known about."""
        values = values[~np.isnan(values)]
        total = values.sum() + LEVEL_PRIOR_RATINGS * self.standard[0]
        return float(total / (len(values) + LEVEL_PRIOR_RATINGS))

    def predict(self, history: History, items: Ints, *, rough: bool = False) -> Floats:
        """For items, in the history and wanted, that the fit has seen."""
        mean, deviation, _ = self.standard.tolist()
        valued = np.flatnonzero(~np.isnan(history.values))
        valued = valued[np.argsort(history.items[valued])]
        rated = history.items[valued]
        values = ((history.values[valued] - mean) / deviation).astype(np.float32)
        moments = self.moments[rated]

        belief = self._fold_in(moments, values, self._prior_mean(history.items))
        predicted = expected_ratings(belief, self.moments[items, :V_SIZE])
        if not rough:
            predicted += self._smooth(rated, values - expected_ratings(belief, moments), items)
        return np.asarray(mean + deviation * predicted.astype(np.float64))

    def _prior_mean(self, items: Ints) -> Floats:
        profile = self.audience_lengths[items] @ self.audiences[items] * self.profile_scales
        count = len(items) or np.exp(self.count_range[0])  # a stranger is an average user
        described = features(unit_rows(profile[None]), np.array([count]), self.count_range)
        return described @ self.prior_weights

    def _fold_in(self, moments: Floats, values: Floats, prior_mean: Floats) -> Floats:
        """The user's mean belief: solved at the shared noise level, then again at their own."""
        evidence = gather_evidence(
            moments.sum(axis=0)[None], values[None] @ moments[:, :V_SIZE], values[None] @ values
        )
        first = evidence.beliefs(prior_mean, self.prior_precision, self.standard[2:])
        noise = user_noise(evidence.squared_errors(first), np.array(len(values)), self.standard[2])
        return np.asarray(evidence.beliefs(prior_mean, self.prior_precision, noise).means[0])

    def _smooth(self, rated: Ints, residuals: Floats, items: Ints) -> Floats:
        """Gaussian process regression of the residuals, among items with like audiences."""
        step = len(rated) // KERNEL_ROWS + 1
        known = self.audiences[rated[::step]]
        covariance = _kernel(known, known) + KERNEL_NOISE * np.eye(len(known), dtype=np.float32)
        return _kernel(self.audiences[items], known) @ np.linalg.solve(
            covariance, residuals[::step]
        )


def describe_counts(counts: Ints) -> Floats:
    """The mean, standard deviation, least and greatest of their logarithms."""
    logs = np.log(counts)
    return np.array([logs.mean(), max(logs.std(), 0.1), logs.min(), logs.max()])


def features(profiles: Floats, counts: Ints, count_range: Floats) -> Floats:
    """What a prior mean is regressed on: who rates what, how much, and a constant."""
    mean, deviation, least, greatest = count_range
    size = (np.clip(np.log(counts), least, greatest) - mean) / deviation
    return np.column_stack([profiles, size, size**2 / 2, np.full(len(size), 3)]).astype(np.float32)


def _kernel(left: Floats, right: Floats) -> Floats:
    return np.exp(KERNEL_SHARPNESS * (left @ right.T - 1))
