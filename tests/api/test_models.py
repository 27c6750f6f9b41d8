import json

import numpy as np
import pytest
from sqlalchemy import text

from tests.support.clicks import start_experiment
from tests.support.processes import eventually
from tests.support.tastes import planted_ratings


def test_a_rollback_serves_the_old_lists_and_is_pinned_until_released(planted):
    path = "/v1/items/horror-01/similar"
    before = planted.read(path)
    planted.train(recipe="classic")
    assert planted.read(path)["items"][0]["distance"] > 0
    assert planted.send_json("/v1/models/1/activate", None)["pinned"]
    assert planted.read(path) == before

    assert "pinned" in planted.train()["held_back"]
    assert planted.read(path) == before
    assert not planted.send_json("/v1/models/release", None)["pinned"]
    assert planted.train()["model_id"] == planted.read("/v1/models/active")["model_id"] == 4
    assert [model["active"] for model in planted.read("/v1/models")["models"]] == [
        True,
        False,
        False,
        False,
    ]
    assert planted.post("/v1/models/99/activate").status_code == 404


def test_a_change_made_elsewhere_shows_with_no_restart(planted):
    with planted.database.write() as connection:
        connection.execute(
            text("UPDATE items SET hidden_by = 'api', revision = 99 WHERE item_id = 'horror-02'")
        )
        connection.execute(text("UPDATE versions SET version = 99 WHERE name = 'catalogue'"))
    assert eventually(
        lambda: "horror-02" not in planted.ids("/v1/items/horror-01/similar", limit=99)
    )


def test_vectors_and_clusters_can_be_read_with_plain_sql(unchanging):
    query = "SELECT item_id, cluster_id, vector FROM model_items WHERE model_id = 1"
    with unchanging.database.read() as connection:
        rows = {
            id_: (cluster, json.loads(str(v)))
            for id_, cluster, v in connection.execute(text(query))
        }
    [nearest] = unchanging.read("/v1/items/horror-01/similar", limit=1, fields="cluster_id")[
        "items"
    ]
    cluster_id, vector = rows[nearest["item_id"]]
    assert (len(rows), cluster_id) == (80, nearest["cluster_id"])
    raters = sum(row["item_id"] == nearest["item_id"] for row in planted_ratings())
    score = np.dot(vector, rows["horror-01"][1]) * raters / (raters + 5)
    assert score == pytest.approx(nearest["score"], abs=1e-5)


def test_a_requested_fit_waits_in_the_queue_and_says_when_no_scheduler_is_alive(site):
    assert site.get("/v1/models/active").status_code == 404
    response = site.post("/v1/trainings")
    assert response.status_code == 202
    training = site.read(response.headers["location"])
    assert (training["state"], training["scheduler_alive"]) == ("queued", False)
    assert "tastemap scheduler" in training["message"]
    assert site.send_json("/v1/trainings", {})["training_id"] == training["training_id"]
    assert site.get("/v1/trainings/99").status_code == 404


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM model_arrays WHERE model_id = 1",
        "DELETE FROM model_arrays WHERE model_id = 1 AND name = 'ranker.signals.weights'",
        "UPDATE model_arrays SET data = substr(data, 1, 8) WHERE model_id = 1 AND name = 'vectors'",
        "UPDATE models SET settings = '{}' WHERE model_id = 1",
    ],
)
def test_a_model_that_cannot_be_loaded_is_refused_and_nothing_changes(planted, damage):
    experiment = start_experiment(planted, {}, {"model_id": 1})
    planted.send_json(f"{experiment}/stop", None)
    planted.train()
    with planted.database.write() as connection:
        connection.execute(text(damage))
    plan = {"name": "Again", "variants": [{"name": "a"}, {"name": "b", "model_id": 1}]}
    for path, body in [
        ("/v1/models/1/activate", None),
        (f"{experiment}/promote", {"variant": "b"}),
        ("/v1/experiments", plan),
    ]:
        refusal = planted.post(path, json=body)
        assert refusal.status_code == 409 and "Model 1 cannot be loaded" in refusal.text
    active = planted.read("/v1/models/active")
    assert (active["model_id"], active["pinned"]) == (2, False)
