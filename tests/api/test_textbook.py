"""Textbook user-based filtering, on the cafeteria table, with no model."""

import pytest

DISHES = ["curry", "ramen", "Fried rice", "sushi", "beef bowl", "Udon"]
TABLE = {
    "Yamada": [2.5, 3.5, 3.0, 3.5, 2.5, 3.0],
    "Tanaka": [3.0, 3.5, 1.5, 5.0, 3.5, 3.0],
    "Sato": [2.5, 3.0, 0, 3.5, 0, 4.0],
    "Nakamura": [0, 3.5, 3.0, 4.0, 2.5, 4.5],
    "Kawamura": [3.0, 4.0, 2.0, 3.0, 2.0, 3.0],
    "Suzuki": [3.0, 4.0, 0, 5.0, 3.5, 3.0],
    "Shimobayashi": [0, 4.5, 0, 4.0, 1.0, 0],
}


@pytest.fixture
def cafeteria(site):
    for name, row in TABLE.items():
        site.rate(name, {dish: rating for dish, rating in zip(DISHES, row, strict=True) if rating})
    return site


def similar(site, user_id, metric):
    users = site.read(f"/v1/users/{user_id}/similar", metric=metric)["users"]
    return {user["user_id"]: round(user["score"], 10) for user in users}


def test_similarities_match_the_textbook(cafeteria):
    assert similar(cafeteria, "Yamada", "euclidean")["Suzuki"] == 0.3405424266
    pearson = similar(cafeteria, "Yamada", "pearson")
    assert pearson["Tanaka"] == 0.3960590172
    assert list(pearson.items())[:3] == [
        ("Shimobayashi", 0.9912407072),
        ("Suzuki", 0.7470178808),
        ("Kawamura", 0.5940885258),
    ]


def test_recommendations_match_the_textbook(cafeteria):
    items = cafeteria.read("/v1/users/Shimobayashi/recommendations", method="neighbours")["items"]
    assert [(item["item_id"], round(item["score"], 10)) for item in items] == [
        ("Udon", 3.3477895267),
        ("curry", 2.8325499183),
        ("Fried rice", 2.5309807038),
    ]


def test_nothing_in_common_or_no_variance_is_zero_and_new_ratings_count_at_once(cafeteria):
    similar(cafeteria, "Yamada", "pearson")
    cafeteria.rate("apart", {"soup": 5})
    cafeteria.rate("flat", dict.fromkeys(DISHES[:3], 0.1))
    pearson = similar(cafeteria, "Yamada", "pearson")
    assert (
        pearson["apart"]
        == pearson["flat"]
        == similar(cafeteria, "Yamada", "euclidean")["apart"]
        == 0
    )
    assert cafeteria.ids("/v1/users/flat/recommendations", method="neighbours") == []
