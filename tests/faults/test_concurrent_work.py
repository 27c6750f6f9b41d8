from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest

from tastemap.store import schema
from tastemap.store.database import Database
from tests.faults.load import execute, query, under_load
from tests.faults.servers import (
    models_loaded,
    outcome,
    refit,
    request_fit,
    serving,
    write_ratings_file,
)
from tests.faults.stalls import stalling
from tests.support.processes import COMMAND, environment, eventually, running, tastemap


def test_processes_that_migrate_an_empty_database_at_once_all_succeed(database_url):
    def has_reached_the_lock(process):
        assert process.poll() is None, process.output()
        own = psutil.Process(process.pid)
        if database_url.startswith("sqlite"):
            return any("_sqlite3" in region.path for region in own.memory_maps())
        return own.net_connections()

    with closing(Database(database_url)) as database, ExitStack() as stack:
        with database.hold("schema"):  # a starting line
            racers = [
                stack.enter_context(running([*COMMAND, *arguments], environment(database_url)))
                for arguments in [["migrate"], ["migrate"], ["models", "list"]]
            ]
            eventually(lambda: all(map(has_reached_the_lock, racers)))
        for racer in racers:
            assert racer.wait(120) == 0, racer.output()
    assert query(database_url, "SELECT * FROM alembic_version") == [(schema.REVISION,)]


def test_batches_that_touch_the_same_rows_in_opposite_orders_all_land(either_url):
    if not either_url.startswith("sqlite"):  # slow rows, so that the transactions do overlap
        execute(
            either_url,
            """CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM pg_sleep(0.005); RETURN NEW; END $$""",
            *(
                f"CREATE TRIGGER dawdle BEFORE INSERT OR UPDATE ON {table} "
                "FOR EACH ROW EXECUTE FUNCTION dawdle()"
                for table in ("users", "items", "ratings")
            ),
        )
    ids = [f"both-{number:02}" for number in range(20)]

    def batches(order, value):
        ratings = [{"user_id": id_, "item_id": id_, "rating": value} for id_ in order]
        items = [{"item_id": id_, "year": 2000 + value} for id_ in order]
        return [("/v1/ratings", ratings), ("/v1/items", items)]

    with serving(either_url, "--no-scheduler") as server, under_load(server, either_url):
        for low, high in [(1, 2), (3, 4)]:  # first the rows are new, then they are not
            with ThreadPoolExecutor(4) as threads:
                sent = [
                    threads.submit(server.post, path, json=rows)
                    for path, rows in batches(ids, low) + batches(ids[::-1], high)
                ]
            assert [each.result().status_code for each in sent] == [200] * 4
            stored = query(
                either_url,
                "SELECT rating, year, count(*) FROM ratings JOIN items ON key = item_key "
                "WHERE item_id LIKE 'both-%' GROUP BY rating, year",
            )
            [(rating, year, count)] = stored  # one batch won throughout
            assert {rating, year - 2000} <= {low, high}
            assert count == len(ids)


def test_sqlite_takes_an_import_a_fit_and_a_server_at_once(sqlite_url, tmp_path):
    rows = write_ratings_file(file := tmp_path / "ratings.csv", users=5_000)
    with serving(sqlite_url) as server, under_load(server, sqlite_url):
        with running([*COMMAND, "train"], environment(sqlite_url)) as fit:
            eventually(lambda: "Reading ratings" in fit.output())
            with ThreadPoolExecutor() as threads:
                imported = threads.submit(tastemap, sqlite_url, "import", "ratings", file)
                while not imported.done():  # some fit is under way for as long as the import is
                    refit(server)
            assert fit.wait(120) == 0, fit.output()
        assert f"{rows:,} new or changed" in imported.result().stdout


def test_no_request_fails_while_two_workers_swap_models(postgres_url):
    with serving(postgres_url, worker_count=2) as server, under_load(server, postgres_url) as load:
        model_id = refit(server)
        eventually(lambda: model_id in load.similar_lists)
        eventually(lambda: models_loaded(server) == 4)
    assert load.similar_lists.keys() == {1, model_id}


@pytest.mark.parametrize(
    "moment",
    [("UPDATE ON trainings", "NEW.stage = 'Publishing'"), ("INSERT ON user_vectors",)],
    ids=["before publishing", "while publishing"],
)
def test_a_user_erased_during_a_fit_is_left_in_no_table(postgres_url, moment):
    user_id = "leaving-user"
    rows = [{"user_id": user_id, "item_id": f"horror-0{n}", "rating": 5} for n in range(9)]
    with (
        serving(postgres_url) as server,
        under_load(server, postgres_url) as load,
        ThreadPoolExecutor() as threads,
    ):
        server.post("/v1/ratings", json=rows).raise_for_status()
        server.delete(f"/v1/users/{user_id}/ratings/horror-00").raise_for_status()
        server.get(f"/v1/users/{user_id}/recommendations?placement=home").raise_for_status()
        assert query(postgres_url, "SELECT viewer FROM lists") != [(None,)]
        [(key,)] = query(postgres_url, "SELECT key FROM users WHERE user_id = :id", id=user_id)
        with stalling(postgres_url, *moment) as stall:
            training = request_fit(server)
            stall.wait()
            erasure = threads.submit(server.delete, f"/v1/users/{user_id}")
            waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND mode <> 'ShareLock'"
            eventually(lambda: erasure.done() or query(postgres_url, waiting))
            load.goes_on()
        assert erasure.result().status_code == 204
        assert outcome(server, training)["state"] == "succeeded"
        assert user_id not in server.get("/v1/users/u0/similar?limit=5000").raise_for_status().text
    for name, table in schema.metadata.tables.items():
        found = f"SELECT * FROM {name} AS t WHERE t::text LIKE '%{user_id}%'"
        by_key = f" OR user_key = {key}" if "user_key" in table.c else ""
        by_digest = " OR viewer IS NOT NULL" if "viewer" in table.c else ""
        assert query(postgres_url, found + by_key + by_digest) == [], name
