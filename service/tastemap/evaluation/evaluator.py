"""The one evaluator: lists and predictions from the engine, against rows that it has not seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tastemap.engine import pipeline, sources
from tastemap.engine.pipeline import Context
from tastemap.engine.recommender import Recommender
from tastemap.evaluation.metrics import LIST_LENGTH, ndcg, recall, rmse
from tastemap.models.model import Model
from tastemap.models.scale import Scale
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.lists import ListQuery, Ranked
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import NO_HISTORY, Floats, History, Ints, Ratings

QUERY = ListQuery(LIST_LENGTH)


class Holdout(NamedTuple):
    """One user's part of a validation or test set."""

    history: History
    held_out: History
    relevant: Ints  # the held-out items that they liked


class Evaluation(NamedTuple):
    recalls: Floats  # this and the next: one for each user who has a relevant item
    ndcgs: Floats
    coverage: float
    rmse: float | None


Method = Callable[[Context, Holdout], tuple[Ranked, Floats | None]]
"""Gives a user's candidates and, if it predicts any, ratings for their held-out items."""


def make_holdouts(
    train: Ratings, test: Ratings, scale: Scale, *, new: bool = True
) -> list[Holdout]:
    """One for each user in `test`. If `new`, what they had seen before is not relevant."""
    histories = dict(train[np.isin(train.users, test.user_keys())].histories())
    holdouts = []
    for user, later in test.histories():
        history, liked = (
            histories.get(user, NO_HISTORY),
            later.items[scale.preferences_of(later) > 0],
        )
        if new and history.implied is not None:
            liked = np.setdiff1d(liked, history.seen)
        holdouts.append(
            Holdout(history, History(later.items, scale.comparable(later.values)), liked)
        )
    return holdouts


def on_its_own(model: Model) -> Recommender:
    """A recommender that lists every item that the model was fitted on."""
    return Recommender(Catalogue.of_keys(model.counts > 0), ServingModel(model))


def by_model(context: Context, holdout: Holdout) -> tuple[Ranked, Floats]:
    (history, held_out, _), model = holdout, context.recommender.require_model().model
    return sources.personal(context, history), model.predict(history, held_out.items)


def by_basket(context: Context, holdout: Holdout) -> tuple[Ranked, None]:
    return sources.together(context, holdout.history.items), None


def evaluate(
    recommender: Recommender,
    holdouts: Sequence[Holdout],
    method: Method = by_model,
    query: ListQuery = QUERY,
) -> Evaluation:
    context, listed = Context(recommender, query), np.zeros(len(recommender.catalogue), bool)
    recalls, ndcgs, pairs = [], [], [np.empty((2, 0))]
    for holdout in holdouts:
        candidates, predicted = method(context, holdout)
        listed[keys := pipeline.rank(context, candidates).keys] = True
        if len(holdout.relevant):
            recalls.append(recall(keys, holdout.relevant))
            ndcgs.append(ndcg(keys, holdout.relevant, query.limit))
        if predicted is not None:
            pairs.append(np.stack([predicted, holdout.held_out.values]))
    predicted, actual = np.concatenate(pairs, axis=1)
    valued = ~np.isnan(actual)
    return Evaluation(
        np.array(recalls),
        np.array(ndcgs),
        float(listed.sum() / max(recommender.catalogue.listed.sum(), 1)),
        rmse(predicted[valued], actual[valued]) if valued.any() else None,
    )
