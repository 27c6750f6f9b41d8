"""What every list of items promises, on every route that gives one."""

import pytest

from tastemap.api.schemas import ItemList
from tests.support.tastes import planted_items, planted_ratings

VISITOR = {"ratings": [{"item_id": "horror-01", "rating": 5}]}
GROUP = {"user_ids": ["u0", "u1"]}
SEEN = {
    user: {r["item_id"] for r in planted_ratings() if r["user_id"] == user}
    for user in ["u0", "u1", "u2"]
}
LISTS = {  # a path, a body to post, and the items that the list never holds
    "similar": ("/v1/items/horror-01/similar", None, {"horror-01"}),
    "personal": ("/v1/users/u0/recommendations", None, SEEN["u0"]),
    "diverse": ("/v1/users/u0/recommendations?diversity=0.7", None, SEEN["u0"]),
    "stranger": ("/v1/users/nobody/recommendations", None, set()),
    "visitor": ("/v1/recommendations", VISITOR, {"horror-01"}),
    "group": ("/v1/recommendations", GROUP, SEEN["u0"] | SEEN["u1"]),
    "popular": ("/v1/popular", None, set()),
    "trending": ("/v1/trending", None, set()),
}
every_list = pytest.mark.parametrize("name", LISTS)


def fetch(site, name, query=""):
    path, body, _ = LISTS[name]
    url = path + ("&" if "?" in path else "?") + query
    return site.send_json(url, body) if body else site.read(url)


def ids(site, name, query=""):
    return [item["item_id"] for item in fetch(site, name, query)["items"]]


def eligible(name, passes=lambda item: True):
    return {item["item_id"] for item in planted_items() if passes(item)} - LISTS[name][2]


@every_list
def test_a_list_matches_its_schema_and_runs_from_best_to_worst_with_ties_by_id(unchanging, name):
    answer = ItemList.model_validate(fetch(unchanging, name, "limit=100"))
    order = [(-item.score, item.item_id) for item in answer.items]
    assert order == sorted(order)
    assert {item.item_id for item in answer.items} == eligible(name)
    assert len(fetch(unchanging, name)["items"]) == 10


@every_list
def test_pages_of_a_filtered_list_join_up_with_nothing_twice_or_skipped(unchanging, name):
    query = "genre=Comedy&genre=Horror&exclude=comedy-03&exclude=unknown&min_year=1982"
    whole = ids(unchanging, name, f"{query}&limit=100")
    pages = [ids(unchanging, name, f"{query}&limit=7&offset={n}") for n in range(0, 49, 7)]
    assert [id_ for page in pages for id_ in page] == whole
    assert set(whole) == eligible(
        name, lambda item: item["genres"][0] in ("Comedy", "Horror") and item["year"] >= 1982
    ) - {"comedy-03"}


@every_list
@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ("attr.shelf=1&attr.shelf=2", lambda item: item["attributes"]["shelf"] in (1, 2)),
        ("attr.tags=odd&max_year=1984", lambda item: item["year"] in (1981, 1983)),
        ("attr.colour=red", lambda item: False),
        ("candidate=western-03&candidate=x", lambda item: item["item_id"] == "western-03"),
    ],
)
def test_a_filter_keeps_exactly_the_items_that_pass_it(unchanging, name, query, passes):
    assert set(ids(unchanging, name, f"{query}&limit=100")) == eligible(name, passes)


@every_list
def test_user_id_leaves_out_what_that_viewer_has_seen(unchanging, name):
    assert set(ids(unchanging, name, "user_id=u2&limit=100")) == eligible(name) - SEEN["u2"]


@every_list
def test_fields_adds_to_each_item(unchanging, name):
    [item] = fetch(unchanging, name, "fields=year,attributes&fields=genres&limit=1")["items"]
    [posted] = [each for each in planted_items() if each["item_id"] == item["item_id"]]
    assert item == posted | {"score": item["score"]}


def test_hiding_deleting_and_editing_hold_on_every_list_with_no_refit(planted):
    assert all(ids(planted, name, "genre=Noir") == [] for name in LISTS)
    hidden, deleted, edited = sorted(eligible("group") - {"horror-01"})[:3]
    planted.send_json(f"/v1/items/{hidden}", {"hidden": True}, "PATCH")
    assert planted.delete(f"/v1/items/{deleted}").status_code == 204
    planted.send_json("/v1/items", [{"item_id": edited, "genres": ["Noir"]}])
    planted.rate("someone", {deleted: 5})
    for name in LISTS:
        assert set(ids(planted, name, "limit=100")) == eligible(name) - {hidden, deleted}
        assert ids(planted, name, "genre=Noir") == [edited]
        assert edited not in ids(planted, name, "genre=Comedy&limit=100")
    assert not {hidden, deleted} & {*planted.ids("/v1/items", limit=100)}
    assert sum(cluster["size"] for cluster in planted.read("/v1/clusters")["clusters"]) == 78

    planted.send_json("/v1/items", [{"item_id": deleted}, {"item_id": hidden, "hidden": False}])
    assert all(set(ids(planted, name, "limit=100")) == eligible(name) for name in LISTS)


def test_before_any_model_every_list_is_the_popular_one(site):
    assert site.read("/v1/popular") == {
        "model_id": None,
        "source": "popular",
        "list_id": None,
        "items": [],
    }
    for user in range(5):
        site.rate(f"u{user}", {"liked": 4, "hated": 1} | ({"perfect": 5} if user == 0 else {}))
    assert site.ids("/v1/popular") == ["liked", "perfect", "hated"]
    assert site.ids("/v1/items/liked/similar") == ["perfect", "hated"]
    assert site.ids("/v1/users/u1/recommendations") == ["perfect"]
    assert site.read("/v1/users/u1/recommendations")["source"] == "popular"


def test_trending_counts_only_recent_ratings(site):
    old = [
        {"user_id": n, "item_id": "classic", "rated_at": "2001-01-01T00:00:00Z"} for n in range(9)
    ]
    site.send_json("/v1/ratings", [*old, {"user_id": 1, "item_id": "fresh"}])
    assert site.ids("/v1/popular") == ["classic", "fresh"]
    assert site.ids("/v1/trending") == ["fresh", "classic"]
    site.send_json("/v1/ratings", [{"user_id": n, "item_id": "hit"} for n in range(3)])
    assert site.ids("/v1/trending") == ["hit", "fresh", "classic"]
    site.send_json("/v1/ratings", [{"user_id": n, "item_id": "fresh"} for n in range(5)])
    assert site.ids("/v1/trending") == ["fresh", "hit", "classic"]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("limit=0", "limit"),
        ("limit=10001", "limit"),
        ("genres=Horror", "Did you mean genre?"),
        ("fields=x", "fields"),
        ("exclude=%00", "exclude"),
    ],
)
def test_a_bad_parameter_is_named(unchanging, query, named):
    for path in ("/v1/items/horror-01/similar", "/v1/popular"):
        response = unchanging.get(f"{path}?{query}")
        assert response.status_code == 422
        assert response.headers["content-type"] == "application/problem+json"
        assert named in response.json()["detail"]


def test_shared_answers_are_revalidated_until_the_model_or_catalogue_changes(planted):
    paths = [
        "/v1/items/horror-01/similar",
        "/v1/popular",
        "/v1/trending",
        "/v1/clusters",
        "/v1/items",
    ]
    for change in (planted.train, lambda: planted.delete("/v1/items/musical-19")):
        tags = {path: {"if-none-match": planted.get(path).headers["etag"]} for path in paths}
        assert {planted.get(path, headers=tags[path]).status_code for path in paths} == {304}
        change()
        assert {planted.get(path, headers=tags[path]).status_code for path in paths} == {200}


@pytest.mark.parametrize(
    "path", ["/v1/users/u0/recommendations", "/v1/popular?user_id=u0", "/v1/users/u0/ratings"]
)
def test_personal_answers_are_never_cached(unchanging, path):
    headers = unchanging.get(path).headers
    assert (headers["cache-control"], headers.get("etag")) == ("no-store", None)
