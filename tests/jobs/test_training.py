"""Fits and their schedule. Time is passed in, and queued fits are run here, in this process."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from tastemap.engine.model_cache import ModelCache
from tastemap.errors import ConflictError, InputError
from tastemap.jobs import training
from tastemap.jobs.scheduler import Scheduler
from tests.support.tastes import plant, planted_items, planted_ratings

START = datetime(2024, 1, 1, 0, 30, tzinfo=UTC)


def run_hours(site, *hours):
    """What two schedulers' ticks at these hours lead to: a model, or None for no fit."""
    started = START + timedelta(hours=max(hours[0] - 1, 0))
    schedulers, results = [Scheduler(site.database, site.config, started) for _ in range(2)], []
    for hour in hours:
        for scheduler in schedulers:
            scheduler.queue_due_fits(START + timedelta(hours=hour))
        results.append(training.train(site.database, site.config))
        assert training.train(site.database, site.config) is None
    return results


def test_an_empty_database_has_nothing_to_learn_from_and_the_schedule_skips_it(site):
    assert run_hours(site, 0, 1) == [None, None]
    assert site.read("/v1/trainings")["trainings"] == []
    with pytest.raises(InputError, match="nothing to learn from"):
        site.train()


def test_the_first_fit_is_at_once_and_later_ones_wait_for_a_tick_and_a_change(site):
    site.rate("u", {"a": 5, "b": 4})
    assert [bool(model) for model in run_hours(site, 0, 1)] == [True, False]
    site.rate("u", {"c": 5})
    assert [bool(model) for model in run_hours(site, 0.1, 2, 3)] == [False, True, False]


def test_a_rollback_outlasts_the_next_scheduled_fit_and_is_never_pruned(site):
    site.config = site.config.model_copy(update={"keep_models": 2})
    site.rate("u", {"a": 5, "b": 4})
    for _ in range(2):
        site.train()
    site.send_json("/v1/models/1/activate", None)
    site.rate("u", {"c": 5})
    run_hours(site, 1)
    site.train()
    assert [(m["model_id"], m["active"]) for m in site.read("/v1/models")["models"]] == [
        (4, False),
        (3, False),
        (2, False),
        (1, True),
    ]


def test_a_refit_inherits_recipe_and_sizes_until_a_recipe_is_named(site):
    plant(site, recipe="classic", dimensions=7)
    inherited = site.train(clusters=2)
    assert (inherited["recipe"], inherited["dimensions"], inherited["clusters"]) == (
        "classic",
        7,
        2,
    )
    assert site.train(recipe="auto")["options"] == {"recipe": "auto"}


def test_the_same_ratings_give_the_same_lists(planted):
    paths = ["/v1/items/horror-01/similar?limit=80", "/v1/users/u1/recommendations?limit=80"]
    before = [planted.read(path)["items"] for path in paths]
    planted.train()
    assert [planted.read(path)["items"] for path in paths] == before


def test_ordinary_refits_pass_and_one_after_a_bad_import_is_held_back(planted):
    planted.send_json("/v1/ratings", planted_ratings(700))
    assert run_hours(planted, 1)[0]["active"]
    chance, ids = random.Random(0), [item["item_id"] for item in planted_items()]
    mixed_up = [
        r | {"user_id": f"x{r['user_id']}", "item_id": chance.choice(ids)}
        for r in planted_ratings(4000)
    ]
    planted.send_json("/v1/ratings", mixed_up)
    [model] = run_hours(planted, 2)
    assert "lead over the best baseline" in model["held_back"]
    assert planted.read("/v1/models/active")["model_id"] == 2


def test_a_model_with_a_number_that_is_not_finite_is_never_published(planted, monkeypatch):
    fit = training.fit_and_validate

    def spoiled(*arguments):
        model, scores = fit(*arguments)
        return replace(model, popularity=model.popularity * float("nan")), scores

    monkeypatch.setattr(training, "fit_and_validate", spoiled)
    with pytest.raises(ConflictError):
        planted.train()
    failed = planted.read("/v1/trainings")["trainings"][0]
    assert (failed["state"], "not finite" in failed["error"]) == ("failed", True)
    assert len(planted.read("/v1/models")["models"]) == 1


def test_a_model_in_an_unknown_format_is_refused_and_a_new_fit_replaces_it(planted):
    with planted.database.write() as connection:
        connection.execute(text("UPDATE models SET format = 99"))
    with pytest.raises(ConflictError, match="format 99"):
        ModelCache(planted.database).refresh()
    assert planted.train()["active"]


def test_after_a_release_the_schedule_moves_on_and_the_way_back_stays(site):
    site.config = site.config.model_copy(update={"keep_models": 1})
    site.rate("u", {"a": 5, "b": 4})
    site.train()
    site.send_json("/v1/models/1/activate", None)
    site.rate("u", {"c": 5})
    assert [model and model["active"] for model in run_hours(site, 1, 2)] == [False, None]
    site.send_json("/v1/models/release", None)
    assert "is pinned" not in site.get("/v1/models").text
    assert [model and model["active"] for model in run_hours(site, 3, 4)] == [True, None]
    assert [model["model_id"] for model in site.read("/v1/models")["models"]] == [3, 1]


def test_a_tick_that_no_scheduler_saw_is_made_up(site):
    site.rate("u", {"a": 5, "b": 4})
    run_hours(site, 0)
    site.rate("u", {"c": 5})
    Scheduler(site.database, site.config, later := START + timedelta(hours=9)).queue_due_fits(later)
    assert training.train(site.database, site.config)["ratings"] == 3


def test_a_scheduled_fit_whose_rmse_collapses_is_held_back(planted):
    rows = planted_ratings(100, seed=1)
    in_percent = [r | {"user_id": f"x{r['user_id']}", "rating": 20 * r["rating"]} for r in rows]
    planted.send_json("/v1/ratings", in_percent)
    [model] = run_hours(planted, 1)
    assert "RMSE" in model["held_back"]
    assert planted.read("/v1/models/active")["model_id"] == 1
