import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tastemap.errors import InputError
from tastemap.files import ratings, workspace
from tastemap.files.options import ReadOptions
from tastemap.files.ratings import read_pairs, read_ratings
from tests.files.reading import ratings_in, saved

HEADER = "user_id,item_id,rating,rated_at\n"
MOMENT = "2024-03-25T14:30:00"
MIDNIGHT = "2024-03-25T00:00:00"


def column_of(field, cells):
    return f"user,item,{field}\n" + "".join(f'a,{n},"{cell}"\n' for n, cell in enumerate(cells))


TIMES = {
    **dict.fromkeys(["1711377000", "1711377000000", "1711377000000000"], MOMENT),
    **dict.fromkeys(["1711377000000000000", "1711377000.0", "1.711377e9", " 1711377000"], MOMENT),
    **dict.fromkeys(["2024-03-25 14:30", "2024-03-25T14:30:00Z", "20240325T143000Z"], MOMENT),
    **dict.fromkeys(["2024-03-25T20:00:00+05:30", "2024-03-25 09:30:00-05"], MOMENT),
    **dict.fromkeys(["2024-03-25 10:30:00 -0400", "2024-03-25 14:30:00 UTC"], MOMENT),
    **dict.fromkeys(["25/03/2024 14:30", "3/25/24 2:30 PM", "25.03.2024, 14:30:00"], MOMENT),
    **dict.fromkeys(["March 25th, 2024 at 2:30 p.m.", "Mon, 25 Mar 2024 14:30:00 GMT"], MOMENT),
    **dict.fromkeys(["Mon Mar 25 10:30:00 EDT 2024", "45376.6041666667", "202403251430"], MOMENT),
    **dict.fromkeys(
        ["2024-03-25", "2024/3/25", "25 March 2024", "25-Mar-24", "20240325"], MIDNIGHT
    ),
    **dict.fromkeys(["Monday, March 25, 2024", "45376", "3/25/2024 12:00 AM"], MIDNIGHT),
    "1711377000.25": MOMENT + ".250000",
    "100": "1970-01-01T00:01:40",
    "04.03.2024": "2024-03-04T00:00:00",
    "03/03/2024": "2024-03-03T00:00:00",
    "NULL": None,
}


@pytest.mark.parametrize("text", TIMES)
def test_a_time_is_read_however_it_is_spelled(tmp_path, text):
    assert ratings_in(saved(tmp_path, column_of("time", [text]))) == [("a", "0", None, TIMES[text])]


def test_one_clear_date_settles_the_order_for_the_whole_file(tmp_path):
    text = column_of("date", ["03/04/2024"] * 500 + ["03/25/2024"])
    assert ratings_in(saved(tmp_path, text))[0][3] == "2024-03-04T00:00:00"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4,5", "1,250"], [4.5, 1.25]),
        (["4,5", "1.250"], [4.5, 1250]),
        (["4.5", "1,250"], [4.5, 1250]),
        (["1.250", "4e0", "−3", "４", "0"], [1.25, 4, -3, 4, 0]),
        (["TRUE", "no", "", "NA"], [1, 0, None, None]),
    ],
)
def test_a_column_shows_how_its_numbers_are_written(tmp_path, cells, values):
    assert [row[2] for row in ratings_in(saved(tmp_path, column_of("rating", cells)))] == values


AMBIGUOUS = [
    ("user,item,date\na,b,03/04/2024", "--date-order", {"date_order": "dmy"}, (None, "2024-04-03")),
    ("user,item,date\na,b,03/04/2024", "03/04/2024", {"date_order": "mdy"}, (None, "2024-03-04")),
    ('user,item,rating\na,b,"1,250"', "'1,250'.*--decimal", {"decimal": ","}, (1.25, None)),
    ("user;item;rating\na;b;1.250", "--decimal", {"decimal": ","}, (1250, None)),
    (
        "user,item,stars,score\na,b,4,80",
        "'stars'.*'score'",
        {"columns": {"rating": "Stars"}},
        (4, None),
    ),
    ("user,item,note\na,b,4", "--column rating=3", {"columns": {"rating": "note"}}, (4, None)),
    ("user,item,note\na,b,4", "rating=none", {"columns": {"rating": "none"}}, (None, None)),
    ("a,b,1711324800", "--column rated_at=3", {"columns": {"rated_at": "3"}}, (None, "2024-03-25")),
    ("a,b,1234567", "may be a time", {"columns": {"rating": "3"}}, (1234567, None)),
    ("a,b,4,2", "rated_at=none", {"columns": {"rated_at": "none"}}, (4, None)),
    ("a,b", "--no-header", {"header": False}, (None, None)),
    ("wer,was\na,b", "may be a header", {"columns": {"user": "wer", "item": "was"}}, (None, None)),
    ("user~item\na~b", "may be a header", {"delimiter": "~"}, (None, None)),
]


@pytest.mark.parametrize(("text", "message", "options", "expected"), AMBIGUOUS)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(
    tmp_path, text, message, options, expected
):
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match=message):
        ratings_in(path)
    value, day = expected
    assert ratings_in(path, **options) == [("a", "b", value, day and f"{day}T00:00:00")]


def test_dates_in_both_orders_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"mix day first \('25/03/2024'\)"):
        ratings_in(saved(tmp_path, column_of("date", ["25/03/2024", "03/25/2024"])))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,b,good,", "rating 'good' is not a number"),
        ("a,b,NaN,", "rating 'NaN' is not a number"),
        ("a,b,inf,", "rating 'inf' is not a number"),
        ("a,b,1e12,", "rating '1e12' is beyond"),
        ("a,b,1,2024-02-30", "rated_at '2024-02-30' is not a date"),
        ("a,b,1,2024-02-03 10:00 IST", "rated_at '2024-02-03 10:00 IST' is not a date"),
        ("a,b,1,2999-01-01", "rated_at '2999-01-01' is in the future"),
        (",b,1,", "user_id is empty"),
        ("a,..,1,", "item_id '..' cannot be an id"),
        ("a,b\0,1,", "item_id 'b\\x00' is not an id"),
        (f"a,{'x' * 257},1,", "is longer than 256 characters"),
        ("a,9.78031E+12,1,", "was rounded by a spreadsheet"),
        ("a,b", "'a,b' has fewer than 4 cells"),
        ("a,b,4,5,2024-01-01", "has more than 4 cells"),
        ('a,"b"c,1,', "text after a closing quote"),
    ],
)
def test_a_bad_row_is_named_by_line_and_value_and_skipped_only_on_request(tmp_path, row, cause):
    path = saved(tmp_path, f'Title\n{HEADER}x,"two\nlines",1,\n\n{row}\ny,z,2,\n')
    with pytest.raises(InputError, match=r"data\.csv: line 6: ") as refusal:
        ratings_in(path)
    assert cause in str(refusal.value)
    assert "--skip-bad-rows" in str(refusal.value)
    assert ratings_in(path, skip_bad_rows=True) == [
        ("x", "two\nlines", 1, None),
        ("y", "z", 2, None),
    ]


def test_an_open_quote_that_swallows_rows_cannot_be_skipped(tmp_path):
    with pytest.raises(InputError, match=r"line 3: .*not closed"):
        ratings_in(saved(tmp_path, 'user,item\na,b\na,"c\na,d\na,e\n'), skip_bad_rows=True)


def test_bad_json_lines_are_named_by_line(tmp_path):
    path = saved(tmp_path, '{"user":1,"item":2}\n\n{"user":1,\n{"user":true,"item":2}\n')
    with pytest.raises(InputError, match=r"line 3: is not a valid JSON.*\nline 4: user_id 'true'"):
        ratings_in(path)


def test_json_lines_under_a_comment_are_still_json_lines(tmp_path):
    path = saved(tmp_path, '// exported\n{"user": 1, "item": 2}\n', "data.jsonl")
    with pytest.raises(InputError, match="line 1: is not a valid JSON"):
        ratings_in(path)
    assert ratings_in(path, skip_bad_rows=True) == [("1", "2", None, None)]


GOOD_LINES = ["a,b,1", "é,b,1,", '"a\n\nb",c,2', 'a, "b,c" ,3', "", "  ", ",,", ","]
BAD_LINES = ["a,b,x", "a", "a,b,1,2", 'a,"b"c,1', '"é\nb",,1', '"a\nb",1', "a,b,1, "]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.sampled_from(GOOD_LINES + BAD_LINES), max_size=10))
def test_line_numbers_are_right_in_any_mix_of_rows(lines):
    text, expected = "user,item,rating\n", []
    for line in [*lines, "a,b,1"]:
        if line in BAD_LINES:
            expected.append(f"line {len(text.splitlines()) + 1}")
        text += line + "\n"
    options = ReadOptions(skip_bad_rows=True)
    with tempfile.TemporaryDirectory() as folder:
        with read_ratings([saved(Path(folder), text)], options) as source:
            (reading,) = source.readings
        assert [problem.split(":")[0] for problem in reading.problems] == expected
        assert reading.skipped == len(expected)


rating_rows = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from("xyz"),
    st.none() | st.integers(-2, 5),
    st.none() | st.sampled_from(["2020-01-01T00:00:00", MOMENT]),
)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.lists(rating_rows, max_size=25), st.integers(0, 25), st.integers(1, 4))
def test_a_value_wins_then_the_latest_time_then_the_last_row(rows, split, batch_rows):
    best = {row[:2]: row for row in sorted(rows, key=lambda r: (r[2] is not None, r[3] or ""))}
    lines = [",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(ratings, "BATCH_ROWS", batch_rows)
        first = saved(Path(folder), HEADER + "".join(lines[:split]), "z.csv")
        second = saved(Path(folder), HEADER + "".join(lines[split:]), "a.csv")
        assert ratings_in(first, second) == [best[pair] for pair in sorted(best)]


def test_files_larger_than_the_memory_limit_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "MEMORY_LIMIT", "120MB")
    monkeypatch.setattr(workspace, "THREADS", 1)
    rows = "".join(f"user-number-{n % 1000},item-number-{n // 1000},3\n" for n in range(750_000))
    with read_ratings([saved(tmp_path, rows)] * 2) as source:
        assert sum(batch.values.sum() for batch in source.batches()) == 3 * 750_000


def test_ids_lose_a_point_only_when_the_whole_column_has_one(tmp_path):
    rows = ratings_in(saved(tmp_path, "user,item\n1.0,1.0\n2.0,1.1\n"))
    assert [row[:2] for row in rows] == [("1", "1.0"), ("2", "1.1")]


def test_a_reading_says_how_the_file_was_understood(tmp_path):
    text = "Customer;SKU;Stars;Comment;Date\nZoë;007;4,5;nice;25/03/2024\nZoë;8;?;;\n"
    path = saved(tmp_path, text.encode("cp1252"))
    with read_ratings([path], ReadOptions(skip_bad_rows=True)) as source:
        (reading,) = source.readings
    assert (reading.rows, reading.skipped) == (1, 1)
    assert reading.problems == ["line 3: rating '?' is not a number"]
    assert reading.preview == [
        {"user_id": "Zoë", "item_id": "007", "rating": 4.5, "rated_at": MIDNIGHT + "Z"}
    ]
    expected = {"separator": "semicolon", "encoding": "cp1252", "rating": "'Stars'"}
    assert reading.facts.items() >= {**expected, "ignored columns": "'Comment'"}.items()


@pytest.mark.parametrize("header", ["user,item,rating\n", ""])
def test_pairs_keep_every_row_in_order(tmp_path, header):
    path = saved(tmp_path, header + "9,b,?\n1, a ,?\n9,b,?\n")
    assert list(read_pairs(path)) == [(["9", "1", "9"], ["b", "a", "b"])]
