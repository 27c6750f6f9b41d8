"""Many lists at once, as columns, on several cores where that pays."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, repeat
from multiprocessing.pool import AsyncResult, Pool
from typing import NamedTuple

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from tastemap.ranking.lists import ListQuery, Ranked
from tastemap.ranking.recommender import Recommender
from tastemap.records import Floats, Ints, Ratings

ROWS_AT_ONCE = 200_000
PARALLEL_USERS = 10_000  # fewer are done before other processes have started
MOST_PROCESSES = 8  # more would wait for the database
PART_SECONDS = 600  # a part takes under one; the pool would wait forever for a killed process

_in_this_process: Recommender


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
    recommender: Recommender, query: ListQuery, blocks: Iterable[Ratings], n_users: int
) -> Iterator[ListRows]:
    """In the order of the blocks. Processes, since a list is too many small steps for threads."""
    parts = (part for block in blocks for part in _cut(block, ROWS_AT_ONCE // query.limit))
    if n_users < PARALLEL_USERS or cpu_count() == 1:
        with threadpool_limits(1):
            yield from (_lists(recommender, part, query, repeat(None)) for part in parts)
        return
    processes = min(cpu_count(), MOST_PROCESSES)
    with Pool(processes, _adopt, [recommender]) as pool:
        pending = deque[AsyncResult[ListRows]]()
        for part in parts:  # not `imap`, which would read every block into memory at once
            undated = replace(part, times=part.times[:0])  # a third less to send
            pending.append(pool.apply_async(_lists_in_pool, [undated, query]))
            if len(pending) > 2 * processes:
                yield pending.popleft().get(PART_SECONDS)
        yield from (result.get(PART_SECONDS) for result in pending)


def _cut(block: Ratings, users: int) -> list[Ratings]:
    return [block[a:b] for a, b in pairwise([*block.user_bounds()[:-1:users], len(block)])]


def _adopt(recommender: Recommender) -> None:
    global _in_this_process
    _in_this_process = recommender
    threadpool_limits(1)


def _lists_in_pool(part: Ratings, query: ListQuery) -> ListRows:
    """Head terms are worked out together here, which may move a score's last digit."""
    recommender = _in_this_process
    head_terms: Iterable[Floats | None] = repeat(None)
    if recommender.fitted and len((model := recommender.fitted.model).scorer.head):
        head_terms = model.scorer.head_terms(model.user_items(part))
    return _lists(recommender, part, query, head_terms)


def _lists(
    recommender: Recommender, part: Ratings, query: ListQuery, head_terms: Iterable[Floats | None]
) -> ListRows:
    users = zip(part.histories(), head_terms, strict=False)
    return as_rows({user: recommender.recommend(own, query, term) for (user, own), term in users})
