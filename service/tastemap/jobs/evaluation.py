"""`tastemap evaluate` and `tune`: from the database to a report."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tastemap.engine.model_cache import load_recommender
from tastemap.engine.recommender import Recommender
from tastemap.errors import InputError
from tastemap.evaluation import evaluator
from tastemap.evaluation.baselines import Trial, textbook_neighbours, trials
from tastemap.evaluation.evaluator import Evaluation, by_model
from tastemap.evaluation.metrics import LIST_LENGTH
from tastemap.evaluation.splits import split_events
from tastemap.evaluation.tuning import sweep
from tastemap.evaluation.tuning_report import Report, save_report
from tastemap.evaluation.validation import fit_and_validate
from tastemap.files.interactions import read_interactions
from tastemap.files.options import NO_OPTIONS, ReadOptions
from tastemap.files.ratings import read_ratings
from tastemap.jobs.training_data import TrainingData, load_training_data, settings_for, with_content
from tastemap.models.events import RATING, Events
from tastemap.models.fitting import fit_model
from tastemap.models.settings import Settings
from tastemap.progress import Progress, no_progress, part_of
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import NO_TIME, Ints, Ratings
from tastemap.store.activity import events_in
from tastemap.store.database import Database
from tastemap.store.keys import find_keys
from tastemap.store.schema import users

LATER_SHARE = 0.1
OTHER_TASKS = ("next_basket", "most_bought", "together", "same_order")
OWN_SPLIT_USERS = 5_000  # enough for a standard error of about 0.003
NEIGHBOUR_WORK = 300_000_000  # ratings visited; the textbook method reads them all for each user


def evaluate(
    database: Database,
    test_file: Path | None = None,
    options: ReadOptions = NO_OPTIONS,
    *,
    baselines: bool = True,
    limit: int = LIST_LENGTH,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    progress("Reading ratings", 0)
    data = load_training_data(database)
    settings = settings_for(data, data.options({}))
    if test_file:
        split, test = "file", read_test(database, data, test_file, options)
        train = _without(data.events, test)
    else:
        split, held, tested = split_events(data.events, LATER_SHARE, OWN_SPLIT_USERS)
        train, test = data.events[~held], data.events[tested]
    if not len(test.rolled_up) or not len(train.rolled_up):
        raise InputError(
            "There is nothing to test on: that takes users with several ratings, or a --test file "
            "whose rows are not all that the database holds."
        )
    recommender = _fitted_on(database, data, train, settings, part_of(progress, 0.05, 0.5))
    scores = _scores(recommender, data, train, test, baselines, limit, part_of(progress, 0.5, 1))
    return {
        "split": split,
        "list_length": limit,
        "model_id": recommender.model_id,
        "train_rows": len(train),
        "test_rows": len(test),
        "unknown_user_rows": int((~np.isin(test.users, train.users)).sum()),
        "unknown_item_rows": int((~np.isin(test.items, train.items)).sum()),
        "past_rows": _count_past_rows(train, test),
        "scores": scores,
    }


def _scores(
    recommender: Recommender,
    data: TrainingData,
    train: Events,
    test: Events,
    baselines: bool,
    limit: int,
    progress: Progress,
) -> dict[str, Any]:
    """By method. The classic recipe, which uses one core, is fitted while the others are scored."""
    methods, scores = trials(recommender, train, test, data.scale), dict[str, Any]()
    holdouts, names = methods["model"][0], [*methods]

    def score(name: str, scored: Recommender, trial: Trial) -> None:
        progress(f"Scoring: {name}", len(scores) / (len(methods) + 1))
        some, method, seen = trial
        result = evaluator.evaluate(scored, some, method, ListQuery(limit, seen=seen))
        scores[name] = _summary(result, len(some))

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
        if baselines:
            classic = pool.submit(fit_model, train, Settings("classic", scale=data.scale))
            sample = holdouts[:: max(1, len(holdouts) // max(NEIGHBOUR_WORK // len(train), 30))]
            neighbours = textbook_neighbours(train.rolled_up, data.scale)
            methods["neighbours"] = sample, neighbours, "exclude"
            names += ["classic", "neighbours"]
        for name, trial in methods.items():
            score(name, recommender, trial)
        if baselines:
            textbook = Recommender(data.catalogue, ServingModel(classic.result()))
            score("classic", textbook, (holdouts, by_model, "exclude"))
    return {name: scores[name] for name in sorted(names, key=lambda name: name in OTHER_TASKS)}


def _count_past_rows(train: Events, test: Events) -> int:
    """Test rows from before their user's latest training row: not what a list is made for."""
    bounds = train.user_bounds()[:-1]
    known, latest = train.users[bounds], np.maximum.reduceat(train.times, bounds)
    places = known.searchsorted(test.users).clip(max=len(known) - 1)
    is_dated = (known[places] == test.users) & (test.times != NO_TIME)
    return int(np.count_nonzero(is_dated & (test.times < latest[places])))


def _summary(evaluation: Evaluation, users: int) -> dict[str, float | None]:
    recalls, ndcgs, coverage, rmse = evaluation
    recall, ndcg = (float(scores.mean()) if len(scores) else None for scores in (recalls, ndcgs))
    return {"recall": recall, "ndcg": ndcg, "coverage": coverage, "rmse": rmse, "users": users}


def _fitted_on(
    database: Database, data: TrainingData, train: Events, settings: Settings, progress: Progress
) -> Recommender:
    """The active model if `train` is exactly what it learned from; otherwise a new fit."""
    whole = len(train) == len(data.events)
    if whole and data.active and data.active["ratings_version"] == data.versions.ratings:
        with database.snapshot() as connection:
            return load_recommender(database, connection, data.active, Recommender(data.catalogue))
    model, _ = fit_and_validate(train, settings, progress)
    return Recommender(data.catalogue, with_content(model, data.catalogue))


def _without(events: Events, test: Events) -> Events:
    """Less what gives a test row away. An earlier interaction with the same item does not."""
    rows, pairs = test.rolled_up, events.users.astype(np.int64) << 32 | events.items
    order = np.argsort(rows.pairs())
    places = order.take(np.searchsorted(rows.pairs(), pairs, sorter=order), mode="clip")
    shared = rows.pairs()[places] == pairs if len(rows) else np.zeros(len(pairs), bool)
    if (test.kinds != RATING).any():
        shared &= (events.kinds == RATING) | (events.times >= test.times.min())
    return events[~shared] if shared.any() else events


def read_test(database: Database, data: TrainingData, path: Path, options: ReadOptions) -> Events:
    """In the database's keys. Unknown ids get keys past the last, so their rows still count.

    The file is read as interactions if the database holds nothing else.
    """

    def keys(ids: Sequence[str], known: dict[str, int], first_spare: int) -> Ints:
        return np.array([known.get(id_, first_spare + n) for n, id_ in enumerate(ids)], np.int32)

    if (data.events.kinds == RATING).any():
        with read_ratings([path], options) as ratings:
            test, ids = (
                Events.of(Ratings.joined(ratings.batches())),
                (ratings.user_ids, ratings.item_ids),
            )
    else:
        with read_interactions([path], options) as rows:
            columns = ["person", "item", "type", "quantity", "order_id", "occurred_at"]
            test = Events.joined(
                events_in(*batch.select(columns).columns) for batch in rows.batches()
            )
            ids = rows.user_ids, rows.item_ids
    with database.read() as connection:
        known_users = find_keys(database, connection, users.c.user_id, ids[0])
    spare_user = max([int(data.events.users.max()), 0, *known_users.values()]) + 1
    nameless = -(2**30) - np.arange(test.users.max(initial=0) + 1, dtype=np.int32)
    user_keys = np.append(keys(ids[0], known_users, spare_user), nameless)
    known_items = {id_: key for id_ in ids[1] if (key := data.catalogue.key(id_))}
    item_keys = keys(ids[1], known_items, len(data.catalogue))
    test = replace(test, users=user_keys[test.users], items=item_keys[test.items])
    return test[np.lexsort((test.items, test.users))]


def tune(
    database: Database,
    budget_seconds: float,
    max_latency_ms: float | None = None,
    progress: Progress = no_progress,
) -> Report:
    deadline = time.monotonic() + budget_seconds
    progress("Reading ratings", 0)
    data = load_training_data(database)
    chosen = settings_for(data, data.options({}))
    report = sweep(data.events, data.catalogue, chosen, deadline, max_latency_ms, progress)
    save_report(database, report)
    return report
