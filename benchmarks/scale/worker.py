"""One server process: its start, its routes, its views, and how it holds up under load."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import psutil

from benchmarks.dashboard import time_views
from benchmarks.data import random_paths, unrepeated_similar
from benchmarks.harness import (
    API_KEY,
    Run,
    load,
    peak_memory,
    reference_server,
    report,
    side_by_side,
)
from benchmarks.scale.routes import time_routes, untimed_routes
from benchmarks.scale.steps import Size, Steps
from tests.support.processes import serving

SLOW_ROUTES = [
    "users/collector/recommendations?explain=true",
    "users/7/recommendations?method=neighbours",
    "items/7/similar?offset=9000&limit=1000",
]


def time_worker(steps: Steps, url: str, size: Size) -> None:
    started = time.perf_counter()
    with serving(url, "--no-scheduler", api_key=API_KEY) as client:
        worker = psutil.Process(client.process.pid)
        steps.add(
            "server start", Run(time.perf_counter() - started, worker.memory_info().rss / 1e6)
        )
        time_routes(steps, client, size)
        if missed := untimed_routes(client):
            raise RuntimeError(f"These routes were not timed: {sorted(missed)}")
        with peak_memory(worker.pid) as peak_mb:
            for view, seconds in time_views(str(client.base_url), API_KEY, "7").items():
                steps.add(f"dashboard: {view}", Run(seconds, peak_mb()))
        against_a_bare_route(client, url, size)
        beside_slow_requests(client, size)
        swap_under_load(steps, client, size)
        held = worker.memory_info().rss / 1e6
        report("the worker, after all that", held, "MB", at_most=600 if size.has_targets else None)


def against_a_bare_route(client: httpx.Client, url: str, size: Size) -> None:
    personal = random_paths("/v1/users/{}/recommendations", size.users)
    any_item, seeds = partial(random_paths, "/v1/items/{}/similar", size.items), itertools.count()
    with reference_server(url) as reference:
        rates = side_by_side(
            {
                "bare": partial(load, reference, ["/readyz"]),
                "similar": lambda: load(client.base_url, any_item(seed=next(seeds))),
                "uncached similar": lambda: load(client.base_url, unrepeated_similar(size.items)),
                "recommendations": partial(load, client.base_url, personal),
            }
        )
    bare = rates.pop("bare")
    for name, rate in rates.items():
        floor, aim = (0.15, 0.3) if name == "recommendations" else (0.6, None)
        targets = {"at_least": floor, "aim": aim} if size.has_targets else {}
        ratio = rate.per_second / bare.per_second
        report(f"{name} at {rate.per_second:,.0f}/s, against a bare route", ratio, "x", **targets)
        report("  p99 / median", rate.p99_ms / rate.median_ms, "x", at_most=5)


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
    seconds = 3 + round(steps["server start"].seconds * 2)

    for swaps in (False, True):
        with ThreadPoolExecutor(2) as pool, peak_memory(client.process.pid) as peak_mb:
            loads = {
                name: pool.submit(load, client.base_url, requests, seconds, connections)
                for name, (requests, connections) in streams.items()
            }
            if swaps:
                time.sleep(1)
                swap = client.post("/v1/models/1/activate").raise_for_status()
                if loads["list"].done() or any(each.result().failed for each in loads.values()):
                    raise RuntimeError("The load ended before the swap did, or requests failed.")
                steps.add("model swap", Run(swap.elapsed.total_seconds(), peak_mb()))
        for name, each in loads.items():
            what = f"the slowest {name}, {'during the' if swaps else 'with no'} swap"
            report(what, each.result().worst_ms, "ms", at_most=50 if swaps else None)
