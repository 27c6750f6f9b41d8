"""What the fault tests ask of a running server."""

from contextlib import contextmanager, suppress

import psutil

from tests.faults.load import SIMILAR
from tests.support import processes
from tests.support.processes import eventually
from tests.support.tastes import planted_ratings

NO_TICK = "0 0 29 2 *"  # so that the turn of the hour starts no fit in the middle of a test


@contextmanager
def serving(database_url, *arguments, worker_count=1, port=None):
    """An HTTP client for `tastemap serve`, once every worker has loaded the model."""
    arguments = *arguments, "--workers", worker_count
    with processes.serving(database_url, *arguments, port=port, retrain_cron=NO_TICK) as server:
        server.headers["connection"] = "close"  # an idle one could time out just as it is reused
        eventually(lambda: models_loaded(server) >= worker_count)
        yield server


def models_loaded(server):
    return server.process.output().count("serving model")


def request_fit(server, **options):
    """Gives the training's address."""
    return server.post("/v1/trainings", json=options).raise_for_status().headers["location"]


def outcome(server, training):
    def finished():
        found = server.get(training).json()
        return found.get("finished_at") and found

    return eventually(finished, seconds=300)


def refit(server):
    """Gives the new model's id, once the server answers from it."""
    done = outcome(server, request_fit(server))
    assert done["state"] == "succeeded", done["error"]
    eventually(lambda: served_model(server) == done["model_id"])
    return done["model_id"]


def served_model(server):
    return server.get(SIMILAR).raise_for_status().json()["model_id"]


def workers(server):
    """The processes that take the server's requests."""
    parent, found = psutil.Process(server.process.pid), set()
    for process in parent.children() or [parent]:
        with suppress(psutil.NoSuchProcess):
            if any(socket.status == psutil.CONN_LISTEN for socket in process.net_connections()):
                found.add(process)
    return found


def write_ratings_file(path, users):
    """Simulated users `imported-u0` and on, with the planted tastes. Gives the number of rows."""
    rows = planted_ratings(users, seed=1)
    lines = ["imported-{user_id},{item_id},{rating}\n".format(**row) for row in rows]
    path.write_text("user_id,item_id,rating\n" + "".join(lines))
    return len(rows)
