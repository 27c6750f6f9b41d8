import random
import re
from collections import defaultdict

import pytest

from tastemap.errors import InputError
from tests.files.reading import items_in, ratings_in, saved, workbook
from tests.files.test_interactions import INPUTS, read

GRID = "{},Alien,Heat,Up\nann,5,,3\nbob,,4,\n"
RATED = [("ann", "Alien", 5, None), ("ann", "Up", 3, None), ("bob", "Heat", 4, None)]
BASKETS = [["bread", "milk"], ["eggs"], ["bread", "eggs", "milk"]]


def baskets_in(path, **options):
    orders = defaultdict(list)
    for order, item, type_ in read(path, fields=("order_id", "item", "type"), **options)[0]:
        assert type_ == "purchase"
        orders[order].append(item)
    return sorted(map(sorted, orders.values()))


@pytest.mark.parametrize(
    "content",
    [
        *(GRID.format(corner) for corner in ("", "user", "Name", "Customer ID", "User / Film")),
        GRID.format("user").replace(",", ";"),
        "Film club 2024\n\n" + GRID.format("user").replace("\n", "\r\n\r\n"),
        "film,ann,bob\nAlien,5,\nHeat,,4\nUp,3,\n",
        "user,Alien,Heat,Up\nann,5,0,3\nbob,0,4,0\n",
        "user,Alien,Heat,Up,Average\nann,5,-,3,4\nbob,NA,4,?,4\nTotal,5,4,3,\n",
        workbook(Sheet=[[None, "Alien", "Heat", "Up"], ["ann", 5, None, 3], ["bob", None, 4]]),
    ],
)
def test_a_grid_gives_a_rating_for_each_filled_cell(tmp_path, content):
    assert ratings_in(saved(tmp_path, content)) == RATED


def test_a_mark_in_a_grid_is_a_rating_with_no_value(tmp_path):
    path = saved(tmp_path, "user,Alien,Heat,Up\nann,x,,X\nbob,,x,\n")
    assert ratings_in(path) == [(user, item, None, None) for user, item, *_ in RATED]


def test_a_grid_of_interactions_holds_quantities(tmp_path):
    path = saved(tmp_path, "customer,tea,jam,oil\nann,2,0,\nbob,,1,3\n")
    rows, _ = read(path, fields=("who", "item", "quantity"))
    assert rows == [("ann", "tea", 2), ("bob", "jam", 1), ("bob", "oil", 3)]


def test_a_grid_that_does_not_say_which_way_round_it_is_asks(tmp_path):
    path = saved(tmp_path, "Week 3,ann,bob\nAlien,5,\nHeat,,4\nUp,3,\n")
    with pytest.raises(InputError, match="--shape grid --column item_id=1"):
        ratings_in(path)
    assert ratings_in(path, shape="grid", columns={"item_id": "1"}) == RATED


def test_a_bad_cell_of_a_grid_is_named_by_line_and_column(tmp_path):
    path = saved(tmp_path, GRID.format("user") + "cy,4,great,1\n")
    with pytest.raises(InputError, match=r"line 4: column 3 \('Heat'\): 'great' is not a number"):
        ratings_in(path)


@pytest.mark.parametrize(
    "text",
    [
        "milk,bread\neggs\nbread,eggs,milk\n",
        "milk;bread;\neggs;;\nbread;eggs;milk\n",
        "Till 4\n\nmilk, bread\neggs\nbread, eggs, milk\n",
        "Item 1,Item 2,Item 3\nmilk,bread,\neggs,NaN,NaN\nbread,eggs,milk\n",
        "order,item1,item2,item3\n1,milk,bread,\n2,eggs,,\n3,bread,eggs,milk\n",
        'order_id,items\n1,"milk,bread"\n2,eggs\n3,"bread,eggs,milk"\n',
        "Transaction,Products\n1,milk|bread\n2,eggs\n3,bread|eggs|milk\n",
        "TID;Basket\n1;['milk', 'bread']\n2;['eggs']\n3;['bread', 'eggs', 'milk']\n",
    ],
)
def test_each_line_of_baskets_is_an_order(tmp_path, text):
    assert baskets_in(saved(tmp_path, text)) == sorted(BASKETS)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_baskets_of_numbered_items(tmp_path, separator):
    chance = random.Random(0)
    baskets = [sorted(map(str, chance.sample(range(90), chance.randint(1, 7)))) for _ in range(300)]
    path = saved(tmp_path, "".join(separator.join(basket) + "\n" for basket in baskets))
    assert baskets_in(path) == sorted(baskets)


@pytest.mark.parametrize("above", ["# Exported: 2024-03-25\n# By till 2\n", "Source: till 2\n"])
def test_remarks_above_baskets_are_no_items(tmp_path, above):
    text = above + "".join(",".join(basket) + "\n" for basket in BASKETS)
    assert baskets_in(saved(tmp_path, text)) == sorted(BASKETS)


def test_a_first_column_that_may_be_the_order_is_asked_about(tmp_path):
    path = saved(tmp_path, "1,milk,bread\n2,eggs\n3,bread,eggs,milk\n")
    with pytest.raises(InputError, match="--shape baskets with --column order_id=1"):
        read(path)
    assert baskets_in(path, shape="baskets", columns={"order_id": "1"}) == sorted(BASKETS)


def test_baskets_are_refused_as_ratings(tmp_path):
    with pytest.raises(InputError, match="tastemap import interactions"):
        ratings_in(saved(tmp_path, "milk,bread\neggs\nbread,eggs,milk\n"))


def test_baskets_keep_their_made_up_ids_when_the_file_grows(tmp_path):
    text = "milk,bread\neggs\nmilk,bread\nbread,eggs,milk\n"
    first, later = (
        set(read(saved(tmp_path, each), fields=("order_id", "item"))[0])
        for each in (text, text + "milk,bread\n")
    )
    assert first < later
    assert (len(first), len(later)) == (8, 10)


def test_a_quote_that_opens_a_title_is_kept_however_far_down():
    assert '"Tall Tom" Quill' in [row["title"] for row in items_in(INPUTS / "leading-quote.tsv")]


@pytest.mark.parametrize("text", [(INPUTS / "feed.xml").read_text(), "<table><tr></tr></table>"])
def test_markup_is_refused_by_name(tmp_path, text):
    with pytest.raises(InputError, match=re.escape("XML or HTML, which is not read")):
        items_in(saved(tmp_path, text))
