import json

import pytest
from sqlalchemy import select

from tastemap import limits
from tastemap.store.schema import metadata

JSON = {"content-type": "application/json"}


def row(rating=None, day=None, user_id="u", item_id="i"):
    when = {"rated_at": f"2020-01-{day:02}T00:00:00Z"} if day else {}
    return {"user_id": user_id, "item_id": item_id, "rating": rating, **when}


def stored(site, user_id="u"):
    return {r["item_id"]: r["rating"] for r in site.read(f"/v1/users/{user_id}/ratings")["items"]}


@pytest.mark.parametrize(
    ("rows", "winner"),
    [
        ([row(1, 9), row(5, 2)], 1),
        ([row(1, 2), row(5, 2)], 5),
        ([row(1, 9), row(5)], 5),
        ([row(1), row(5)], 5),
        ([row(1, 2), row(None)], 1),
        ([row(None), row(4, 2)], 4),
        ([row(None), row(None, 2)], None),
    ],
)
def test_the_same_rating_wins_within_a_batch_and_across_batches(site, rows, winner):
    site.send_json("/v1/ratings", rows)
    for each in rows:
        site.send_json("/v1/ratings", [each | {"user_id": "later"}])
    assert stored(site) == stored(site, "later") == {"i": winner}


def test_counts_say_what_changed_and_a_times_offset_is_kept(site):
    rows = [
        {"user_id": 1, "item_id": 2, "rating": 4.1, "rated_at": "2020-01-01T09:00:00.000001+09:00"}
    ]
    assert site.send_json("/v1/ratings", rows) == {
        "received": 1,
        "changed": 1,
        "new_users": 1,
        "new_items": 1,
    }
    assert site.send_json("/v1/ratings", rows)["changed"] == 0
    assert site.send_json("/v1/ratings", [])["received"] == 0
    assert site.read("/v1/users/1/ratings")["items"] == [
        {"item_id": "2", "title": None, "rating": 4.1, "rated_at": "2020-01-01T00:00:00.000001Z"}
    ]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("rating", float("nan")),
        ("rating", float("inf")),
        ("rating", True),
        ("user_id", "a\0b"),
        ("user_id", "\ud800"),
        ("item_id", ""),
        ("item_id", ".."),
        ("item_id", "x" * 257),
        ("rated_at", "2999-01-01T00:00:00Z"),
        ("rated_at", "0001-01-01T00:00:00+09:00"),
        ("stars", 4),
    ],
)
def test_one_bad_field_is_named_and_refuses_the_whole_batch(site, field, value):
    body = json.dumps([row(3), row(3, item_id="j") | {field: value}])
    response = site.post("/v1/ratings", content=body, headers=JSON)
    assert response.status_code == 422
    assert f"body[1].{field}" in response.json()["detail"]
    assert stored(site) == {}
    assert site.ids("/v1/items") == []


def test_what_is_past_a_limit_is_refused_with_the_reason(unchanging):
    for body, status, reason in [
        (b" " * (limits.BODY_BYTES + 1), 413, "16 MiB"),
        (iter([b" " * limits.BODY_BYTES, b"[]"]), 413, "16 MiB"),
        (json.dumps([{}] * (limits.BATCH_ROWS + 1)), 422, "at most 50000"),
        (b"[" * 100_000, 422, "nested"),
        (b"[{", 422, "JSON"),
    ]:
        response = unchanging.post("/v1/ratings", content=body, headers=JSON)
        assert (response.status_code, response.json()["status"]) == (status, status)
        assert reason in response.json()["detail"]
    as_form = unchanging.post("/v1/ratings", data={"a": "b"})
    assert "Content-Type: application/json" in as_form.json()["detail"]


def test_a_rating_can_be_removed(site):
    site.rate("u", {"a": 1, "b": 2})
    assert site.delete("/v1/users/u/ratings/a").status_code == 204
    assert site.delete("/v1/users/u/ratings/a").status_code == 404
    assert stored(site) == {"b": 2}


def test_an_erased_user_is_in_no_table_and_no_answer_and_may_start_afresh(planted):
    planted.rate("private-person", {f"horror-0{n}": 1 + n % 5 for n in range(9)})
    planted.train()

    def everyone(metric):
        users = planted.read("/v1/users/u0/similar", metric=metric, limit=1000)["users"]
        return {user["user_id"] for user in users}

    assert all("private-person" in everyone(metric) for metric in ("taste", "pearson"))
    users = metadata.tables["users"]
    with planted.database.read() as connection:
        key = connection.scalar(select(users.c.key).where(users.c.user_id == "private-person"))
    assert planted.delete("/v1/users/private-person").status_code == 204

    assert all(
        everyone(metric) == {f"u{n}" for n in range(1, 600)} for metric in ("taste", "pearson")
    )
    assert planted.read("/v1/users/private-person/recommendations")["source"] == "popular"
    with planted.database.read() as connection:
        for table in metadata.tables.values():
            rows = connection.execute(select(table)).mappings().all()
            assert "private-person" not in repr(rows)
            assert key not in {row.get("user_key") for row in rows}
    planted.rate("private-person", {"comedy-01": 5})
    assert stored(planted, "private-person") == {"comedy-01": 5}
    assert "private-person" not in everyone("taste")


@pytest.mark.parametrize(
    "spelling", ["20240325", 20240325, "20240325000000", 1711324800, "1711324800000", "2024-03-25"]
)
def test_a_time_is_read_as_in_a_file(site, spelling):
    site.send_json("/v1/ratings", [row(5) | {"rated_at": spelling}])
    assert site.read("/v1/users/u/ratings")["items"][0]["rated_at"] == "2024-03-25T00:00:00Z"


@pytest.mark.parametrize("number", ["2024", 202403, "25032024", 45376.6, 0, "20241399", 10**19])
def test_a_number_that_is_no_time_is_refused(unchanging, number):
    refusal = unchanging.post("/v1/ratings", json=[row(5) | {"rated_at": number}])
    assert refusal.status_code == 422 and "rated_at" in refusal.text
