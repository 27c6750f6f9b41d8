"""Large models are served from a copy in the cache folder, which is never the only one."""

import os
import stat

import pytest

from tastemap.engine.engine import Engine
from tastemap.engine.requests import ListRequest
from tastemap.jobs.training import train
from tastemap.store import model_copies

REQUESTS = ListRequest("similar", item_id="horror-01"), ListRequest("personal", user_ids=["u1"])


def answers(site):
    engine = Engine(site.database)
    return [engine.list(request).document() for request in REQUESTS]


@pytest.fixture
def copies(planted, monkeypatch, tmp_path):
    """The folder, and the answers from the database itself."""
    planted.rate("u1", {"horror-02": 5})
    expected = answers(planted)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(model_copies, "LARGE_MODEL_ITEMS", 0)
    return tmp_path / "cache/tastemap/models", expected


def test_a_private_copy_is_made_once_and_gives_the_same_answers(planted, copies, monkeypatch):
    folder, expected = copies
    assert answers(planted) == expected
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    monkeypatch.setattr("tastemap.engine.model_cache.read_arrays", lambda *_: pytest.fail("read"))
    assert answers(planted) == expected


@pytest.mark.parametrize("damage", ["missing", "cut short", "torn by a crash"])
def test_a_damaged_copy_is_made_again(planted, copies, damage):
    folder, expected = copies
    answers(planted)
    [file] = folder.glob("*/model/ranker.signals.weights.npy")
    data = file.read_bytes()
    file.unlink()
    if damage == "cut short":
        file.write_bytes(data[:1000])
    elif damage == "torn by a crash":
        file.write_bytes(data[:1000].ljust(len(data), b"\0"))
        os.utime(file.with_name("index.json"), (0, 0))
    assert answers(planted) == expected
    assert file.read_bytes() == data


def test_with_no_folder_to_write_in_the_model_is_kept_in_memory(planted, copies):
    folder, expected = copies
    folder.parents[1].write_text("a file, where the folder would be")
    assert answers(planted) == expected


def test_only_the_latest_copies_are_kept(planted, copies):
    for model_id in (2, 3, 4):
        train(planted.database, planted.config, {})
        assert answers(planted)[0]["model_id"] == model_id
    assert sum(each.is_dir() for each in copies[0].iterdir()) == model_copies.KEPT_COPIES
