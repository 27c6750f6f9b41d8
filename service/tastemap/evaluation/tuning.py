"""Sweeps dimensions, clusters and probes on the user's own data: accuracy against speed."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from tastemap.engine import pipeline, sources
from tastemap.engine.recommender import Recommender
from tastemap.errors import InputError
from tastemap.evaluation.evaluator import QUERY, Holdout, evaluate, make_holdouts
from tastemap.evaluation.metrics import MIN_FANS, co_liking
from tastemap.evaluation.splits import hold_out
from tastemap.evaluation.tuning_report import Report, Trial, judge
from tastemap.models.arrays import to_arrays
from tastemap.models.events import Events
from tastemap.models.fitting import fit_model
from tastemap.models.model import Model
from tastemap.models.scale import Scale
from tastemap.models.settings import Settings
from tastemap.progress import Progress
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import NO_HISTORY, Ints, Ratings

WITHHELD_SHARE = 0.2  # of the users: no trial is fitted on their ratings
MOST_WITHHELD = 5_000
MIN_USERS = 50
SCORED_USERS = 1_000
SAMPLED_ITEMS = 300
SIZE_FACTORS = (1, 0.5, 2, 0.25)  # of the default size, the likeliest first
FITS_AT_ONCE = 2


class ValidationSet(NamedTuple):
    """What every trial is scored on, taken from users that none was fitted on."""

    catalogue: Catalogue
    holdouts: list[Holdout]
    fans: Ratings
    items: list[int]  # whose neighbours are judged


def sweep(
    events: Events,
    catalogue: Catalogue,
    chosen: Settings,
    deadline: float,
    max_latency_ms: float | None,
    progress: Progress,
) -> Report:
    """The default sizes always run. No further round starts that would overrun `deadline`."""
    started = time.monotonic()
    train, validation = _split(events, catalogue, chosen.scale or Scale())
    settings = replace(chosen, dimensions=None, clusters=None, probes=None)

    round_started = time.monotonic()
    default = fit_model(train, settings)
    trials, waiting = list(_trials(default, validation)), _other_sizes(default, settings)
    planned, seconds_per_fit = len(waiting) + 1, time.monotonic() - round_started
    while waiting:
        left = deadline - time.monotonic()
        spent = 1 - left / max(deadline - started, 1e-9)
        progress("Trying sizes", max(spent, 1 - len(waiting) / planned))
        count = min(FITS_AT_ONCE, len(waiting), int(left / seconds_per_fit))
        if count < 1:
            break
        round_started, jobs = time.monotonic(), [waiting.pop(0) for _ in range(count)]
        # Fits run side by side, but are timed only after all have ended, on a quiet machine.
        for model in Parallel(count, prefer="threads")(delayed(fit_model)(train, s) for s in jobs):
            trials += _trials(model, validation)
        seconds_per_fit = (time.monotonic() - round_started) / count

    return judge(trials, max_latency_ms) | {
        "created_at": datetime.now(UTC).isoformat(),
        "sizes_tried": planned - len(waiting),
        "sizes_planned": planned,
    }


def _split(events: Events, catalogue: Catalogue, scale: Scale) -> tuple[Events, ValidationSet]:
    chance = np.random.default_rng(0)
    users = chance.permutation(events.rolled_up.user_keys())
    withheld = np.isin(events.users, users[: min(int(len(users) * WITHHELD_SHARE), MOST_WITHHELD)])
    train, unseen = events[~withheld], events[withheld].rolled_up
    asked = hold_out(unseen, WITHHELD_SHARE, events.is_dated)
    holdouts = make_holdouts(unseen[~asked], unseen[asked], scale)
    holdouts = [holdout for holdout in holdouts if len(holdout.relevant)]
    if len(users) < MIN_USERS or not holdouts:
        raise InputError(f"Tuning needs at least {MIN_USERS} users with several ratings each.")
    fans = unseen[scale.preferences_of(unseen) > 0]
    rated = np.flatnonzero(np.bincount(train.rolled_up.items))
    rated = chance.permutation(rated[catalogue.listed[rated]])
    has_fans = np.bincount(fans.items, minlength=len(catalogue))[rated] >= MIN_FANS
    items = rated[np.argsort(~has_fans, kind="stable")][:SAMPLED_ITEMS]
    return train, ValidationSet(catalogue, holdouts[:SCORED_USERS], fans, items.tolist())


def _other_sizes(default: Model, settings: Settings) -> list[Settings]:
    def around(size: int) -> list[int]:
        most = np.count_nonzero(default.counts)
        return list(dict.fromkeys(min(max(round(size * f), 1), int(most)) for f in SIZE_FACTORS))

    dimensions, clusters = around(default.vectors.shape[1]), around(len(default.centroids))[:3]
    pairs = sorted(product(dimensions, clusters), key=lambda pair: clusters.index(pair[1]))
    return [replace(settings, dimensions=d, clusters=c) for d, c in pairs[1:]]


def _trials(model: Model, validation: ValidationSet) -> Iterator[Trial]:
    """One per number of probes, all measured through the serving code."""
    recommender = Recommender(validation.catalogue, ServingModel(model)).warmed()
    clusters, personal = len(model.centroids), pipeline.Context(recommender, QUERY)

    def neighbours(probes: int) -> tuple[dict[int, Ints], float]:
        # Only a search with no `probes` of its own follows links.
        is_default = probes == model.probes and model.search_links is not None
        context = pipeline.Context(recommender, ListQuery(probes=None if is_default else probes))
        lists, ms = _timed(
            lambda key: pipeline.rank(context, sources.similar(context, key)), validation.items
        )
        return {key: ranked.keys for key, ranked in zip(validation.items, lists, strict=True)}, ms

    ndcg = evaluate(recommender, validation.holdouts).ndcgs.mean()
    _, recommend_ms = _timed(
        lambda each: pipeline.rank(personal, sources.personal(personal, each.history)),
        validation.holdouts,
    )
    exact, _ = neighbours(clusters)
    for probes in sorted({1, max(model.probes // 2, 1), model.probes, clusters}):
        found, similar_ms = neighbours(probes)
        shared = sum(len(np.intersect1d(found[key], exact[key])) for key in exact)
        yield {
            "dimensions": model.vectors.shape[1],
            "clusters": clusters,
            "probes": probes,
            "ndcg": float(ndcg),
            "co_liking": co_liking(
                defaultdict(lambda: NO_HISTORY.items, found).__getitem__, validation.fans
            ),
            "exact_found": shared / max(sum(map(len, exact.values())), 1),
            "similar_ms": similar_ms,
            "recommend_ms": recommend_ms,
            "memory_mb": sum(array.nbytes for array in to_arrays(model).values()) / 1e6,
        }


def _timed[Asked](
    make_list: Callable[[Asked], Any], asked: Sequence[Asked]
) -> tuple[list[Any], float]:
    """The results, and the median milliseconds for one, on one thread as in a server."""
    results, seconds = [], []
    with threadpool_limits(1):
        for each in asked:
            started = time.perf_counter()
            results.append(make_list(each))
            seconds.append(time.perf_counter() - started)
    return results, float(np.median(seconds)) * 1000
