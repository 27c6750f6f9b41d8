"""Sweeps dimensions, clusters and probes on the user's own data: accuracy against speed."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from tastemap.errors import InputError
from tastemap.jobs.evaluation import QUERY, Case, make_cases, score, served
from tastemap.jobs.fitting import load_training_data, settings_for
from tastemap.jobs.tuning_report import Report, Trial, judge, save_report
from tastemap.learning.fitting import fit_model
from tastemap.learning.metrics import MIN_FANS, co_liking
from tastemap.learning.model import Model
from tastemap.learning.scale import Scale
from tastemap.learning.settings import Settings
from tastemap.learning.splits import hold_out
from tastemap.progress import Progress, no_progress, part_of
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.fitted import Fitted
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.recommender import Recommender
from tastemap.records import NO_HISTORY, Ints, Ratings
from tastemap.store.database import Database

Asked = TypeVar("Asked")

WITHHELD_SHARE = 0.2  # of the users: no trial is fitted on their ratings
MOST_WITHHELD = 5_000
MIN_USERS = 50
SCORED_USERS = 1_000
SAMPLED_ITEMS = 300
SIZE_FACTORS = (1, 0.5, 2, 0.25)  # of the default size, the likeliest first
FITS_AT_ONCE = 2


@dataclass(frozen=True)
class Exam:
    """What every trial is asked, taken from users that none was fitted on."""

    catalogue: Catalogue
    cases: list[Case]
    fans: Ratings
    items: list[int]  # whose neighbours are judged


def tune(
    database: Database,
    budget_seconds: float,
    max_latency_ms: float | None = None,
    progress: Progress = no_progress,
) -> Report:
    """The default sizes always run. No further round starts that would overrun the budget."""
    started = time.monotonic()
    progress("Reading ratings", 0)
    data = load_training_data(database)
    train, exam = _split(data.ratings, data.catalogue, data.scale)
    chosen, _ = settings_for(data, data.options({}), part_of(progress, 0, 0.1))
    settings = replace(chosen, dimensions=None, clusters=None, probes=None)

    round_started = time.monotonic()
    default = fit_model(train, settings)
    trials, waiting = list(_trials(default, exam)), _other_sizes(default, settings)
    planned, seconds_per_fit = len(waiting) + 1, time.monotonic() - round_started
    while waiting:
        spent = time.monotonic() - started
        progress("Trying sizes", max(spent / budget_seconds, 1 - len(waiting) / planned))
        count = min(FITS_AT_ONCE, len(waiting), int((budget_seconds - spent) / seconds_per_fit))
        if count < 1:
            break
        round_started, jobs = time.monotonic(), [waiting.pop(0) for _ in range(count)]
        # Fits run side by side, but are timed only after all have ended, on a quiet machine.
        for model in Parallel(count, prefer="threads")(delayed(fit_model)(train, s) for s in jobs):
            trials += _trials(model, exam)
        seconds_per_fit = (time.monotonic() - round_started) / count

    report = judge(trials, max_latency_ms) | {
        "created_at": datetime.now(UTC).isoformat(),
        "sizes_tried": planned - len(waiting),
        "sizes_planned": planned,
    }
    save_report(database, report)
    return report


def _split(ratings: Ratings, catalogue: Catalogue, scale: Scale) -> tuple[Ratings, Exam]:
    chance = np.random.default_rng(0)
    users = chance.permutation(ratings.user_keys())
    withheld = np.isin(ratings.users, users[: min(int(len(users) * WITHHELD_SHARE), MOST_WITHHELD)])
    train, unseen = ratings[~withheld], ratings[withheld]
    asked = hold_out(unseen, WITHHELD_SHARE)
    cases = [
        case for case in make_cases(unseen[~asked], unseen[asked], scale) if len(case.relevant)
    ]
    if len(users) < MIN_USERS or not cases:
        raise InputError(f"Tuning needs at least {MIN_USERS} users with several ratings each.")
    fans = unseen[scale.likings(unseen.values) > 0]
    rated = np.flatnonzero(np.bincount(train.items))
    rated = chance.permutation(rated[catalogue.listed[rated]])
    has_fans = np.bincount(fans.items, minlength=len(catalogue))[rated] >= MIN_FANS
    items = rated[np.argsort(~has_fans, kind="stable")][:SAMPLED_ITEMS]
    return train, Exam(catalogue, cases[:SCORED_USERS], fans, items.tolist())


def _other_sizes(default: Model, settings: Settings) -> list[Settings]:
    def around(size: int) -> list[int]:
        most = np.count_nonzero(default.counts)
        return list(dict.fromkeys(min(max(round(size * f), 1), int(most)) for f in SIZE_FACTORS))

    dimensions, clusters = around(default.vectors.shape[1]), around(len(default.centroids))[:3]
    pairs = sorted(product(dimensions, clusters), key=lambda pair: clusters.index(pair[1]))
    return [replace(settings, dimensions=d, clusters=c) for d, c in pairs[1:]]


def _trials(model: Model, exam: Exam) -> Iterator[Trial]:
    """One per number of probes, all measured through the serving code."""
    recommender = Recommender(exam.catalogue, Fitted(model)).warmed()
    clusters = len(model.centroids)

    def neighbours(probes: int) -> tuple[dict[int, Ints], float]:
        query, items = ListQuery(probes=probes), exam.catalogue.items
        lists, ms = _timed(lambda key: recommender.similar(items[key].item_id, query), exam.items)
        return {key: ranked.keys for key, ranked in zip(exam.items, lists, strict=True)}, ms

    personal = score(served(recommender), exam.cases, len(exam.catalogue))
    _, recommend_ms = _timed(lambda case: recommender.recommend(case.history, QUERY), exam.cases)
    exact, _ = neighbours(clusters)
    for probes in sorted({1, max(model.probes // 2, 1), model.probes, clusters}):
        found, similar_ms = neighbours(probes)
        shared = sum(len(np.intersect1d(found[key], exact[key])) for key in exact)
        yield {
            "dimensions": model.vectors.shape[1],
            "clusters": clusters,
            "probes": probes,
            "ndcg": personal.ndcg,
            "co_liking": co_liking(
                defaultdict(lambda: NO_HISTORY.items, found).__getitem__, exam.fans
            ),
            "exact_found": shared / max(sum(map(len, exact.values())), 1),
            "similar_ms": similar_ms,
            "recommend_ms": recommend_ms,
            "memory_mb": sum(array.nbytes for array in model.to_arrays().values()) / 1e6,
        }


def _timed(answer: Callable[[Asked], Any], asked: Sequence[Asked]) -> tuple[list[Any], float]:
    """The answers, and the median milliseconds for one, on one thread as in a server."""
    answers, seconds = [], []
    with threadpool_limits(1):
        for each in asked:
            started = time.perf_counter()
            answers.append(answer(each))
            seconds.append(time.perf_counter() - started)
    return answers, float(np.median(seconds)) * 1000
