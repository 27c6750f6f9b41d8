"""Experiments, their per-viewer counts, and the defaults that a promotion changes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Double, cast, func, insert, select, union_all, update

from tastemap.errors import ConflictError, NotFoundError
from tastemap.store.database import Database
from tastemap.store.engagement import COUNTS, logged_viewer_totals, summed_per_viewer
from tastemap.store.models import (
    active_model,
    check_usable,
    list_models,
    lock_models,
    pin_model,
    set_active,
)
from tastemap.store.rows import Baseline, Defaults, ExperimentRow, VariantRow, typed
from tastemap.store.schema import experiments, lists, viewer_totals
from tastemap.store.state import read_note, write_note

DEFAULTS_NOTE = "defaults"
DEFAULTS: Defaults = {"method": "auto", "diversity": 0.0, "rerank": True}


def start_experiment(database: Database, plan: Mapping[str, Any], now: datetime) -> ExperimentRow:
    with database.write() as connection:
        lock_models(connection)  # so none is pruned meanwhile, and servers look again
        for other in list_experiments(connection, running=True):
            placements = {other["placement"], plan["placement"]}
            if None in placements or len(placements) == 1:
                raise ConflictError(
                    f"Experiment {other['experiment_id']} is running on the same lists. "
                    "Stop it, or give each experiment a placement of its own."
                )
        for variant in plan["variants"]:
            if variant["model_id"]:
                check_usable(connection, variant["model_id"])
        statement = insert(experiments).values(**plan, started_at=now).returning(experiments)
        return typed(ExperimentRow, connection.execute(statement))[0]


def stop_experiment(database: Database, experiment_id: int, now: datetime) -> None:
    with database.write() as connection:
        lock_models(connection)
        _end(connection, experiment_id, now)


def promote_variant(
    database: Database, experiment_id: int, variant: VariantRow, now: datetime
) -> None:
    """End the experiment and make the variant's settings everyone's, in one transaction."""
    with database.write() as connection:
        lock_models(connection)
        experiment = _end(connection, experiment_id, now, promoted=variant["name"])
        # What the variant leaves open is what it ran with, not what another's promotion left.
        baseline, variants = experiment["baseline"], experiment["variants"]
        assert baseline
        varied = {name for each in variants for name in _given(each)}
        _write_defaults(
            database, connection, {name: baseline.get(name) for name in varied} | _given(variant)
        )
        if variant["model_id"]:
            pin_model(connection, variant["model_id"])
        else:
            _restore_model(connection, baseline, {v["model_id"] for v in variants})


def _restore_model(connection: Connection, baseline: Baseline, on_trial: set[int | None]) -> None:
    """If a variant's model is pinned: back to the one that served, or else to the newest fit."""
    kept = list_models(connection)
    if not any(model["pinned"] and model["model_id"] in on_trial for model in kept):
        return
    before = [model for model in kept if model["model_id"] == baseline["model_id"]]
    others = [model for model in kept if model["model_id"] not in on_trial]
    if not (choices := before or others):
        raise ConflictError("The model that this variant ran on is gone. Run `tastemap train`.")
    check_usable(connection, choices[0]["model_id"])
    set_active(connection, choices[0]["model_id"], pinned=bool(before and baseline["pinned"]))


def _end(connection: Connection, experiment_id: int, now: datetime, **more: Any) -> ExperimentRow:
    if not read_experiment(connection, experiment_id)["ended_at"]:
        active = active_model(connection)
        serving = {
            "model_id": active["model_id"] if active else 0,
            "pinned": bool(active and active["pinned"]),
        }
        more |= {"ended_at": now, "baseline": {**read_defaults(connection), **serving}}
    if more:
        own = update(experiments).where(experiments.c.experiment_id == experiment_id)
        connection.execute(own.values(**more))
    return read_experiment(connection, experiment_id)


def list_experiments(connection: Connection, *, running: bool = False) -> list[ExperimentRow]:
    """Newest first."""
    query = select(experiments).order_by(experiments.c.experiment_id.desc())
    if running:
        query = query.where(experiments.c.ended_at.is_(None))
    return typed(ExperimentRow, connection.execute(query))


def read_experiment(connection: Connection, experiment_id: int) -> ExperimentRow:
    query = select(experiments).where(experiments.c.experiment_id == experiment_id)
    for row in typed(ExperimentRow, connection.execute(query)):
        return row
    raise NotFoundError(f"There is no experiment {experiment_id}.")


def variant_sums(
    connection: Connection, experiment_id: int, successes: str, trials: str
) -> dict[str, dict[str, float]]:
    """Per variant: `users`, COUNTS, and the sums over users that the variance of a ratio needs."""
    logged = logged_viewer_totals(lists.c.experiment_id == experiment_id)
    rolled_up = select(viewer_totals).where(viewer_totals.c.experiment_id == experiment_id)
    viewers = summed_per_viewer(union_all(logged, rolled_up).subquery()).subquery().c
    won, tried = cast(viewers[successes], Double), cast(viewers[trials], Double)
    sums = {name: viewers[name] for name in COUNTS} | {
        "successes_squared": won * won,
        "products": won * tried,
        "trials_squared": tried * tried,
    }
    query = select(viewers.variant, func.count(), *map(func.sum, sums.values()))
    return {
        variant: dict(zip(["users", *sums], map(float, values), strict=True))
        for variant, *values in connection.execute(query.group_by(viewers.variant))
    }


def read_defaults(connection: Connection) -> Defaults:
    """What personal lists use where the request does not say."""
    defaults: Defaults = read_note(connection, DEFAULTS_NOTE) or DEFAULTS
    return defaults


def change_defaults(database: Database, changes: Mapping[str, object]) -> Defaults:
    with database.write() as connection:
        lock_models(connection)
        _write_defaults(database, connection, changes)
        return read_defaults(connection)


def _write_defaults(
    database: Database, connection: Connection, changes: Mapping[str, object]
) -> None:
    write_note(
        database, connection, DEFAULTS_NOTE, {**read_defaults(connection), **_given(changes)}
    )


def _given(settings: Mapping[str, object]) -> dict[str, object]:
    return {name: settings[name] for name in DEFAULTS if settings.get(name) is not None}
