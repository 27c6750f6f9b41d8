"""Anyone may hold the read key, so it shows no one person, hidden item or private attribute."""

import pytest

from tests.support.clicks import READ_KEY, start_experiment
from tests.support.tastes import plant, planted_items, planted_ratings

HISTORY = ["western-03", "musical-11", "comedy-07"]
RARE = [
    {"item_id": "rare", "title": "The haunted crypt returns", "genres": ["Horror"]},
    {"item_id": "rare-too", "title": "A silly prank again", "genres": ["Comedy"]},
    {"item_id": "untitled"},
]


def public(site, path, body=None, **parameters):
    method = "POST" if body else "GET"
    return site.request(method, path, json=body, params=parameters, headers=READ_KEY)


def ids(response):
    return [item["item_id"] for item in response.raise_for_status().json()["items"]]


def about(site, item_id):
    """Both lists that start from one item."""
    liked = {"ratings": [{"item_id": item_id, "rating": 5}]}
    return public(site, f"/v1/items/{item_id}/similar"), public(site, "/v1/recommendations", liked)


@pytest.mark.parametrize("recipe", ["auto", "classic"])
def test_an_item_with_under_three_raters_gives_away_no_history(keyed, recipe):
    keyed.send_json("/v1/items", RARE)
    for person in ("ann", "bob"):
        keyed.rate(person, dict.fromkeys([*HISTORY, "rare", "rare-too", "untitled"], 5))
    for person in ("cy", "di"):  # they link it to nothing, so its neighbours do not rest on them
        keyed.rate(person, {"untitled": 5})
    plant(keyed, recipe=recipe)
    keyed.delete("/v1/users/ann")
    assert "rare-too" in keyed.ids("/v1/items/untitled/similar", probes=99)

    popular = ids(public(keyed, "/v1/popular"))
    for answer in about(keyed, "untitled"):
        assert (answer.json()["source"], ids(answer)) == ("popular", popular)
    for answer in about(keyed, "rare"):
        if recipe == "auto":
            assert answer.json()["source"] == "content"
            assert all(id_.startswith("horror") for id_ in ids(answer))
        else:
            assert ids(answer) == popular
    assert public(keyed, "/v1/items/untitled").json()["cluster_id"] is None
    for cluster in public(keyed, "/v1/clusters").json()["clusters"]:
        assert "untitled" not in ids(
            public(keyed, f"/v1/clusters/{cluster['cluster_id']}", limit=99)
        )

    # Nor does the rare item show, from the other side, what else its raters had.
    assert "untitled" not in ids(public(keyed, f"/v1/items/{HISTORY[0]}/similar", limit=99))
    body = {"ratings": [{"item_id": HISTORY[0]}], "candidate": ["untitled"]}
    assert public(keyed, "/v1/recommendations", body).json()["items"][0]["score"] == 0


def test_a_variants_model_is_no_way_round(keyed):
    keyed.rate("ann", dict.fromkeys([*HISTORY, "untitled"], 5))
    plant(keyed)
    keyed.train()
    start_experiment(keyed, {"model_id": 1}, {"model_id": 1})
    answer = public(keyed, "/v1/items/untitled/similar", placement="home", visitor_id="v").json()
    assert (answer["model_id"], answer["source"]) == (1, "popular")


@pytest.mark.parametrize("trained", [False, True])
def test_a_quiet_site_does_not_show_what_one_person_did(keyed, trained):
    keyed.send_json("/v1/items", planted_items())
    paths = ["/v1/trending", "/v1/popular", "/v1/items/horror-01/similar", "/v1/items?q=the"]

    def lists():
        if trained:
            keyed.train()
        return [ids(keyed.get(path, headers=READ_KEY)) for path in paths]

    before = lists()
    for person in ("ann", "bob"):
        keyed.rate(person, dict.fromkeys(HISTORY, 5))
    assert lists() == before
    assert set(keyed.ids("/v1/trending", limit=3)) == set(HISTORY)
    keyed.rate("cy", dict.fromkeys(HISTORY, 5))
    assert set(lists()[0][:3]) == set(HISTORY)


def test_trending_needs_three_people_within_its_days(keyed):
    keyed.send_json("/v1/ratings", [r | {"rated_at": "2020-01-01"} for r in planted_ratings()])
    keyed.train()
    before = public(keyed, "/v1/trending").json()
    keyed.rate("ann", dict.fromkeys(HISTORY, 5))
    assert public(keyed, "/v1/trending").json() == before


def test_only_listed_attributes_can_be_seen_or_filtered_on(keyed):
    plant(keyed)
    similar = "/v1/items/horror-01/similar"
    assert "tags" in keyed.read(similar, fields="attributes")["items"][0]["attributes"]
    shown = [public(keyed, "/v1/items/horror-01").json()]
    for path in (similar, "/v1/items", "/v1/popular", "/v1/trending"):
        shown += public(keyed, path, fields="attributes").json()["items"]
        assert ids(public(keyed, path, **{"attr.shelf": 1}))
        for name in ("tags", "unheard-of"):
            refusal = public(keyed, path, **{f"attr.{name}": "odd"})
            assert refusal.status_code == 403 and "TASTEMAP_PUBLIC_ATTRIBUTES" in refusal.text
    shown += public(keyed, "/v1/recommendations", {"fields": ["attributes"]}).json()["items"]
    assert {name for item in shown for name in item["attributes"]} == {"shelf"}
    assert (
        public(keyed, "/v1/recommendations", {"attributes": {"tags": ["odd"]}}).status_code == 403
    )


def test_by_default_no_attribute_is_public(unchanging):
    assert public(unchanging, "/v1/items/horror-01").json()["attributes"] == {}


def test_a_hidden_or_deleted_item_is_the_same_as_an_unknown_one(keyed):
    plant(keyed)
    keyed.send_json("/v1/items/horror-01", {"hidden": True}, "PATCH")
    keyed.delete("/v1/items/horror-02")
    assert keyed.ids("/v1/items/horror-01/similar")

    def answers(id_):
        found = [*about(keyed, id_), public(keyed, f"/v1/items/{id_}")]
        found += [public(keyed, "/v1/items", q=id_), public(keyed, "/v1/popular", candidate=id_)]
        return [(each.status_code, each.text.replace(id_, "ID")) for each in found]

    assert answers("horror-01") == answers("horror-02") == answers("horror-99")
