"""`tastemap evaluate` and `tune`: from the database to a report."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tastemap.engine.model_cache import load_recommender
from tastemap.engine.recommender import Recommender
from tastemap.errors import InputError
from tastemap.evaluation import evaluator
from tastemap.evaluation.evaluator import Evaluation, Holdout, Method
from tastemap.evaluation.metrics import LIST_LENGTH
from tastemap.evaluation.splits import hold_out
from tastemap.evaluation.tuning import sweep
from tastemap.evaluation.tuning_report import Report, save_report
from tastemap.files.options import NO_OPTIONS, ReadOptions
from tastemap.files.ratings import read_ratings
from tastemap.jobs.training_data import TrainingData, load_training_data, settings_for, with_content
from tastemap.models.fitting import fit_model
from tastemap.models.settings import Settings
from tastemap.progress import Progress, no_progress, part_of
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import NO_TIME, Ints, Mask, Ratings
from tastemap.store.database import Database
from tastemap.store.keys import find_keys
from tastemap.store.schema import users

TEST_SHARE = 0.2
OWN_SPLIT_USERS = 30_000  # enough to pin a score to its third decimal
NEIGHBOUR_WORK = 300_000_000  # ratings visited; the textbook method reads them all for each user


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
    recommender = _fitted_on(database, data, train, part_of(progress, 0.05, 0.5))
    holdouts = evaluator.make_holdouts(train, test, data.scale)
    methods: dict[str, tuple[Recommender, list[Holdout], Method]] = {
        "model": (recommender, holdouts, evaluator.by_model),
        "popular": (recommender, holdouts, evaluator.by_popularity),
    }
    if baselines:
        progress("Fitting the classic recipe", 0.5)
        classic = ServingModel(fit_model(train, Settings("classic", scale=data.scale)))
        sample = holdouts[:: max(1, len(holdouts) // max(NEIGHBOUR_WORK // len(train), 30))]
        methods["classic"] = Recommender(data.catalogue, classic), holdouts, evaluator.by_model
        methods["neighbours"] = recommender, sample, partial(evaluator.by_neighbours, train)
    scores = {}
    for done, (name, (scored, tested, method)) in enumerate(methods.items()):
        progress(f"Scoring: {name}", 0.6 + 0.4 * done / len(methods))
        scores[name] = _summary(evaluator.evaluate(scored, tested, method), len(tested))
    return {
        "split": split,
        "list_length": LIST_LENGTH,
        "model_id": recommender.model_id,
        "train_rows": len(train),
        "test_rows": len(test),
        "unknown_user_rows": int((~np.isin(test.users, train.user_keys())).sum()),
        "unknown_item_rows": int((~np.isin(test.items, train.items)).sum()),
        "scores": scores,
    }


def _summary(evaluation: Evaluation, users: int) -> dict[str, float | None]:
    recalls, ndcgs, coverage, rmse = evaluation
    recall, ndcg = (float(scores.mean()) if len(scores) else None for scores in (recalls, ndcgs))
    return {"recall": recall, "ndcg": ndcg, "coverage": coverage, "rmse": rmse, "users": users}


def _fitted_on(
    database: Database, data: TrainingData, train: Ratings, progress: Progress
) -> Recommender:
    """The active model if `train` is exactly what it learned from; otherwise a new fit."""
    whole = len(train) == len(data.ratings)
    if whole and data.active and data.active["ratings_version"] == data.versions.ratings:
        with database.snapshot() as connection:
            return load_recommender(database, connection, data.active, Recommender(data.catalogue))
    options = data.options({})
    if not whole:  # the stored settings were chosen on data that held the test rows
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


def tune(
    database: Database,
    budget_seconds: float,
    max_latency_ms: float | None = None,
    progress: Progress = no_progress,
) -> Report:
    deadline = time.monotonic() + budget_seconds
    progress("Reading ratings", 0)
    data = load_training_data(database)
    chosen, _ = settings_for(data, data.options({}), part_of(progress, 0, 0.1))
    report = sweep(data.ratings, data.catalogue, chosen, deadline, max_latency_ms, progress)
    save_report(database, report)
    return report
