"""A database that the first release wrote opens whole after `tastemap migrate`."""

import subprocess

import pytest

from tests.deploy.checkout import RELEASE, unpack_release
from tests.faults.load import execute, query
from tests.faults.servers import NO_TICK
from tests.support.clicks import READ_KEY, click, conversion, ids, start_experiment
from tests.support.processes import serving, tastemap
from tests.support.tastes import planted_items, planted_ratings

SETTINGS = {"api_key": "secret", "read_key": "public", "retrain_cron": NO_TICK}
PERSONAL = [f"/v1/users/u{n}/recommendations?limit=5&diversity=0" for n in range(4, 60)]
UNCHANGED = [
    *("/v1/users/u1/ratings", "/v1/users/u2/ratings", "/v1/users/u3/ratings", "/v1/defaults"),
    *("/v1/items?limit=99", "/v1/items?hidden=true", "/v1/popular", "/v1/clusters"),
    "/v1/users/u1/predictions?item_id=horror-05",
    *("/v1/users/u1/similar", "/v1/experiments", "/v1/experiments/1", "/v1/experiments/2"),
    *("/v1/engagement?by=position", "/v1/engagement?by=variant"),
]


@pytest.fixture(scope="module")
def released_code(tmp_path_factory):
    try:
        return unpack_release(tmp_path_factory.mktemp("release"))
    except subprocess.CalledProcessError:
        pytest.skip(f"commit {RELEASE} is not in this checkout")


def fill(site, url):
    """Gives an order that has been counted."""
    site.send_json("/v1/items", [*planted_items(), {"item_id": "rare", "genres": ["Horror"]}])
    site.send_json("/v1/ratings", planted_ratings())
    site.rate("loner", {"rare": 5, "western-03": 5, "musical-11": 5})
    for recipe in ("classic", "auto"):
        tastemap(url, "train", "--recipe", recipe)
    site.send_json("/v1/models/2/activate", None)
    tastemap(url, "train")
    site.send_json("/v1/items/comedy-01", {"hidden": True}, "PATCH")
    removed = site.ids("/v1/users/u2/ratings")[0]
    for path in ("items/comedy-02", "users/u3", f"users/u2/ratings/{removed}"):
        site.delete(f"/v1/{path}").raise_for_status()
    promoted = start_experiment(site, {}, {"diversity": 0.5})
    site.send_json(f"{promoted}/promote", {"variant": "b"})
    start_experiment(site, {}, {"model_id": 1})
    shown = site.read("/v1/users/u1/recommendations", placement="home")
    order = conversion(shown, value=10, event_id="order-1")
    site.send_json("/v1/events", [click(shown, 1), order])
    return order


def test_everything_is_still_there(database_url, released_code, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(released_code))
        with serving(database_url, "--no-scheduler", **SETTINGS) as site:
            order = fill(site, database_url)
            before = {path: site.read(path) for path in UNCHANGED}
            lists = [set(site.ids(path)) for path in PERSONAL]
            models = site.read("/v1/models")["models"]
    assert query(database_url, "SELECT version_num FROM alembic_version") == [("0003",)]
    execute(database_url, "ANALYZE")
    assert "tastemap migrate" in tastemap(database_url, "models", "list", check=False).stderr
    tastemap(database_url, "migrate")

    rows = ["{user_id},{item_id},{rating}\n".format(**row) for row in planted_ratings()]
    (old_file := tmp_path / "old.csv").write_text("user,item,rating\n" + "".join(rows))
    assert "0 new or changed" in tastemap(database_url, "import", "ratings", old_file).stdout
    with serving(database_url, "--no-scheduler", **SETTINGS) as site:
        assert site.send_json("/v1/events", [order])["conversions"] == 0
        after = {path: site.read(path) for path in UNCHANGED}
        assert all(cluster.pop("name") for cluster in after["/v1/clusters"]["clusters"])
        verdicts = [each["/v1/experiments/1"].pop("verdict") for each in (before, after)]
        assert verdicts[1].endswith("b was promoted.") and after == before
        for old, new in zip(models, site.read("/v1/models")["models"], strict=True):
            assert "from 1 to 5" in new.pop("scale") and new["settings"].pop("scale")
            assert new.pop("settings").items() < old.pop("settings").items()
            assert new == old
        kept = [len(old & {*site.ids(path)}) for old, path in zip(lists, PERSONAL, strict=True)]
        assert sum(kept) >= 0.98 * sum(map(len, lists))
        assert site.read(f"{PERSONAL[0]}&explain=true")["items"][0]["because"]
        public = site.get("/v1/items/rare/similar", headers=READ_KEY).json()
        assert not {"western-03", "musical-11"} <= set(ids(public))
        site.send_json("/v1/experiments/1/promote", {"variant": "a"})
        assert site.read("/v1/defaults")["diversity"] == 0
        site.send_json("/v1/models/1/activate", None)
        assert "distance" in site.read("/v1/items/horror-01/similar")["items"][0]
    if database_url.startswith("postgresql"):
        assert not query(database_url, "SELECT 1 FROM pg_stats WHERE attname = 'user_id'")
