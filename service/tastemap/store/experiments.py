"""Experiments, their per-viewer counts, and the defaults that a promotion changes."""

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
from tastemap.store.schema import experiments, lists, viewer_totals
from tastemap.store.state import read_note, write_note

DEFAULTS_NOTE = "defaults"
DEFAULTS = {"method": "auto", "diversity": 0.0, "rerank": True}

ExperimentRow = dict[str, Any]


def start_experiment(database: Database, plan: ExperimentRow, now: datetime) -> ExperimentRow:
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
        return dict(connection.execute(statement).mappings().one())


def stop_experiment(database: Database, experiment_id: int, now: datetime) -> None:
    with database.write() as connection:
        lock_models(connection)
        _end(connection, experiment_id, now)


def promote_variant(
    database: Database, experiment_id: int, variant: dict[str, Any], now: datetime
) -> None:
    """End the experiment and make the variant's settings everyone's, in one transaction."""
    with database.write() as connection:
        lock_models(connection)
        experiment = _end(connection, experiment_id, now, promoted=variant["name"])
        # What the variant leaves open is what it ran with, not what another's promotion left.
        baseline, variants = experiment["baseline"], experiment["variants"]
        varied = [name for name in DEFAULTS if any(v[name] is not None for v in variants)]
        own = {name: baseline[name] if variant[name] is None else variant[name] for name in varied}
        _write_defaults(database, connection, own)
        if variant["model_id"]:
            pin_model(connection, variant["model_id"])
        else:
            _restore_model(connection, baseline, {v["model_id"] for v in variants})


def _restore_model(connection: Connection, baseline: dict[str, Any], on_trial: set[int]) -> None:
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
        active = active_model(connection) or {"model_id": 0, "pinned": False}
        serving = {name: active[name] for name in ("model_id", "pinned")}
        more |= {"ended_at": now, "baseline": read_defaults(connection) | serving}
    if more:
        own = update(experiments).where(experiments.c.experiment_id == experiment_id)
        connection.execute(own.values(**more))
    return read_experiment(connection, experiment_id)


def list_experiments(connection: Connection, *, running: bool = False) -> list[ExperimentRow]:
    """Newest first."""
    query = select(experiments).order_by(experiments.c.experiment_id.desc())
    if running:
        query = query.where(experiments.c.ended_at.is_(None))
    return [dict(row) for row in connection.execute(query).mappings()]


def read_experiment(connection: Connection, experiment_id: int) -> ExperimentRow:
    query = select(experiments).where(experiments.c.experiment_id == experiment_id)
    if row := connection.execute(query).mappings().first():
        return dict(row)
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


def read_defaults(connection: Connection) -> dict[str, Any]:
    """What personal lists use where the request does not say."""
    return DEFAULTS | (read_note(connection, DEFAULTS_NOTE) or {})


def change_defaults(database: Database, changes: dict[str, Any]) -> dict[str, Any]:
    with database.write() as connection:
        lock_models(connection)
        return _write_defaults(database, connection, changes)


def _write_defaults(
    database: Database, connection: Connection, changes: dict[str, Any]
) -> dict[str, Any]:
    given = {name: changes[name] for name in DEFAULTS if changes.get(name) is not None}
    defaults = read_defaults(connection) | given
    write_note(database, connection, DEFAULTS_NOTE, defaults)
    return defaults
