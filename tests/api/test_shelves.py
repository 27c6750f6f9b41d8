import pytest

from tastemap.store import batching
from tests.support.clicks import READ_KEY, click, ids, start_experiment

EVERY_KIND = [
    *({"kind": kind} for kind in ("recommendations", "because", "popular", "trending", "newest")),
    *({"kind": kind, "item_id": "horror-01"} for kind in ("similar", "together")),
]


def page(site, *shelves, **person):
    return site.send_json("/v1/shelves", {"shelves": shelves, **person})["shelves"]


def test_a_page_is_full_repeats_nothing_and_reads_the_history_once(unchanging, monkeypatch):
    asked, read = [], batching.Batcher.__call__
    monkeypatch.setattr(batching.Batcher, "__call__", lambda *a: asked.append(a) or read(*a))
    shelves = page(unchanging, *(shelf | {"limit": 8} for shelf in EVERY_KIND), user_id="u0")
    assert len(asked) == 1
    shown = [id_ for shelf in shelves for id_ in ids(shelf)]
    assert len(set(shown)) == len(shown) == 8 * len(EVERY_KIND)
    assert not set(shown) & set(unchanging.ids("/v1/users/u0/ratings"))
    assert shelves[0] == unchanging.read("/v1/users/u0/recommendations", limit=8)


def test_a_shelf_takes_its_lists_parameters(unchanging):
    options = {"genre": "Comedy", "min.shelf": 2, "not.tags": "odd", "limit": 3, "fields": "year"}
    [shelf] = page(unchanging, {"kind": "similar", "item_id": "comedy-01", **options})
    assert shelf == unchanging.read("/v1/items/comedy-01/similar", **options)
    [everything] = page(
        unchanging, {"kind": "popular", "seen": "include", "limit": 99}, user_id="u0"
    )
    assert len(everything["items"]) == 80


def test_because_names_what_they_last_liked_and_then_the_one_before(planted):
    for item_id, rating in [("western-01", 5), ("comedy-01", 4), ("horror-01", 1)]:
        planted.rate("ann", {item_id: rating})
    first, second, third = page(planted, *[{"kind": "because"}] * 3, user_id="ann")
    assert first["because"] == {"item_id": "comedy-01", "title": "The silly prank 1"}
    assert ids(first) == planted.ids("/v1/items/comedy-01/similar")
    assert (second["because"]["item_id"], ids(second)[0][:7]) == ("western-01", "western")
    assert (third["because"], third["items"]) == (None, [])
    planted.act(None, "view", "musical-02", visitor_id="v")
    assert (
        page(planted, {"kind": "because"}, visitor_id="v")[0]["because"]["item_id"] == "musical-02"
    )


def test_each_shelf_is_tracked_and_varied_by_its_own_placement(planted):
    start_experiment(planted, {}, {"diversity": 0.5}, placement="top")
    shelves = [
        {"kind": "recommendations", "placement": "top"},
        {"kind": "newest", "placement": "new"},
    ]
    top, new, untracked = page(planted, *shelves, {"kind": "popular"}, user_id="u0")
    assert (bool(top["variant"]), new["variant"], untracked["list_id"]) == (True, None, None)
    planted.send_json("/v1/events", [click(new)])
    assert planted.act("u0", "purchase", ids(new)[0])["conversions"] == 1
    rows = planted.read("/v1/engagement")["rows"]
    assert {row["key"]: row["clicks"] for row in rows} == {"top": 0, "new": 1}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"shelves": [{"kind": "newest"}] * 21}, 422, "at most 20"),
        ({"shelves": [{"kind": "newest", "limit": 1001}]}, 422, "1000 at most"),
        ({"shelves": [{"kind": "fresh"}]}, 422, "newest"),
        ({"shelves": [{"kind": "similar"}]}, 422, "item_id"),
        ({"shelves": [{"kind": "popular", "max_price": 9}]}, 422, "max.price=9"),
        ({"shelves": [{"kind": "popular", "user_id": "u0"}]}, 422, "beside"),
        ({"shelves": [{"kind": "popular"}], "user_id": "u0"}, 403, "API key"),
        ({"shelves": [{"kind": "because"}], "visitor_id": "short"}, 403, "16 characters"),
    ],
)
def test_what_is_refused(unchanging, body, status, cause):
    refusal = unchanging.post("/v1/shelves", json=body, headers=READ_KEY)
    assert refusal.status_code == status and cause in refusal.text


def test_newest_is_by_when_an_item_was_added_and_not_edited(site):
    for item_id in ("b", "c", "a", "b"):
        site.send_json("/v1/items", [{"item_id": item_id, "year": len(site.ids("/v1/newest"))}])
    assert site.ids("/v1/newest") == ["a", "c", "b"]


@pytest.mark.parametrize(
    "path", ["popular?", "trending?", "newest?", "search?q=the&", "items/horror-01/similar?"]
)
def test_diversity_spreads_any_list(unchanging, path):
    def clusters(diversity):
        answer = unchanging.read(f"/v1/{path}limit=9&fields=cluster_id&diversity={diversity}")
        return len({item["cluster_id"] for item in answer["items"]})

    assert clusters(1) > clusters(0)


def test_a_page_can_be_for_a_posted_session(unchanging):
    rows = {"ratings": [{"item_id": "horror-01", "rating": 5}]}
    kinds = ("recommendations", "because", "popular")
    listed, because, popular = page(
        unchanging, *({"kind": k, "limit": 40 if k == "popular" else 5} for k in kinds), **rows
    )
    assert listed == unchanging.send_json("/v1/recommendations?limit=5", rows)
    assert because["because"]["item_id"] == "horror-01"
    [everything] = page(unchanging, {"kind": "popular", "limit": 100}, **rows)
    assert len(ids(everything)) == 79 and "horror-01" not in ids(everything) + ids(popular)
    both = {"shelves": [{"kind": "popular"}], "user_id": "u0", **rows}
    assert unchanging.post("/v1/shelves", json=both).status_code == 422


@pytest.mark.parametrize(
    "body", [b"{", b"[" * 50_000, b"\xff", b"[]", b'{"shelves": [{"kind": 1}]}'], ids=range(5)
)
@pytest.mark.parametrize("type_", ["application/json", "application/json; charset=utf-8"])
def test_a_bad_body_is_refused_with_its_cause(unchanging, body, type_):
    refusal = unchanging.post("/v1/shelves", content=body, headers={"content-type": type_})
    assert refusal.status_code in (400, 422) and "body" in refusal.json()["detail"]
