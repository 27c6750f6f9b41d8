import random
from contextlib import closing

import numpy as np
from distributed import Client, LocalCluster

from tastemap.store import models
from tastemap.store.database import Database
from tests.faults.load import query
from tests.support.postgres import free_port
from tests.support.processes import tastemap


def write_wide_ratings(path, groups=90, items=100, users=20):
    """Simulated: so many evenly rated items that the weights are solved in several blocks."""
    chance = random.Random(0)
    rows = [
        f"u{group}-{user},i{group}-{item},{chance.randint(3, 5)}\n"
        for group in range(groups)
        for user in range(users)
        for item in chance.sample(range(items), 25)
    ]
    path.write_text("user_id,item_id,rating\n" + "".join(rows))


def fitted(url):
    with closing(Database(url)) as database, database.snapshot() as connection:
        model = models.require_active_model(connection)
        return model["settings"], models.read_arrays(connection, model)


def test_a_dask_cluster_fits_the_same_model_as_one_machine(tmp_path):
    write_wide_ratings(file := tmp_path / "ratings.csv")
    alone, shared = (f"sqlite:///{tmp_path}/{name}.db" for name in ("alone", "shared"))
    for url in (alone, shared):
        tastemap(url, "import", "ratings", file)
    tastemap(alone, "train", "--dimensions", 32)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster) as client,
    ):
        tastemap(shared, "train", "--dimensions", 32, dask_scheduler=cluster.scheduler_address)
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
    assert query(sqlite_url, "SELECT state FROM trainings") == [("succeeded",), ("failed",)]
