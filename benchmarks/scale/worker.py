"""One server process: its start, its routes, its views, and how it holds up under load."""

import itertools
import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx
import numpy as np
import psutil

from benchmarks.dashboard import time_views
from benchmarks.data import random_paths, unrepeated_similar
from benchmarks.harness import (
    API_KEY,
    Load,
    Run,
    load,
    peak_memory,
    reference_server,
    report,
    side_by_side,
)
from benchmarks.scale.routes import time_routes, untimed_routes
from benchmarks.scale.steps import Size, Steps
from tastemap import limits
from tests.support.client import Client
from tests.support.processes import serving

STOCKED_ITEMS, FEED_PER_SECOND, FEED_SECONDS = 2_000, 100, 3
SWAP_ROUND_SECONDS = 10
SLOW_ROUTES = [
    "users/collector/recommendations?explain=true",
    "users/7/recommendations?method=neighbours",
    "items/7/similar?offset=9000&limit=1000",
]


def time_worker(steps: Steps, url: str, size: Size) -> None:
    """The active model is the latest, and the cache folder has no copy of it."""
    with started(url) as (_, seconds):
        report("server start, with no copy of the model on this machine", seconds, "s")
    with started(url) as (client, seconds):
        worker = psutil.Process(client.process.pid)
        steps.add(
            "server start", Run(seconds, worker.memory_info().rss / 1e6), size.targets.get("start")
        )
        against_a_bare_route(client, url, size)
        report_memory("the worker, after lists", worker, size)
        with started(url) as (second, _):
            load(second.base_url, mixed_lists(size))
            added = psutil.Process(second.process.pid).memory_full_info().uss
            share = added / worker.memory_info().rss
            what = f"a second worker adds {added / 1e6:,.0f} MB"
            report(what, share, "x", at_most=size.targets.get("second worker"))
        time_routes(steps, client, size)
        if missed := untimed_routes(client):
            raise RuntimeError(f"These routes were not timed: {sorted(missed)}")
        with peak_memory(worker.pid) as peak_mb:
            for view, seconds in time_views(str(client.base_url), API_KEY, "7").items():
                steps.add(f"dashboard: {view}", Run(seconds, peak_mb()))
        beside_slow_requests(client, size)
        beside_a_feed(client, size)
        beside_large_posts(client, size)
        swap_under_load(steps, client, size)
        report_memory("the worker, after all that", worker, size)


@contextmanager
def started(url: str) -> Iterator[tuple[Client, float]]:
    """A server, and the seconds until it was ready."""
    before = time.perf_counter()
    with serving(url, "--no-scheduler", api_key=API_KEY) as client:
        yield client, time.perf_counter() - before


def report_memory(what: str, worker: psutil.Process, size: Size) -> None:
    memory = worker.memory_info()
    report(what, memory.rss / 1e6, "MB", at_most=size.targets.get("worker"))
    report("  not counting mapped files", (memory.rss - memory.shared) / 1e6, "MB")


def against_a_bare_route(client: httpx.Client, url: str, size: Size) -> None:
    personal = random_paths("/v1/users/{}/recommendations", size.users)
    customers = random_paths("/v1/users/customer-{}/recommendations", size.customers)
    any_item, seeds = partial(random_paths, "/v1/items/{}/similar", size.items), itertools.count()
    load(client.base_url, mixed_lists(size))
    with reference_server(url) as reference:
        rates = side_by_side(
            {
                "bare": partial(load, reference, ["/readyz"]),
                "similar": lambda: load(client.base_url, any_item(seed=next(seeds))),
                "uncached similar": lambda: load(client.base_url, unrepeated_similar(size.items)),
                "recommendations": partial(load, client.base_url, personal),
                "recommendations from orders": partial(load, client.base_url, customers),
            }
        )
    bare = rates.pop("bare")
    for name, rate in rates.items():
        what = f"{name} at {rate.per_second:,.0f}/s, against a bare route"
        report(what, rate.per_second / bare.per_second, "x", at_least=size.targets.get(name))
        report("  p99 / median", rate.p99_ms / rate.median_ms, "x", at_most=5)


def beside_a_feed(client: httpx.Client, size: Size) -> None:
    """Lists of what is in stock, while stock changes: one at a time, or ten in a batch."""
    random = np.random.default_rng(0)
    stocked = random.permutation(size.items)[:STOCKED_ITEMS] + 1
    rows = [{"item_id": id_, "attributes": {"in_stock": False}} for id_ in stocked.tolist()]
    client.post("/v1/items", json=rows).raise_for_status()
    lists = random_paths("/v1/users/{}/recommendations?not.in_stock=false", size.users)
    load(client.base_url, lists, 1)
    levels = itertools.count()

    def fed(batch: int) -> Load:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(load, client.base_url, lists, FEED_SECONDS)
            due, sent = time.monotonic(), 0
            while batch and not running.done():
                rows = [
                    {"item_id": id_, "attributes": {"in_stock": level % 2 == 0, "stock": level}}
                    for id_, level in zip(
                        random.choice(stocked, batch).tolist(), levels, strict=False
                    )
                ]
                client.post("/v1/items", json=rows).raise_for_status()
                due, sent = due + batch / FEED_PER_SECOND, sent + batch
                time.sleep(max(due - time.monotonic(), 0))
        changes[batch] = sent / FEED_SECONDS
        return running.result()

    changes: dict[int, float] = {}
    rates = side_by_side({str(batch): partial(fed, batch) for batch in (0, 1, 10)})
    for batch in (1, 10):
        what = f"lists slowed by {changes[batch]:.0f} stock changes a second, {batch} a request"
        loss = 1 - rates[str(batch)].per_second / rates["0"].per_second
        report(what, 100 * loss, "%", at_most=20)


def beside_large_posts(client: httpx.Client, size: Size) -> None:
    """The largest batch that is allowed, of ratings and then of views."""
    pairs = [divmod(n, 100) for n in range(limits.BATCH_ROWS)]
    rows = [{"user_id": f"bulk-{user}", "item_id": item + 1} for user, item in pairs]
    for route, more in [("ratings", {"rating": 4}), ("interactions", {"type": "view"})]:
        body = json.dumps([row | more for row in rows])
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(load, client.base_url, mixed_lists(size), 4, 4)
            time.sleep(0.5)
            headers = {"content-type": "application/json"}
            client.post(f"/v1/{route}", content=body, headers=headers).raise_for_status()
        what = f"the slowest list during a POST of {len(rows):,} {route}"
        report(what, running.result().worst_ms, "ms", at_most=50)


def mixed_lists(size: Size) -> list[str]:
    paths = random_paths("/v1/items/{}/similar", size.items, 5_000)
    paths[::2] = random_paths("/v1/users/{}/recommendations", size.users, 2_500)
    return paths


def beside_slow_requests(client: httpx.Client, size: Size) -> None:
    others = mixed_lists(size)
    for route in SLOW_ROUTES:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(load, client.base_url, others, 4, 4)
            while not running.done():
                client.get(f"/v1/{route}").raise_for_status()
        report(f"others' p99 beside {route}", running.result().p99_ms, "ms")


def swap_under_load(steps: Steps, client: httpx.Client, size: Size) -> None:
    """Lists on four connections, and writes on one, as several would queue behind each other."""
    rows = [[{"user_id": user, "item_id": 7, "rating": 2}] for user in range(1, 501)]
    writes = [f"/v1/ratings {json.dumps(row)}" for row in rows]
    writes[::10] = random_paths("/v1/users/{}/similar", size.users, 50)
    streams = {"list": (mixed_lists(size), 4), "write or similar users": (writes, 1)}

    def rounds(name: str, done: threading.Event) -> list[Load]:
        """Until `done`, however long the swap takes on this machine."""
        requests, connections = streams[name]
        loads = [load(client.base_url, requests, SWAP_ROUND_SECONDS, connections)]
        while not done.is_set():
            loads.append(load(client.base_url, requests, SWAP_ROUND_SECONDS, connections))
        return loads

    for swaps in (False, True):
        done = threading.Event()
        with ThreadPoolExecutor(2) as pool, peak_memory(client.process.pid) as peak_mb:
            running = {name: pool.submit(rounds, name, done) for name in streams}
            try:
                if swaps:
                    time.sleep(1)
                    swap = client.post("/v1/models/1/activate", timeout=600).raise_for_status()
                    steps.add("model swap", Run(swap.elapsed.total_seconds(), peak_mb()))
            finally:
                done.set()
        for name, loads in running.items():
            if any(each.failed for each in loads.result()):
                raise RuntimeError(f"Requests failed under load: {name}")
            what = f"the slowest {name}, {'during the' if swaps else 'with no'} swap"
            worst_ms = max(each.worst_ms for each in loads.result())
            report(what, worst_ms, "ms", at_most=50 if swaps else None)
