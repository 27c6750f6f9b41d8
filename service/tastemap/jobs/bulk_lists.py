"""Many lists at once, as columns, on several cores where that pays."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tastemap.engine import pipeline, sources
from tastemap.engine.engine import Engine
from tastemap.engine.requests import ListPlan
from tastemap.models.parallel import cores
from tastemap.ranking.lists import Ranked
from tastemap.records import Floats, Ints, Ratings

ROWS_AT_ONCE = 200_000
PARALLEL_USERS = 10_000  # fewer are done before other processes have started
MOST_PROCESSES = 8  # more would wait for the database

_context_of_this_process: pipeline.Context


class ListRows(NamedTuple):
    """One row per listed item."""

    owners: Ints
    keys: Ints
    ranks: Ints
    scores: Floats


def as_rows(lists: Mapping[int, Ranked]) -> ListRows:
    lengths = np.array([len(ranked.keys) for ranked in lists.values()])
    return ListRows(
        np.repeat(list(lists), lengths),
        np.concatenate([ranked.keys for ranked in lists.values()]),
        np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths) + 1,
        np.concatenate([ranked.scores for ranked in lists.values()], dtype=np.float64),
    )


def everyones_lists(
    engine: Engine, plan: ListPlan, blocks: Iterable[Ratings], n_users: int
) -> Iterator[ListRows]:
    """In the order of the blocks. Processes, since a list is too many small steps for threads."""
    context = plan.context
    parts = (part for block in blocks for part in _cut(block, ROWS_AT_ONCE // context.query.limit))
    if n_users < PARALLEL_USERS or context.query.method == "neighbours":
        with threadpool_limits(1):
            for part in parts:
                yield as_rows(
                    {user: engine.make(plan, [own]).ranked for user, own in part.histories()}
                )
        return
    # On Linux these share the model's memory, where joblib's workers would each get a copy.
    processes = min(cores(), MOST_PROCESSES)
    with ProcessPoolExecutor(processes, initializer=_adopt, initargs=(context,)) as pool:
        pending = deque[Future[ListRows]]()
        for part in parts:  # not `map`, which would read every block into memory at once
            pending.append(pool.submit(_lists_in_pool, part))
            if len(pending) > 2 * processes:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _cut(block: Ratings, users: int) -> list[Ratings]:
    return [block[a:b] for a, b in pairwise([*block.user_bounds()[:-1:users], len(block)])]


def _adopt(context: pipeline.Context) -> None:
    global _context_of_this_process
    _context_of_this_process = context
    threadpool_limits(1)


def _lists_in_pool(part: Ratings) -> ListRows:
    context = _context_of_this_process
    found = ((user, sources.personal(context, history)) for user, history in part.histories())
    return as_rows({user: pipeline.rank(context, candidates) for user, candidates in found})
