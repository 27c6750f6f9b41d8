import re
from pathlib import Path

import pytest

from tastemap.errors import InputError
from tastemap.files.interactions import read_interactions
from tastemap.files.items.reading import read_items
from tastemap.files.options import ReadOptions
from tastemap.files.ratings import read_pairs, read_ratings
from tests.files.reading import ratings_in, saved

INPUTS = Path(__file__).parents[1] / "inputs"


def reading(read, path, **options):
    with read([path], ReadOptions(**options)) as source:
        return source.readings[0]


def refusal(read, path, **options):
    with pytest.raises(InputError) as error:
        reading(read, path, **options)
    return str(error.value)


def advised(message):
    """The first columns that a message suggests."""
    return dict(reversed(re.findall(r"--column (\w+)=(\w+)", message.split(", or --")[0])))


def test_orders_read_as_ratings_name_their_skus_and_the_better_command():
    path = INPUTS / "shop-orders.csv"
    assert [row[1] for row in ratings_in(path)] == ["BOWL-1", "MUG-1"]
    assert reading(read_ratings, path).notes == [
        "`tastemap import interactions` would also use its quantities ('Lineitem quantity'), "
        "orders ('Name'), and keep guests' orders."
    ]


@pytest.mark.parametrize("read", [read_ratings, read_interactions])
def test_name_is_not_the_item_beside_line_items(tmp_path, read):
    path = saved(tmp_path, "Name,Email,Lineitem quantity\n#1,a@example.com,1\n")
    assert "no item_id column" in refusal(read, path)


def test_rate_beside_a_quantity_is_a_price(tmp_path):
    path = saved(tmp_path, "Customer,Item,Qty,Rate,Amount\na,b,2,250,500\n")
    assert re.search("'Rate' may be a price.*rating=none", refusal(read_ratings, path))
    assert reading(read_interactions, path).preview[0]["value"] == 500
    assert ratings_in(saved(tmp_path, "Customer,Item,Rate\na,b,4\n")) == [("a", "b", 4, None)]


def test_dislikes_are_refused_as_ratings():
    message = refusal(read_ratings, INPUTS / "like-dislike.csv")
    assert re.search("'event_type' holds 'dislike'.*`tastemap import interactions`", message)


@pytest.mark.parametrize(
    ("columns", "usual", "reversed_"),
    [
        ("type", "view", "Thumbs down"),
        ("Quantity", "1", "-10"),
        ("Order ID,Financial Status", "1,paid", "2,refunded"),
    ],
)
def test_a_reversal_anywhere_is_refused_until_ignored_on_purpose(
    tmp_path, columns, usual, reversed_
):
    path = saved(tmp_path, f"user,item,{columns}\n" + f"a,b,{usual}\n" * 3000 + f"a,c,{reversed_}")
    message = refusal(read_ratings, path)
    assert len(ratings_in(path, columns=advised(message))) == 2
    assert sum(len(users) for users, _ in read_pairs(path)) == 3001


def test_a_loan_that_was_returned_is_no_reversal(tmp_path):
    assert len(ratings_in(saved(tmp_path, "reader,book,status\na,b,returned\n"))) == 1


def test_a_file_with_no_header_shows_its_order_and_counts():
    path = INPUTS / "item-first.csv"
    (note,) = reading(read_ratings, path).notes
    assert "user_id, item_id, rating, rated_at: 2 users and 4 items" in note
    swapped = reading(read_ratings, path, columns=advised(note))
    assert (swapped.preview[0]["item_id"], swapped.preview[0]["rating"]) == ("B00AAAAAA1", 5)
    assert swapped.notes == []


def test_merged_ratings_are_counted(tmp_path):
    (note,) = reading(read_ratings, saved(tmp_path, "user,item\na,b\na,b\na,b\n")).notes
    assert note.startswith("Merged 2 rows")


def test_everything_is_asked_at_once(tmp_path):
    text = 'user_id,customer_id,thing,rating,date\na,b,c,"1,250",03/04/2024\n'
    message = refusal(read_ratings, saved(tmp_path, text))
    for part in ("--column user_id=2", "--column item_id=", "--decimal", "--date-order"):
        assert part in message


def test_a_column_that_could_not_work_is_not_offered(tmp_path):
    text = "user,item,date,time\na,b,2024-03-25,14:30\n"
    assert ratings_in(saved(tmp_path, text)) == [("a", "b", None, "2024-03-25T00:00:00")]


def test_advice_does_not_make_dates_into_genres(tmp_path):
    text = "".join(f"{n}|Film {n}|01-Jan-1995||http://example.com/{n}|0|1\n" for n in range(3))
    path = saved(tmp_path, text)
    columns = advised(refusal(read_items, path))
    assert columns == {"item_id": "1", "title": "2", "genres": "none"}
    assert reading(read_items, path, columns=columns).rows == 3


@pytest.mark.parametrize("line", ["like,u,i,2024-03-25", "u,i,5,1711324800", "u,i,2024-03-25"])
def test_advice_for_interactions_with_no_header_works(tmp_path, line):
    path = saved(tmp_path, f"{line}\n" * 2)
    columns = advised(refusal(read_interactions, path))
    row = reading(read_interactions, path, columns=columns).preview[0]
    assert (row["user_id"], row["item_id"], row["occurred_at"][:10]) == ("u", "i", "2024-03-25")


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("order_id,sku,type\n1,a,Mugs\n", "--column type=none"),
        ("user,item,what\nu,a,dislike\n", "--column type=3"),
    ],
)
def test_a_doubtful_type_column_is_asked_about(tmp_path, text, option):
    assert option in refusal(read_interactions, saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ((INPUTS / "shop-orders.csv").read_text(), "interactions"),
        ((INPUTS / "like-dislike.csv").read_text(), "interactions"),
        ("InvoiceNo,StockCode,Description,Quantity\n1,a,Mug,2\n", "interactions"),
        ("userId,movieId,rating\n1,7,4\n2,7,5\n", "ratings"),
    ],
)
def test_what_people_did_is_refused_as_items(tmp_path, text, command):
    assert f"`tastemap import {command}`" in refusal(read_items, saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "sku,title,Quantity,Price,Type,Status\na,Mug,4,5.0,Mugs,active\n",
        "video_id,title,user_id,created_at\na,Cats,u,2024-03-25\nb,Dogs,u,2024-03-25\n",
    ],
)
def test_a_catalogue_may_have_stock_and_owners(tmp_path, text):
    assert reading(read_items, saved(tmp_path, text)).rows == text.count("\n") - 1


def test_items_can_be_taken_from_orders_on_purpose(tmp_path):
    path = saved(tmp_path, "order_id,sku,title,qty\n1,a,Mug,2\n")
    assert reading(read_items, path, columns=advised(refusal(read_items, path))).rows == 1
