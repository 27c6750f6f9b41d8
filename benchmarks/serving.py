"""Imports, writes and lists over HTTP on PostgreSQL: 20,000 items, 5 million simulated ratings."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psycopg
import pyarrow as pa
from pyarrow import csv

from benchmarks.data import (
    random_paths,
    scratch,
    unrepeated_similar,
    write_items_file,
    write_ratings_file,
)
from benchmarks.harness import (
    API_KEY,
    Load,
    heading,
    load,
    postgres,
    reference_server,
    report,
    side_by_side,
    timed,
)
from benchmarks.planted import planted_ratings
from tastemap.records import Ratings
from tastemap.store.database import open_database
from tests.support.postgres import Postgres
from tests.support.processes import eventually, serving

USERS, ITEMS, RATINGS = 50_000, 20_000, 5_000_000
BATCH = 1_000


def main() -> None:
    ratings = planted_ratings(USERS, ITEMS, RATINGS)
    with postgres() as server, scratch() as folder:
        heading("Import: 5 million simulated ratings, PostgreSQL")
        url, file = server.new_database(), write_ratings_file(folder / "ratings.csv", ratings)
        copy_seconds = raw_copy(server, folder, "ratings", ratings_rows(ratings))
        import_seconds = timed(url, "import", "ratings", file).seconds
        report(
            "raw COPY into the same table, rows already in key order",
            RATINGS / copy_seconds,
            "rows/s",
        )
        report(
            "`tastemap import ratings`, rows in order of time", RATINGS / import_seconds, "rows/s"
        )
        report("  against COPY", copy_seconds / import_seconds, "x", at_least=0.5)
        timed(url, "import", "items", write_items_file(folder / "items.csv", ITEMS))
        timed(url, "train")
        settle(url)
        with (
            serving(url, api_key=API_KEY, retrain_cron="0 0 29 2 *") as client,
            reference_server(url) as reference,
        ):
            lists(client.base_url, reference)
            refit_under_load(client)
            writes(client.base_url, RATINGS / copy_seconds)


def settle(url: str) -> None:
    """What autovacuum and the checkpointer would otherwise do in the middle of a measurement."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


def ratings_rows(ratings: Ratings) -> pa.Table:
    times = pa.array(ratings.times // 10**6, pa.timestamp("s", "UTC"))
    names = ["user_key", "item_key", "rating", "rated_at"]
    return pa.table([ratings.users, ratings.items, ratings.values, times], names)


def raw_copy(server: Postgres, folder: Path, table: str, rows: pa.Table) -> float:
    url, path = server.new_database(), folder / "copy.csv"
    open_database(url).close()
    csv.write_csv(rows, path, csv.WriteOptions(include_header=False))
    started = time.perf_counter()
    with (
        psycopg.connect(url) as connection,
        connection.cursor().copy(
            f"COPY {table} ({', '.join(rows.column_names)}) FROM STDIN (FORMAT csv)"
        ) as copy,
        path.open("rb") as file,
    ):
        while block := file.read(2**17):
            copy.write(block)
    seconds = time.perf_counter() - started
    server.drop_database(url)
    return seconds


def lists(address: httpx.URL, reference: str) -> None:
    heading("Lists: one worker, key and metrics on, random ids")
    personal = "/v1/users/{}/recommendations"
    everything = random_paths("/v1/items/{}/similar", ITEMS, 200_000)

    def warm() -> Load:
        load(address, everything, 6)
        return load(address, everything[::-1])

    loads = {
        "bare FastAPI route": partial(load, reference, ["/readyz"]),
        "the cluster read on each request": partial(
            load, reference, random_paths("/plain/{}", ITEMS)
        ),
        "similar items, once its cache has filled": warm,
        "similar items, no cached answers": lambda: load(address, unrepeated_similar(ITEMS)),
        "  with a 1% filter": lambda: load(address, unrepeated_similar(ITEMS, "&genre=genre-7")),
        "recommendations": partial(load, address, random_paths(personal, USERS)),
        "  with the same filter": partial(
            load, address, random_paths(personal + "?genre=genre-7", USERS)
        ),
    }
    rates = side_by_side(loads)
    for name, rate in rates.items():
        report(name, rate.per_second, "/s")
    bare, plain, cached, similar, few_similar, own, few_own = (r.per_second for r in rates.values())
    report("similar items, none cached / bare route", similar / bare, "x", at_least=0.6)
    report("similar items, none cached / the cluster read each time", similar / plain, "x")
    report(
        "similar items, cache filled / the cluster read each time",
        cached / plain,
        "x",
        at_least=100,
    )
    report("recommendations / bare route", own / bare, "x", at_least=0.2, aim=0.35)
    report("similar items, filtered / unfiltered", few_similar / similar, "x", at_least=0.5)
    report("recommendations, filtered / unfiltered", few_own / own, "x", at_least=0.5)


def refit_under_load(client: httpx.Client) -> None:
    heading("A refit and its swap, under load")
    paths = random_paths("/v1/items/{}/similar", ITEMS, 5_000)
    paths[::2] = random_paths("/v1/users/{}/recommendations", USERS, 2_500)
    before, failed = client.get("/healthz").json()["model_id"], 0
    client.post("/v1/trainings").raise_for_status()

    def swapped() -> bool:
        return client.get("/healthz").json()["model_id"] != before

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(eventually, swapped, 900)
        while not waiting.done():
            failed += load(client.base_url, paths, seconds=5, connections=2).failed
        waiting.result()
    report("failed requests", failed, at_most=0)


def writes(address: httpx.URL, copy_rate: float) -> None:
    heading(
        f"POST /v1/ratings in batches of {BATCH:,}: random stored users and items, 4 connections"
    )
    chance, seconds = np.random.default_rng(1), 5

    def batch() -> str:
        columns = (chance.integers(1, top + 1, BATCH).tolist() for top in (USERS, ITEMS, 5))
        rows = [
            {"user_id": str(u), "item_id": str(i), "rating": r}
            for u, i, r in zip(*columns, strict=True)
        ]
        return "/v1/ratings " + json.dumps(rows)

    result = load(address, [batch() for _ in range(300 * seconds)], seconds, connections=4)
    report("rows written", result.per_second * BATCH, "rows/s")
    report("  against COPY", result.per_second * BATCH / copy_rate, "x", at_least=0.1)
    report("failed requests", result.failed, at_most=0)


if __name__ == "__main__":
    main()
