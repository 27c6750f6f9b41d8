import pytest

from tastemap.errors import ConflictError
from tests.cli.test_imports import stored, visible, write
from tests.support.clicks import stored_rows


def item(site, item_id):
    site.read("/readyz")
    return site.read(f"/v1/items/{item_id}")


def test_undo_restores_replaced_ratings_and_keeps_later_ones(run, site):
    run("import", "ratings", write("a.csv", "user,item,rating\nann,x,1\nann,y,2\n"))
    run("import", "ratings", write("b.csv", "user,item,rating\nann,x,5\nann,y,5\nann,z,5\nbob,w,5"))
    site.rate("ann", {"y": 4, "z": 3})
    assert "Restored 1 rating" in run("import", "undo")
    assert (stored(site, "ann"), stored(site, "bob")) == ({"x": 1, "y": 4, "z": 3}, {})
    assert visible(site) == ["x", "y", "z"]


def test_each_undo_takes_back_one_import_of_any_kind(run, site):
    run("import", "items", write("i.csv", "id,title\nx,Kettle\n"))
    run("import", "ratings", write("r.csv", "user,item,rating\nann,x,4\n"))
    for _ in range(2):  # the second changes nothing, and so is not there to undo
        run("import", "interactions", write("o.csv", "order,customer,sku\n1,ann,y\n2,,y\n"))
    assert "interactions from o.csv" in run("import", "undo")
    assert (site.ids("/v1/users/ann/interactions"), stored(site, "ann")) == ([], {"x": 4})
    assert "ratings from r.csv" in run("import", "undo")
    assert (stored(site, "ann"), visible(site)) == ({}, ["x"])
    assert "items from i.csv" in run("import", "undo")
    assert visible(site) == []
    tables = stored_rows(site)
    assert not any(tables[name] for name in ("users", "anonymous", "histories", "replaced_items"))
    with pytest.raises(ConflictError, match="no import to undo"):
        run("import", "undo")

    assert "1 new" in run("import", "items", "i.csv")
    assert item(site, "x")["title"] == "Kettle"


def test_undo_restores_items_field_by_field_and_shows_what_was_hidden(run, site):
    run("import", "items", write("a.csv", "id,title,year,price\nx,Old,1990,5\ny,Kept,1991,6\n"))
    wrong = write("b.csv", "id,title,year,price,size\nx,Wrong,2000,9,L\n")
    run("import", "items", wrong, "--missing", "hide")
    site.send_json("/v1/items", [{"item_id": "x", "year": 2024}])
    run("import", "undo")
    found = item(site, "x")
    assert (found["title"], found["year"], found["attributes"]) == ("Old", 2024, {"price": 5})
    assert visible(site) == ["x", "y"]


def test_undo_takes_interactions_out_of_lists_and_keeps_posted_ones(run, planted):
    planted.act("ann", "purchase", "horror-01")
    before = planted.read("/v1/users/ann/recommendations")
    rows = "".join(f"7,ann,comedy-0{n}\n" for n in range(6))
    run("import", "interactions", write("o.csv", "order,customer,sku\n" + rows))
    assert planted.read("/v1/users/ann/recommendations") != before
    run("import", "undo")
    assert planted.read("/v1/users/ann/recommendations") == before


def test_undo_brings_back_nothing_that_was_erased_or_deleted_since(run, site):
    run("import", "ratings", write("a.csv", "user,item,rating\nann,x,1\nbob,x,1\n"))
    run("import", "ratings", write("b.csv", "user,item,rating\nann,x,5\nbob,x,5\n"))
    site.delete("/v1/users/ann")
    site.delete("/v1/users/bob/ratings/x")
    run("import", "undo")
    assert stored(site, "ann") == stored(site, "bob") == {}
