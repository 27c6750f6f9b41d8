import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import psutil

from tastemap.engine.posted import posted_ratings
from tastemap.errors import UnavailableError
from tastemap.store.database import Database
from tastemap.store.rating_writes import write_ratings
from tastemap.store.state import advance
from tests.faults.load import SIMILAR, assert_writes_kept, execute, query, under_load
from tests.faults.servers import outcome, refit, request_fit, served_model, serving
from tests.faults.stalls import stalling
from tests.support.processes import eventually

REFUSED = {"write": {503}, "personal": {503}}
RATING = [{"user_id": "newcomer", "item_id": "horror-01", "rating": 5}]
PERSONAL = "/v1/users/u1/recommendations"


def assert_serves_from_memory_alone(server):
    for response in [
        server.post("/v1/ratings", json=RATING),
        server.get(PERSONAL),
        server.get("/readyz"),
    ]:
        assert response.status_code == 503
        assert response.headers["content-type"] == "application/problem+json"
        assert "retry-after" in response.headers
    for path in [SIMILAR, "/v1/popular", "/v1/items?q=crypt", "/v1/clusters", "/healthz"]:
        assert server.get(path).status_code == 200, path
    tracked = server.get(SIMILAR, params={"placement": "page"})
    assert (tracked.status_code, tracked.json().get("list_id")) == (200, None)
    assert "tastemap_database_up 0.0" in server.get("/metrics").text


def test_the_service_rides_out_postgres_stopping_and_crashing(own_postgres):
    url = own_postgres.planted_url
    with serving(url) as server, under_load(server, url, REFUSED) as load:
        own_postgres.stop("fast")
        assert_serves_from_memory_alone(server)
        own_postgres.start()
        load.goes_on()
        assert server.get(SIMILAR, params={"placement": "page"}).json()["list_id"]

        with (
            ThreadPoolExecutor() as threads,
            stalling(url, "INSERT ON user_vectors") as publishing,
            stalling(url, "INSERT ON ratings", "NEW.rating = 2.5") as writing,
        ):
            training = request_fit(server)
            publishing.wait()
            rows = [{"user_id": "u1", "item_id": "horror-01", "rating": 2.5}]
            write = threads.submit(server.post, "/v1/ratings", json=rows)
            writing.wait()
            own_postgres.stop("immediate")
        assert write.result().status_code == 503
        assert_serves_from_memory_alone(server)
        own_postgres.start()
        load.goes_on()
        assert outcome(server, training)["state"] == "failed"
        assert served_model(server) == 1
        refit(server)


def test_a_connection_that_hangs_gives_503_and_is_replaced(postgres_url):
    reader = """SELECT pid FROM pg_stat_activity
        WHERE datname = current_database() AND query LIKE '%LATERAL%' AND pid <> pg_backend_pid()"""
    with (
        serving(postgres_url, "--no-scheduler") as server,
        under_load(server, postgres_url, {"personal": {503}}) as load,
    ):
        [(pid,)] = query(postgres_url, reader)  # PostgreSQL's end of the one that reads histories
        backend = psutil.Process(pid)
        backend.suspend()
        try:
            eventually(lambda: load.failures)
            assert server.get(SIMILAR).status_code == 200
            load.goes_on()
        finally:
            backend.resume()


def test_a_write_that_fails_during_publishing_leaves_the_old_model_serving(either_url):
    # The last write of all: by then the new model is stored and active within the transaction.
    trigger = (
        "CREATE TRIGGER fail BEFORE UPDATE ON trainings FOR EACH ROW WHEN (NEW.state = 'succeeded')"
    )
    if either_url.startswith("sqlite"):
        execute(either_url, f"{trigger} BEGIN SELECT RAISE(ABORT, 'the disk is full'); END")
        repair = "DROP TRIGGER fail"
    else:
        execute(
            either_url,
            """CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'the disk is full' USING ERRCODE = 'disk_full'; END $$""",
            f"{trigger} EXECUTE FUNCTION fail()",
        )
        repair = "DROP TRIGGER fail ON trainings"
    with serving(either_url) as server, under_load(server, either_url):
        done = outcome(server, request_fit(server))
        assert done["state"] == "failed"
        assert "the disk is full" in done["error"]
        assert "tastemap_last_training_failed 1.0" in server.get("/metrics").text
        assert served_model(server) == 1
        assert query(either_url, "SELECT DISTINCT model_id FROM model_arrays") == [(1,)]
        execute(either_url, repair)
        refit(server)


def test_a_dump_taken_under_load_restores_to_the_same_answers(postgres, postgres_url, tmp_path):
    paths = [SIMILAR, f"{PERSONAL}?explain=true", "/v1/users/u1/similar", "/v1/users/u1/ratings"]
    paths += ["/v1/users/u1/predictions?item_id=comedy-03", "/v1/items?limit=100"]
    paths += ["/v1/popular", "/v1/clusters", "/v1/models"]
    dump, restored_url = tmp_path / "tastemap.dump", postgres.new_database()

    def run(program, *arguments):
        subprocess.run([postgres.binaries / program, *arguments], check=True)

    with (
        serving(postgres_url, "--no-scheduler") as server,
        under_load(server, postgres_url) as load,
    ):
        server.patch("/v1/items/comedy-01", json={"hidden": True}).raise_for_status()
        answers = [server.get(path).raise_for_status().json() for path in paths]
        acknowledged = list(load.acknowledged)
        run("pg_dump", "--format=custom", "--file", dump, postgres_url)
    run("pg_restore", "--no-owner", "--single-transaction", "--dbname", restored_url, dump)

    assert_writes_kept(restored_url, acknowledged)
    with serving(restored_url) as restored:
        assert [restored.get(path).json() for path in paths] == answers
        assert restored.post("/v1/ratings", json=RATING).json()["new_users"] == 1
        assert refit(restored) == 2
    postgres.drop_database(restored_url)


def test_a_write_gives_up_on_a_lock_that_is_held_too_long(database):
    impatient = Database(database.engine.url.render_as_string(), patience_seconds=0.1)
    with closing(impatient), ThreadPoolExecutor() as threads, database.write() as connection:
        advance(connection, "ratings")
        waiting = threads.submit(
            write_ratings, impatient, posted_ratings(RATING, datetime.now(UTC))
        )
        assert isinstance(waiting.exception(timeout=20), UnavailableError)
