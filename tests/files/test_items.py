import json

import pytest

from tastemap.errors import InputError
from tastemap.files.items import reading as items
from tests.files.reading import items_in, saved


def test_usual_names_feed_fields_and_other_columns_become_attributes(tmp_path):
    text = (
        "SKU;Name;Category;Release Year;Overview;Hidden;Price;Zip;New;Sizes;Brand\n"
        '007; Lamp ;Home, Light;2019.0;Bright;FALSE;1.234,50;01234;true;"[1,2]";None\n'
        "8;;;;;yes;n/a;99999;;;Acme\n"
    )
    assert items_in(saved(tmp_path, text)) == [
        {
            "item_id": "007",
            "title": "Lamp",
            "genres": ["Home", "Light"],
            "year": 2019,
            "description": "Bright",
            "hidden": False,
            "attributes": {
                "Price": 1234.5,
                "Zip": "01234",
                "New": True,
                "Sizes": [1, 2],
                "Brand": "None",
            },
        },
        {"item_id": "8", "hidden": True, "attributes": {"Zip": "99999", "Brand": "Acme"}},
    ]


@pytest.mark.parametrize(
    "genres",
    [
        "Sci-Fi|R&B/Soul",
        "Sci-Fi; R&B/Soul;",
        "Sci-Fi, R&B/Soul, Sci-Fi",
        '["Sci-Fi", "R&B/Soul"]',
        "['Sci-Fi', 'R&B/Soul']",
        ["Sci-Fi", "R&B/Soul"],
        [{"id": 1, "name": "Sci-Fi"}, {"id": 2, "name": "R&B/Soul"}],
    ],
)
def test_genres_are_a_list_or_split_on_the_usual_separators(tmp_path, genres):
    path = saved(tmp_path, json.dumps({"id": 1, "genres": genres}))
    assert items_in(path) == [{"item_id": "1", "genres": ["Sci-Fi", "R&B/Soul"]}]


def test_a_null_is_an_omitted_field(tmp_path):
    text = '{"id":1,"title":1917,"year":null,"description":NaN,"attributes":{"a":null,"b":1},"c":2}'
    assert items_in(saved(tmp_path, text)) == [
        {"item_id": "1", "title": "1917", "attributes": {"b": 1, "c": 2}}
    ]


def test_a_file_with_no_header_is_id_title_genres(tmp_path):
    path = saved(tmp_path, '1::"Weird Al" ModelCache, Again::Comedy|Music\n2::Film::Drama\n')
    assert items_in(path) == [
        {"item_id": "1", "title": '"Weird Al" ModelCache, Again', "genres": ["Comedy", "Music"]},
        {"item_id": "2", "title": "Film", "genres": ["Drama"]},
    ]


def test_a_row_of_familiar_words_is_not_taken_for_the_header(tmp_path):
    path = saved(tmp_path, "id,a,b\n1,x,y\n2,Title,Genre\n")
    assert [change["item_id"] for change in items_in(path)] == ["1", "2"]


def test_a_single_column_is_not_split_at_spaces(tmp_path):
    path = saved(tmp_path, "Item ID\nFried rice\n\nBeef bowl\n")
    assert items_in(path) == [{"item_id": "Beef bowl"}, {"item_id": "Fried rice"}]


def test_later_rows_for_an_item_are_laid_over_earlier_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(items, "BATCH_ROWS", 1)
    first = saved(tmp_path, "id,title,year,colour\nb,Old,1990,red\na,Other,,\n", "1.csv")
    second = saved(tmp_path, "id,title,size\nb,New,L\n", "2.csv")
    assert items_in(first, second)[::-1] == [
        {
            "item_id": "b",
            "title": "New",
            "year": 1990,
            "attributes": {"colour": "red", "size": "L"},
        },
        {"item_id": "a", "title": "Other"},
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",Film,,,", "item_id is empty"),
        ("2,Film,,,{'a'}", "attributes .* is not valid JSON"),
        ("2,Film,,maybe,", "hidden 'maybe' is not true or false"),
        ("2,Film,,,[1]", r"attributes '\[1\]' is not a JSON object"),
        ('2,Film,,,"{""a"":{""b"":1}}"', "attributes.a .* an attribute is text"),
        ("2,Film,,," + "[" * 5000, "attributes .* is not valid JSON"),
        (f"2,{'x' * 1001},,,", "title .* at most 1000 characters"),
        ("Total,,3990,,", "'Total' looks like a row of totals"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_row_is_named_and_skipped_only_on_request(tmp_path, row, cause):
    path = saved(tmp_path, f"id,title,year,hidden,attributes\n1,Good,,,\n\n{row}\n")
    with pytest.raises(InputError, match=f"line 4: {cause}"):
        items_in(path)
    assert items_in(path, skip_bad_rows=True) == [{"item_id": "1", "title": "Good"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,sku\n1,2\n", "item_id is ambiguous.*--column item_id="),
        ("title,year\nUp,2009\n", "no item_id column"),
        ("id,size,size\n1,2,3\n", "two columns are named 'size'"),
        ('id,price\n1,"1,250"\n', "price '1,250'.*--decimal"),
        ("1,Up,2009\n", "--column year=3"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        items_in(saved(tmp_path, text))


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#REF!"])
def test_a_spreadsheet_error_leaves_the_rest_of_its_column_numbers(tmp_path, error):
    path = saved(tmp_path, f"item_id;price\na;3,25\nb;{error}\n")
    assert items_in(path) == [{"item_id": "a", "attributes": {"price": 3.25}}, {"item_id": "b"}]
