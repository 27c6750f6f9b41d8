import pytest

from tastemap.files.kinds import suggest_kind


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("userId,movieId,rating,timestamp\n1,2,4.0,964982703\n", "ratings"),
        ("196\t242\t3\t881250949\n186\t302\t3\t891717742\n", "ratings"),
        ("user,item,rating,order id\nann,1,4,77\n", "ratings"),
        ("Name,Soup,Salad,Pie\nAnn,5,,3\nBob,,4,2\n", "ratings"),
        ("InvoiceNo;StockCode;Quantity;CustomerID\n536365;85123A;6;17850\n", "interactions"),
        ("USER_ID,ITEM_ID,EVENT_TYPE\nann,1,click\n", "interactions"),
        ("ann,1,view\nann,2,purchase\n", "interactions"),
        ('{"visitor_id": "v", "item_id": "1"}\n', "interactions"),
        ("id,title,genres\n1,Heat,Crime\n", "items"),
        ("Handle,Title,Type,Variant Price,Variant Inventory Qty\nhat,Hat,Hats,9,3\n", "items"),
        ("1::Toy Story (1995)::Animation\n2::Heat (1995)::Crime\n", "items"),
        ("", "ratings"),
    ],
)
def test_a_files_kind_is_told_from_its_columns(tmp_path, text, kind):
    (path := tmp_path / "file").write_text(text)
    assert suggest_kind(path) == kind
