from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.faults.load import NO_ANSWER, query, under_load
from tests.faults.servers import (
    models_loaded,
    outcome,
    refit,
    request_fit,
    served_model,
    serving,
    workers,
    write_ratings_file,
)
from tests.faults.stalls import spinning, stalling, wait_for_long_write
from tests.support.processes import COMMAND, environment, eventually, running, tastemap

CUT_OFF = {kind: {NO_ANSWER} for kind in ("write", "personal", "similar")}
HELD_RATING = "INSERT ON ratings", "NEW.rating = 2.5"
HELD_BATCH = [
    {"user_id": "held", "item_id": "horror-01", "rating": 5},
    {"user_id": "held", "item_id": "horror-02", "rating": 2.5},
]
IMPORTED = "SELECT count(*) FROM ratings, users WHERE key = user_key AND user_id LIKE 'imported-%'"


def assert_shown_as_killed(server, training):
    done = outcome(server, training)
    assert (done["state"], done["model_id"]) == ("failed", None)
    assert "killed" in done["error"]
    assert served_model(server) == 1


def test_a_fit_killed_at_any_stage_is_shown_as_failed_and_blocks_no_other(postgres_url):
    train = [*COMMAND, "train", "--clusters", 5]  # new options, so that settings are chosen too
    with serving(postgres_url) as server, under_load(server, postgres_url) as load:
        stages = []
        while "Publishing" not in stages:
            new_stage = f"NEW.stage <> ALL (ARRAY{[*stages, '']})"
            with (
                stalling(postgres_url, "UPDATE ON trainings", new_stage, "NEW.stage") as stall,
                running(train, environment(postgres_url)) as fit,
            ):
                stages.append(stall.wait())
                fit.kill()
            assert_shown_as_killed(server, f"/v1/trainings/{1 + len(stages)}")
            load.goes_on()
        assert len(stages) > 4, stages
        refit(server)


def test_a_fit_killed_halfway_through_publishing_leaves_no_trace(postgres_url):
    with serving(postgres_url) as server, under_load(server, postgres_url) as load:
        for moment in [
            ("INSERT ON model_items", "NEW.item_id = 'western-00'"),
            ("UPDATE ON trainings", "NEW.state = 'succeeded'"),  # activated, not yet committed
        ]:
            with stalling(postgres_url, *moment) as stall:
                training = request_fit(server)
                stall.wait()
                load.goes_on()
                stall.process().kill()
            assert_shown_as_killed(server, training)
        assert query(postgres_url, "SELECT DISTINCT model_id FROM model_arrays") == [(1,)]
        refit(server)


def test_a_fit_killed_while_publishing_to_sqlite_leaves_no_trace(sqlite_url):
    with serving(sqlite_url) as server, under_load(server, sqlite_url):
        with spinning(sqlite_url, "INSERT ON user_vectors"):
            training = request_fit(server)
            eventually(lambda: server.get(training).json()["stage"] == "Publishing")
            wait_for_long_write(sqlite_url)
            [fit] = psutil.Process(server.process.pid).children()
            fit.kill()
        assert_shown_as_killed(server, training)
        assert query(sqlite_url, "SELECT DISTINCT model_id FROM model_arrays") == [(1,)]
        refit(server)


def test_killed_workers_are_replaced_and_the_write_in_hand_is_undone(postgres_url):
    with (
        serving(postgres_url, "--no-scheduler", worker_count=2) as server,
        under_load(server, postgres_url, CUT_OFF) as load,
        ThreadPoolExecutor() as threads,
    ):
        first_workers = workers(server)
        with stalling(postgres_url, *HELD_RATING) as stall:
            write = threads.submit(server.post, "/v1/ratings", json=HELD_BATCH)
            writer = stall.process()
            writer.kill()
        assert isinstance(write.exception(), httpx.TransportError)
        load.goes_on()
        [other] = first_workers - {writer}
        other.kill()
        eventually(lambda: models_loaded(server) == 4)
        assert len(workers(server) - first_workers) == 2
        assert server.get("/v1/users/held/ratings").json()["items"] == []
        assert server.post("/v1/ratings", json=HELD_BATCH).json()["changed"] == 2


def test_an_import_killed_midway_leaves_nothing_and_can_be_run_again(either_url, tmp_path):
    rows = write_ratings_file(file := tmp_path / "ratings.csv", users=200)
    command, env = [*COMMAND, "import", "ratings", file], environment(either_url)
    env["TMPDIR"] = str(tmp_path)  # a killed process cannot remove its temporary files
    with serving(either_url, "--no-scheduler") as server, under_load(server, either_url) as load:
        if either_url.startswith("sqlite"):
            with (
                spinning(either_url, "UPDATE ON versions", f"({IMPORTED}) > 0"),
                running(command, env) as importer,
            ):
                eventually(lambda: "Writing ratings" in importer.output())
                importer.kill()
        else:
            with (
                stalling(either_url, "INSERT ON ratings", "NEW.rating = 1") as stall,
                running(command, env) as importer,
            ):
                stall.wait()
                load.goes_on()
                importer.kill()
        load.goes_on()
        assert query(either_url, "SELECT * FROM users WHERE user_id LIKE 'imported-%'") == []
        assert (
            query(either_url, "SELECT * FROM ratings WHERE user_key NOT IN (SELECT key FROM users)")
            == []
        )
        tastemap(either_url, "import", "ratings", file)
        assert query(either_url, IMPORTED) == [(rows,)]


@pytest.mark.parametrize("worker_count", [1, 2])
def test_sigterm_lets_requests_in_flight_finish(postgres_url, worker_count):
    with (
        serving(postgres_url, "--no-scheduler", worker_count=worker_count) as old,
        ExitStack() as later,
        under_load(old, postgres_url, CUT_OFF),
        ThreadPoolExecutor() as threads,
    ):
        with stalling(postgres_url, *HELD_RATING) as stall:
            write = threads.submit(old.post, "/v1/ratings", json=HELD_BATCH)
            stall.wait()
            old.process.terminate()
            eventually(lambda: not workers(old))  # none takes new requests any more
        assert write.result().status_code == 200
        eventually(lambda: old.process.poll() is not None)
        assert "Traceback" not in old.process.output()
        new = later.enter_context(serving(postgres_url, "--no-scheduler", port=old.base_url.port))
        assert new.get("/v1/users/held/ratings").json()["total"] == 2


def test_a_worker_that_dies_while_the_database_is_down_is_logged_and_ends_nothing(own_postgres):
    def kill_one_and_wait(deaths):
        next(iter(workers(server))).kill()
        eventually(lambda: server.process.output().count("a worker died") == deaths)
        waits = server.process.output().count("a new worker is waiting")
        eventually(lambda: server.process.output().count("a new worker is waiting") > waits)

    with serving(own_postgres.planted_url, "--no-scheduler", worker_count=2) as server:
        own_postgres.stop()
        kill_one_and_wait(1)
        assert served_model(server) == 1
        own_postgres.start()
        eventually(lambda: models_loaded(server) == 3)

        own_postgres.stop()
        kill_one_and_wait(2)
        server.process.terminate()
        eventually(lambda: server.process.poll() is not None)


def test_a_fit_that_a_clean_stop_cuts_short_is_not_called_killed(either_url):
    last = "SELECT stage, error FROM trainings ORDER BY training_id DESC LIMIT 1"
    hold = spinning if either_url.startswith("sqlite") else stalling
    with hold(either_url, "INSERT ON user_vectors"), serving(either_url) as server:
        request_fit(server)
        eventually(lambda: query(either_url, last) == [("Publishing", None)])
        server.process.terminate()
        eventually(lambda: server.process.poll() is not None)
        assert query(either_url, last)[0].error == "The fit was stopped before it finished."
