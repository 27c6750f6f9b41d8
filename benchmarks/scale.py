"""Every step and interface on PostgreSQL, from 250 thousand to 25 million simulated ratings.

`python -m benchmarks.scale [SIZE...]` runs some sizes only.
"""

import json
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.dashboard import time_views
from benchmarks.data import (
    random_paths,
    scratch,
    unrepeated_similar,
    write_items_file,
    write_ratings_file,
)
from benchmarks.harness import (
    API_KEY,
    Run,
    heading,
    load,
    postgres,
    reference_server,
    report,
    side_by_side,
    timed,
)
from benchmarks.peers import TUNED_ALS, fit_als
from benchmarks.planted import planted_ratings
from benchmarks.serving import settle
from tastemap.learning.metrics import is_relevant
from tastemap.learning.splits import hold_out
from tastemap.records import Ratings
from tests.support.processes import serving

SIZES = {  # users, items, ratings
    "250k": (4_000, 4_000, 250_000),
    "2.5m": (25_000, 15_000, 2_500_000),
    "25m": (160_000, 60_000, 25_000_000),
    "wide": (100_000, 500_000, 5_000_000),
}
TENFOLD = ("250k", "2.5m", "25m")
TESTED_USERS = 2_000
ROUTES = [
    *("items/7", "items?q=film+12", "items/7/similar", "items/7/similar?offset=2000", "popular"),
    *("trending", "clusters", "clusters/0", "models", "trainings", "engagement"),
    *("users/7/recommendations", "users/7/recommendations?explain=true&diversity=0.5"),
    *("users/collector/recommendations", "users/7/recommendations?method=neighbours"),
    *("users/7/ratings", "users/7/predictions?item_id=7", "users/7/similar"),
    "users/7/similar?metric=pearson",
]
SLOW_ROUTES = [
    "users/collector/recommendations?explain=true",
    "users/7/recommendations?method=neighbours",
    "items/7/similar?offset=9000&limit=1000",
]

Steps = dict[str, Run]


def main(names: tuple[str, ...] = tuple(SIZES)) -> None:
    steps = {name: measure(name) for name in names}
    for small, large in pairwise(TENFOLD):
        if small in steps and large in steps:
            heading(f"From {small} to {large}: the step that grows most")
            for field in ("seconds", "peak_mb"):
                growth = {
                    s: getattr(run, field) / getattr(steps[small][s], field)
                    for s, run in steps[large].items()
                }
                worst = max(growth, key=growth.get)
                report(f"{field}: {worst}", growth[worst], "x", at_most=12)


def measure(name: str) -> Steps:
    users, items, count = SIZES[name]
    heading(f"Scale, {name}: {users:,} users, {items:,} items, {count:,} simulated ratings")
    ratings = planted_ratings(users, items, count)
    held = np.zeros(len(ratings), bool)
    tested = np.searchsorted(ratings.users, TESTED_USERS)
    held[:tested] = hold_out(ratings[:tested], 0.2)
    train, test = ratings[~held], ratings[held]
    with postgres() as server, scratch() as folder:
        url = server.new_database()
        steps = commands(url, folder, train, test, items)
        if name == "25m":
            against_als(steps, train, test)
        with online(url, steps) as client:
            routes(client, items)
            under_load(client, url, users, items)
            for view, seconds in time_views(str(client.base_url), API_KEY, "7").items():
                report(f"dashboard: {view}", seconds, "s")
            memory = psutil.Process(client.process.pid).memory_info().rss / 1e6
            report(
                "a worker's memory after all of that",
                memory,
                "MB",
                at_most=600 if name == "25m" else None,
            )
    return steps


def commands(url: str, folder: Path, train: Ratings, test: Ratings, items: int) -> Steps:
    test_file, out = write_ratings_file(folder / "test.csv", test), folder / "out.parquet"
    arguments = {
        "--help": ["--help"],
        "import ratings": ["import", "ratings", write_ratings_file(folder / "train.csv", train)],
        "import items": ["import", "items", write_items_file(folder / "items.csv", items)],
        "first fit": ["train"],
        "refit": ["train"],
        "similar": ["similar", 7],
        "recommend": ["recommend", 7],
        "predict": ["predict", test_file, "--output", out],
        "evaluate": ["evaluate", "--test", test_file, "--no-baselines", "--json"],
        **{
            f"export {kind}": ["export", kind, "--output", out]
            for kind in ("ratings", "items", "similar")
        },
        "export recommendations": ["export", "recommendations", "--limit", 20, "--output", out],
    }
    steps = {}
    for step, command in arguments.items():
        steps[step] = run = timed(url, *command)
        report(
            f"{step} ({run.peak_mb:,.0f} MB)",
            run.seconds,
            "s",
            at_most=0.3 if step == "--help" else None,
        )
        if step == "import items":
            settle(url)
    report("of the refit, publishing", steps["refit"].seconds_after["Publishing..."], "s")
    return steps


def against_als(steps: Steps, train: Ratings, test: Ratings) -> None:
    als, output = fit_als(train, TUNED_ALS["large"]), steps["evaluate"].output
    peer_recall, _ = als.recall_and_ndcg(test[is_relevant(train, test)])
    recall = json.loads(output[output.index("{") :])["scores"]["model"]["recall"]
    report("ALS fit, 128 factors and 15 iterations", als.seconds, "s")
    report("whole refit / ALS fit", steps["refit"].seconds / als.seconds, "x", at_most=1, aim=0.5)
    report("refit memory", steps["refit"].peak_mb, "MB", at_most=6000)
    report("Recall@20", recall, at_least=round(peer_recall, 4))
    started = time.perf_counter()
    als.lists(np.unique(train.users))
    seconds = time.perf_counter() - started
    report("implicit's batch `recommend`", seconds, "s")
    report("export / that", steps["export recommendations"].seconds / seconds, "x", at_most=1)


@contextmanager
def online(url: str, steps: Steps) -> Iterator[httpx.Client]:
    started = time.perf_counter()
    with serving(url, "--no-scheduler", api_key=API_KEY) as client:
        memory = psutil.Process(client.process.pid).memory_info().rss / 1e6
        steps["server start"] = run = Run(time.perf_counter() - started, memory, "", {})
        report(f"server start ({memory:,.0f} MB)", run.seconds, "s")
        yield client


def milliseconds(client: httpx.Client, path: str, method: str = "GET", **more: object) -> float:
    return client.request(method, path, **more).raise_for_status().elapsed.total_seconds() * 1000


def routes(client: httpx.Client, items: int) -> None:
    rated = np.random.default_rng(0).permutation(items)[:10_000] + 1
    collection = [{"user_id": "collector", "item_id": id_, "rating": 4} for id_ in rated.tolist()]
    report(
        f"POST ratings, {len(collection):,} rows",
        milliseconds(client, "/v1/ratings", "POST", json=collection),
        "ms",
    )
    for route in ROUTES:
        first = milliseconds(client, f"/v1/{route}")
        later = [milliseconds(client, f"/v1/{route}") for _ in range(5 if first < 1000 else 1)]
        report(f"{route} (first {first:,.0f})", float(np.median(later)), "ms")
    new_item = [{"item_id": "new", "title": "Simulated film", "genres": ["genre-3"]}]
    for method, path, body in [
        ("POST", "recommendations", {"user_ids": [1, 2, 3]}),
        ("POST", "items", new_item),
        ("PATCH", "items/9", {"hidden": False, "year": 2001}),
        ("DELETE", "items/new", None),
        ("DELETE", "users/8", None),
    ]:
        report(f"{method} {path}", milliseconds(client, f"/v1/{path}", method, json=body), "ms")


def under_load(client: httpx.Client, url: str, users: int, items: int) -> None:
    similar = random_paths("/v1/items/{}/similar", items)
    personal = random_paths("/v1/users/{}/recommendations", users)
    with reference_server(url) as reference:
        rates = side_by_side(
            {
                "bare": partial(load, reference, ["/readyz"], 2),
                "similar": lambda: load(client.base_url, unrepeated_similar(items), 2),
                "recommendations": partial(load, client.base_url, personal, 2),
            }
        )
    for name, floor, aim in [("similar", 0.6, None), ("recommendations", 0.15, 0.3)]:
        rate = rates[name]
        ratio = rate.per_second / rates["bare"].per_second
        report(
            f"{name} at {rate.per_second:,.0f}/s, against a bare route",
            ratio,
            "x",
            at_least=floor,
            aim=aim,
        )
        report("  p99 / median", rate.p99_ms / rate.median_ms, "x", at_most=5)

    with ThreadPoolExecutor(1) as pool:
        others = partial(pool.submit, load, client.base_url, similar[:5_000], 4, 4)
        for route in SLOW_ROUTES:
            running = others()
            while not running.done():
                milliseconds(client, f"/v1/{route}")
            report(f"others' p99 beside {route}"[:61], running.result().p99_ms, "ms")
        running = others()
        time.sleep(0.5)
        report("model swap", milliseconds(client, "/v1/models/1/activate", "POST"), "ms")
        report(
            "  the longest that any other request took", running.result().worst_ms, "ms", at_most=50
        )


if __name__ == "__main__":
    main(tuple(sys.argv[1:] or SIZES))
