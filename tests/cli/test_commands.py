import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tastemap import Tastemap
from tastemap.errors import NotFoundError
from tests.shared_data import shared_data
from tests.support.processes import tastemap


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def test_commands_and_exports_give_the_lists_that_http_gives(run, planted):
    similar = planted.read("/v1/items/horror-01/similar", limit=3)
    personal = planted.read("/v1/users/u7/recommendations", limit=3)
    assert json.loads(run("similar", "horror-01", "--limit", 3, "--json")) == similar
    assert json.loads(run("similar", "the haunted crypt 1", "--limit", 3, "--json")) == similar
    assert json.loads(run("recommend", "u7", "--limit", 3, "--json")) == personal
    assert "because" in run("recommend", "u7", "--explain")
    assert "popular items" in run("recommend", "nobody")
    with pytest.raises(NotFoundError, match="'ghost'"):
        run("similar", "ghost")

    for kind, owner, answer, owners in [
        ("similar", "horror-01", similar, 80),
        ("recommendations", "u7", personal, 600),
    ]:
        run("export", kind, "--output", "out.csv", "--limit", 3)
        header, *rows = rows_of("out.csv")
        assert len(rows) == 3 * owners
        assert [
            (id_, int(rank), float(score)) for who, id_, rank, score in rows if who == owner
        ] == [
            (item["item_id"], rank, pytest.approx(item["score"]))
            for rank, item in enumerate(answer["items"], 1)
        ]
    assert header == ["user_id", "item_id", "rank", "score"]


def test_commands_follow_the_default_diversity(run, planted):
    plain = planted.ids("/v1/users/u7/recommendations")
    planted.send_json("/v1/defaults", {"diversity": 1}, "PATCH")
    spread = planted.ids("/v1/users/u7/recommendations")
    run("export", "recommendations", "--output", "out.csv")
    assert [row[1] for row in rows_of("out.csv") if row[0] == "u7"] == spread != plain
    assert [i["item_id"] for i in json.loads(run("recommend", "u7", "--json"))["items"]] == spread


def test_predict_keeps_every_row_in_order_and_reports_fallbacks(run, planted):
    pairs = [["u1", "comedy-01"], ["ghost", "comedy-01"], ["u0", "ghost"], ["u1", "comedy-01"]]
    Path("pairs.csv").write_text("user_id,item_id\n" + "".join(f"{u},{i}\n" for u, i in pairs))
    assert "1 rows with an unknown user and 1 with an unknown item" in run(
        "predict", "pairs.csv", "--output", "out.csv"
    )
    header, *rows = rows_of("out.csv")
    assert (header, [row[:2] for row in rows]) == (["user_id", "item_id", "rating"], pairs)
    [served] = planted.read("/v1/users/u1/predictions", item_id="comedy-01")["items"]
    assert float(rows[0][2]) == pytest.approx(served["predicted_rating"])


def test_models_can_be_listed_and_rolled_back(run, planted):
    run("train", "--recipe", "classic", "--dimensions", 5)
    run("models", "activate", 1)
    _, newest, oldest = run("models", "list").splitlines()
    assert "classic" in newest
    assert "active, pinned" in oldest
    listed = json.loads(run("models", "list", "--json"))["models"]
    assert [model["recipe"] for model in listed] == ["classic", "auto"]


def test_tune_applies_its_pick_to_later_fits(run, planted):
    pick = json.loads(run("tune", "--budget-seconds", 2, "--apply", "--json"))["recommended"]
    assert "Best trade-offs" in Path("tastemap-tuning.html").read_text()
    later = planted.train()
    assert all(
        later["options"][name] == pick[name] for name in ("dimensions", "clusters", "probes")
    )


def test_a_title_cannot_steer_the_terminal(run, site):
    site.send_json("/v1/items", [{"item_id": "x", "title": "\x1b[2J[red]Plain[/red]"}])
    assert " [2J[red]Plain[/red]" in run("recommend", "u")
    assert "\x1b" not in run("similar", "x")


def test_the_classic_recipe_gives_the_textbook_neighbours_of_toy_story(run):
    run("import", "movielens", shared_data("ml-100k"))
    assert "explained variance 0.72" in run("train", "--recipe", "classic")
    items = json.loads(run("similar", "toy story", "--json"))["items"]
    assert [item["item_id"] for item in items[:6]] == ["121", "117", "405", "151", "118", "222"]
    assert items[0]["distance"] == pytest.approx(67, abs=0.2)


@pytest.mark.parametrize(
    ("arguments", "settings", "reason"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "TASTEMAP_API_KEY"),
        (["serve", "--port", 0], {"read_key": "public"}, "without TASTEMAP_API_KEY"),
        (["serve", "--port", 0], {"retrain_cron": "daily"}, "five fields"),
        (["scheduler"], {"timezone": "Mars/Olympus"}, "TASTEMAP_TIMEZONE"),
    ],
)
def test_an_unsafe_or_wrong_setting_stops_the_start_with_one_line(
    tmp_path, arguments, settings, reason
):
    done = tastemap(f"sqlite:///{tmp_path}/t.db", *arguments, check=False, **settings)
    [line] = done.stderr.splitlines()
    assert (done.returncode, reason in line) == (1, True)


@pytest.mark.parametrize(("module", "heavy"), [("cli.main", "numpy"), ("api.app", "sklearn")])
def test_help_and_workers_do_without_the_heavy_libraries(module, heavy):
    code = f"import sys, tastemap.{module}; print({heavy!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("default", [{"method": "neighbours"}, {"diversity": 1}])
def test_every_interface_gives_the_same_list_under_promoted_defaults(run, planted, default):
    path = "/v1/users/u7/recommendations"
    plain = planted.ids(path, limit=20)
    planted.send_json("/v1/defaults", default, "PATCH")
    served = planted.ids(path, limit=20)
    assert served != plain

    def exported(*options):
        run("export", "recommendations", "--output", "lists.jsonl", "--limit", 20, *options)
        rows = map(json.loads, Path("lists.jsonl").read_text().splitlines())
        return [row["item_id"] for row in rows if row["user_id"] == "u7"]

    printed = json.loads(run("recommend", "u7", "--limit", 20, "--json"))["items"]
    with Tastemap() as engine:
        assert [item.item_id for item in engine.recommend("u7", limit=20)] == served
    assert exported() == [item["item_id"] for item in printed] == served
    assert exported("--method", "auto") == planted.ids(path, limit=20, method="auto")
