import json
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tastemap.errors import InputError
from tastemap.files import interactions
from tastemap.files.interactions import read_interactions
from tastemap.files.options import ReadOptions
from tastemap.records import NO_TIME, from_microseconds
from tests.files.reading import saved
from tests.shared_data import shared_data

INPUTS = Path(__file__).parents[1] / "inputs"
SOLD = ("who", "item", "type", "quantity", "order_id", "value")


def rows_of(source):
    people = [
        *source.user_ids,
        *(f"guest {order}" for order in source.guest_order_ids),
        *(f"visitor {visitor}" for visitor in source.visitor_ids),
    ]
    for batch in source.batches():
        for row in batch.to_pylist():
            time = row["occurred_at"]
            when = None if time == NO_TIME else from_microseconds(time).strftime("%F %R")
            names = {"who": people[row["person"]], "item": source.item_ids[row["item"]]}
            yield row | names | {"when": when}


def read(*paths, fields=SOLD, **options):
    """The rows' fields, and the notes as one text."""
    with read_interactions(paths, ReadOptions(**options)) as source:
        rows = [tuple(row[field] for field in fields) for row in rows_of(source)]
        assert len(rows) == len(source)
        return rows, "\n".join(note for reading in source.readings for note in reading.notes)


def test_an_order_number_is_not_the_item():
    assert read(INPUTS / "shop-orders.csv")[0] == [
        ("a@example.com", "MUG-1", "purchase", 1, "#1", None),
        ("a@example.com", "BOWL-1", "purchase", 2, "#1", None),
    ]


def test_likes_and_dislikes_keep_their_types():
    rows, _ = read(INPUTS / "like-dislike.csv", fields=("item", "type"))
    assert Counter(rows) == {("10", "like"): 2, ("11", "dislike"): 3}


def test_an_invoice_export_has_guests_returns_repeats_and_titles(tmp_path):
    path = saved(
        tmp_path,
        """InvoiceNo,StockCode,Description,Quantity,UnitPrice,CustomerID
1,A,damaged,0,0,
2,A,Tea pot ,6,2.55,17850.0
2,A,Tea pot ,6,2.55,17850.0
C3,A,?,-2,2.55,17850.0
4,B,,1,0.0,
5,B,Bad debt,1,-9.5,NULL
,B,,1,1,
""",
    )
    rows, notes = read(path)
    assert rows == [
        *[("17850", "A", "purchase", 6, "2", 15.3)] * 2,
        ("17850", "A", "return", 2, "C3", 5.1),
        ("guest 4", "B", "purchase", 1, "4", 0),
        ("guest 5", "B", "purchase", 1, "5", None),
    ]
    assert notes.splitlines() == [
        "Skipped 1 row with no user, visitor or order.",
        "Skipped 1 row with a quantity of 0.",
        "Kept 1 row with a negative price, without a value.",
    ]
    with read_interactions([path]) as source:
        assert source.titles == {"A": "Tea pot", "B": "Bad debt"}


def test_online_retail_goes_in_whole():
    with read_interactions([shared_data("online-retail/online-retail.csv.gz")]) as source:
        assert (len(source), len(source.user_ids), len(source.item_ids)) == (541_909, 4372, 4070)
        rows = pa.concat_tables(source.batches())
        for field, place in (
            ("person", source.user_ids.index("17450")),
            ("item", source.item_ids.index("22470")),
        ):
            rows = rows.filter(rows[field].to_numpy() == place)
    signs = {"purchase": 1, "return": -1}
    assert sum(signs[row["type"]] * row["quantity"] for row in rows.to_pylist()) == 4272


def test_lines_take_their_orders_customer_time_and_status(tmp_path):
    text = """Name,Email,Financial Status,Paid at,Subtotal,Total,Created at,Lineitem quantity,\
Lineitem name,Lineitem price,Lineitem sku,Cancelled at,Device ID,Id,Receipt Number
#1,ann@example.com,paid,,25,29,2025-05-11 09:55:16 -0400,1,Mug,5.00,MUG,,,901,
#1,,,,,,,2,Gift wrap,10.00,,,,,
#2,bo@example.com,refunded,,9,9,2025-05-12 09:00:00 -0400,1,Mug,5.00,MUG,,,902,
#2,,,,,,,1,Bowl,4.00,BOWL,,,,
#3,bo@example.com,paid,,9,9,2025-05-12 09:00:00 -0400,1,Mug,5.00,MUG,2025-05-13,,903,
#3,,,,,,,1,Bowl,4.00,BOWL,,,,
#4,,partially_refunded,,5,5,2025-05-14 09:00:00 +0530,1,Mug,5.00,MUG,,7,904,1-1001
"""
    rows, notes = read(saved(tmp_path, text), fields=(*SOLD, "when", "event_id"))
    assert rows == [
        ("ann@example.com", "MUG", "purchase", 1, "#1", 5, "2025-05-11 13:55", None),
        ("ann@example.com", "Gift wrap", "purchase", 2, "#1", 20, "2025-05-11 13:55", None),
        ("guest #4", "MUG", "purchase", 1, "#4", 5, "2025-05-14 03:30", None),
    ]
    for part in ("2 rows of cancelled", "2 rows of refunded", "title as", "1 row of partly"):
        assert part in notes


WOOCOMMERCE = [
    """Order Number,Order Status,Order Date,Customer Note,Email (Billing),Order Total Amount,SKU,\
Item #,Item Name,Quantity (- Refund),Item Cost
7,Completed,2024-03-25 14:30,,3,99,41,1,Mug,2,4.5
8,Processing,2024-03-25 14:30,,,99,41,1,Mug,1,4.5
9,Failed,2024-03-25 14:30,,3,99,41,1,Mug,1,4.5
""",
    """order_id,order_number,date,status,order_total,customer_id,billing_email,item_id,\
item_product_id,item_name,item_sku,item_quantity,item_subtotal,item_total
7,W7,2024-03-25 14:30:00,wc-completed,99,3,a@example.com,501,41,Mug,M,2,10,9
8,W8,2024-03-25 14:30:00,wc-processing,99,0,b@example.com,502,41,Mug,M,1,5,4.5
9,W9,2024-03-25 14:30:00,wc-cancelled,99,3,a@example.com,503,41,Mug,M,1,5,4.5
""",
]


@pytest.mark.parametrize("text", WOOCOMMERCE)
def test_woocommerce_orders(tmp_path, text):
    assert read(saved(tmp_path, text), fields=(*SOLD, "when"))[0] == [
        ("3", "41", "purchase", 2, "7", 9, "2024-03-25 14:30"),
        ("guest 8", "41", "purchase", 1, "8", 4.5, "2024-03-25 14:30"),
    ]


def ga4_event(name, *items, user=None, order=None):
    return {
        "event_date": "20240325",
        "event_timestamp": "1711377000000000",
        "event_name": name,
        "event_params": [{"key": "value", "value": {"double_value": 99}}],
        "event_previous_timestamp": "1711376000000000",
        "user_id": user,
        "user_pseudo_id": "12.34",
        "ecommerce": {"transaction_id": order or "(not set)", "purchase_revenue": 99},
        "items": [
            {"item_id": item, "item_name": "Thing", "price": 4.5, "quantity": "2"} for item in items
        ],
    }


GA4 = [
    ga4_event("session_start"),
    ga4_event("view_item", "a"),
    ga4_event("remove_from_cart", "a"),
    ga4_event("purchase", "a", "b", user="ann", order="T1"),
]


def flattened(events):
    text = "event_date,event_timestamp,event_name,user_id,user_pseudo_id,transaction_id,"
    text += "item_id,item_name,price,quantity,value\n"
    for event in events:
        for item in event["items"] or [dict.fromkeys("abcd", "")]:
            start = [*list(event.values())[:3], event["user_id"] or "", event["user_pseudo_id"]]
            cells = [*start, event["ecommerce"]["transaction_id"], *item.values(), 99]
            text += ",".join(map(str, cells)) + "\n"
    return text


@pytest.mark.parametrize("text", ["\n".join(map(json.dumps, GA4)), flattened(GA4)])
def test_ga4_events_nested_or_flat(tmp_path, text):
    rows, notes = read(saved(tmp_path, text), fields=(*SOLD, "when"))
    assert rows == [
        ("ann", "a", "purchase", 2, "T1", 9, "2024-03-25 14:30"),
        ("ann", "b", "purchase", 2, "T1", 9, "2024-03-25 14:30"),
        ("visitor 12.34", "a", "view", 2, None, 9, "2024-03-25 14:30"),
    ]
    assert "1 row whose event shows no interest" in notes
    assert "1 row with no item" in notes


def test_a_bad_item_in_a_list_is_named_by_its_records_line(tmp_path):
    events = [ga4_event("purchase", "a", "b"), ga4_event("purchase", "..", ".")]
    with pytest.raises(InputError, match=r"line 2: item_id '\.'.*\nline 2: item_id '\.\.'"):
        read(saved(tmp_path, "\n".join(map(json.dumps, events))))


@pytest.mark.parametrize(
    "text",
    [
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,EVENT_VALUE\nu,i,1711377000,Purchase,0.5\n",
        "feedback_type,user_id,item_id,time_stamp\nbuy,u,i,2024-03-25 14:30:00 +0000 UTC\n",
        '{"FeedbackType":"buy","UserId":"u","ItemId":"i","Value":1,'
        '"Timestamp":"2024-03-25T14:30:00Z","Comment":""}\n',
        "id,user,item,action,date\n1,u,i,bought,2024-03-25 14:30\n",
    ],
)
def test_other_recommenders_logs(tmp_path, text):
    rows, _ = read(saved(tmp_path, text), fields=(*SOLD, "when", "event_id"))
    assert rows == [("u", "i", "purchase", 1, None, None, "2024-03-25 14:30", None)]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_an_export_reads_back_as_it_was(tmp_path, kind):
    names = "user_id,visitor_id,item_id,type,quantity,order_id,value,occurred_at,event_id"
    time = "2024-03-25T14:30:00Z"
    records = [
        dict(zip(names.split(","), row, strict=True))
        for row in [
            ("0", None, "a", "return", 2.0, "o", 1.125, time, "e1"),
            ("0", None, "b", "share", 1.0, "o", 1.125, None, None),
            (None, None, "a", "purchase", 0.5, "o", None, time, None),
            (None, "v", "a", "view", 1.0, None, None, time, "e2"),
        ]
    ]
    lines = [",".join("" if v is None else str(v) for v in row.values()) for row in records]
    text = "\n".join([names, *lines] if kind == "csv" else map(json.dumps, records))
    path = saved(tmp_path, text, f"export.{kind}")
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    assert read(path, fields=(*SOLD, "when", "event_id"))[0] == [
        ("0", "a", "return", 2, "o", 1.125, "2024-03-25 14:30", "e1"),
        ("0", "b", "share", 1, "o", 1.125, None, None),
        ("guest o", "a", "purchase", 0.5, "o", None, "2024-03-25 14:30", None),
        ("visitor v", "a", "view", 1, None, None, "2024-03-25 14:30", "e2"),
    ]


@pytest.mark.parametrize(
    ("totals", "values"),
    [(("9", "9"), [None, None]), (("9", ""), [None, None]), (("4", "5"), [4, 5])],
)
def test_an_orders_total_is_no_lines_value(tmp_path, totals, values):
    text = "order_id,sku,total\n1,a,{}\n1,b,{}\n".format(*totals)
    rows, notes = read(saved(tmp_path, text), fields=["value"])
    assert [value for (value,) in rows] == values
    assert ("--column value=3" in notes) == (values[0] is None)


def test_an_event_id_that_items_share_is_left_out(tmp_path):
    rows, notes = read(saved(tmp_path, "event_id,user,item\ne,u,a\ne,u,b\n"), fields=["event_id"])
    assert rows == [(None,), (None,)]
    assert "several items share" in notes


def test_rows_that_say_nothing_more_are_views_unless_a_type_is_given(tmp_path):
    path = saved(tmp_path, "user,item\nu,i\n")
    rows, notes = read(path, fields=["type"])
    assert (rows, "--type purchase" in notes) == ([("view",)], True)
    assert read(path, fields=["type"], type="Bought") == ([("purchase",)], "")


def test_a_negative_quantity_returns_a_purchase_and_is_no_interest_otherwise(tmp_path):
    text = "user,item,event,qty,amount\nu,a,buy,-2,($9.00)\nu,b,cart,-1,\nu,c,refund,-1,-3\n"
    assert read(saved(tmp_path, text))[0] == [
        ("u", "a", "return", 2, None, 9),
        ("u", "c", "return", 1, None, 3),
    ]


def test_prices_settle_how_quantities_are_written(tmp_path):
    text = "customer;sku;qty;price\nu;a;1.000;2,50 €\n"
    assert read(saved(tmp_path, text))[0] == [("u", "a", "purchase", 1000, None, 2500)]


def test_a_bad_cell_is_a_bad_row_and_not_a_skipped_one(tmp_path):
    path = saved(tmp_path, "user,item,qty\nu,9.78031E+12,1\nu,a,many\nu,b,1\n")
    with pytest.raises(InputError, match=r"line 2: item_id.*\nline 3: quantity 'many'"):
        read(path)
    assert read(path, skip_bad_rows=True, fields=["item"])[0] == [("b",)]


@pytest.mark.parametrize("batch_rows", [1, 2, 3, 100])
def test_batches_keep_each_person_whole_and_in_the_order_given(tmp_path, monkeypatch, batch_rows):
    monkeypatch.setattr(interactions, "BATCH_ROWS", batch_rows)
    paths = [
        saved(tmp_path, "user,visitor,item\né,,3\n,B,2\na,B,1\né,,0\nB,,4\n", "z.csv"),
        saved(tmp_path, "", "nothing.jsonl"),
        saved(tmp_path, "order_id,user,item_id\nB,,5\nC,é,1\n", "a.csv"),
    ]
    with read_interactions(paths) as source:
        assert [(row["who"], row["item"], row["file"]) for row in rows_of(source)] == [
            *[("B", "4", 0), ("a", "1", 0), ("é", "3", 0), ("é", "0", 0), ("é", "1", 2)],
            *[("guest B", "5", 2), ("visitor B", "2", 0)],
        ]
        people = [set(batch["person"].to_pylist()) for batch in source.batches()]
        assert sum(map(len, people)) == 5
        assert all(batch.schema == interactions.BATCH for batch in source.batches())


def test_a_header_alone_is_no_rows(tmp_path):
    assert read(saved(tmp_path, "order_id,item_id\n")) == ([], "")
