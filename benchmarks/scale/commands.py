"""Each command as a whole process, and the refit and the export beside implicit's ALS."""

import json
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.data import write_items_file, write_ratings_file
from benchmarks.harness import report, timed
from benchmarks.peers import TUNED_ALS, fit_als, liked
from benchmarks.scale.steps import Size, Steps
from benchmarks.serving import settle
from tastemap.records import Ratings
from tests.support.postgres import Postgres

EVALUATE = "evaluate --test, for 2,000 users"


def time_commands(
    steps: Steps, server: Postgres, folder: Path, size: Size, train: Ratings, test: Ratings
) -> str:
    """Gives the URL of the database that they leave, with model 2 active."""
    ratings = write_ratings_file(folder / "ratings.csv", train)
    items = write_items_file(folder / "movies.csv", size.items)  # so the folder is a MovieLens set
    tested, out = write_ratings_file(folder / "test.csv", test), folder / "out.parquet"

    url = server.new_database()
    steps.add("--help", timed(url, "--help"), at_most_seconds=0.3)
    steps.add("import movielens", timed(url, "import", "movielens", folder))
    server.drop_database(url)
    url = server.new_database()
    settle(url)
    steps.add("import ratings", timed(url, "import", "ratings", ratings))
    steps.add("import items", timed(url, "import", "items", items))
    settle(url)
    commands = {
        "first fit": ["train"],
        "refit": ["train"],
        "similar": ["similar", 7],
        "recommend": ["recommend", 7],
        "predict": ["predict", tested, "--output", out],
        EVALUATE: ["evaluate", "--test", tested, "--no-baselines", "--json"],
        "export ratings": ["export", "ratings", "--output", out],
        "export items": ["export", "items", "--output", out],
        "export similar": ["export", "similar", "--output", out],
        "export recommendations": ["export", "recommendations", "--limit", 20, "--output", out],
        "evaluate, with its own split and baselines": ["evaluate"],
        "tune": ["tune", "--plot", folder / "tuning.html"],
        "classic fit": ["train", "--recipe", "classic"],
        "models activate": ["models", "activate", 2],
        "models release": ["models", "release"],
        "models list": ["models", "list"],
        **{name: [name] for name in ("engagement", "learn", "migrate")},
    }
    for name, arguments in commands.items():
        steps.add(name, run := timed(url, *arguments))
        if name == "refit":
            steps.add("publishing", replace(run, seconds=run.seconds_after["Publishing..."]))
    settle(url)
    return url


def against_als(steps: Steps, train: Ratings, test: Ratings) -> None:
    als, output = fit_als(train, TUNED_ALS["large"]), steps[EVALUATE].output
    peer_recall, _ = als.recall_and_ndcg(liked(train, test))
    recall = json.loads(output[output.index("{") :])["scores"]["model"]["recall"]
    report("ALS fit, 128 factors and 15 iterations", als.seconds, "s")
    report("whole refit / ALS fit", steps["refit"].seconds / als.seconds, "x", at_most=1, aim=0.5)
    report("refit memory", steps["refit"].peak_mb, "MB", at_most=6000)
    report("Recall@20", recall, at_least=round(peer_recall, 4))
    users = train.user_keys()
    started = time.perf_counter()
    als.lists(users)
    seconds = time.perf_counter() - started
    report("implicit's batch `recommend`", seconds, "s")
    report("export / that", steps["export recommendations"].seconds / seconds, "x", at_most=1)
