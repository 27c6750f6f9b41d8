"""The one evaluator: lists and predictions from the engine, against rows that it has not seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemap.engine import pipeline
from tastemap.engine.pipeline import Context
from tastemap.engine.recommender import Recommender
from tastemap.evaluation.metrics import LIST_LENGTH, ndcg, recall, rmse
from tastemap.models.model import Model
from tastemap.models.packed import PackedRatings
from tastemap.models.scale import Scale
from tastemap.models.user_knn import neighbour_scores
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


Method = Callable[[Context, Sequence[Holdout]], Iterator[tuple[Ranked, Floats]]]
"""Yields each user's candidates, and predicted ratings for their held-out items."""


def make_holdouts(train: Ratings, test: Ratings, scale: Scale) -> list[Holdout]:
    """One for each user in `test`."""
    histories = dict(train[np.isin(train.users, test.user_keys())].histories())
    liked = dict(test[scale.preferences_of(test) > 0].histories())
    return [
        Holdout(histories.get(user, NO_HISTORY), held_out, liked.get(user, NO_HISTORY).items)
        for user, held_out in replace(test, values=scale.comparable(test.values)).histories()
    ]


def on_its_own(model: Model) -> Recommender:
    """A recommender that lists every item that the model was fitted on."""
    return Recommender(Catalogue.of_keys(model.counts > 0), ServingModel(model))


def by_model(context: Context, holdouts: Sequence[Holdout]) -> Iterator[tuple[Ranked, Floats]]:
    candidates = pipeline.personal(context, [holdout.history for holdout in holdouts])
    for (history, held_out, _), ranked in zip(holdouts, candidates, strict=True):
        yield ranked, context.recommender.require_model().model.predict(history, held_out.items)


def by_popularity(context: Context, holdouts: Sequence[Holdout]) -> Iterator[tuple[Ranked, Floats]]:
    for history, held_out, _ in holdouts:
        levels, _ = context.recommender.predict(NO_HISTORY, held_out.items)
        yield pipeline.popular(context, history.seen), levels


def by_neighbours(
    train: Ratings, context: Context, holdouts: Sequence[Holdout]
) -> Iterator[tuple[Ranked, Floats]]:
    model = context.recommender.require_model().model
    everyone = [PackedRatings.of(train).on(model.scale)]
    for history, held_out, _ in holdouts:
        # The user's own row stays in: it adds only to items that they rated, and none is asked.
        own = History(history.items, model.scale.comparable(history.values))
        means = neighbour_scores(own, None, everyone, len(context.recommender.catalogue))
        predicted = np.append(means, np.nan).take(held_out.items, mode="clip")
        predicted = np.where(
            np.isnan(predicted), model.predict(NO_HISTORY, held_out.items), predicted
        )
        yield pipeline.by_neighbours(context, history, means), predicted


def evaluate(
    recommender: Recommender, holdouts: Sequence[Holdout], method: Method = by_model
) -> Evaluation:
    context, lists, predictions = Context(recommender, QUERY), [], []
    for candidates, predicted in method(context, holdouts):
        lists.append(pipeline.rank(context, candidates).keys)
        predictions.append(predicted)
    judged = [
        (keys, each.relevant)
        for keys, each in zip(lists, holdouts, strict=True)
        if len(each.relevant)
    ]
    actual = np.concatenate([holdout.held_out.values for holdout in holdouts])
    valued = ~np.isnan(actual)
    return Evaluation(
        np.array([recall(*pair) for pair in judged]),
        np.array([ndcg(*pair) for pair in judged]),
        len(np.unique(np.concatenate(lists))) / max(int(recommender.catalogue.listed.sum()), 1),
        rmse(np.concatenate(predictions)[valued], actual[valued]) if valued.any() else None,
    )
