"""Scores a model beside three baselines, through the serving code, on rows none has seen."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tastemap.errors import InputError
from tastemap.files.options import NO_OPTIONS, ReadOptions
from tastemap.files.ratings import read_ratings
from tastemap.jobs.fitting import (
    TrainingData,
    load_training_data,
    settings_for,
    with_content,
)
from tastemap.jobs.live import load_recommender
from tastemap.learning.fitting import fit_model
from tastemap.learning.metrics import LIST_LENGTH, ndcg, recall, rmse
from tastemap.learning.neighbours import neighbour_scores
from tastemap.learning.packed import PackedRatings
from tastemap.learning.scale import Scale
from tastemap.learning.settings import Settings
from tastemap.learning.splits import hold_out
from tastemap.progress import Progress, no_progress, part_of
from tastemap.ranking.fitted import Fitted
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.recommender import Recommender
from tastemap.records import NO_HISTORY, NO_TIME, Floats, History, Ints, Mask, Ratings
from tastemap.store.database import Database
from tastemap.store.keys import find_keys
from tastemap.store.schema import users

TEST_SHARE = 0.2
OWN_SPLIT_USERS = 30_000  # enough to pin a score to its third decimal
NEIGHBOUR_WORK = 300_000_000  # ratings visited; the textbook method reads them all for each user
QUERY = ListQuery(LIST_LENGTH)

Method = Callable[[History, Ints], tuple[Ints, Floats]]
"""From a history and some test items: a list, and predicted ratings for those items."""


@dataclass(frozen=True)
class Case:
    """One user's part of the test."""

    history: History
    unseen: History
    relevant: Ints


@dataclass(frozen=True)
class Scores:
    recall: float | None
    ndcg: float | None
    coverage: float
    rmse: float | None
    users: int


def evaluate(
    database: Database,
    test_file: Path | None = None,
    options: ReadOptions = NO_OPTIONS,
    *,
    baselines: bool = True,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    progress("Reading ratings", 0)
    data = load_training_data(database, dated=not test_file)
    if test_file:
        split, test = "file", read_test(database, data, test_file, options)
        train = _without(data.ratings, test)
    else:
        split, held = _own_split(data.ratings)
        train, test = data.ratings[~held], data.ratings[held]
    if not len(test) or not len(train):
        raise InputError(
            "There is nothing to test on: that takes users with several ratings, or a --test file "
            "whose rows are not all that the database holds."
        )
    recommender = _unspoiled(database, data, train, part_of(progress, 0.05, 0.5))
    cases = make_cases(train, test, data.scale)
    methods = {"model": (served(recommender), cases), "popular": (_popular(recommender), cases)}
    if baselines:
        progress("Fitting the classic recipe", 0.5)
        classic = Recommender(
            data.catalogue, Fitted(fit_model(train, Settings("classic", scale=data.scale)))
        )
        sample = cases[:: max(1, len(cases) // max(NEIGHBOUR_WORK // len(train), 30))]
        methods["classic"] = served(classic), cases
        methods["neighbours"] = _neighbours(recommender, train, data.scale), sample
    scores = {}
    for done, (name, (method, its_cases)) in enumerate(methods.items()):
        progress(f"Scoring: {name}", 0.6 + 0.4 * done / len(methods))
        scores[name] = asdict(score(method, its_cases, int(data.catalogue.listed.sum())))
    return {
        "split": split,
        "list_length": LIST_LENGTH,
        "model_id": recommender.model_id,
        "train_rows": len(train),
        "test_rows": len(test),
        "unknown_user_rows": sum(len(c.unseen.items) for c in cases if not len(c.history.items)),
        "unknown_item_rows": int((~np.isin(test.items, train.items)).sum()),
        "scores": scores,
    }


def make_cases(train: Ratings, test: Ratings, scale: Scale) -> list[Case]:
    histories = dict(train.histories())
    liked = dict(test[scale.likings(test.values) > 0].histories())
    test = replace(test, values=scale.comparable(test.values))
    return [
        Case(histories.get(user, NO_HISTORY), unseen, liked.get(user, NO_HISTORY).items)
        for user, unseen in test.histories()
    ]


def score(method: Method, cases: Sequence[Case], n_items: int) -> Scores:
    lists, predicted = zip(*(method(c.history, c.unseen.items) for c in cases), strict=True)
    judged = [
        (ranked, c.relevant) for ranked, c in zip(lists, cases, strict=True) if len(c.relevant)
    ]
    actual = np.concatenate([case.unseen.values for case in cases])
    valued = ~np.isnan(actual)
    return Scores(
        float(np.mean([recall(*pair) for pair in judged])) if judged else None,
        float(np.mean([ndcg(*pair) for pair in judged])) if judged else None,
        len(np.unique(np.concatenate(lists))) / max(n_items, 1),
        rmse(np.concatenate(predicted)[valued], actual[valued]) if valued.any() else None,
        len(cases),
    )


def served(recommender: Recommender) -> Method:
    return lambda history, items: (
        recommender.recommend(history, QUERY).keys,
        recommender.predict(history, items)[0],
    )


def _popular(recommender: Recommender) -> Method:
    return lambda history, items: (
        recommender.popular(QUERY, history.items).keys,
        recommender.predict(NO_HISTORY, items)[0],
    )


def _neighbours(recommender: Recommender, train: Ratings, scale: Scale) -> Method:
    everyone = [PackedRatings.of(train).on(scale)]

    def method(history: History, items: Ints) -> tuple[Ints, Floats]:
        # The user's own row stays in: it adds only to items that they rated, and none is asked.
        own = History(history.items, scale.comparable(history.values))
        means = neighbour_scores(own, None, everyone, len(recommender.catalogue))
        predicted = np.append(means, np.nan).take(items, mode="clip")
        fallback = recommender.predict(NO_HISTORY, items)[0]
        ranked = recommender.rank(np.nan_to_num(means, nan=-np.inf), "model", QUERY, history.items)
        return ranked.keys, np.where(np.isnan(predicted), fallback, predicted)

    return method


def _unspoiled(
    database: Database, data: TrainingData, train: Ratings, progress: Progress
) -> Recommender:
    """The active model if `train` is exactly what it learned from; otherwise a new fit."""
    whole = len(train) == len(data.ratings)
    if whole and data.active and data.active["ratings_version"] == data.versions.ratings:
        with database.snapshot() as connection:
            return load_recommender(database, connection, data.active, Recommender(data.catalogue))
    options = data.options({})
    if not whole:  # stored settings were chosen with the test rows in sight
        data = data._replace(ratings=train, recent_models=[])
    settings, _ = settings_for(data, options, part_of(progress, 0, 0.8))
    model = fit_model(train, settings, part_of(progress, 0.8, 1))
    return Recommender(data.catalogue, with_content(model, data.catalogue))


def _own_split(ratings: Ratings) -> tuple[str, Mask]:
    times = ratings.times
    by_time = bool(((times != NO_TIME) & (times != times.max())).any())
    tested = np.random.default_rng(0).permutation(ratings.user_keys())[:OWN_SPLIT_USERS]
    theirs, held = np.isin(ratings.users, tested), np.zeros(len(ratings), bool)
    held[theirs] = hold_out(ratings[theirs], TEST_SHARE, by_time)
    return "time" if by_time else "random", held


def _without(ratings: Ratings, test: Ratings) -> Ratings:
    """`ratings` is sorted, and is not copied if it holds none of the test's pairs."""
    pairs, tested = ratings.pairs(), test.pairs()
    rows = np.searchsorted(pairs, tested).clip(max=len(pairs) - 1)
    shared = rows[pairs[rows] == tested]
    return ratings[np.delete(np.arange(len(pairs)), shared)] if len(shared) else ratings


def read_test(database: Database, data: TrainingData, path: Path, options: ReadOptions) -> Ratings:
    """In the database's keys. Unknown ids get keys past the last, so their rows still count."""

    def keys(ids: Sequence[str], known: dict[str, int], first_spare: int) -> Ints:
        return np.array([known.get(id_, first_spare + n) for n, id_ in enumerate(ids)], np.int32)

    with read_ratings([path], options) as source, database.read() as connection:
        known_users = find_keys(database, connection, users.c.user_id, source.user_ids)
        spare_user = max([int(data.ratings.users.max()), *known_users.values()]) + 1
        user_keys = keys(source.user_ids, known_users, spare_user)
        item_keys = keys(source.item_ids, data.catalogue.key_of, len(data.catalogue))
        test = Ratings.joined(source.batches())
    return replace(test, users=user_keys[test.users], items=item_keys[test.items])
