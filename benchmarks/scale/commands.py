"""Each command as a whole process, and some beside implicit's ALS and the first release."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.data import write_items_file, write_ratings_file
from benchmarks.harness import first_release, report, timed
from benchmarks.interactions import order_lines
from benchmarks.peers import TUNED_ALS, fit_als, liked
from benchmarks.scale.steps import Size, Steps
from benchmarks.serving import settle
from tastemap.records import Ratings
from tests.support.postgres import Postgres

EVALUATE, OWN_SPLIT = "evaluate --test, for 2,000 users", "evaluate, with its baselines"


class Files(NamedTuple):
    ratings: Path
    items: Path
    test: Path
    orders: Path
    out: Path

    @classmethod
    def written(cls, folder: Path, size: Size, train: Ratings, test: Ratings) -> Files:
        """Customers are other people than the users who rate."""
        lines = order_lines(size.order_lines, size.items)
        customers = pc.binary_join_element_wise("customer", lines[1].cast(pa.string()), "-")
        csv.write_csv(lines.set_column(1, "customer_id", customers), folder / "orders.csv")
        return cls(
            write_ratings_file(folder / "ratings.csv", train),
            write_items_file(folder / "movies.csv", size.items),  # so it is a MovieLens set
            write_ratings_file(folder / "test.csv", test),
            folder / "orders.csv",
            folder / "out.parquet",
        )


def time_commands(steps: Steps, server: Postgres, files: Files) -> str:
    """Gives the URL of the database that they leave, with a model of ratings and orders active."""
    url, out = server.new_database(), ["--output", files.out]
    steps.add("--help", timed(url, "--help"), at_most_seconds=0.3)
    steps.add("import movielens", timed(url, "import", "movielens", files.ratings.parent))
    server.drop_database(url)
    url = server.new_database()
    settle(url)
    steps.add("import ratings", timed(url, "import", "ratings", files.ratings))
    steps.add("import items", timed(url, "import", "items", files.items))
    settle(url)
    steps.add("train", fit := timed(url, "train"))
    steps.add("publishing", replace(fit, seconds=fit.seconds_after["Publishing..."]))
    settle(url)
    commands = {
        "similar, with no copy of the model on this machine": ["similar", 7],
        "similar": ["similar", 7],
        "recommend": ["recommend", 7],
        "predict": ["predict", files.test, *out],
        EVALUATE: ["evaluate", "--test", files.test, "--no-baselines", "--json"],
        "export ratings": ["export", "ratings", *out],
        "export items": ["export", "items", *out],
        "export similar": ["export", "similar", *out],
        "export recommendations": ["export", "recommendations", "--limit", 20, *out],
        OWN_SPLIT: ["evaluate"],
        "refit": ["train"],
        "tune": ["tune", "--plot", files.out.with_suffix(".html")],
        "classic fit": ["train", "--recipe", "classic"],
        "models activate": ["models", "activate", 2],  # so that the next fit inherits its recipe
        "models release": ["models", "release"],
        "models list": ["models", "list"],
        **{name: [name] for name in ("engagement", "learn", "migrate")},
        "import interactions": ["import", "interactions", files.orders],
        "train, with orders too": ["train"],
    }
    for name, arguments in commands.items():
        steps.add(name, timed(url, *arguments))
    report("first train / refit", fit.seconds / steps["refit"].seconds, "x", at_most=2.5)
    settle(url)
    return url


def against_release(steps: Steps, server: Postgres, files: Files) -> None:
    with first_release():
        timed(url := server.new_database(), "import", "ratings", files.ratings)
        runs = {"import items": timed(url, "import", "items", files.items)}
        runs["train"] = timed(url, "train")
        settle(url)
        runs["similar"] = timed(url, "similar", 7)
        runs["export similar"] = timed(url, "export", "similar", "--output", files.out)
    for name, run in runs.items():
        what, most = (
            f"{name} / the first release's {run.seconds:.3g} s",
            1 if name == "train" else 0.25,
        )
        report(what, steps[name].seconds / run.seconds, "x", at_most=most)


def against_als(steps: Steps, train: Ratings, test: Ratings) -> None:
    als, output = fit_als(train, TUNED_ALS["large"]), steps[EVALUATE].output
    peer_recall, _ = als.recall_and_ndcg(liked(train, test))
    recall = json.loads(output[output.index("{") :])["scores"]["model"]["recall"]
    report("ALS fit, not tuned: 128 factors and 15 iterations", als.seconds, "s")
    report("whole `train` / ALS fit", steps["train"].seconds / als.seconds, "x", at_most=0.5)
    report(
        "`evaluate` / `train`", steps[OWN_SPLIT].seconds / steps["train"].seconds, "x", at_most=2.5
    )
    report("refit memory", steps["refit"].peak_mb, "MB", at_most=6000)
    report("Recall@20", recall, at_least=round(peer_recall, 4))
    users = train.user_keys()
    started = time.perf_counter()
    als.lists(users)
    seconds = time.perf_counter() - started
    report("implicit's batch `recommend`", seconds, "s")
    report("export / that", steps["export recommendations"].seconds / seconds, "x", at_most=0.5)
