"""An erased id is gone from the database's own files and statistics too."""

import sqlite3
from contextlib import closing

from tests.faults.load import execute, query
from tests.support.processes import eventually
from tests.support.site import open_site

ERASED = "aa-private@example.com"


def with_users(site):
    users = [ERASED, *(f"user-{n}" for n in range(2_000))]
    site.send_json("/v1/ratings", [{"user_id": id_, "item_id": "x"} for id_ in users])


def test_postgres_keeps_no_id_in_its_statistics(postgres):
    with open_site(url := postgres.new_database()) as site:
        with_users(site)
        execute(url, "ANALYZE")
        site.delete(f"/v1/users/{ERASED}")
    statistics = repr(query(url, "SELECT pg_stats::text FROM pg_stats WHERE schemaname = 'public'"))
    assert "user_key" in statistics and ERASED not in statistics


def test_sqlites_files_lose_the_id_at_once_or_as_soon_as_no_reader_needs_it(tmp_path):
    def on_disk():
        return any(ERASED.encode() in path.read_bytes() for path in tmp_path.iterdir())

    with open_site(f"sqlite:///{tmp_path}/tastemap.db") as site:
        with_users(site)
        assert on_disk()
        site.delete(f"/v1/users/{ERASED}")
        assert not on_disk()

        with_users(site)
        with closing(sqlite3.connect(tmp_path / "tastemap.db")) as reader:
            reader.executescript("BEGIN; SELECT * FROM users")
            assert site.delete(f"/v1/users/{ERASED}").status_code == 204
            assert on_disk()
        eventually(lambda: not on_disk())
