"""Accuracy and fit time by plain `import` and `train`, beside implicit ALS and Surprise SVD++."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.data import imported, scratch, write_ratings_file
from benchmarks.harness import Run, data_set, evaluated, first_release, heading, report, timed
from benchmarks.peers import TUNED_ALS, fit_als, liked, svdpp_predictions, tune_als
from tastemap.evaluation.metrics import rmse
from tastemap.evaluation.splits import hold_out
from tastemap.files.options import NO_OPTIONS
from tastemap.jobs.evaluation import read_test
from tastemap.records import NO_TIME, Ratings
from tastemap.store.database import open_database

SPLITS = {  # floor and aim for Recall, and the same for NDCG
    "citeulike-split": ((0.315, 0.330), (0.268, 0.283)),
    "ml-1m-split": ((0.285, 0.293), (0.273, 0.280)),
    "gowalla-split": ((0.192, 0.197), (0.159, 0.164)),
}


class Outcome(NamedTuple):
    train: Ratings
    test: Ratings
    scores: dict[str, Any]
    fit: Run


def main() -> None:
    for name in SPLITS:
        published_split(name)
    predicted_ratings()
    other_shapes()


def trained_and_tested(train_file: Path, test_file: Path) -> Outcome:
    with imported("ratings", train_file) as (url, data):
        fit = timed(url, "train")
        test = read_test(open_database(url), data, test_file, NO_OPTIONS).rolled_up
        return Outcome(data.ratings, test, evaluated(url, test_file)["model"], fit)


def published_split(name: str) -> None:
    heading(f"Recommendations on {name}")
    files = [data_set(name) / f"{part}.csv.gz" for part in ("train", "test")]
    ours = trained_and_tested(*files)
    als = fit_als(ours.train, TUNED_ALS[name])
    for metric, peer, (floor, aim) in zip(
        ("Recall", "NDCG"), als.recall_and_ndcg(ours.test), SPLITS[name], strict=True
    ):
        report(f"{metric}@20, tuned ALS", peer)
        report(f"{metric}@20, Tastemap", ours.scores[metric.lower()], at_least=floor, aim=aim)
    report("ALS's fit", als.seconds, "s")
    report("`tastemap train`: start, read, fit, score, lay out, publish", ours.fit.seconds, "s")
    ratio, is_gowalla = ours.fit.seconds / als.seconds, name == "gowalla-split"
    report("  against ALS's fit", ratio, "x", **({"at_most": 1, "aim": 0.5} if is_gowalla else {}))
    report("  peak memory", ours.fit.peak_mb, "MB", at_most=3000)
    against_first_release(files[0], ours.fit)
    if name == "citeulike-split":
        relabelled(ours)


def against_first_release(train_file: Path, ours: Run) -> None:
    with scratch() as folder, first_release():
        timed(url := f"sqlite:///{folder}/tastemap.db", "import", "ratings", train_file)
        ratio = ours.seconds / timed(url, "train").seconds
    report("  against the first release's first `train`", ratio, "x", at_most=1, aim=0.5)


def relabelled(original: Outcome) -> None:
    """The same rows under other ids, which therefore sort and are numbered otherwise."""
    parts, moves = (original.train, original.test), []
    for seed in range(3):
        random = np.random.default_rng(seed)
        users = random.permutation(max(part.users.max() for part in parts) + 1)
        items = random.permutation(max(part.items.max() for part in parts) + 1)
        with scratch() as folder:
            files = [folder / "train.csv", folder / "test.csv"]
            for file, part in zip(files, parts, strict=True):
                csv.write_csv(
                    pa.table({"user": users[part.users], "item": items[part.items]}), file
                )
            scores = trained_and_tested(*files).scores
        moves += [abs(scores[name] / original.scores[name] - 1) for name in ("recall", "ndcg")]
    report("the most that three relabellings moved a score", 100 * max(moves), "%", at_most=1)


def predicted_ratings() -> None:
    heading("Predicted ratings on MovieLens 100K, means over u1 to u5")
    folder, rows = data_set("ml-100k"), []
    for fold in range(1, 6):
        ours = trained_and_tested(folder / f"u{fold}.base", folder / f"u{fold}.test")
        predicted, peer_seconds = svdpp_predictions(ours.train, ours.test)
        fit = ours.fit.seconds
        rows.append([rmse(predicted, ours.test.values), ours.scores["rmse"], peer_seconds, fit])
    peer_rmse, our_rmse, peer_seconds, fit = np.mean(rows, axis=0)
    report("RMSE, SVD++", peer_rmse)
    report("RMSE, Tastemap", our_rmse, at_most=0.895, aim=0.88)
    report("fit, SVD++", peer_seconds, "s")
    report("the whole of `tastemap train`", fit, "s")


def other_shapes() -> None:
    heading("Other shapes, a fifth of each user's ratings withheld: NDCG@20 against tuned ALS")
    with imported("ratings", data_set("ml-latest-small") / "ratings.csv") as (_, data):
        small = data.ratings
    with imported("ratings", data_set("ml-1m-split") / "train.csv.gz") as (_, data):
        films = data.ratings
    with imported("ratings", data_set("gowalla-split") / "train.csv.gz") as (_, data):
        places = data.ratings
    thinned = films[np.random.default_rng(0).random(len(films)) < 0.06]
    undated = replace(small, times=np.full(len(small), NO_TIME))
    shapes = {  # the ratings, and whether each user's latest are the ones withheld
        "ml-latest-small, a long tail: the latest fifth": (small, True),
        "  a random fifth, with no dates": (undated, False),
        "  a random fifth, with dates, which mislead about the past": (small, False),
        "150 users of it: the latest fifth": (small[small.users <= 150], True),
        "ML-1M thinned to 8 ratings a user": (thinned, False),
        "ML-1M cut to a tenth of its items": (films[films.items % 10 == 0], False),
        "1,500 users of Gowalla": (places[places.users <= 1500], False),
    }
    for name, (ratings, by_time) in shapes.items():
        held = hold_out(ratings, 0.2, by_time, seed=7)
        with scratch() as folder:
            files = [
                write_ratings_file(folder / f"{n}.csv", ratings[r])
                for n, r in enumerate([~held, held])
            ]
            ours = trained_and_tested(*files)
        relevant = liked(ours.train, ours.test)
        _, peer = fit_als(ours.train, tune_als(ours.train, by_time=by_time)).recall_and_ndcg(
            relevant
        )
        report(name, ours.scores["ndcg"], at_least=round(peer, 4))


if __name__ == "__main__":
    main()
