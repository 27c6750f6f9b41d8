import json
from pathlib import Path

import pytest

from tastemap.errors import InputError
from tastemap.files.export import write_table
from tastemap.files.items.reading import read_items
from tastemap.files.items.text import without_html
from tastemap.jobs.exports import ITEM_COLUMNS
from tests.files.reading import items_in, saved, workbook

INPUTS = Path(__file__).parents[1] / "inputs"


def field_in(field, *paths, **options):
    return [change.get(field) for change in items_in(*paths, **options)]


def notes_on(path):
    with read_items([path]) as source:
        return source.readings[0].notes


def one_cell(folder, name, cell):
    quoted = cell.replace('"', '""')
    return saved(folder, f'id,{name}\n1,"{quoted}"\n')


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("genres-python-list.csv", "genres", [["Drama", "Romance"], ["Thriller", "Crime"], []]),
        ("genres-python-list.csv", "year", [1999, 2004, 2021]),
        ("one-genre-per-row.csv", "genres", [["Bakery", "Diner", "Tacos"], ["Sushi"]]),
        ("publication-year.csv", "item_id", ["1", "2"]),
        ("publication-year.csv", "year", [1999, 2004]),
        ("year-in-title.dat", "year", [1999, 2004]),
        ("year-range.csv", "year", [1999, 2011, None]),
        ("typed-header.item", "title", ["Harbour Lights", "Night Train"]),
        ("typed-header.item", "genres", [["Drama", "Romance"], ["Thriller"]]),
        ("html-entities.csv", "title", ["The Keeper's Cat", "Salt & Smoke"]),
        (
            "own-items-and-price.csv",
            "attributes",
            [{"owner": "ann", "price": 8}, {"owner": "bob", "price": 30}],
        ),
    ],
)
def test_everyday_catalogues_are_read_with_no_options(name, field, expected):
    assert field_in(field, INPUTS / name) == expected


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("one-genre-per-row.csv", "Merged 3 rows that repeat an id into 1 item."),
        ("year-in-title.dat", "Took the year of 2 items from the title"),
        ("year-range.csv", "Left out 1 year that could not be read, such as 'unknown'."),
        ("html-entities.csv", "Decoded HTML entities, such as &amp;, in 2 cells."),
    ],
)
def test_a_note_says_what_was_changed(name, note):
    assert any(found.startswith(note) for found in notes_on(INPUTS / name))


@pytest.mark.parametrize(
    ("cell", "genres"),
    [
        ("""["Children's", 'War']""", ["Children's", "War"]),
        ('["Home > Mugs", "Home > Tea &amp; coffee"]', ["Home", "Mugs", "Tea & coffee"]),
        ("[Drama, War]", ["Drama", "War"]),
        ('{Drama,"Film Noir"}', ["Drama", "Film Noir"]),
        ("('Drama',)", ["Drama"]),
        ("Home > Kitchen, Home > Salt\\, pepper", ["Home", "Kitchen", "Salt, pepper"]),
        ("R&amp;B, Soul", ["R&B", "Soul"]),
        ("R&B;Soul", ["R&B", "Soul"]),
    ],
)
def test_genres_are_read_however_they_were_printed(tmp_path, cell, genres):
    assert field_in("genres", one_cell(tmp_path, "genres", cell)) == [genres]


@pytest.mark.parametrize(
    "cell", ["[{'name': 'Dra", "[{" * 5000, "['a', " + "-" * 15_000 + "1]"], ids=len
)
def test_a_broken_list_is_not_split_into_genres(tmp_path, cell):
    with pytest.raises(InputError, match=r"line 2: genres .* cannot be read as one"):
        items_in(one_cell(tmp_path, "genres", cell))


def test_genres_add_up_only_over_one_files_rows_that_otherwise_agree(tmp_path):
    first = saved(tmp_path, "id,title,genre\n1,Up,A\n2,Old,A\n1,Up,B\n2,New,B\n", "1.csv")
    assert field_in("genres", first) == [["A", "B"], ["B"]]
    assert field_in("genres", first, saved(tmp_path, "id,genre\n1,C\n")) == [["C"], ["B"]]
    assert field_in("genres", saved(tmp_path, "id,genres\n1,A|B\n1,A|C\n")) == [["A", "C"]]


@pytest.mark.parametrize(
    ("name", "cell", "year"),
    [
        ("year", "2011-", 2011),
        ("year", "c. 1850", 1850),
        ("year", "1200 BC", None),
        ("year", "20190", None),
        ("original_publication_year", "-720.0", -720),
        ("Release Date", "04/02/1999", 1999),
        ("first_air_date", "Apr 2, 1999", 1999),
        ("release_date", "0000-00-00", None),
        ("released", "1", None),
        ("title", "Night Shift (2011–2013)", 2011),
        ("title", "2001: A Long Trip", None),
        ("title", "Paper clips (1000)", None),
    ],
)
def test_a_year_is_found_or_left_out(tmp_path, name, cell, year):
    assert field_in("year", one_cell(tmp_path, name, cell)) == [year]


def test_an_odd_year_in_json_does_not_cost_the_item(tmp_path):
    records = [{"id": n, "year": year} for n, year in enumerate([True, 20190, 1999.0])]
    assert field_in("year", saved(tmp_path, json.dumps(records))) == [None, None, 1999]


def test_a_year_in_a_title_never_beats_a_column(tmp_path):
    column = saved(tmp_path, "id,title,year\n1,Up (1999),2001\n2,On (1999),\n", "1.csv")
    title = saved(tmp_path, "id,title\n1,Up (1999)\n", "2.csv")
    assert field_in("year", column, title) == field_in("year", title, column) == [2001, None]
    assert field_in("year", title, columns={"year": "none"}) == [None]


def test_typed_headers_lose_their_types(tmp_path):
    text = (
        "item_id:token\tcategories:token_seq\tcast:token_seq\tprice:float\n"
        "1\tSkin Care, Soap\tann bob\t3.5\n"
    )
    assert items_in(saved(tmp_path, text)) == [
        {
            "item_id": "1",
            "genres": ["Skin Care", "Soap"],
            "attributes": {"cast": ["ann", "bob"], "price": 3.5},
        }
    ]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One</p><p>t<b>w</b>o&nbsp;&lt;b&gt;</p>", "One two <b>"),
        ('<style>p {}</style><!-- x --><a title="a>b">Tea</a><br>cup', "Tea cup"),
        ("Press <Enter> if a < b", "Press <Enter> if a < b"),
        ("?a=1&copy=2 &notit;", "?a=1&copy=2 &notit;"),
        ("<br>" + '<a "' * 100_000, '<a "' * 100_000),
    ],
    ids=lambda text: text[:12],
)
def test_html_becomes_plain_text(html, text):
    assert without_html(html) == text


def test_entities_are_decoded_in_workbooks_but_never_in_ids(tmp_path):
    book = workbook(Items=[["id", "title", "brand"], ["a&amp;b", "A &amp; B", "C &#38; D"]])
    assert items_in(saved(tmp_path, book, "items.xlsx")) == [
        {"item_id": "a&amp;b", "title": "A & B", "attributes": {"brand": "C & D"}}
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_an_export_keeps_its_html(tmp_path, suffix):
    change = {
        "item_id": "1",
        "title": "A &amp; B (1999)",
        "genres": ["C > D", "{E}"],
        "description": "<p>F &amp; G</p>",
    }
    path = tmp_path / f"items.{suffix}"
    write_table(path, ITEM_COLUMNS, [{name: [change.get(name)] for name in ITEM_COLUMNS}])
    assert items_in(path) == [change]
