import gzip
import io
import json
import os
import threading
import unicodedata
import zipfile
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.workspace import open_workspace
from tests.files.reading import items_in, ratings_in, saved, workbook

ROWS = [
    ("Zoë", "007", 4.5, "2024-03-25T10:30:00"),
    ("Zoë", "7", 3.0, "2024-01-02T08:00:05"),
    ("ann", "NA", 1.5, "2023-12-31T23:59:59"),
]
NAMES = ["user_id", "item_id", "rating", "rated_at"]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = ",".join(NAMES) + "\n" + BODY
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
DATED = [(*row[:3], datetime.fromisoformat(row[3])) for row in ROWS]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def each_line(edit):
    return "".join(edit(line) + "\n" for line in CLEAN.splitlines())


FORMS = {
    "clean": CLEAN,
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in ("\t", ";", " ", "::", "|")},
    **{f"headerless {mark!r}": BODY.replace(",", mark) for mark in (",", "\t", ";", " ", "::")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,\n,\n"),
    "title": "User ratings, by item\n\n" + CLEAN,
    "title and no header": "Ratings\n\n" + BODY,
    "export details": 'Report,Ratings\nCreated,2024-04-01\n"two\nlines"\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "header again": CLEAN + CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and no header": BODY.replace(",", ";").replace(".", ","),
    "padded": CLEAN.replace(",", " ,  "),
    "lined up": each_line(lambda line: " " + line.replace(",", "    ") + " "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted and padded": each_line(lambda line: '"' + line.replace(",", '",   "') + '"'),
    "trailing separator": each_line(lambda line: line + ","),
    "reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "row numbers": "," + CLEAN.replace("\n", "\n1,", 3),
    "movielens names": "userId,movieId,rating,timestamp\n" + BODY,
    "shop names": "CUSTOMER,SKU,Stars,Date\n" + BODY,
    "spaced names": "User ID,Product ID,Rating (1-5),Created At\n" + BODY,
    "json lines": "\n\n".join(map(json.dumps, RECORDS)),
    "json": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "json in utf-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "json wrapped": json.dumps({"date": "today", "ratings": RECORDS}),
    "parquet": parquet(**dict(zip(NAMES, zip(*DATED, strict=True), strict=True))),
    "workbook": workbook(
        Notes=[["About"]], Data=[["Ratings"], [], NAMES, DATED[0], [], *DATED[1:]]
    ),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"a/r.csv": CLEAN, "README.txt": "Hello", "__MACOSX/a/._r.csv": "\0"}),
    "zip of several": zipped(
        {"1.json": json.dumps(RECORDS[:1]), "2.gz": gzip.compress(BODY.encode())}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_gives_the_rows_of_a_clean_file(tmp_path, form):
    assert ratings_in(saved(tmp_path, FORMS[form])) == ROWS


REFUSED = {
    "nothing": ("", "it is empty"),
    "binary": (b"\0\1\2" * 100, "not CSV, JSON, Parquet or a workbook"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
    "cut zip": (zipped({"r.csv": CLEAN})[:-30], "damaged or cut short"),
    "cut parquet": (FORMS["parquet"][:-20], "cannot be read"),
    "cut json": (json.dumps(RECORDS)[:-1] + ",", "not closed"),
    "broken json": ('[{"user_id": 1 "item_id": 2}]', "not valid JSON"),
    "empty zip": (zipped({}), "holds 0 data files"),
    "nested": (gzip.compress(gzip.compress(FORMS["gzip"])), "nested more than 2 deep"),
    "gzip bomb": (gzip.compress(b"0" * 20_000_000), "unpacks to more than 500 times"),
    "zip bomb": (zipped({"r.csv": b"0" * 20_000_000}), "unpacks to more than 500 times"),
    "many columns": ("1," * 3000, "3,001 columns"),
    "far cell": (workbook(Data=[NAMES, *[[]] * 9000, {"XFD": 1}]), "reaches to cell XFD9002"),
    "error cell": (workbook(Data=[NAMES, [], [1, 2, "#DIV/0!"]]), "row 3: rating '#DIV/0!'"),
    "long number as id": (workbook(Data=[NAMES, [1, 1.2345678901234567e17]]), "was rounded"),
    "fraction as id": (parquet(user_id=[1.0, 1.5], item_id=[1, 2]), "row 2: user_id '1.5'"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_by_name_and_cause(tmp_path, case):
    content, cause = REFUSED[case]
    with pytest.raises(InputError, match=rf"data\.csv: .*{cause}"):
        ratings_in(saved(tmp_path, content))


def test_the_size_limit_counts_all_of_an_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * len(CLEAN.encode()))
    assert ratings_in(saved(tmp_path, zipped({"a": CLEAN, "b": CLEAN}))) == ROWS
    with pytest.raises(InputError, match="unpacks to more than"):
        ratings_in(saved(tmp_path, zipped({"a": CLEAN, "b": CLEAN, "c": CLEAN})))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        ratings_in(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="Is a directory"):
        ratings_in(tmp_path)


@pytest.mark.parametrize("form", ["clean", "json", "parquet"])
def test_a_name_is_never_a_pattern(tmp_path, form):
    saved(tmp_path, "user,item\nother,file\n", "it's a.csv")
    assert ratings_in(saved(tmp_path, FORMS[form], "it's [a]*.csv")) == ROWS


def test_duckdb_reaches_nothing_outside_its_folder(tmp_path):
    with open_workspace() as workspace, pytest.raises(duckdb.PermissionException):
        workspace.rows(f"FROM read_csv('{saved(tmp_path, CLEAN)}')")


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=saved, args=(tmp_path, CLEAN, "pipe"), daemon=True).start()
    assert ratings_in(tmp_path / "pipe") == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file_decides_its_encoding(tmp_path, encoding):
    text = "user,item\n" + "a,b\n" * 100_000 + "a,é\n"
    assert [row[1] for row in ratings_in(saved(tmp_path, text.encode(encoding)))] == ["b", "é"]


def test_another_encoding_can_be_named(tmp_path):
    path = saved(tmp_path, "id,title\n1,Сталкер\n".encode("cp1251"))
    assert items_in(path, encoding="cp1251") == [{"item_id": "1", "title": "Сталкер"}]
    with pytest.raises(InputError, match=r"line 2: .* not valid utf-8 .*--encoding"):
        items_in(path, encoding="utf-8")


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = saved(tmp_path, workbook(May=[NAMES, DATED[0]], June=[NAMES, DATED[1]]))
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        ratings_in(path)
    assert ratings_in(path, sheet="June") == [ROWS[1]]


def test_typed_numbers_are_ids_without_a_point(tmp_path):
    when = [datetime(2024, 3, 25, 10, 30, tzinfo=UTC)]
    content = parquet(user=[7.0], item=[2**62], stars=pa.array([4.1], pa.float32()), time=when)
    assert ratings_in(saved(tmp_path, content)) == [("7", str(2**62), 4.1, "2024-03-25T10:30:00")]
