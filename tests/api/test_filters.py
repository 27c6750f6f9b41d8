import pytest

ITEMS = {
    "mug": {"price": 8, "seller": "ann", "added": "2024-03-25T18:00:00Z"},
    "bowl": {"price": "20.0", "seller": "bob", "added": "2024-03-26"},
    "vase": {"price": 30.5, "seller": ["ann", "cy"]},
    "card": {"price": "ask"},
}


@pytest.fixture
def shop(keyed):
    rows = [{"item_id": id_, "attributes": attributes} for id_, attributes in ITEMS.items()]
    keyed.send_json("/v1/items", [*rows, {"item_id": "vase", "genres": ["Glass"], "year": 1999}])
    return keyed


def passing(site, query):
    return sorted(site.ids(f"/v1/popular?{query}"))


def test_ranges_are_inclusive_and_negation_keeps_items_without_the_attribute(shop):
    for query, expected in {
        "max.price=20": ["bowl", "mug"],
        "min.price=20&max.price=30.5": ["bowl", "vase"],
        "max.added=2024-03-25": ["mug"],
        "min.added=2024-03-25T19:00": ["bowl"],
        "min.year=1990": ["vase"],
        "max.weight=5": [],
        "not.seller=ann": ["bowl", "card"],
        "not.seller=bob&not.seller=cy&min.price=0": ["mug"],
        "exclude_genre=Glass": ["bowl", "card", "mug"],
    }.items():
        assert passing(shop, query) == expected, query
    for body in ({"max": {"price": 8}}, {"max.price": 8}):
        assert shop.send_json("/v1/recommendations", body)["items"][0]["item_id"] == "mug"


def test_a_range_follows_edits_and_new_items(shop):
    assert passing(shop, "max.price=10") == ["mug"]
    prices = {"mug": 11, "pin": 1}
    shop.send_json(
        "/v1/items", [{"item_id": k, "attributes": {"price": v}} for k, v in prices.items()]
    )
    assert passing(shop, "max.price=10") == ["pin"]


def test_a_near_miss_is_refused_with_the_right_form(shop):
    for right, misses in {
        "max.price=20": "attr.price<20 attr.price<=20 max_price=20 maxPrice=20 price_max=20 "
        "price[lte]=20 price__lt=20 price<20",
        "min.price=20": "attr.price>20 min_price=20 price_gte=20 price>=20",
        "not.seller=ann": "attr.seller!=ann not_seller=ann seller[ne]=ann",
        "an ISO date": "max.price=cheap max.price=nan max.price=",
    }.items():
        for miss in misses.split():
            answer = shop.get(f"/v1/popular?{miss}")
            assert (answer.status_code, right in answer.text) == (422, True), (miss, answer.text)
    assert len(passing(shop, "_=1711377000&utm_source=mail")) == 4


@pytest.mark.parametrize("query", ["max.price=20", "min.price=1", "not.seller=ann"])
def test_the_read_key_cannot_probe_a_private_attribute(shop, query):
    public = {"authorization": "Bearer public"}
    assert shop.get(f"/v1/popular?{query}", headers=public).status_code == 403
    assert shop.get("/v1/popular?max.shelf=1", headers=public).status_code == 200
