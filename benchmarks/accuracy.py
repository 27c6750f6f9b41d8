"""Accuracy and fit time by plain `import` and `train`, beside implicit ALS and Surprise SVD++."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tastemap.evaluation.search import search_settings

from benchmarks.data import imported, scratch, write_ratings_file
from benchmarks.harness import Run, data_set, heading, report, timed
from benchmarks.peers import TUNED_ALS, fit_als, liked, svdpp_predictions, tune_als
from tastemap.evaluation.metrics import rmse
from tastemap.evaluation.splits import hold_out
from tastemap.evaluation.validation import fit_and_validate
from tastemap.files.options import NO_OPTIONS
from tastemap.jobs.evaluation import read_test
from tastemap.models.settings import Settings
from tastemap.records import Ratings
from tastemap.store.database import open_database
from tastemap.store.models import require_active_model

SPLITS = {  # floor and aim for Recall, the same for NDCG, and the most that a fit may take of ALS's
    "ml-1m-split": ((0.281, 0.290), (0.268, 0.278), 1),
    "gowalla-split": ((0.190, 0.196), (0.159, 0.163), 2),
}


class Outcome(NamedTuple):
    train: Ratings
    test: Ratings
    scores: dict[str, Any]
    settings: Settings
    first_fit: Run
    refit: Run | None


def main() -> None:
    for name in SPLITS:
        published_split(name)
    predicted_ratings()
    other_shapes()


def trained_and_tested(train_file: Path, test_file: Path, *, refit: bool = False) -> Outcome:
    with imported("ratings", train_file) as (url, data):
        first_fit = timed(url, "train")
        output = timed(url, "evaluate", "--test", test_file, "--no-baselines", "--json").output
        database = open_database(url)
        with database.read() as connection:
            settings = Settings.from_json(require_active_model(connection)["settings"])
        return Outcome(
            data.ratings,
            read_test(database, data, test_file, NO_OPTIONS),
            json.loads(output[output.index("{") :])["scores"]["model"],
            settings,
            first_fit,
            timed(url, "train") if refit else None,
        )


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def published_split(name: str) -> None:
    heading(f"Recommendations on {name}")
    folder, (recalls, ndcgs, most_time) = data_set(name), SPLITS[name]
    ours = trained_and_tested(folder / "train.csv.gz", folder / "test.csv.gz", refit=True)
    als = fit_als(ours.train, TUNED_ALS[name])
    fit = min(seconds(fit_and_validate, ours.train, ours.settings) for _ in range(2))
    als_seconds = min(als.seconds, fit_als(ours.train, TUNED_ALS[name]).seconds)
    for metric, peer, (floor, aim) in zip(
        ("Recall", "NDCG"), als.recall_and_ndcg(ours.test), (recalls, ndcgs), strict=True
    ):
        report(f"{metric}@20, tuned ALS", peer)
        report(f"{metric}@20, Tastemap", ours.scores[metric.lower()], at_least=floor, aim=aim)
    report("fit, ALS", als_seconds, "s")
    report("fit with settings known, Tastemap", fit, "s")
    report("  against ALS", fit / als_seconds, "x", at_most=most_time, aim=0.5)
    choosing = seconds(search_settings, ours.train, Settings())
    report("choosing settings, in fits", choosing / fit, "x", at_most=8)
    report("`tastemap train`, the first time", ours.first_fit.seconds, "s")
    report("`tastemap train` again: start, read, fit, lay out, publish", ours.refit.seconds, "s")
    report("peak memory", max(ours.first_fit.peak_mb, ours.refit.peak_mb), "MB", at_most=3000)


def predicted_ratings() -> None:
    heading("Predicted ratings on MovieLens 100K, means over u1 to u5")
    folder, rows = data_set("ml-100k"), []
    for fold in range(1, 6):
        ours = trained_and_tested(folder / f"u{fold}.base", folder / f"u{fold}.test")
        predicted, peer_seconds = svdpp_predictions(ours.train, ours.test)
        fit = seconds(fit_and_validate, ours.train, ours.settings)
        rows.append([rmse(predicted, ours.test.values), ours.scores["rmse"], peer_seconds, fit])
    peer_rmse, our_rmse, peer_seconds, fit = np.mean(rows, axis=0)
    report("RMSE, SVD++", peer_rmse)
    report("RMSE, Tastemap", our_rmse, at_most=0.895, aim=0.88)
    report("fit, SVD++", peer_seconds, "s")
    report("fit of the whole model, Tastemap", fit, "s")
    report("  times faster", peer_seconds / fit, "x", at_least=10)


def other_shapes() -> None:
    heading("Other shapes, a fifth of each user's ratings withheld: NDCG@20 against tuned ALS")
    with imported("ratings", data_set("ml-latest-small") / "ratings.csv") as (_, data):
        small = data.ratings
    with imported("ratings", data_set("ml-1m-split") / "train.csv.gz") as (_, data):
        films = data.ratings
    with imported("ratings", data_set("gowalla-split") / "train.csv.gz") as (_, data):
        places = data.ratings
    shapes = {
        "ml-latest-small: 671 users, a long tail": small,
        "150 users of it": small[small.users <= 150],
        "ML-1M thinned to 8 ratings a user": films[
            np.random.default_rng(0).random(len(films)) < 0.06
        ],
        "ML-1M cut to a tenth of its items": films[films.items % 10 == 0],
        "1,500 users of Gowalla": places[places.users <= 1500],
    }
    for name, ratings in shapes.items():
        held = hold_out(ratings, 0.2, seed=7)
        with scratch() as folder:
            files = [
                write_ratings_file(folder / f"{n}.csv", ratings[r])
                for n, r in enumerate([~held, held])
            ]
            ours = trained_and_tested(*files)
        relevant = liked(ours.train, ours.test)
        _, peer = fit_als(ours.train, tune_als(ours.train)).recall_and_ndcg(relevant)
        report(name, ours.scores["ndcg"], at_least=round(peer, 4))


if __name__ == "__main__":
    main()
