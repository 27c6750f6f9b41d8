"""Many lists at once, as columns, on several cores where that pays."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tastemap.engine import pipeline, sources
from tastemap.engine.engine import Engine
from tastemap.engine.requests import ListPlan
from tastemap.models.parallel import cores
from tastemap.ranking.lists import Ranked
from tastemap.records import Floats, History, Ints, Ratings

ROWS_AT_ONCE = 200_000
PARALLEL_LISTS = 10_000  # fewer are done before other processes have started
MOST_PROCESSES = 8  # more would wait for the database

Part = Ratings | Mapping[int, History]  # some users' histories

_SHARED: list[object] = []  # what a pool's process was started with


class ListRows(NamedTuple):
    """One row per listed item."""

    owners: Ints
    keys: Ints
    ranks: Ints
    scores: Floats
    rules: dict[int, str]  # by row: the action of the rule that moved it


def as_rows(lists: Mapping[int, Ranked]) -> ListRows:
    lengths = np.array([len(ranked.keys) for ranked in lists.values()])
    starts = np.cumsum(lengths) - lengths
    return ListRows(
        np.repeat(list(lists), lengths),
        np.concatenate([ranked.keys for ranked in lists.values()]),
        np.arange(lengths.sum()) - np.repeat(starts, lengths) + 1,
        np.concatenate([ranked.scores for ranked in lists.values()], dtype=np.float64),
        {
            row: ranked.moved_by[key].action
            for start, ranked in zip(starts.tolist(), lists.values(), strict=True)
            if ranked.moved_by
            for row, key in enumerate(ranked.keys.tolist(), start)
            if key in ranked.moved_by
        },
    )


def in_parts(blocks: Iterable[Ratings], limit: int) -> Iterator[Part]:
    for block in blocks:
        cuts = [*block.user_bounds()[: -1 : ROWS_AT_ONCE // limit], len(block)]
        yield from (block[start:end] for start, end in pairwise(cuts))


def lists_of(
    engine: Engine,
    plan: ListPlan,
    parts: Iterable[Part],
    n_users: int,
    left_out: Mapping[int, Ints],
) -> Iterator[ListRows]:
    """In the order of the parts."""
    if n_users < PARALLEL_LISTS or plan.context.query.method == "neighbours":
        with threadpool_limits(1):
            for part in parts:
                lists = {
                    user: engine.make(plan._replace(context=context), [history]).ranked
                    for user, context, history in _each(part, plan.context, left_out)
                }
                yield as_rows(lists)
        return
    yield from _in_processes(_personal_lists, parts, plan.context, left_out)


def similar_lists(context: pipeline.Context, keys: Ints) -> Iterator[ListRows]:
    """Of each of these items, in order."""
    parts = np.array_split(keys, len(keys) * context.query.limit // ROWS_AT_ONCE + 1)
    if len(keys) >= PARALLEL_LISTS:
        return _in_processes(_similar_lists, parts, context)
    return (_similar_lists(part, context) for part in parts if len(part))


def _in_processes[Job](
    make: Callable[..., ListRows], parts: Iterable[Job], *shared: object
) -> Iterator[ListRows]:
    """`make(part, *shared)` for each part. A list is too many small steps for threads."""
    # Forked processes share the model's memory, where joblib's workers would each get a copy.
    start = get_context("fork" if sys.platform == "linux" else None)
    processes = min(cores(), MOST_PROCESSES)
    with ProcessPoolExecutor(processes, start, _adopt, shared) as pool:
        yield from pool.map(partial(_with_shared, make), parts, buffersize=2 * processes)


def _each(
    part: Part, context: pipeline.Context, left_out: Mapping[int, Ints]
) -> Iterator[tuple[int, pipeline.Context, History]]:
    for user, history in part.histories() if isinstance(part, Ratings) else part.items():
        yield user, context.leaving_out(left_out[user]) if user in left_out else context, history


def _adopt(*shared: object) -> None:
    _SHARED[:] = shared
    threadpool_limits(1)


def _with_shared(make: Callable[..., ListRows], part: object) -> ListRows:
    return make(part, *_SHARED)


def _personal_lists(part: Part, shared: pipeline.Context, left_out: Mapping[int, Ints]) -> ListRows:
    return as_rows(
        {
            user: pipeline.rank(context, sources.personal(context, history))
            for user, context, history in _each(part, shared, left_out)
        }
    )


def _similar_lists(keys: Ints, context: pipeline.Context) -> ListRows:
    """Made cluster by cluster, so that the vectors searched stay in the processor's cache."""
    by_cluster = keys[np.argsort(context.recommender.cluster_ids[keys])].tolist()
    lists = {key: pipeline.rank(context, sources.similar(context, key)) for key in by_cluster}
    return as_rows({key: lists[key] for key in keys.tolist()})
