import gzip
import http.client
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tastemap import limits
from tastemap.jobs import imports
from tastemap.store import census
from tests.support.tastes import planted_ratings


def upload(site, kind, content, dry_run=False, **options):
    query = {"name": "mine.csv", "dry_run": dry_run, "options": json.dumps(options)}
    return site.post(f"/dashboard/uploads/{kind}", params=query, content=content)


def shares(bars):
    return {bar["label"]: bar["share"] for bar in bars}


def positions(site):
    points = site.read("/dashboard/map")["points"]
    return dict(zip(points["item_id"], np.column_stack([points["x"], points["y"]]), strict=True))


def test_the_map_follows_the_catalogue_with_no_refit(planted):
    before = positions(planted)
    new = {"item_id": "new", "title": "The dusty saddle returns", "genres": ["Western"]}
    planted.send_json("/v1/items", [new, {"item_id": "horror-01", "hidden": True}])
    planted.delete("/v1/items/horror-02")
    after = positions(planted)
    assert before.keys() ^ after.keys() == {"new", "horror-01", "horror-02"}
    assert min(before, key=lambda id_: np.linalg.norm(before[id_] - after["new"]))[:7] == "western"
    assert all((after[id_] == before[id_]).all() for id_ in before.keys() & after.keys())


def test_the_classic_recipe_has_a_map_too(fresh):
    fresh.send_json("/v1/ratings", planted_ratings(users=60))
    fresh.train(recipe="classic")
    assert len({tuple(spot) for spot in positions(fresh).values()}) == 80


@pytest.mark.parametrize("path", ["/dashboard/map", "/static/dashboard/app.js"])
def test_large_answers_are_not_sent_twice(trained, path):
    etag = trained.get(path).headers["etag"]
    assert trained.get(path, headers={"if-none-match": etag}).status_code == 304


def test_small_data_is_counted_exactly(site):
    assert site.read("/dashboard/data")["ratings"] == 0
    site.rate("ann", {"a": 5, "b": 5, "c": 0.5})
    site.rate("bob", {"a": None})
    data = site.read("/dashboard/data")
    assert (data["ratings"], data["users"], data["items"]) == (4, 2, 3)
    assert not (data["estimated"] or data["sampled_users"])
    assert shares(data["values"]) == {"0.5": 0.25, "5": 0.5, "no value": 0.25}
    assert shares(data["per_user"]) == {"1": 0.5, "2–3": 0.5}


def test_many_distinct_values_are_put_in_ranges(fresh):
    fresh.rate("ann", {f"i{n}": n for n in range(121)})
    bars = fresh.read("/dashboard/data")["values"]
    assert (bars[0]["label"], bars[-1]["label"]) == ("0 to 10", "110 to 120")
    assert sum(shares(bars).values()) == pytest.approx(1)


def test_large_data_is_sampled_and_says_so(planted, monkeypatch):
    monkeypatch.setattr(census, "COUNTED_RATINGS", 3_000)
    monkeypatch.setattr(census, "READ_RATINGS", 2_500)
    data, rows = planted.read("/dashboard/data"), planted_ratings()
    assert (data["ratings"], data["estimated"]) == (len(rows), False)
    assert 100 < data["sampled_users"] < data["users"] / 2
    counts = Counter(str(row["rating"]) for row in rows)
    exact = {value: count / len(rows) for value, count in counts.items()}
    assert shares(data["values"]) == pytest.approx(exact, abs=0.03)

    planted.rate("newcomer", {"horror-01": 5})  # so the model's count no longer holds
    data = planted.read("/dashboard/data")
    assert data["estimated"]
    assert data["ratings"] == pytest.approx(len(rows), rel=0.1)


def test_a_file_is_stored_only_when_asked(site):
    content = gzip.compress(b"sku;name\n007;Dr. No\n")
    [reading] = upload(site, "items", content, dry_run=True).json()["readings"]
    assert reading["name"].startswith("mine.csv")
    assert reading["preview"] == [{"item_id": "007", "title": "Dr. No"}]
    assert site.ids("/v1/items") == []
    assert upload(site, "items", content).json()["counts"]["items"]["created"] == 1
    assert site.ids("/v1/items") == ["007"]


def test_a_bad_row_refuses_the_whole_file_under_its_own_name(site):
    content = b"user,item,rating\nann,1,4\nann,2,great\n"
    refusal = upload(site, "ratings", content)
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("mine.csv")
    assert site.read("/dashboard/data")["ratings"] == 0
    assert (
        upload(site, "ratings", content, skip_bad_rows=True).json()["counts"]["ratings"]["received"]
        == 1
    )


@pytest.mark.parametrize("name", ["..", "../a/b.csv", "é" * 100 + ".csv"])
def test_any_name_will_do_for_an_upload(fresh, name):
    query = {"name": name, "dry_run": False, "options": "{}"}
    answer = fresh.post("/dashboard/uploads/unknown", params=query, content=b"user,item\nann,1\n")
    assert answer.json()["readings"][0]["name"] == name


def test_undo_takes_back_only_the_import_that_the_page_showed(site):
    for user in (b"ann", b"bob"):
        upload(site, "ratings", b"user,item\n%s,1\n" % user)
    latest, earlier = (row["import_id"] for row in site.read("/dashboard/data")["imports"])
    assert site.post(f"/dashboard/imports/{earlier}/undo").status_code == 409
    assert (
        "Removed 1 rating" in site.send_json(f"/dashboard/imports/{latest}/undo", None)["message"]
    )
    assert site.post(f"/dashboard/imports/{latest}/undo").status_code == 409
    assert site.ids("/v1/users/ann/ratings") == ["1"]


def test_interactions_are_counted_by_period_and_a_large_log_is_sampled(site, monkeypatch):
    days = ["2024-01-01T23:59:59", "2024-01-07", "2024-04-01"]
    rows = (
        f"u{user},1,{type_},{day}"
        for user in range(300)
        for type_, day in zip(["view", "view", "cart"], days, strict=True)
    )
    upload(site, "interactions", "\n".join(["user,item,type,time", *rows, "u0,2,view,"]))
    exact = site.read("/dashboard/activity")
    assert (exact["unit"], exact["periods"][0], exact["undated"]) == ("week", "2024-01-01", 1)
    assert exact["types"] == [
        {"type": "view", "total": 601, "counts": [600] + [0] * 13},
        {"type": "cart", "total": 300, "counts": [0] * 13 + [300]},
    ]
    monkeypatch.setattr(census, "COUNTED_RATINGS", 500)
    monkeypatch.setattr(census, "READ_RATINGS", 100)
    sampled = site.read("/dashboard/activity")
    assert sampled["estimated"] and not exact["estimated"]
    assert sampled["types"][1]["total"] == pytest.approx(300, rel=0.05)


def test_an_upload_does_not_bring_back_an_erased_user(fresh):
    fresh.delete("/v1/users/ann")
    assert (
        upload(fresh, "ratings", b"user,item\nann,1\nbob,1\n").json()["counts"]["ratings"]["erased"]
        == 1
    )


def test_an_unknown_option_value_is_refused(fresh):
    refusal = upload(fresh, "ratings", b"user,item\nann,1\n", date_order="ymd")
    assert refusal.status_code == 422
    assert "date_order" in refusal.json()["detail"]


def test_uploads_have_a_limit_of_their_own(fresh):
    row = b"ann," + b"i" * 200 + b"\n"
    content = b"user,item\n" + row * (limits.BODY_BYTES // len(row) + 1)
    assert upload(fresh, "ratings", content, dry_run=True).status_code == 200

    connection = http.client.HTTPConnection(fresh.base_url.host, fresh.base_url.port)
    path = "/dashboard/uploads/ratings?name=big.csv&dry_run=true&options={}"
    connection.request("POST", path, headers={"content-length": str(limits.UPLOAD_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()


def test_other_requests_are_answered_during_an_import(fresh, monkeypatch):
    begun, answered, write = threading.Event(), threading.Event(), imports.write_ratings

    def held_up(*given, **named):
        begun.set()
        assert answered.wait(60)
        return write(*given, **named)

    monkeypatch.setattr(imports, "write_ratings", held_up)
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(upload, fresh, "ratings", b"user,item\nann,1\n")
        assert begun.wait(60)
        assert fresh.ids("/v1/popular") == []
        answered.set()
        assert importing.result().status_code == 200
