import os
import random
import sys
from contextlib import closing, contextmanager

import numpy as np
from distributed import Client

from tastemap.store import models
from tastemap.store.database import Database
from tastemap.store.model_contents import read_arrays
from tests.faults.load import query
from tests.support.postgres import free_port
from tests.support.processes import running, tastemap

TRAIN = "train", "--dimensions", 16, "--clusters", 8


def write_wide_ratings(path, groups=90, items=100, users=12):
    """Simulated: so many ratings that the tables of neighbours are found in several parts."""
    chance = random.Random(0)
    rows = [
        f"u{group}-{user},i{group}-{item}\n"
        for group in range(groups)
        for user in range(users)
        for item in chance.sample(range(items), 25)
    ]
    path.write_text("user_id,item_id\n" + "".join(rows))


@contextmanager
def two_worker_cluster(folder):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    workers = [*dask, "worker", address, "--nworkers", 2, "--nthreads", 1, *on_loopback]
    env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    with (
        running([*dask, "scheduler", "--port", port, *on_loopback], env),
        running(workers, env),
        Client(address, timeout=120) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


def fitted(url):
    with closing(Database(url)) as database, database.snapshot() as connection:
        model = models.require_active_model(connection)
        return model["settings"], dict(read_arrays(database, connection, model["model_id"]))


def test_a_dask_cluster_fits_the_same_model_as_one_machine(tmp_path):
    write_wide_ratings(file := tmp_path / "ratings.csv")
    alone, shared = (f"sqlite:///{tmp_path}/{name}.db" for name in ("alone", "shared"))
    for url in (alone, shared):
        tastemap(url, "import", "ratings", file)
    tastemap(alone, *TRAIN)
    with two_worker_cluster(tmp_path) as client:
        tastemap(shared, *TRAIN, dask_scheduler=client.scheduler.address)
        tasks_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(tasks_run) == 2
    assert min(tasks_run.values()) > 0

    (settings, arrays), (shared_settings, shared_arrays) = fitted(alone), fitted(shared)
    assert shared_settings == settings
    assert shared_arrays.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(shared_arrays[name], array, name)


def test_a_dask_cluster_that_is_down_fails_the_fit_and_says_so(sqlite_url):
    done = tastemap(
        sqlite_url, "train", check=False, dask_scheduler=f"tcp://127.0.0.1:{free_port()}"
    )
    assert done.returncode
    assert "Cannot reach Dask" in done.stderr
    assert query(sqlite_url, "SELECT state FROM trainings WHERE training_id = 2") == [("failed",)]
