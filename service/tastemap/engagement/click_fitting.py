"""Fits rerankers to logged lists: a logistic baseline and a small neural network.

Both learn from weighted rows. Every shown item is a negative, weighted by the propensity that its
position gets, and a clicked one is also a positive, weighted by its reward. The fitted odds are
then the reward to expect at equal propensity, which corrects for position.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from tastemap.engagement.click_logs import LoggedList
from tastemap.engagement.item_columns import ItemColumns
from tastemap.engagement.reranker import TASTE_ITEMS, Reranker, shortfalls
from tastemap.models.model import Model
from tastemap.records import Floats, Ints, Item

DIMENSIONS = 16  # of the model's vectors, strongest first
UNITS = 16
NEGATIVES = 150_000  # a sample of this many stands for the rest
PENALTY = 20.0  # on squared weights, for both kinds
BATCH_ROWS, STEPS, MOST_EPOCHS = 512, 4_000, 60
FOLDS = 5
PRIOR_CLICKS = 8  # an item's own click rate gets half weight once this many were expected
PLACEMENTS = 20  # the busiest get a level of their own
POSITION_OCTAVES = 7  # propensity is fitted at positions 1, 2, 4 … 128, with straight lines between
LEAST_PROPENSITY = 0.05
SCORE_SCALE = 4  # the score is trusted most, so its weight is penalised least

Layers = tuple[Floats, Floats, Floats]  # inputs × units, the units' biases, the output's weights


@dataclass(frozen=True)
class _Shown:
    """Logged lists as one row per shown item."""

    keys: Ints
    first_picks: Ints  # rows × TASTE_ITEMS; key 0 where a list had fewer
    shortfalls: Floats
    positions: Ints
    placements: Ints
    viewers: Ints
    rewards: Floats

    @classmethod
    def of(cls, lists: Sequence[LoggedList]) -> _Shown:
        lengths = [len(each.ranks) for each in lists]
        picks = [[*each.keys[:TASTE_ITEMS], *[0] * TASTE_ITEMS][:TASTE_ITEMS] for each in lists]
        return cls(
            np.concatenate([each.keys[each.ranks] for each in lists]),
            np.repeat(picks, lengths, axis=0),
            np.concatenate([shortfalls(each.scores)[each.ranks] for each in lists]),
            np.concatenate([each.positions for each in lists]),
            np.repeat([each.placement for each in lists], lengths),
            np.repeat([each.viewer for each in lists], lengths),
            np.concatenate([each.rewards for each in lists]),
        )


def fit_rerankers(
    lists: Sequence[LoggedList], items: Sequence[Item], model: Model
) -> tuple[dict[str, Reranker], Floats]:
    """Each kind by name, and the propensity that each position gets. `items` is indexed by key."""
    shown = _Shown.of(lists)
    columns = ItemColumns.common_to([items[key] for key in np.unique(shown.keys).tolist()])
    traits = _traits(model, len(items) + 1)
    tastes = traits[:, :-1] / TASTE_ITEMS

    clicked = np.flatnonzero(shown.rewards)
    sample = np.random.default_rng(0).permutation(len(shown.keys))[:NEGATIVES]
    rows = np.concatenate([clicked, sample])
    positive = np.arange(len(rows)) < len(clicked)
    blocks = [
        columns(items)[shown.keys[rows]].toarray(),
        tastes[shown.first_picks[rows]].sum(axis=1),
        shown.shortfalls[rows, None] * SCORE_SCALE,
        traits[shown.keys[rows]],
    ]
    propensity, exposures, expected = _explain_clicks(shown, rows, positive, np.hstack(blocks))
    records, held_out = _item_records(shown, rows, positive, expected, len(traits))
    inputs = np.hstack([*blocks, held_out[:, None]], dtype=np.float32)
    weights = _balanced(np.where(positive, shown.rewards[rows], exposures), positive)

    def assembled(layers: Layers) -> Reranker:
        first, biases, output = layers
        ends = np.cumsum([block.shape[1] for block in blocks[:-1]])
        of_columns, of_tastes, of_score, of_items = np.split(first, ends)
        arrays = {
            "column_weights": of_columns,
            "learned": np.column_stack([traits, records]) @ of_items + biases,
            "tastes": tastes @ of_tastes,
            "score_weights": of_score[0] * SCORE_SCALE,
            "output_weights": output,
        }
        compact = {name: array.astype(np.float32) for name, array in arrays.items()}
        return Reranker.load(compact | vars(columns), items)

    kinds = {"logistic": _fit_logistic, "network": _fit_network}
    fitted = {name: assembled(fit(inputs, positive, weights)) for name, fit in kinds.items()}
    return fitted, propensity


def _traits(model: Model, size: int) -> Floats:
    """Keys × (dimensions + 1): each item's vector and log popularity. Zero where it is unrated."""
    rated = np.flatnonzero(model.counts[: size - 1])
    raw = np.column_stack([model.vectors[rated, :DIMENSIONS], np.log(model.counts[rated])])
    traits = np.zeros((size, raw.shape[1]), np.float32)
    traits[rated] = (raw - raw.mean(axis=0)) / (raw.std(axis=0) + 1e-6) / np.sqrt(DIMENSIONS)
    return traits


def _explain_clicks(
    shown: _Shown, rows: Ints, positive: np.ndarray, inputs: Floats
) -> tuple[Floats, Floats, Floats]:
    """Splits clicks into what the place earns and what the item does, by logistic regression.

    Gives the propensity per position, and per row its place's share and its clicks to expect.
    """
    octaves = np.log2(np.arange(shown.positions.max() + 1) + 1)[:, None]
    steps = (octaves - np.arange(POSITION_OCTAVES)).clip(0, 1) * SCORE_SCALE
    busiest = np.argsort(-np.bincount(shown.placements))[:PLACEMENTS]
    places = np.hstack([steps[shown.positions[rows]], shown.placements[rows, None] == busiest])
    everything = np.hstack([places, inputs], dtype=np.float32)
    fit = _logistic(everything, positive, _balanced(np.ones(len(rows)), positive))
    of_places = fit.coef_[0, : places.shape[1]]
    propensity = np.exp(steps @ of_places[:POSITION_OCTAVES]).clip(LEAST_PROPENSITY)
    return propensity, np.exp(places @ of_places), np.exp(fit.decision_function(everything))


def _item_records(
    shown: _Shown, rows: Ints, positive: np.ndarray, expected: Floats, size: int
) -> tuple[Floats, Floats]:
    """The log of each item's rewards over what was expected of it: appeal that no column shows.

    Gives one per key, and one per row that leaves out the row's own fold of viewers.
    """
    keys, folds = shown.keys[rows], shown.viewers[rows] % FOLDS
    rewards = shown.rewards[rows] * positive / shown.rewards[rows][positive].mean()
    expected = expected * ~positive * positive.sum() / expected[~positive].sum()
    got, due = (
        np.bincount(keys * FOLDS + folds, values, size * FOLDS).reshape(size, FOLDS)
        for values in (rewards, expected)
    )
    all_got, all_due = got.sum(axis=1) + PRIOR_CLICKS, due.sum(axis=1) + PRIOR_CLICKS
    held_out = (all_got[keys] - got[keys, folds]) / (all_due[keys] - due[keys, folds])
    return np.log(all_got / all_due), np.log(held_out)


def _balanced(weights: Floats, positive: np.ndarray) -> Floats:
    """Each class sums to the number of clicks, so that the penalty is weighed against those."""
    totals = np.where(positive, weights[positive].sum(), weights[~positive].sum())
    balanced: Floats = weights / totals * positive.sum()
    return balanced


def _logistic(inputs: Floats, positive: np.ndarray, weights: Floats) -> LogisticRegression:
    return LogisticRegression(alpha=PENALTY, solver="newton-cholesky").fit(
        inputs, positive, weights
    )


def _fit_logistic(inputs: Floats, positive: np.ndarray, weights: Floats) -> Layers:
    """As a network, so that one piece of code serves both: x = max(x, 0) − max(−x, 0)."""
    signs = np.array([1.0, -1.0])
    return _logistic(inputs, positive, weights).coef_.T * signs, np.zeros(2), signs


def _fit_network(inputs: Floats, positive: np.ndarray, weights: Floats) -> Layers:
    batch = min(BATCH_ROWS, len(inputs))
    network = MLPClassifier(
        [UNITS],
        alpha=PENALTY * batch / len(inputs),  # scikit-learn applies it to each batch in full
        batch_size=batch,
        learning_rate_init=0.003,
        max_iter=min(STEPS * batch // len(inputs) + 1, MOST_EPOCHS),
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(inputs, positive, sample_weight=weights)
    return network.coefs_[0], network.intercepts_[0], network.coefs_[1][:, 0]
