import re

import pytest

from tastemap.errors import ConflictError
from tests.cli.test_imports import stored, visible, write
from tests.conftest import DATABASES, empty_database
from tests.support.clicks import stored_rows
from tests.support.site import open_site


@pytest.fixture(params=DATABASES)
def target_url(request, tmp_path_factory):
    with empty_database(request, tmp_path_factory) as url:
        yield url


def as_text(row):
    text = re.sub("[ ']", "", repr(tuple(row)))
    return re.sub(r"\d+(\.\d+)?e-\d+|\d+\.\d+", lambda number: repr(float(number[0])), text)


def comparable(site):
    """SQLite holds a vector as JSON text, and PostgreSQL as an array."""
    tables = stored_rows(site).items()
    return {name: sorted(map(as_text, rows)) for name, rows in tables}


def test_a_copy_has_every_row_and_goes_on_where_the_source_stopped(run, planted, target_url):
    old = write("old.csv", "user,item,rating,date\ngone,horror-01,5,1969-12-31T23:59:59.5Z\n")
    run("import", "ratings", old)
    run(
        "import",
        "ratings",
        write("r.csv", "user,item,rating,date\nü\\,x,.1,1969-12-31T23:59:59.5Z"),
    )
    planted.act("ann", "purchase", "horror-01", order_id="1", value=0.1)
    planted.act(None, "view", "horror-02", visitor_id="v")
    shown = planted.read("/v1/users/u1/recommendations", placement="home")
    click = {"list_id": shown["list_id"], "item_id": shown["items"][0]["item_id"], "type": "click"}
    planted.send_json("/v1/events", [click])
    planted.delete("/v1/users/gone")
    planted.delete("/v1/items/horror-03")
    planted.send_json("/v1/items", [{"item_id": "horror-04", "hidden": True}])

    run("copy", target_url)
    with open_site(target_url) as copy:
        assert comparable(copy) == comparable(planted)
        for path in ("/v1/users/u1/recommendations", "/v1/items/horror-01/similar"):
            assert copy.read(path) == planted.read(path)
        copy.rate("new", {"new": 5})
        assert (stored(copy, "new"), "horror-04" in visible(copy)) == ({"new": 5}, False)
        assert copy.train()["model_id"] == 2


def test_a_database_that_holds_data_is_left_alone(run, site, database_url, target_url):
    with pytest.raises(ConflictError, match="holds no Tastemap data"):
        run("copy", target_url)
    site.rate("ann", {"x": 1})
    with pytest.raises(ConflictError, match="the source itself"):
        run("copy", database_url)
    with open_site(target_url) as other:
        other.rate("bob", {"x": 2})
        before = comparable(other)
        with pytest.raises(ConflictError, match="already holds data"):
            run("copy", target_url)
        assert comparable(other) == before
