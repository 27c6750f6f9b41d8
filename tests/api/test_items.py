from urllib.parse import quote

import pytest

from tests.support.tastes import group_of, item_id

ODD_TEXTS = [
    "a/b",
    "a/similar",
    "a%2Fb",
    "50%",
    "what?",
    "a b",
    " a",
    "é",
    "🎬",
    "007",
    "7",
    "NA",
    "null",
    "a+b#c&d",
    'q"\\\t\n{,}',
]


def test_odd_ids_and_genres_round_trip_and_stay_distinct(site):
    site.send_json("/v1/items", [{"item_id": t, "title": t, "genres": [t]} for t in ODD_TEXTS])
    for number, text in enumerate(ODD_TEXTS):
        site.rate(text, {text: 5, ODD_TEXTS[number - 1]: 4})
    site.train()
    for text in ODD_TEXTS:
        encoded = quote(text, safe="")
        assert site.read(f"/v1/items/{encoded}")["title"] == text
        assert set(site.ids(f"/v1/items/{encoded}/similar", limit=99)) == set(ODD_TEXTS) - {text}
        assert site.ids("/v1/popular", genre=text) == [text]
        assert text in site.ids(f"/v1/users/{encoded}/recommendations", seen="only")
        assert site.delete(f"/v1/users/{encoded}/ratings/{encoded}").status_code == 204
    assert site.ids("/v1/items", limit=99) == sorted(ODD_TEXTS)


@pytest.mark.parametrize(
    "route",
    ["GET /v1/items/{}", "GET /v1/items/{}/similar", "PATCH /v1/items/{}", "DELETE /v1/items/{}"],
)
def test_an_unknown_id_is_named_and_an_impossible_one_refused(unchanging, route):
    method, path = route.split()
    response = unchanging.request(method, path.format("ghost"), json={})
    assert response.status_code == 404
    assert "'ghost'" in response.json()["detail"]
    for impossible in ("%00", "%FF", "%2E%2E"):
        assert unchanging.request(method, path.format(impossible), json={}).status_code == 422


def test_an_omitted_field_stays_and_null_clears(site):
    first = {"item_id": 1, "title": "Alien", "year": 1979, "attributes": {"a": 1, "b": 2, "c": 3}}
    assert site.send_json("/v1/items", [first]) == {"received": 1, "created": 1, "changed": 0}
    assert site.send_json("/v1/items", [first])["changed"] == 0
    site.send_json(
        "/v1/items",
        [{"item_id": "1", "year": None}, {"item_id": "1", "attributes": {"a": True, "b": None}}],
    )
    item = site.read("/v1/items/1")
    assert (item["title"], item["year"], item["attributes"]) == ("Alien", None, {"a": True, "c": 3})
    assert site.ids("/v1/items", **{"attr.a": "true"}) == ["1"]


@pytest.mark.parametrize(
    "bad",
    [
        {"title": "a\0"},
        {"title": "x" * 1001},
        {"genres": "Drama"},
        {"attributes": {"a": {"b": 1}}},
        {"year": 10**9},
    ],
)
def test_a_bad_item_refuses_the_whole_batch(site, bad):
    response = site.post("/v1/items", json=[{"item_id": "good"}, {"item_id": "bad", **bad}])
    assert response.status_code == 422
    assert next(iter(bad)) in response.json()["detail"]
    assert site.ids("/v1/items") == []


def test_search_ignores_case_accents_and_word_order_and_puts_the_exact_title_first(site):
    titles = [
        "Aliens (1986)",
        "Alien (1979)",
        "Amélie (2001)",
        "Godfather, The (1972)",
        "100% Wolf",
    ]
    site.send_json("/v1/items", [{"item_id": f"f{n}", "title": t} for n, t in enumerate(titles)])
    site.rate("u", {"f0": 5})
    found = {
        q: site.ids("/v1/items", q=q) for q in ("alien", "ALIE", "amelie", "the godfather", "%")
    }
    assert list(found.values()) == [["f1", "f0"], ["f0", "f1"], ["f2"], ["f3"], ["f4"]]
    site.send_json("/v1/items/f2", {"title": "Alien 3", "hidden": True}, "PATCH")
    assert site.ids("/v1/items", q="alien", hidden=True) == ["f2"]


def test_one_probe_searches_the_items_own_cluster_alone(unchanging):
    cluster_id = unchanging.read("/v1/items/horror-01")["cluster_id"]
    cluster = unchanging.read(f"/v1/clusters/{cluster_id}", limit=100)
    found = unchanging.ids("/v1/items/horror-01/similar", probes=1, limit=100)
    assert {*found, "horror-01"} == {item["item_id"] for item in cluster["items"]}
    assert (cluster["size"], cluster["genres"]) == (len(found) + 1, ["Horror"])
    assert unchanging.get("/v1/clusters/999").status_code == 404


@pytest.mark.parametrize("probes", [999, 2**63, 10**30])
def test_more_probes_than_clusters_search_them_all(unchanging, probes):
    path, clusters = "/v1/items/horror-01/similar", unchanging.read("/v1/models/active")["clusters"]
    expected = unchanging.ids(path, probes=clusters, limit=100)
    assert unchanging.ids(path, probes=probes, limit=100) == expected


def test_an_item_with_no_ratings_or_text_is_similar_to_nothing(planted):
    planted.send_json("/v1/items", [{"item_id": "blank"}])
    for _ in range(2):
        assert planted.read("/v1/items/blank/similar")["source"] == "popular"
        assert planted.read("/v1/items/blank")["cluster_id"] is None
        assert "blank" not in planted.ids("/v1/items/horror-01/similar", limit=100)
        planted.train()


def test_a_new_item_is_placed_by_its_text_until_its_ratings_take_over(planted):
    def neighbours():
        answer = planted.read("/v1/items/new/similar")
        return answer["source"], {group_of(item["item_id"]) for item in answer["items"]}

    planted.send_json(
        "/v1/items", [{"item_id": "new", "title": "A dusty saddle", "genres": ["Western"]}]
    )
    assert neighbours() == ("content", {2})
    for_fan = planted.read("/v1/users/u2/recommendations", limit=12, explain=True)["items"]
    assert next(item["because"] for item in for_fan if item["item_id"] == "new")
    assert "new" not in planted.ids("/v1/users/u0/recommendations")
    planted.rate("first-buyer", {"new": None})
    answer = planted.read("/v1/users/first-buyer/recommendations")
    assert (answer["source"], group_of(answer["items"][0]["item_id"])) == ("content", 2)

    planted.send_json("/v1/items/new", {"title": "Singing chorus", "genres": ["Musical"]}, "PATCH")
    assert neighbours() == ("content", {3})
    planted.send_json(
        "/v1/ratings",
        [{"user_id": f"u{n}", "item_id": "new", "rating": 5} for n in range(0, 200, 4)],
    )
    planted.train()
    assert neighbours() == ("model", {0})
    assert "new" in planted.ids(f"/v1/items/{item_id(0, 1)}/similar", limit=20)


@pytest.mark.parametrize("recipe", ["auto", "classic"])
def test_three_ratings_in_all_are_enough(site, recipe):
    site.rate("a", {"x": 5, "y": 4})
    site.rate("b", {"x": 3})
    model = site.train(recipe=recipe, dimensions=128, clusters=50)
    assert model["dimensions"] <= 2
    assert model["clusters"] <= 2
    assert site.ids("/v1/items/x/similar") == site.ids("/v1/users/b/recommendations") == ["y"]


def test_a_remembered_list_is_the_same_answer_until_something_changes(planted):
    path = "/v1/items/horror-01/similar"
    first, again = planted.get(path), planted.get(path)
    assert (again.content, again.headers["etag"]) == (first.content, first.headers["etag"])
    nearest = first.json()["items"][0]["item_id"]
    planted.send_json(f"/v1/items/{nearest}", {"title": "Renamed"}, "PATCH")
    assert planted.read(path)["items"][0]["title"] == "Renamed"

    assert nearest in planted.ids(path, user_id="viewer")
    planted.rate("viewer", {nearest: 5})
    assert nearest not in planted.ids(path, user_id="viewer")
