from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tastemap.errors import InputError
from tests.support.site import open_site


def write(name, text):
    Path(name).write_text(text)
    return name


def stored(site, user_id):
    return {r["item_id"]: r["rating"] for r in site.read(f"/v1/users/{user_id}/ratings")["items"]}


def visible(site):
    site.read("/readyz")
    return site.ids("/v1/items")


def test_importing_a_file_twice_changes_nothing(run):
    ratings = write("r.csv", "user,item,rating,time\na,x,4,2020-01-01\na,y,,\nb,x,2,\n")
    items = write("i.csv", "sku;title;genres;brand\nx;Kettle;Kitchen|Steel;Acme\n")
    assert "3 new or changed" in run("import", "ratings", ratings)
    assert "0 new or changed" in run("import", "ratings", ratings)
    assert "1 changed" in run("import", "items", items)
    assert "0 new, 0 changed" in run("import", "items", items)


def test_a_bad_row_stops_the_import_unless_it_is_skipped(run, site):
    path = write("r.csv", "user,item,rating\na,x,4\na,y,great\n")
    with pytest.raises(InputError, match=r"line 3.*great"):
        run("import", "ratings", path)
    assert "nothing was imported" in run("import", "ratings", path, "--skip-bad-rows", "--dry-run")
    assert visible(site) == []
    assert "skipped 1" in run("import", "ratings", path, "--skip-bad-rows")
    assert stored(site, "a") == {"x": 4}


def test_an_undated_row_replaces_no_dated_rating_and_is_not_trending(run, site):
    site.rate("a", {"x": 1})
    run("import", "ratings", write("r.csv", "user,item,rating\na,x,5\na,y,5\nb,y,5\n"))
    assert stored(site, "a") == {"x": 1, "y": 5}
    site.read("/readyz")
    assert site.read("/v1/trending", candidate="y")["items"][0]["score"] < 0


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_last_nights_export_undoes_no_live_change(run, site, suffix):
    for user in ("changer", "leaver", "returner"):
        site.rate(user, {"kept": 1, "hidden": 2, "deleted": 3})
    run("export", "ratings", "--output", f"r.{suffix}")
    run("export", "items", "--output", f"i.{suffix}")
    site.rate("changer", {"kept": 5})
    site.send_json("/v1/items/hidden", {"hidden": True}, "PATCH")
    for path in ("items/deleted", "users/leaver", "users/returner", "users/changer/ratings/hidden"):
        assert site.delete(f"/v1/{path}").status_code == 204
    site.rate("returner", {"hidden": 4})

    assert "2 stay out" in run("import", "items", f"i.{suffix}")
    assert "0 new or changed, with 0 new users" in run("import", "ratings", f"r.{suffix}")
    assert visible(site) == ["kept"]
    assert [stored(site, user) for user in ("changer", "leaver", "returner")] == [
        {"kept": 5},
        {},
        {"hidden": 4},
    ]


def test_a_nightly_sync_hides_what_is_missing_and_asks_before_hiding_most(run, site):
    def sync(ids, *more, **answer):
        run(
            "import",
            "items",
            write("i.csv", "item_id,title\n" + "".join(f"{i},T\n" for i in ids)),
            "--missing",
            "hide",
            *more,
            **answer,
        )
        return "".join(visible(site))

    assert [sync("abcd"), sync("abc"), sync("abcd")] == ["abcd", "abc", "abcd"]
    with pytest.raises(InputError, match="3 of 4"):
        sync("a")
    assert "".join(visible(site)) == "abcd"
    assert [sync("a", typed="y\n"), sync("abcd"), sync("b", "--yes")] == ["a", "abcd", "b"]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_ratings_and_items_move_from_sqlite_to_either_database_exactly(
    run, site, monkeypatch, suffix
):
    url, odd = "sqlite:///old.db", ["007", "7", "NA", " é/🎬 ", "=1+1"]
    attributes = {"n": 1, "f": 0.1, "yes": True, "tags": ["a", 2], "code": "007"}
    with open_site(url) as old, monkeypatch.context() as patch:
        old.send_json(
            "/v1/items",
            [
                {
                    "item_id": t,
                    "title": t,
                    "genres": ["a|b", t],
                    "attributes": attributes,
                    "hidden": t == "NA",
                    "year": 1999,
                }
                for t in odd
            ],
        )
        old.rate("u", dict(zip([*odd, "bare"], [0.1, None, -3, 1e-7, 5, 1], strict=True)))
        paths = ["/v1/items", "/v1/items?hidden=true", "/v1/users/u/ratings"]
        before = [old.read(path) for path in paths]
        patch.setenv("TASTEMAP_DATABASE_URL", url)
        for kind in ("items", "ratings"):
            run("export", kind, "--output", f"{kind}.{suffix}")
    for kind in ("items", "ratings"):
        run("import", kind, f"{kind}.{suffix}")
    assert [site.read(path) for path in paths] == before


def hours_ahead(hours, zone=""):
    return f"{datetime.now(UTC) + timedelta(hours=hours):%Y-%m-%dT%H:%M:%S}{zone}"


@pytest.mark.parametrize("zone", ["", "Z"])
def test_rows_dated_ahead_beat_no_later_rating_removal_or_erasure(run, site, zone):
    users = ("changer", "dater", "remover", "leaver", "backdater")
    rows = [f"{user},{item},1,{hours_ahead(9, zone)}\n" for user in users for item in "xy"]
    path = write("r.csv", "user,item,rating,time\n" + "".join(rows))
    run("import", "ratings", path)
    assert (
        site.rate("changer", {"x": 4})["changed"] == site.rate("changer", {"x": 5})["changed"] == 1
    )
    for user, time in [("dater", hours_ahead(0)), ("backdater", hours_ahead(-24))]:
        site.send_json(
            "/v1/ratings", [{"user_id": user, "item_id": "x", "rating": 5, "rated_at": time}]
        )
    for gone in ("remover/ratings/x", "leaver/ratings/x", "leaver", "leaver"):
        assert site.delete(f"/v1/users/{gone}").status_code == 204

    assert "0 new or changed, with 0 new users" in run("import", "ratings", path)
    changed = {"x": 5, "y": 1}
    assert [stored(site, user) for user in users] == [
        changed,
        changed,
        {"y": 1},
        {},
        {"x": 1, "y": 1},
    ]


@pytest.mark.parametrize(
    ("hours", "zone", "lands"), [(9, "", False), (15, "", True), (1, "Z", True)]
)
def test_only_a_row_surely_after_an_erasure_or_removal_lands(run, site, hours, zone, lands):
    for user in ("leaver", "remover"):
        site.rate(user, {"x": 1})
    site.delete("/v1/users/leaver")
    site.delete("/v1/users/remover/ratings/x")
    rows = [f"{user},x,5,{hours_ahead(hours, zone)}\n" for user in ("leaver", "remover")]
    run("import", "ratings", write("r.csv", "user,item,rating,time\n" + "".join(rows)))
    assert stored(site, "leaver") == stored(site, "remover") == ({"x": 5} if lands else {})


def test_an_undated_correction_holds_after_a_dated_row_with_no_value(run, site):
    site.rate("a", {"x": None})
    for value in (4, 2):
        run("import", "ratings", write("r.csv", f"user,item,rating\na,x,{value}\n"))
        assert stored(site, "a") == {"x": value}
