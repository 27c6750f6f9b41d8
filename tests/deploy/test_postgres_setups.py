"""PostgreSQL as other people set it up: shared, pooled, restricted, or with its own settings."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tastemap.store.database import open_database
from tastemap.store.dialects.postgres_sessions import CONNECT_SECONDS
from tastemap.store.trainings import FIT_LOCK
from tests.support.clicks import click, counts, send, show
from tests.support.processes import tastemap
from tests.support.proxies import pgbouncer
from tests.support.site import open_site
from tests.support.tastes import plant

UNKIND_SETTINGS = {
    "default_transaction_isolation": "repeatable read",
    "statement_timeout": "150ms",
    "idle_session_timeout": "1s",
    "idle_in_transaction_session_timeout": "150ms",
    "synchronous_commit": "off",
    "DateStyle": "German",
    "TimeZone": "Asia/Tokyo",
    "extra_float_digits": "-10",
}


def as_admin(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        cursors = [connection.execute(statement) for statement in statements]
        return cursors[-1].fetchall() if cursors[-1].description else None


def assert_works(url):
    with open_site(url) as site, ThreadPoolExecutor(20) as threads:
        assert plant(site)["active"]
        list(threads.map(lambda n: site.rate(f"new-{n}", {"horror-01": 4.123456789}), range(40)))
        assert site.read("/v1/users/new-7/ratings")["items"][0]["rating"] == 4.123456789
        for round_ in range(8):
            site.send_json("/v1/items", [{"item_id": "horror-01", "title": f"三 {round_}"}])
            shown = list(threads.map(lambda n: show(site, f"u{n}"), range(5)))
            send(site, *map(click, shown))
        assert counts(site) == {"home": (400, 40, 0, 0)}
        with site.database.hold(FIT_LOCK), site.database.write() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(1.2)")
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
            with site.database.hold(FIT_LOCK, wait=False) as won:
                assert not won
        assert site.train()["active"]


@pytest.fixture
def unkind_url(postgres):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    changes = [f"ALTER DATABASE {name} SET {key} = '{v}'" for key, v in UNKIND_SETTINGS.items()]
    as_admin(postgres.url("postgres"), *changes)
    return url


def test_the_databases_own_settings_do_not_matter(unkind_url):
    assert_works(unkind_url)


def test_a_file_keeps_its_values_and_times_under_those_settings(unkind_url, tmp_path):
    (file := tmp_path / "ratings.csv").write_text(
        "user_id,item_id,rating,timestamp\n"
        "ann,a,4.1,2024-03-05T10:20:30.123456Z\nann,b,3,1965-01-02T03:04:05Z\nann,c,2,\n"
    )
    tastemap(unkind_url, "import", "ratings", file)
    with open_site(unkind_url) as site:
        stored = site.read("/v1/users/ann/ratings")["items"]
    assert {row["item_id"]: (row["rating"], row["rated_at"]) for row in stored} == {
        "a": (4.1, "2024-03-05T10:20:30.123456Z"),
        "b": (3, "1965-01-02T03:04:05Z"),
        "c": (2, None),
    }


def test_behind_a_transaction_pooler_all_works_and_no_session_is_left_changed(postgres):
    url = postgres.new_database()
    as_admin(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    with pgbouncer(postgres) as port:
        assert_works(pooled := url.replace(str(postgres.port), str(port)))
        left = "SELECT current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
        assert {as_admin(pooled, left)[0] for _ in range(30)} == {("0", 0)}


def test_a_schema_of_its_own_needs_no_right_on_the_database(postgres):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    as_admin(
        url,
        f"CREATE ROLE {name} LOGIN; REVOKE TEMP ON DATABASE {name} FROM PUBLIC",
        "REVOKE CREATE ON SCHEMA public FROM PUBLIC",
    )
    restricted = url.replace("tastemap@", f"{name}@")
    refusal = tastemap(restricted, "migrate", check=False).stderr
    assert refusal.startswith("Error: ") and "CREATE SCHEMA" in refusal

    as_admin(
        url,
        "CREATE TABLE alembic_version AS SELECT '0002' AS version_num; CREATE TABLE users ()",
        f"CREATE SCHEMA tastemap AUTHORIZATION {name}",
    )
    assert_works(restricted + refusal.split()[-1])
    assert as_admin(url, "SELECT * FROM public.alembic_version") == [("0002",)]


def test_a_database_that_cannot_serve_is_refused_with_the_cause(postgres):
    as_admin(postgres.url("postgres"), "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    url = postgres.new_database()
    for address, cause in [
        (postgres.url("latin"), "encoding is LATIN1"),
        (f"{url}?pgbouncer=true", "option 'pgbouncer'"),
        (f"{url}?sslmode=yes", "sslmode"),
        (f"{url}?connect_timeout=soon", "connect_timeout"),
        (f"{url}?options=-csearch_path%3Dmissing", "CREATE SCHEMA"),
        (f"{url}?options=-cdefault_transaction_read_only%3Don", "takes writes"),
    ]:
        refusal = tastemap(address, "migrate", check=False).stderr
        assert refusal.startswith("Error: ") and cause in refusal


def test_the_urls_connect_timeout_is_the_one_used(postgres):
    for option, seconds in [("", CONNECT_SECONDS), ("?connect_timeout=25", 25)]:
        with open_database(postgres.new_database() + option).read() as connection:
            given = connection.connection.driver_connection.info.get_parameters()
        assert given["connect_timeout"] == str(seconds)
