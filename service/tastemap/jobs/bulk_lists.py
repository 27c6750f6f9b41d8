"""Many lists at once, as columns, on several cores where that pays."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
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
PARALLEL_USERS = 10_000  # fewer are done before other processes have started
MOST_PROCESSES = 8  # more would wait for the database

Part = Ratings | Mapping[int, History]  # some users' histories

_of_this_process: tuple[pipeline.Context, Mapping[int, Ints]]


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
    """In the order of the parts. Processes, since a list is too many small steps for threads."""
    if n_users < PARALLEL_USERS or plan.context.query.method == "neighbours":
        with threadpool_limits(1):
            for part in parts:
                lists = {
                    user: engine.make(plan._replace(context=context), [history]).ranked
                    for user, context, history in _each(part, plan.context, left_out)
                }
                yield as_rows(lists)
        return
    # Forked processes share the model's memory, where joblib's workers would each get a copy.
    start = get_context("fork" if sys.platform == "linux" else None)
    processes = min(cores(), MOST_PROCESSES)
    with ProcessPoolExecutor(processes, start, _adopt, (plan.context, left_out)) as pool:
        yield from pool.map(_lists_in_pool, parts, buffersize=2 * processes)


def _each(
    part: Part, context: pipeline.Context, left_out: Mapping[int, Ints]
) -> Iterator[tuple[int, pipeline.Context, History]]:
    for user, history in part.histories() if isinstance(part, Ratings) else part.items():
        yield user, context.leaving_out(left_out[user]) if user in left_out else context, history


def _adopt(context: pipeline.Context, left_out: Mapping[int, Ints]) -> None:
    global _of_this_process
    _of_this_process = context, left_out
    threadpool_limits(1)


def _lists_in_pool(part: Part) -> ListRows:
    return as_rows(
        {
            user: pipeline.rank(context, sources.personal(context, history))
            for user, context, history in _each(part, *_of_this_process)
        }
    )
