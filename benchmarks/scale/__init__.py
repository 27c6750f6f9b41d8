"""Every command, route and view on PostgreSQL, from 250 thousand to 25 million simulated ratings.

`python -m benchmarks.scale [SIZE...]` runs some sizes only.
"""

import os
from itertools import pairwise
from unittest.mock import patch

import numpy as np

from benchmarks.data import scratch
from benchmarks.harness import heading, postgres, report
from benchmarks.planted import planted_ratings
from benchmarks.scale.commands import Files, against_als, against_release, time_commands
from benchmarks.scale.sharing import fit_beside_a_busy_server
from benchmarks.scale.steps import Size, Steps
from benchmarks.scale.worker import time_worker
from tastemap.evaluation.splits import hold_out

SIZES = {
    "250k": Size(4_000, 4_000, 250_000),
    "2.5m": Size(25_000, 15_000, 2_500_000),
    "25m": Size(
        160_000,
        60_000,
        25_000_000,
        {"recommendations": 0.3, "similar": 0.6, "uncached similar": 0.6, "worker": 600},
    ),
    "wide": Size(
        100_000,
        500_000,
        5_000_000,
        {"recommendations": 0.2, "uncached similar": 0.5}
        | {"start": 3, "worker": 1200, "second worker": 0.25},
    ),
}
TENFOLD = ("250k", "2.5m", "25m")
MOST_GROWTH = 12
TESTED_USERS = 2_000
EDITS = ("PATCH /v1/items/{n}?stock", "PATCH /v1/items/new-{n}", "POST /v1/items")


def main(names: tuple[str, ...] = tuple(SIZES)) -> None:
    steps = {name: measure(name, SIZES[name]) for name in names}
    for small, large in pairwise(TENFOLD):
        if small in steps and large in steps:
            heading(f"From {small} to {large}: the steps that grow most")
            report_growth(steps[small], steps[large])
    if "250k" in steps and "wide" in steps:
        heading("From 4,000 items to 500,000")
        for name in EDITS:
            report(name, steps["wide"][name].seconds / steps["250k"][name].seconds, "x", at_most=3)


def measure(name: str, size: Size) -> Steps:
    heading(f"Scale, {name}: {size}")
    ratings = planted_ratings(size.users, size.items, size.ratings)
    held = np.zeros(len(ratings), bool)
    tested = np.searchsorted(ratings.users, TESTED_USERS)
    held[:tested] = hold_out(ratings[:tested], 0.2)
    train, test, steps = ratings[~held], ratings[held], Steps()
    with (
        postgres() as server,
        scratch() as folder,
        patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")),
    ):
        files = Files.written(folder, size, train, test)
        url = time_commands(steps, server, files)
        if name == "25m":
            against_als(steps, train, test)
        time_worker(steps, url, size)
        if name == "250k":
            fit_beside_a_busy_server(url, size)
        if name == "wide":
            against_release(steps, server, files)
    return steps


def report_growth(small: Steps, large: Steps) -> None:
    """The three that grow most, and any other past the target."""
    for field, label in [("seconds", "time"), ("peak_mb", "memory")]:
        growth = {name: getattr(large[name], field) / getattr(small[name], field) for name in large}
        for place, name in enumerate(sorted(growth, key=growth.get, reverse=True)):
            if place < 3 or growth[name] > MOST_GROWTH:
                report(f"{label}: {name}", growth[name], "x", at_most=MOST_GROWTH)
