import asyncio
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tastemap import Tastemap
from tastemap.errors import ConflictError, InputError, NotFoundError
from tests.deploy.checkout import ROOT
from tests.support.tastes import planted_items, planted_ratings


@pytest.fixture
def engine(database_url):
    with Tastemap(database_url, progress=False) as opened:
        yield opened


def test_the_docs_examples_run_inside_an_event_loop_as_in_a_notebook(
    database_url, monkeypatch, capsys
):
    monkeypatch.setenv("TASTEMAP_DATABASE_URL", database_url)
    cells = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)

    async def notebook():
        exec("\n".join(cells), names := {})
        names["engine"].close()

    asyncio.run(notebook())
    assert len(cells) > 1 and "Publishing" in capsys.readouterr().err


def test_it_answers_as_the_server_does(unchanging):
    visitor = {"ratings": [{"item_id": "horror-01", "rating": 5}]}
    filters = {"genre": "Horror", "min_year": 1985, "offset": 2, "fields": ["year", "genres"]}
    with Tastemap(unchanging.config.database_url) as engine:
        for result, path in [
            (engine.recommend("u0", explain=True), "users/u0/recommendations?explain=true"),
            (engine.similar("horror-01", user_id="u0"), "items/horror-01/similar?user_id=u0"),
            (engine.popular(attributes={"shelf": 1}), "popular?attr.shelf=1"),
            (engine.trending(days=3), "trending?days=3"),
            (engine.search("crypt", limit=3), "search?q=crypt&limit=3"),
            (engine.predict("u0", "horror-01"), "users/u0/predictions?item_id=horror-01"),
        ]:
            assert result.to_dicts() == unchanging.read(f"/v1/{path}")["items"] != []
        for result, body in [
            (
                engine.recommend(ratings={"horror-01": np.int64(5)}, **filters),
                visitor | filters | {"genre": ["Horror"]},
            ),
            (engine.recommend(["u0", "u1"]), {"user_ids": ["u0", "u1"]}),
        ]:
            assert result.to_dicts() == unchanging.send_json("/v1/recommendations", body)["items"]
        people = engine.similar_users("u0", metric="pearson").to_dicts()
        assert people == unchanging.read("/v1/users/u0/similar", metric="pearson")["users"]


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_tables_go_in_and_come_out(engine, table):
    assert engine.import_items(table(planted_items())).created == 80
    assert engine.import_ratings(table(planted_ratings(100))).changed == 1200
    engine.train()
    result = engine.similar(
        "horror-01", fields=["genres", "attributes"], attributes={"tags": "odd"}
    )
    ids = [item.item_id for item in result]
    assert result.items[0].genres == ["Horror"] and len(result) == 10
    assert list(result.to_pandas().item_id) == list(result.to_polars()["item_id"]) == ids
    scores = engine.evaluate(table(planted_ratings(100)[::6]), baselines=False)
    assert scores.test_rows == 200
    assert scores.to_pandas().set_index("method").recall.idxmax() == "model"


def test_a_frame_as_pandas_leaves_it_gives_the_same_as_a_clean_one(engine, site):
    frame = pd.DataFrame(
        {
            "user": [7.0, 7.0, np.nan, 8.0],  # the gap made the ids floats
            "item": pd.Categorical(["a", "b", "c", "a"]),
            "rating": [4.5, np.nan, 1, 2],
            "date": pd.to_datetime(["2024-03-25 09:00", None, None, None]).tz_localize(
                "Asia/Tokyo"
            ),
        }
    )
    with pytest.raises(InputError, match=r"the table: row 3.*user_id"):
        engine.import_ratings(frame)
    with pytest.warns(UserWarning, match="Skipped 1 bad"):
        engine.import_ratings(frame, skip_bad_rows=True)
    assert engine.import_ratings(frame.dropna(subset="user").set_index("item")).changed == 0
    assert [
        (r["item_id"], r["rating"], r["rated_at"])
        for r in site.read("/v1/users/7/ratings")["items"]
    ] == [
        ("a", 4.5, "2024-03-25T00:00:00Z"),
        ("b", None, None),
    ]
    assert [item.item_id for item in engine.recommend(frame.user[3])] == ["b"]
    engine.import_items(
        pd.DataFrame({"id": ["a", "b", "c"], "year": [1999, None, 3]}).iloc[[1, 0, 2]]
    )
    assert [
        (item.year, item.attributes) for item in engine.search("a", fields="year,attributes")
    ] == [(1999, {})]


def test_a_mistake_is_named(engine):
    for call, kind, words in [
        (lambda: engine.train(), InputError, "nothing to learn"),
        (lambda: engine.train(recipe="magic"), InputError, "recipe"),
        (lambda: engine.similar("nothing"), NotFoundError, "'nothing'"),
        (lambda: engine.predict("ann", []), ConflictError, "no model"),
        (lambda: engine.recommend("ann", limit=0), InputError, "limit"),
        (lambda: engine.recommend("ann", genres=["Drama"]), InputError, "genres"),
        (lambda: engine.recommend(ratings={"a": "good"}), InputError, r"ratings\[0\].rating"),
        (lambda: engine.add_rule("x", "pin"), InputError, "item_ids or filters"),
        (lambda: engine.import_ratings("missing.csv"), InputError, "missing.csv"),
        (lambda: engine.import_ratings("r.csv", sep=";"), InputError, "sep: .*delimiter"),
        (lambda: engine.import_ratings(42), InputError, "a path, or"),
        (lambda: engine.import_ratings(pd.DataFrame({"user": [1, "a"]})), InputError, "user"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, tastemap.cli.main; sys.exit(bool({'numpy', 'sqlalchemy'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_rules_and_shelves_are_those_of_the_server(planted, database_url):
    shelves = [{"kind": "because", "max.shelf": 2}, {"kind": "newest", "placement": "home"}]
    with Tastemap(database_url) as engine:
        rule = engine.add_rule("Sale", "pin", item_ids="comedy-03", placement="home")
        because, newest = engine.shelves(shelves, user_id="u0")
        planted.read("/readyz")
        served = planted.send_json("/v1/shelves", {"user_id": "u0", "shelves": shelves})["shelves"]
        assert [because.to_dicts(), newest.to_dicts()] == [shelf["items"] for shelf in served]
        assert (vars(because.because), newest.items[0].rule) == (served[0]["because"], "pin")
        assert engine.rules() == [rule]
        engine.delete_rule(rule["rule_id"])
        assert engine.newest(placement="home").items[0].item_id != "comedy-03"
