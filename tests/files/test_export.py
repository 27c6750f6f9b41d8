import csv
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tastemap.errors import InputError
from tastemap.files import export
from tastemap.files.export import write_table
from tastemap.records import NO_TIME, from_microseconds
from tests.files.reading import items_in, ratings_in

RATINGS = {"user_id": "text", "item_id": "text", "rating": "number", "rated_at": "time"}
ITEMS = {
    "item_id": "text",
    "title": "text",
    "genres": "texts",
    "year": "integer",
    "description": "text",
    "hidden": "flag",
    "attributes": "object",
}

awkward = st.sampled_from(
    [
        "007",
        "7",
        "7.0",
        " padded ",
        "NA",
        "null",
        "🎬",
        "a|b",
        "a, b",
        "=1+1",
        "'=x",
        "e\u0301",
        "\r\n",
    ]
)
labels = awkward | st.text(
    st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8
)
ids = labels.filter(lambda text: text not in (".", ".."))
texts = labels | st.just("")
scalars = (
    texts
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
)
ratings = st.dictionaries(
    st.tuples(ids, ids),
    st.tuples(st.none() | st.floats(-1e9, 1e9), st.none() | st.integers(-6 * 10**16, 17 * 10**14)),
    max_size=12,
)
items = st.fixed_dictionaries(
    {"item_id": ids},
    optional={
        "title": texts,
        "genres": st.lists(labels, max_size=3),
        "year": st.integers(-9999, 9999),
        "description": texts,
        "hidden": st.booleans(),
        "attributes": st.dictionaries(labels, scalars | st.lists(scalars, max_size=3), max_size=3),
    },
)
seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)


def item_columns(changes):
    return {name: [change.get(name) for change in changes] for name in ITEMS}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@seeded
@given(rows=ratings)
@example(rows={})
def test_ratings_survive_a_round_trip_exactly(suffix, rows):
    batch = {
        "user_id": [user for user, _ in rows],
        "item_id": [item for _, item in rows],
        "rating": np.array([value for value, _ in rows.values()], float),
        "rated_at": np.array([NO_TIME if t is None else t for _, t in rows.values()], np.int64),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"ratings.{suffix}")
        assert write_table(path, RATINGS, [batch]) == len(rows)
        assert ratings_in(path) == [
            (*pair, value, None if time is None else from_microseconds(time).isoformat()[:-6])
            for pair, (value, time) in sorted(rows.items())
        ]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@seeded
@given(changes=st.lists(items, max_size=8, unique_by=lambda change: change["item_id"]))
@example(changes=[{"item_id": "1", "attributes": {"a": 1.0, "A": 1, "b": True, "c": "1"}}])
def test_items_survive_a_round_trip_exactly(suffix, changes):
    def typed(changes):  # 1, 1.0 and True are equal, but are not the same attribute
        return [{name: repr(value) for name, value in change.items()} for change in changes]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"items.{suffix}")
        write_table(path, ITEMS, [item_columns(changes)])
        assert typed(items_in(path)) == typed(sorted(changes, key=lambda item: item["item_id"]))


def test_csv_keeps_formulas_as_text_reversibly(tmp_path):
    titles = ["=1+1", "+1", "-x", "@a", "\tx", " =x", "'=x", "'Allo", "-5", 'a;=b,"c"\nd']
    changes = [
        {
            "item_id": f"={n}",
            "title": title,
            "genres": genres,
            "year": -44,
            "attributes": {"a": "="},
        }
        for n, title in enumerate(titles)
        for genres in [["=a", "b"] if n % 2 else ["a|b", "c, d"]]
    ]
    write_table(path := tmp_path / "items.csv", ITEMS, [item_columns(changes)])
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["title"] for row in rows] == ["'" + title for title in titles[:7]] + titles[7:]
    assert (rows[1]["item_id"], rows[1]["genres"], rows[1]["year"]) == ("'=1", "'=a|b", "-44")
    assert items_in(path) == changes


def test_csv_has_plain_numbers_and_utc_times_from_any_kind_of_array(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "CHUNK_ROWS", 2)
    batch = {
        "user_id": np.array(["a", "é"], object),
        "item_id": pa.array(["007", "7"]).dictionary_encode(),
        "rating": np.array([-0.83, np.nan], np.float32),
        "rated_at": [1711377000_000001, NO_TIME],
    }
    assert write_table(path := tmp_path / "out.CSV", RATINGS, [batch, batch]) == 4
    rows = "a,007,-0.83,2024-03-25T14:30:00.000001Z\né,7,,\n"
    assert path.read_text("utf-8") == "user_id,item_id,rating,rated_at\n" + rows * 2


def failing_batches():
    yield {"item_id": ["1"]}
    raise RuntimeError("the database went away")


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_failed_export_leaves_the_old_file_and_nothing_else(tmp_path, name):
    (path := tmp_path / name).write_text("last night")
    with pytest.raises(RuntimeError):
        write_table(path, {"item_id": "text"}, failing_batches())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["last night"]


@pytest.mark.parametrize(
    ("name", "message"), [("out.xml", "must end in .csv"), ("gone/out.csv", "cannot be written")]
)
def test_a_bad_path_is_refused_before_any_batch_is_made(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(tmp_path / name, {"item_id": "text"}, failing_batches())


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    write_table(path, RATINGS, [])
    assert path.stat().st_mode & 0o777 == 0o600
