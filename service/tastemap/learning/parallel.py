"""Independent pieces of a fit, run side by side."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """`function(*job)` for each job, in order, on threads or on the joblib backend in force."""
    with threadpool_limits(1, "blas"):
        parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        yield from parallel(delayed(function)(*job) for job in jobs)


def on_every_core(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """On this machine's threads whatever the backend, for steps too short to be sent anywhere."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(function, jobs))
