"""A fit together with honest scores for it, and the check that it is not broken."""

from collections.abc import Mapping

import numpy as np

from tastemap.learning.fitting import fit_model
from tastemap.learning.metrics import LIST_LENGTH, ndcg, recall, rmse
from tastemap.learning.model import Model
from tastemap.learning.settings import Settings
from tastemap.learning.splits import hold_out
from tastemap.records import Floats, History, Ints, Progress, Ratings, no_progress

MIN_USERS = 20


def fit_and_validate(
    ratings: Ratings, settings: Settings, progress: Progress = no_progress
) -> tuple[Model, dict[str, float]]:
    held = hold_out(ratings, 0.2, seed=settings.seed) & np.isin(
        ratings.users, np.unique(ratings.users)[:500]
    )
    scores = score_model(fit_model(ratings[~held], settings), ratings[~held], ratings[held])
    return fit_model(ratings, settings, progress), scores


def score_model(model: Model, train: Ratings, test: Ratings) -> dict[str, float]:
    histories = dict(train.histories())
    rows, predicted = [], []
    for user, unseen in test.histories():
        history = histories[user]
        predicted.append(model.predict(history, unseen.items))
        relevant = unseen.items[model.liking(unseen) > 0]
        if len(relevant):
            lists = [
                _top(s, history) for s in (model.item_scores(history), model.popularity.copy())
            ]
            rows.append([metric(ranked, relevant) for ranked in lists for metric in (recall, ndcg)])
    if len(rows) < MIN_USERS:
        return {}
    names = ("recall", "ndcg", "popular_recall", "popular_ndcg")
    scores = dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True), users=len(rows))
    valued = ~np.isnan(test.values)
    if valued.any():
        scores["rmse"] = rmse(np.concatenate(predicted)[valued], test.values[valued])
    return scores


def why_broken(scores: Mapping[str, float], predecessor: Mapping[str, float]) -> str | None:
    if not scores or not predecessor:
        return None
    lead, before = (each["ndcg"] - each["popular_ndcg"] for each in (scores, predecessor))
    if before > 0.05 and lead < before / 4:
        return f"its lead over popular items fell from {before:.3f} to {lead:.3f} NDCG"
    return None


def _top(scores: Floats, history: History) -> Ints:
    scores[history.items] = -np.inf
    return np.argsort(-scores)[:LIST_LENGTH]
