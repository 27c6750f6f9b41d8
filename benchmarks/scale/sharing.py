"""A fit that has only a share of the machine."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

from benchmarks.harness import load, report, timed
from benchmarks.scale.steps import Size
from benchmarks.scale.worker import mixed_lists, started


def fit_beside_a_busy_server(url: str, size: Size) -> None:
    """Each leaves the fit one core, so its share is as many times as long as there are cores."""
    alone, cores = timed(url, "train").seconds, os.process_cpu_count()
    done = threading.Event()
    with started(url) as (client, _), ThreadPoolExecutor(1) as pool:
        pool.submit(_keep_busy, client.base_url, mixed_lists(size), done)
        try:
            beside = timed(url, "train").seconds
        finally:
            done.set()
    report("a fit beside a saturated worker / alone", beside / alone, "x", at_most=cores)
    with patch.dict(os.environ, LOKY_MAX_CPU_COUNT="1"):  # where joblib's count of a quota ends up
        limited = timed(url, "train")
    report(
        "a fit that is told it has one core / alone", limited.seconds / alone, "x", at_most=cores
    )


def _keep_busy(address: object, requests: list[str], done: threading.Event) -> None:
    while not done.is_set():
        load(address, requests)
