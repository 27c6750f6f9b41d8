"""Importing and posting simulated order lines on PostgreSQL, and lists after 100,000 views."""

import json
import statistics
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.data import scratch, write_ratings_file
from benchmarks.harness import (
    API_KEY,
    Run,
    first_release,
    heading,
    load,
    postgres,
    report,
    side_by_side,
    timed,
)
from benchmarks.planted import planted_ratings
from benchmarks.serving import BATCH, raw_copy, settle
from tests.support.client import Client
from tests.support.postgres import Postgres
from tests.support.processes import serving

SIZES = (250_000, 2_500_000, 25_000_000)
COMPARED = SIZES[1]
LINES_PER_ORDER, LINES_PER_CUSTOMER, ITEMS = 10, 100, 20_000
GUEST_SHARE, RETURN_SHARE = 0.25, 0.02
FIRST_SECOND = 1_600_000_000


def main() -> None:
    with postgres() as server, scratch() as folder:
        heading("`tastemap import interactions`: simulated order lines, PostgreSQL")
        runs = [import_orders(server, folder, size) for size in SIZES]
        for size, (small, large) in zip(SIZES[1:], pairwise(runs), strict=True):
            report(f"growth to {size:,}: time", large.seconds / small.seconds, "x", at_most=12)
            report("  memory", large.peak_mb / small.peak_mb, "x", at_most=12)
        ratings_against_release(server, folder)


def order_lines(size: int, n_items: int = ITEMS) -> pa.Table:
    """In order of time, as a shop exports them."""
    random, n_orders = np.random.default_rng(0), size // LINES_PER_ORDER
    orders = np.sort(random.integers(n_orders, size=size))
    customers = random.integers(1, size // LINES_PER_CUSTOMER, n_orders)[orders]
    is_guest = (random.random(n_orders) < GUEST_SHARE)[orders]
    signs = np.where(random.random(n_orders) < RETURN_SHARE, -1, 1)[orders]
    items = (n_items * random.random(size) ** 3).astype(np.int32) + 1
    return pa.table(
        {
            "order_id": orders,
            "customer_id": pa.array(customers, mask=is_guest),
            "sku": items,
            "quantity": signs * random.geometric(0.4, size),
            "price": (items % 500 + 1) / 4,
            "date": pa.array(FIRST_SECOND + orders * 30, pa.timestamp("s")),
        }
    )


def import_orders(server: Postgres, folder: Path, size: int) -> Run:
    csv.write_csv(order_lines(size), file := folder / "orders.csv")
    run = timed(url := server.new_database(), "import", "interactions", file)
    report(f"{size:,} lines", run.seconds, "s")
    report("  peak memory", run.peak_mb, "MB")
    if size == COMPARED:
        copy_seconds = raw_copy(server, folder, "interactions", log_rows(order_lines(size)))
        report("  raw COPY into the same table, rows already in key order", copy_seconds, "s")
        report("  against COPY", copy_seconds / run.seconds, "x", at_least=0.5)
        report("  the same file again", timed(url, "import", "interactions", file).seconds, "s")
        timed(url, "train")
        settle(url)
        with serving(url, "--no-scheduler", api_key=API_KEY) as client:
            long_history(client)
            posts(client, size / copy_seconds)
        report("  `import undo`", timed(url, "import", "undo").seconds, "s")
    server.drop_database(url)
    return run


def log_rows(lines: pa.Table) -> pa.Table:
    orders, quantities = lines["order_id"].to_numpy(), lines["quantity"].to_numpy()
    customers = lines["customer_id"].fill_null(0).to_numpy()
    rows = {
        "person_key": np.where(customers > 0, customers, -1 - orders),
        "fingerprint": np.random.default_rng(0).integers(2**63, size=len(lines)),
        "item_key": lines["sku"],
        "occurred_at": lines["date"],
        "quantity": np.abs(quantities),
        "value": np.abs(quantities) * lines["price"].to_numpy(),
        "import_id": np.ones(len(lines), np.int32),
        "type": pa.array(["purchase", "return"]).take((quantities < 0).astype(np.int8)),
        "order_id": orders,
    }
    return pa.table(rows).sort_by([("person_key", "ascending"), ("fingerprint", "ascending")])


def long_history(client: Client) -> None:
    items = np.random.default_rng(2).integers(1, ITEMS, 100_000).astype(str).tolist()
    for count in (100, 1_000, 100_000):
        for start in range(0, count, BATCH):
            client.act(f"viewer-{count}", "view", *items[:count][start : start + BATCH])
    rates = side_by_side(
        {
            f"{count:,}": partial(
                load, client.base_url, [f"/v1/users/viewer-{count}/recommendations"]
            )
            for count in (100, 1_000, 100_000)
        }
    )
    for count, rate in rates.items():
        report(f"  lists for someone with {count} views", rate.per_second, "/s")
    report(
        "  100,000 against 1,000",
        rates["100,000"].per_second / rates["1,000"].per_second,
        "x",
        at_least=0.9,
    )


def posts(client: Client, copy_rate: float) -> None:
    """Orders of stored customers, in batches on four connections."""
    random, seconds = np.random.default_rng(1), 5

    def batch(number: int) -> str:
        users = random.integers(1, COMPARED // LINES_PER_CUSTOMER, BATCH // LINES_PER_ORDER)
        rows = [
            {"user_id": str(user), "item_id": str(item), "type": "purchase", "value": 9.99}
            | {"order_id": f"{number}-{place}"}
            for place, user in enumerate(users.tolist())
            for item in random.integers(1, ITEMS, LINES_PER_ORDER).tolist()
        ]
        return "/v1/interactions " + json.dumps(rows)

    result = load(client.base_url, [*map(batch, range(200 * seconds))], seconds, connections=4)
    report(f"  POST /v1/interactions, {BATCH:,} a batch", result.per_second * BATCH, "rows/s")
    report("  against COPY", result.per_second * BATCH / copy_rate, "x", at_least=0.1)
    report("  failed requests", result.failed, at_most=0)


def ratings_against_release(server: Postgres, folder: Path) -> None:
    heading("`tastemap import ratings` against the first release: 2.5 million, median of three")
    file = write_ratings_file(folder / "ratings.csv", planted_ratings(25_000, 15_000, COMPARED))

    def seconds() -> float:
        return timed(server.new_database(), "import", "ratings", file).seconds

    ratio = statistics.median(seconds() / first_release()(seconds)() for _ in range(3))
    report("time", ratio, "x", at_most=1.15)


if __name__ == "__main__":
    main()
