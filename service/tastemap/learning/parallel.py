"""Independent pieces of a fit, run side by side."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def in_parallel(
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """`function(*job)` for each job, in order, on threads or on the joblib backend in force."""
    with threadpool_limits(1, "blas"):
        parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        yield from parallel(delayed(function)(*job) for job in jobs)
