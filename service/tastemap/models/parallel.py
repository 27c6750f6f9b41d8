"""Independent pieces of work, run side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController, threadpool_limits


@cache
def cores() -> int:
    from joblib import cpu_count  # slow to import, and no list needs it

    return int(cpu_count())


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes milliseconds."""
    return ThreadpoolController()


def in_parallel[Result](
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """`function(*job)` for each job, in order, on threads or on the joblib backend in force."""
    from joblib import Parallel, delayed

    with threadpool_limits(1, "blas"):
        parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        yield from parallel(delayed(function)(*job) for job in jobs)


def on_every_core[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job]
) -> list[Result]:
    """On this machine's threads whatever the backend, for steps too short to be sent anywhere."""
    if len(jobs) < 2:
        return [*map(function, jobs)]
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, jobs))


def one_ahead[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """`map`, with the next result made in a thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        yield from pool.map(function, jobs, buffersize=1)
