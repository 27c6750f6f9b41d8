"""The fit of predicted ratings: variational Bayesian PCA on the rows that have a value.

Which items someone chose to rate says much about how they rate, so each user's and item's prior
mean is regressed on an SVD of the bare pattern. The main SVD would leak the values.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from tastemap.models.matrix import InteractionMatrix, Sparse, sparse_matmul
from tastemap.models.parallel import on_every_core
from tastemap.models.ratings.posterior import (
    BELIEF_SIZE,
    RANK,
    V_SIZE,
    Beliefs,
    gather_evidence,
    user_noise,
)
from tastemap.models.ratings.predictor import Predictor, describe_counts, features
from tastemap.models.svd import rough_sample, truncated_svd
from tastemap.models.vectors import unit_rows
from tastemap.progress import Progress, no_progress
from tastemap.records import Floats

PATTERN_DIMENSIONS = 48
PATTERN_ITERATIONS = 4
FEATURE_POWER = 0.15  # of each variance: the regression leans a little on the strong directions
FEATURE_RIDGE = 1.5
SWEEPS = 14
LARGE_DATA_SWEEPS = 6  # most of the gain, where each sweep takes seconds
LARGE_DATA_RATINGS = 2_000_000
SOLVED_AT_ONCE = 1_000  # their matrices stay in the processor's cache
FIRST_VARIANCE = 0.1
FIRST_NOISE = 0.7
LEAST_VARIANCE = 1e-3  # keeps every solve well posed when the ratings can be fitted exactly


@dataclass(frozen=True)
class _Prior:
    weights: Floats  # features × BELIEF_SIZE
    precision: Floats


def fit_predictor(
    interactions: InteractionMatrix, values: Floats, seed: int, progress: Progress = no_progress
) -> Predictor:
    valued = ~np.isnan(values)
    mean = float(values.mean(where=valued, dtype=np.float64))
    deviation = float(values.std(where=valued, dtype=np.float64)) or 1.0

    pattern = interactions.matrix(np.ones(len(values), np.float32))
    svd = truncated_svd(pattern, PATTERN_DIMENSIONS, PATTERN_ITERATIONS, seed)
    variances = svd.variances / svd.variances[0]
    item_profiles = svd.directions * variances**FEATURE_POWER
    user_profiles = unit_rows(sparse_matmul(pattern, item_profiles * svd.item_scales[:, None]))
    item_profiles *= np.sqrt(len(item_profiles) / np.square(item_profiles).sum())
    count_range = describe_counts(interactions.user_counts)

    moments, user_prior, noise = _alternate(
        pattern if valued.all() else interactions.matrix(valued.astype(np.float32)),
        interactions.matrix(np.where(valued, (values - mean) / deviation, 0)),
        features(user_profiles, interactions.user_counts, count_range),
        features(
            item_profiles, interactions.item_counts, describe_counts(interactions.item_counts)
        ),
        seed,
        progress,
    )
    audiences = svd.directions * np.sqrt(variances)
    return Predictor(
        standard=np.array([mean, deviation, noise]),
        moments=interactions.by_key(moments),
        audiences=interactions.by_key(unit_rows(audiences)),
        audience_lengths=interactions.by_key(np.linalg.norm(audiences, axis=1) * svd.item_scales),
        profile_scales=variances ** (FEATURE_POWER - 0.5),
        count_range=count_range,
        prior_weights=user_prior.weights,
        prior_precision=user_prior.precision,
    )


def _alternate(
    seen: Sparse,
    values: Sparse,
    user_features: Floats,
    item_features: Floats,
    seed: int,
    progress: Progress,
) -> tuple[Floats, _Prior, float]:
    """Update users, then items, in turn. Yields the items' moments, the users' prior, the noise."""
    shared_noise = FIRST_NOISE
    user_prior, item_prior = _first_prior(user_features), _first_prior(item_features)
    item_moments = _first_beliefs(item_features, seed).moments()

    sweeps = SWEEPS if seen.nnz < LARGE_DATA_RATINGS else LARGE_DATA_SWEEPS
    # On large data, a sample of the users brings the items close, and the last sweeps finish them.
    everyone = seen, values, user_features
    stages = {0: everyone}
    if (sample := rough_sample(seen, np.random.default_rng(seed))) is not None:
        stages = {0: (seen[sample], values[sample], user_features[sample]), sweeps - 2: everyone}
    for sweep in range(sweeps):
        if sweep in stages:
            seen, values, user_features = stages[sweep]
            counts, squares = seen.sum(axis=1), values.power(2).sum(axis=1)
            noise: Floats = np.full(len(counts), shared_noise, np.float32)
        user_moments, errors, user_prior = _update(
            (seen, values, squares), item_moments, user_features, user_prior, noise
        )
        shared_noise = max(float(errors.sum() / counts.sum()), LEAST_VARIANCE)
        noise = user_noise(errors, counts, shared_noise)

        # Each user's noise goes into their moments, so the items' own is 1.
        user_moments /= noise[:, None]
        ones = np.ones(len(item_features), np.float32)
        item_moments, _, item_prior = _update(
            (seen.T, values.T, None), user_moments, item_features, item_prior, ones
        )
        progress("Learning to predict ratings", (sweep + 1) / sweeps)
    return item_moments, user_prior, shared_noise


def _update(
    ratings: tuple[Sparse | csc_array, Sparse | csc_array, Floats | None],
    others: Floats,
    described: Floats,
    prior: _Prior,
    noise: Floats,
) -> tuple[Floats, Floats, _Prior]:
    """One side's moments and squared errors, and the prior that best explains it (empirical Bayes).

    `ratings` is who rated what, the values, and the sums of their squares if errors are wanted.
    `others` are the other side's moments.
    """
    seen, values, squares = ratings
    moments, weighted = sparse_matmul(seen, others), sparse_matmul(values, others[:, :V_SIZE])
    means, errors = described @ prior.weights, np.zeros(len(noise), np.float32)

    def solve(first: int) -> Floats:
        own = slice(first, first + SOLVED_AT_ONCE)
        evidence = gather_evidence(
            moments[own], weighted[own], (errors if squares is None else squares)[own]
        )
        beliefs = evidence.beliefs(means[own], prior.precision, noise[own])
        if squares is not None:
            errors[own] = evidence.squared_errors(beliefs)
        means[own], moments[own] = beliefs.means, beliefs.moments()
        return np.asarray(beliefs.covariances.sum(axis=0))

    spread = np.sum(on_every_core(solve, range(0, len(noise), SOLVED_AT_ONCE)), axis=0)
    gram = described.T @ described + FEATURE_RIDGE * np.eye(described.shape[1])
    weights = np.linalg.solve(gram, described.T @ means).astype(np.float32)
    misses = means - described @ weights
    covariance = (misses.T @ misses + spread) / len(misses)
    precision = np.linalg.inv(covariance + LEAST_VARIANCE**2 * np.eye(BELIEF_SIZE))
    return moments, errors, _Prior(weights, precision.astype(np.float32))


def _first_prior(described: Floats) -> _Prior:
    weights = np.zeros((described.shape[1], BELIEF_SIZE), np.float32)
    return _Prior(weights, np.eye(BELIEF_SIZE, dtype=np.float32) / FIRST_VARIANCE)


def _first_beliefs(item_features: Floats, seed: int) -> Beliefs:
    """Factors start at the pattern's main directions, with noise for where it has too few."""
    shape = (len(item_features), BELIEF_SIZE)
    means = 0.03 * np.random.default_rng(seed).standard_normal(shape, np.float32)
    directions = item_features[:, 1:-3][:, :RANK]
    means[:, 1 : 1 + directions.shape[1]] += 1.2 * directions
    return Beliefs(means, np.zeros((*shape, BELIEF_SIZE), np.float32))
