import random

import pytest

from tests.support.tastes import group_of, item_id, planted_ratings


def own_ratings(user_id):
    return {r["item_id"]: r["rating"] for r in planted_ratings() if r["user_id"] == user_id}


def visit(site, ratings, query=""):
    rows = [{"item_id": id_, "rating": value} for id_, value in ratings.items()]
    return site.send_json(f"/v1/recommendations?{query}", {"ratings": rows})


def groups(ids):
    return {group_of(id_) for id_ in ids}


def test_each_group_gets_its_own_items(unchanging):
    for user in range(8):
        assert groups(unchanging.ids(f"/v1/users/u{user}/recommendations", limit=8)) == {user % 4}
        assert groups(unchanging.ids(f"/v1/items/{item_id(user % 4, user)}/similar")) == {user % 4}


def test_a_newcomers_next_list_is_personal_and_never_holds_what_they_just_rated(planted):
    path = "/v1/users/newcomer/recommendations"
    assert planted.read(path)["source"] == "popular"
    planted.rate("newcomer", {"western-01": 5, "western-02": 3, "western-03": 4})
    assert planted.read(path)["source"] == "model"
    first, *_ = listed = planted.ids(path)
    assert groups(listed) == {2}

    planted.rate("newcomer", {first: 5})
    for query in ({}, {"method": "neighbours"}, {"diversity": 1}):
        assert first not in planted.ids(path, limit=100, **query)
    assert first in planted.ids(path, limit=100, seen="include")
    assert set(planted.ids(path, seen="only")) == {first, "western-01", "western-02", "western-03"}


def test_a_low_rating_counts_against_an_items_neighbours(planted):
    planted.rate("hater", {"comedy-05": 1})
    planted.rate("lover", {"comedy-05": 5})
    close = set(planted.ids("/v1/items/comedy-05/similar"))
    assert close & set(planted.ids("/v1/users/lover/recommendations"))
    assert not close & set(planted.ids("/v1/users/hater/recommendations"))


def test_a_visitor_gets_the_list_of_a_stored_user_with_the_same_ratings(unchanging):
    stored = unchanging.read("/v1/users/u5/recommendations")
    assert visit(unchanging, own_ratings("u5") | {"not-in-the-catalogue": 5}) == stored


def test_options_may_come_in_the_body_of_a_post(unchanging):
    body = {"user_ids": ["u0"], "limit": 2, "candidate": ["comedy-01", "horror-00", "horror-04"]}
    body["seen"] = "include"
    found = unchanging.send_json("/v1/recommendations?fields=year", body)["items"]
    assert {(item["item_id"], item["year"]) for item in found} == {
        ("horror-00", 1980),
        ("horror-04", 1984),
    }


def test_a_group_gets_nothing_that_one_of_them_would_hate(planted):
    planted.rate("one", {item_id(g, n): 5 for g in (0, 1) for n in range(5)})
    planted.rate(
        "other", {item_id(g, n): value for g, value in [(0, 1), (2, 5)] for n in range(5, 9)}
    )
    answer = planted.send_json(
        "/v1/recommendations?limit=25&explain=true", {"user_ids": ["one", "other"]}
    )
    assert groups(item["item_id"] for item in answer["items"]) == {1, 2}
    assert all(item["because"] for item in answer["items"])


def test_reasons_are_the_users_own_liked_items_that_lift_the_score(unchanging):
    liked = {id_ for id_, rating in own_ratings("u1").items() if rating >= 4}
    for item in unchanging.read("/v1/users/u1/recommendations", explain=True, limit=5)["items"]:
        weights = [reason["weight"] for reason in item["because"]]
        assert len(weights) == 3
        assert weights == sorted(weights, reverse=True)
        assert {reason["item_id"] for reason in item["because"]} <= liked

    for item in visit(unchanging, {"horror-01": 5, "comedy-02": 5}, "explain=true")["items"]:
        main = item["because"][0]
        assert main["item_id"][:6] == item["item_id"][:6] and 0 < main["weight"] <= item["score"]


def test_a_hidden_item_is_not_given_as_a_reason(planted):
    planted.send_json("/v1/items/horror-01", {"hidden": True}, "PATCH")
    answer = visit(planted, {"horror-01": 5, "horror-02": 4}, "explain=true")
    assert {r["item_id"] for item in answer["items"] for r in item["because"]} == {"horror-02"}


def test_diversity_spreads_a_list_over_clusters(unchanging):
    def clusters(diversity):
        answer = unchanging.read(
            "/v1/users/u0/recommendations", diversity=diversity, fields="cluster_id", limit=6
        )
        return len({item["cluster_id"] for item in answer["items"]})

    assert clusters(0) < clusters(1)
    assert clusters(1) >= 5


def test_similar_users_by_taste_share_a_group_and_page_consistently(unchanging):
    whole = unchanging.read("/v1/users/u3/similar", limit=20)["users"]
    assert {int(user["user_id"][1:]) % 4 for user in whole} == {3}
    assert "u3" not in {user["user_id"] for user in whole}
    assert unchanging.read("/v1/users/u3/similar", offset=10)["users"] == whole[10:]
    assert unchanging.read("/v1/users/nobody/similar") == {"users": []}


def test_predictions_follow_taste_and_say_when_they_are_not_personal(unchanging):
    asked = {"item_id": ["horror-03", "comedy-03"]}
    answer = unchanging.read("/v1/users/u0/predictions", **asked)
    own, foreign = (item["predicted_rating"] for item in answer["items"])
    assert answer["personal"]
    assert 5 >= own > 3.5 > foreign >= 1
    assert unchanging.read("/v1/users/nobody/predictions", **asked)["personal"] is False
    assert unchanging.get("/v1/users/u0/predictions?item_id=nothing").status_code == 404


SCALES = {
    "zeros": lambda r: 0,
    "equal": lambda r: 3,
    "negative": lambda r: (r - 3) * 5,
    "binary": lambda r: int(r > 3),
    "percent": lambda r: 1 + (r - 1) * 99 / 4,
    "absent": lambda r: None,
    "mixed": lambda r: None if r == 4 else r,
}


@pytest.mark.parametrize("scale", SCALES)
def test_any_scale_gives_sensible_lists_and_predictions_within_it(site, scale):
    rows = [row | {"rating": SCALES[scale](row["rating"])} for row in planted_ratings(200)]
    site.send_json("/v1/ratings", rows)
    site.train()
    assert groups(site.ids("/v1/users/u1/recommendations", limit=5)) == {1}
    assert groups(site.ids("/v1/items/western-01/similar", limit=5)) == {2}
    values = [row["rating"] for row in rows if row["rating"] is not None] or [1]
    for item in site.read("/v1/users/u1/predictions", item_id=["comedy-01", "horror-01"])["items"]:
        assert min(values) <= item["predicted_rating"] <= max(values)


def test_a_user_with_ten_thousand_ratings_gets_a_full_explained_list(planted):
    chance = random.Random(0)
    planted.rate(
        "collector", {f"extra-{n}": chance.randint(1, 5) for n in range(9_999)} | {"horror-01": 5}
    )
    answer = planted.read("/v1/users/collector/recommendations", explain=True)
    assert groups(item["item_id"] for item in answer["items"]) == {0}
    page = planted.read("/v1/users/collector/ratings", limit=7, offset=9_995)
    assert (len(page["items"]), page["total"]) == (5, 10_000)
