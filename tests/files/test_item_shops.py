import json

import pytest

from tests.files.reading import items_in, saved, workbook
from tests.files.test_item_values import INPUTS, field_in, notes_on

SHOPIFY = """\
mug,Mug,<p>Holds tea.</p>,Acme,"Food, Drink > Cups",Mugs,Gift,true,active,Blue,MUG-B,12.00,,1.jpg
mug,,,,,,,,,Green,MUG-G,14.00,16.00,2.jpg
mug,,,,,,,,,,,,,3.jpg
bowl,,,,,,,,,Red,BOWL-R,9.00,,
bowl,Bowl,,Acme,,Bowls,,true,archived,White,'007,8.00,,
"""
SHOPIFY_HEADERS = [
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Published,Status,Option1 Value,"
    "Variant SKU,Variant Price,Variant Compare At Price,Image Src",
    "URL handle,Title,Description,Vendor,Product category,Type,Tags,Published on online store,"
    "Status,Option1 value,SKU,Price,Compare-at price,Product image URL",
]
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,Short description,Description,Regular price,\
Categories,Parent
10,variable,tee,Tee,1,visible,Soft.,<p>Cotton.</p>\\nWashes well.,,"Clothes > Tops, Sale",
11,variable,,Cap,0,visible,Warm.,,,Clothes,
12,simple,pin,Pin,'-1,visible,,,2,,
13,simple,bag,Bag,1,hidden,,,5,,
20,variation,tee-s,Tee - S,1,visible,,,20,,tee
21,variation,tee-m,Tee - M,0,visible,,,22,,tee
22,variation,cap-s,Cap - S,1,visible,,,9,,id:11
"""


def test_a_products_own_row_is_kept_and_a_draft_is_hidden():
    bowl, mug = items_in(path := INPUTS / "shop-products.csv")
    assert (mug["item_id"], mug["description"]) == ("speckled-mug", "Holds tea.")
    assert mug["genres"] == ["Mugs", "Kitchen", "Gift"]
    assert mug["attributes"]["Option1 Value"] == "Blue"
    assert (mug["hidden"], bowl["hidden"]) == (False, True)
    assert notes_on(path) == [
        "Ids come from 'Handle'. If your orders or ratings name items by 'Variant SKU', "
        "pass --column 'item_id=Variant SKU'.",
        "Merged 1 row of variants or images into 1 product.",
        "Turned 2 descriptions from HTML into plain text.",
        "Hid 1 item marked as draft, archived or unpublished.",
    ]
    assert field_in("hidden", path, columns={"hidden": "none"}) == [None, None]


@pytest.mark.parametrize("header", SHOPIFY_HEADERS, ids=["older", "newer"])
def test_shopify_by_handle_or_by_sku(tmp_path, header):
    path = saved(tmp_path, f"{header}\n{SHOPIFY}")
    sku, price, old_price, image = header.split(",")[-4:]
    bowl, mug = items_in(path)
    assert mug["genres"] == ["Food, Drink", "Cups", "Mugs", "Gift"]
    kept = [mug["attributes"].get(name) for name in (sku, price, old_price, image)]
    assert kept == [["MUG-B", "MUG-G"], 12, None, "1.jpg"]
    assert (bowl["title"], bowl["hidden"], bowl["attributes"][price]) == ("Bowl", True, 8)

    variants = items_in(path, columns={"item_id": sku})
    assert [(v["item_id"], v["title"], v["hidden"], v["attributes"][price]) for v in variants] == [
        ("007", "Bowl", True, 8),
        ("BOWL-R", "Bowl", True, 9),
        ("MUG-B", "Mug", False, 12),
        ("MUG-G", "Mug", False, 14),
    ]
    green = variants[-1]
    assert (green["description"], green["genres"]) == ("Holds tea.", mug["genres"])
    assert green["attributes"]["Vendor"] == "Acme"


def test_woocommerce_by_id_or_by_sku(tmp_path):
    path = saved(tmp_path, WOOCOMMERCE)
    tee, cap, *_ = products = items_in(path)
    hidden = {product["item_id"]: product["hidden"] for product in products}
    assert hidden == {"10": False, "11": True, "12": True, "13": True}
    assert (tee["title"], tee["genres"]) == ("Tee", ["Clothes", "Tops", "Sale"])
    assert (tee["description"], cap["description"]) == ("Cotton. Washes well.", "Warm.")
    assert tee["attributes"]["SKU"] == ["tee", "tee-s", "tee-m"]
    assert (tee["attributes"]["Regular price"], cap["attributes"]["Regular price"]) == (20, 9)

    by_sku = {v["item_id"]: v for v in items_in(path, columns={"item_id": "SKU"})}
    assert [sku for sku, variant in by_sku.items() if not variant["hidden"]] == ["tee", "tee-s"]
    assert (by_sku["cap-s"]["title"], by_sku["cap-s"]["genres"]) == ("Cap - S", ["Clothes"])


def test_a_variant_finds_its_product_however_the_id_was_saved(tmp_path):
    rows = [["Handle", "Title", "Variant SKU"], ["café", "Café", "a"], ["cafe\u0301", None, "b"]]
    path = saved(tmp_path, workbook(Products=rows), "products.xlsx")
    assert field_in("attributes", path) == [{"Variant SKU": ["a", "b"]}]
    text = "ID,SKU,Name,Published,Parent\n1.0,,Cap,1,\n2.0,s,Cap - S,1,id:1\n"
    assert field_in("item_id", saved(tmp_path, text)) == ["1"]
    assert items_in(saved(tmp_path, text.splitlines()[0])) == []


def test_a_value_too_long_for_an_attribute_does_not_cost_a_product(tmp_path):
    path = saved(tmp_path, f"Handle,Title,Images,Vendor\nmug,Mug,{'x' * 5000},Acme\n")
    assert field_in("attributes", path) == [{"Vendor": "Acme"}]
    assert "such as one in 'Images'" in notes_on(path)[0]


def test_google_merchant(tmp_path):
    text = (
        "id\ttitle\tprice\tavailability\tproduct_type\tgoogle_product_category\n"
        "a\tMug\t12.00 USD\tin_stock\tHome > Mugs\t2169\n"
        "b\tTea\t1,204.50 USD\tout_of_stock\t\tFood, Beverages & Tobacco > Beverages\n"
    )
    mug, tea = items_in(saved(tmp_path, text))
    assert mug["genres"] == ["Home", "Mugs"]
    assert tea["genres"] == ["Food, Beverages & Tobacco", "Beverages"]
    assert (mug["attributes"]["price"], tea["attributes"]["price"]) == (12, 1204.5)


@pytest.mark.parametrize(
    ("cells", "prices", "note"),
    [
        (["12,50 €", "3 €"], [12.5, 3], "as numbers, in €"),
        (["$12", "3.50"], [12, 3.5], "as numbers, in $"),
        (["12 USD", "3 EUR"], None, "it mixes EUR and USD"),
        (["$12", "Free"], None, "'Free' is not an amount"),
        (["$1,250", "$3"], None, "--decimal"),
    ],
)
def test_prices_are_numbers_where_they_can_be_compared(tmp_path, cells, prices, note):
    path = saved(tmp_path, "id\tprice\n1\t{}\n2\t{}\n".format(*cells))
    assert [found["price"] for found in field_in("attributes", path)] == (prices or cells)
    assert note in notes_on(path)[0]


@pytest.mark.parametrize("levels", ["CATEGORY_L1,CATEGORY_L2", "GENRES,GENRE_L2"])
def test_amazon_personalize(tmp_path, levels):
    path = saved(tmp_path, f"ITEM_ID,PRICE,{levels},PRODUCT_DESCRIPTION\n1,9.5,A|B,C,Soft.\n")
    (item,) = items_in(path)
    assert (item["genres"], item["description"]) == (["A", "B", "C"], "Soft.")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(
            {
                "ItemId": "1",
                "IsHidden": True,
                "Categories": ["x", "y"],
                "labels": {"mood": ["calm"], "embedding": [0.5] * 768},
                "Comment": "Soft.",
            }
        ),
        'item_id,is_hidden,categories,labels,description\n1,true,x|y,"{""mood"":[""calm""]}",Soft.',
    ],
    ids=["jsonl", "csv"],
)
def test_gorse(tmp_path, text):
    assert items_in(saved(tmp_path, text)) == [
        {
            "item_id": "1",
            "hidden": True,
            "genres": ["x", "y"],
            "description": "Soft.",
            "attributes": {"labels.mood": ["calm"]},
        }
    ]


def test_a_shops_words_are_plain_attributes_in_other_files(tmp_path):
    text = "id,type,tags,status,body,comment,parent\n1,TV,old,archived,steel,good,2\n"
    assert [set(item) for item in items_in(saved(tmp_path, text))] == [{"item_id", "attributes"}]
    text = "sku,title,handle,published\n1,Pan,brass,1999\n2,Pot,brass,0\n"
    assert field_in("hidden", saved(tmp_path, text)) == [None, None]
