"""What requests see while a worker loads a new model."""

import threading
from contextlib import contextmanager

import pytest

from tastemap.engine import model_cache, user_knn
from tastemap.jobs.training import train


@contextmanager
def loading_a_model(site, monkeypatch):
    reached, go_on, read_arrays = threading.Event(), threading.Event(), model_cache.read_arrays

    def held(*arguments):
        reached.set()
        go_on.wait()
        return read_arrays(*arguments)

    monkeypatch.setattr(model_cache, "read_arrays", held)
    try:
        train(site.database, site.config, {})
        assert reached.wait(60)
        yield
    finally:
        go_on.set()


def test_writes_go_ahead_and_hold_for_the_old_model_and_the_new(planted, monkeypatch):
    first, second, *_ = planted.ids("/v1/popular")
    title = planted.read(f"/v1/items/{second}")["title"]
    with loading_a_model(planted, monkeypatch):
        planted.rate("newcomer", {second: 5, "unheard-of": 4})
        planted.send_json(f"/v1/items/{first}", {"hidden": True}, "PATCH")
        planted.send_json("/v1/items", [{"item_id": "sequel", "title": title}])
        assert planted.read("/v1/popular")["model_id"] == 1
        assert planted.ids("/v1/popular")[0] == second
    assert planted.read("/readyz")["model_id"] == 2
    assert first not in planted.ids("/v1/popular")
    assert planted.read("/v1/items/sequel/similar")["source"] == "content"


def test_users_vectors_come_with_the_model_once_they_were_asked_for(planted, monkeypatch):
    planted.rate("asker", dict.fromkeys(planted.ids("/v1/popular")[:3], 5))
    assert planted.read("/v1/users/asker/similar")["users"]
    planted.train()
    monkeypatch.setattr(
        user_knn, "UserEmbeddings", lambda *_: pytest.fail("a request had to load them")
    )
    assert planted.read("/v1/users/asker/similar")["users"]
