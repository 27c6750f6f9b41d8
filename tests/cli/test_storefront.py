import json

from tests.support.clicks import ids
from tests.support.processes import tastemap


def test_commands_and_exports_follow_filters_and_rules_as_the_server_does(
    planted, database_url, tmp_path
):
    def printed(*arguments):
        return json.loads(tastemap(database_url, *arguments, "--json").stdout)

    tastemap(database_url, "rules", "add", "block", "Odd", "--filter", "attr.tags=odd")
    tastemap(database_url, "rules", "add", "pin", "Sale", "--item", "comedy-02", "--position", 2)
    planted.read("/readyz")
    assert printed("search", "hauntd", "--filter", "max.shelf=1") == planted.read(
        "/v1/search", q="hauntd", **{"max.shelf": 1}
    )
    page = {"user_id": "u0", "shelves": [{"kind": "because"}, {"kind": "newest"}]}
    (file := tmp_path / "page.json").write_text(json.dumps(page))
    assert printed("shelves", file) == planted.send_json("/v1/shelves", page)

    options = "--filter", "exclude_genre=Western", "--fields", "rule,attr.tags", "--output"
    for kind, owner, path in [
        ("similar", "horror-04", "/v1/items/horror-04/similar"),
        ("recommendations", "u0", "/v1/users/u0/recommendations"),
    ]:
        tastemap(database_url, "export", kind, *options, file := tmp_path / "lists.jsonl")
        rows = [[*json.loads(line).values()] for line in file.read_text().splitlines()]
        own = [row for row in rows if row[0] == owner]
        assert [row[1] for row in own] == ids(planted.read(path, exclude_genre="Western"))
        assert [row[4:] for row in own[:2]] == [[None, "all|even"], ["pin", "all|even"]]

    refusal = tastemap(database_url, "newest", "--filter", "shelf=1", check=False)
    assert "attr.shelf=1" in refusal.stderr
