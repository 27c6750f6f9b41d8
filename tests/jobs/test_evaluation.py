import csv

import pytest

from tastemap.errors import InputError
from tastemap.evaluation.tuning_report import judge, latest_report
from tastemap.jobs.evaluation import evaluate, tune
from tests.support.tastes import planted_ratings


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("user_id", "item_id", "rating"), *rows])
    return path


def test_the_model_beats_popularity_on_its_own_split(unchanging):
    report = evaluate(unchanging.database)
    scores = report["scores"]
    assert list(scores) == ["model", "popular", "classic", "neighbours"]
    assert scores["model"]["recall"] > 0.9 > 0.5 > scores["popular"]["recall"]
    assert scores["model"]["rmse"] < scores["popular"]["rmse"]
    assert (report["split"], report["model_id"]) == ("random", None)
    assert report["train_rows"] + report["test_rows"] == 7200


def test_a_test_file_is_scored_on_the_served_lists_and_keeps_every_row(unchanging, tmp_path):
    first, *_, twenty_first = unchanging.ids("/v1/users/u0/recommendations", limit=21)
    rows = [("u0", first, 5), ("u0", twenty_first, 5), ("u0", "unknown", 5), ("stranger", first, 1)]
    report = evaluate(unchanging.database, write_rows(tmp_path / "test.csv", rows), baselines=False)
    assert report["model_id"] == 1
    assert (report["test_rows"], report["unknown_user_rows"], report["unknown_item_rows"]) == (
        4,
        1,
        1,
    )
    assert report["scores"]["model"]["recall"] == pytest.approx(1 / 3)
    assert report["scores"]["model"]["ndcg"] == pytest.approx(1 / (1 + 0.63093 + 0.5), abs=1e-4)


def test_test_rows_that_the_active_model_trained_on_are_taken_out_and_it_is_refitted(
    unchanging, tmp_path
):
    rows = [tuple(row.values()) for row in planted_ratings()[::12]]
    report = evaluate(unchanging.database, write_rows(tmp_path / "seen.csv", rows), baselines=False)
    assert (report["model_id"], report["train_rows"]) == (None, 6600)


@pytest.mark.parametrize(
    ("second", "split"),
    [(lambda n: n % 12, "time"), (lambda n: n, "latest"), (lambda n: n // 12, "random")],
    ids=["all at once", "one user after another", "each user in one go"],
)
def test_dated_ratings_are_split_by_time(site, second, split):
    rows = enumerate(planted_ratings(60))
    site.send_json(
        "/v1/ratings", [row | {"rated_at": 1_600_000_000 + second(n)} for n, row in rows]
    )
    assert evaluate(site.database, baselines=False)["split"] == split


def test_test_rows_from_the_past_are_counted(site, tmp_path):
    rows = [row | {"rated_at": "2024-06-01"} for row in planted_ratings(40)]
    site.send_json("/v1/ratings", rows)
    dates = {"u0": "2024-01-01", "u1": "2024-12-01", "u2": "", "stranger": "2024-01-01"}
    lines = [f"{user},new,5,{date}" for user, date in dates.items()]
    (file := tmp_path / "test.csv").write_text("\n".join(["user,item,rating,date", *lines]))
    assert evaluate(site.database, file, baselines=False)["past_rows"] == 1


def test_nothing_to_test_on_is_said_plainly(site):
    site.rate("u", {"a": 5})
    with pytest.raises(InputError, match="nothing to test on"):
        evaluate(site.database)
    with pytest.raises(InputError, match="at least 50 users"):
        tune(site.database, 10)


def test_a_spent_budget_still_tries_the_default_sizes_and_keeps_the_report(planted):
    report = tune(planted.database, budget_seconds=1e-6)
    assert report["sizes_tried"] == 1 < report["sizes_planned"]
    found = [trial["exact_found"] for trial in report["trials"]]
    assert found == sorted(found)
    assert found[0] < found[-1] == 1
    assert latest_report(planted.database) == report


def test_the_pick_is_the_quickest_of_the_most_accurate_within_the_latency_limit():
    def pick(limit):
        trials = [
            {
                "name": name,
                "ndcg": score,
                "co_liking": score,
                "exact_found": found,
                "similar_ms": ms,
                "recommend_ms": ms,
            }
            for name, score, found, ms in [
                ("rough", 0.2, 0.6, 1),
                ("fair", 0.25, 0.96, 2),
                ("good", 0.299, 0.97, 3),
                ("wasteful", 0.25, 0.96, 4),
                ("best", 0.3, 1, 9),
            ]
        ]
        report = judge(trials, limit)
        assert [trial["name"] for trial in trials if not trial["best_trade_off"]] == ["wasteful"]
        return report["recommended"] and report["recommended"]["name"]

    assert [pick(limit) for limit in (None, 2.5, 1, 0.5)] == ["good", "fair", "rough", None]
