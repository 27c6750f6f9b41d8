"""One side of variational Bayesian PCA: what a set of ratings says about whoever they belong to.

A standardised rating is user bias + item bias + user factors · item factors + noise. Each user and
item has a Gaussian belief about its [bias, factors]. The other side needs only its *moments*: the
upper triangle of E[v·vᵀ] for v = [1, factors, bias], whose first row is E[v] itself.
"""

from dataclasses import dataclass

import numpy as np

from tastemap.models.ratings.inverses import inverses
from tastemap.records import Floats

RANK = 12
BELIEF_SIZE = RANK + 1
V_SIZE = RANK + 2
NOISE_PRIOR_RATINGS = 60  # a user's own noise level counts as much as everyone's after this many

_ROWS, _COLUMNS = np.triu_indices(V_SIZE)
_UNPACK = np.zeros((V_SIZE, V_SIZE), np.intp)
_UNPACK[_ROWS, _COLUMNS] = _UNPACK[_COLUMNS, _ROWS] = np.arange(len(_ROWS))
_BIAS_LAST = np.roll(np.arange(BELIEF_SIZE), -1)


@dataclass(frozen=True)
class Beliefs:
    means: Floats  # n × BELIEF_SIZE
    covariances: Floats  # n × BELIEF_SIZE × BELIEF_SIZE

    def second_moments(self) -> Floats:
        return self.covariances + self.means[:, :, None] * self.means[:, None, :]

    def moments(self) -> Floats:
        """n × the entries of that upper triangle."""
        rows, columns = _BIAS_LAST[_ROWS[V_SIZE:] - 1], _BIAS_LAST[_COLUMNS[V_SIZE:] - 1]
        ones = np.ones((len(self.means), 1), np.float32)
        seconds = self.covariances[:, rows, columns] + self.means[:, rows] * self.means[:, columns]
        return np.hstack([ones, self.means[:, _BIAS_LAST], seconds])


@dataclass(frozen=True)
class Evidence:
    """The normal equations of n least-squares problems, in expectation over the other side."""

    grams: Floats  # n × BELIEF_SIZE × BELIEF_SIZE
    pulls: Floats  # n × BELIEF_SIZE
    squares: Floats  # n: the squared error of a belief that is all zero

    def beliefs(self, prior_means: Floats, prior_precision: Floats, noise: Floats) -> Beliefs:
        """The posterior, given each problem's noise variance."""
        precisions = self.grams / noise[:, None, None] + prior_precision
        covariances = inverses(np.ascontiguousarray(precisions, np.float32))
        pulls = self.pulls / noise[:, None] + prior_means @ prior_precision
        return Beliefs(np.einsum("nij,nj->ni", covariances, pulls), covariances)

    def squared_errors(self, beliefs: Beliefs) -> Floats:
        spread = np.einsum("nij,nij->n", self.grams, beliefs.second_moments())
        errors: Floats = self.squares - 2 * (self.pulls * beliefs.means).sum(axis=1) + spread
        return np.maximum(errors, 0)


def gather_evidence(moments: Floats, weighted_means: Floats, squares: Floats) -> Evidence:
    """From sums over each one's ratings: of the moments, of rating × E[v], and of rating²."""
    return Evidence(
        grams=moments.take(_UNPACK[:-1, :-1], axis=1),
        pulls=weighted_means[:, :-1] - moments[:, _UNPACK[-1, :-1]],
        squares=squares - 2 * weighted_means[:, -1] + moments[:, -1],
    )


def user_noise(squared_errors: Floats, counts: Floats, shared_noise: float) -> Floats:
    return (squared_errors + NOISE_PRIOR_RATINGS * shared_noise) / (counts + NOISE_PRIOR_RATINGS)


def expected_ratings(belief: Floats, moments: Floats) -> Floats:
    """Standardised, for one mean belief and the moments of each of the other side."""
    return np.asarray(moments[:, :BELIEF_SIZE] @ belief + moments[:, BELIEF_SIZE])
