"""Model versions: published whole, activated in one transaction, pruned when old."""

from datetime import UTC, datetime

from sqlalchemy import Connection, delete, insert, select, update

from tastemap.errors import NO_MODEL, ConflictError, NotFoundError
from tastemap.store.database import Database
from tastemap.store.people import hold_off_erasure
from tastemap.store.rows import ModelRow, NewModel, typed
from tastemap.store.schema import experiments, models
from tastemap.store.state import advance

FORMAT = 3  # of the arrays; a migration converts stored models whenever it goes up
PINNED = "Model {} is pinned. `tastemap models release` lifts the pin."


def insert_model(connection: Connection, summary: NewModel) -> int:
    statement = insert(models).values(**summary, format=FORMAT).returning(models.c.model_id)
    model_id: int = connection.execute(statement).scalar_one()
    return model_id


def lock_models(connection: Connection) -> None:
    """Call before deciding which model is active. It also makes servers reload."""
    advance(connection, "models")


def set_active(connection: Connection, model_id: int, *, pinned: bool) -> None:
    _unpin(connection)
    other = update(models).where(models.c.active, models.c.model_id != model_id)
    connection.execute(other.values(active=False, retired_at=datetime.now(UTC)))
    chosen = update(models).where(models.c.model_id == model_id)
    connection.execute(chosen.values(active=True, pinned=pinned, held_back=None))


def _unpin(connection: Connection) -> None:
    connection.execute(update(models).where(models.c.pinned).values(pinned=False))
    by_the_pin = models.c.held_back.like(PINNED.format("%"))
    connection.execute(update(models).where(by_the_pin).values(held_back=None))


def hold_back(connection: Connection, model_id: int, reason: str) -> None:
    connection.execute(update(models).where(models.c.model_id == model_id).values(held_back=reason))


def activate_model(database: Database, model_id: int) -> ModelRow:
    with database.write() as connection:
        lock_models(connection)
        pin_model(connection, model_id)
        return read_model(connection, model_id)


def pin_model(connection: Connection, model_id: int) -> None:
    """Activation by hand: fits do not replace the model until it is released."""
    check_usable(connection, model_id)
    set_active(connection, model_id, pinned=True)


def check_usable(connection: Connection, model_id: int) -> None:
    check_format(read_model(connection, model_id))


def release_model(database: Database) -> ModelRow:
    with database.write() as connection:
        lock_models(connection)
        _unpin(connection)
        return require_active_model(connection)


def prune_models(database: Database, keep: int) -> None:
    """Spares the newest `keep`, those in use, and the last one that served before."""
    with database.write() as connection:
        hold_off_erasure(database, connection, long=True)  # both delete user vectors
        lock_models(connection)
        newest = select(models.c.model_id).order_by(models.c.model_id.desc()).limit(keep)
        running = select(experiments.c.variants).where(experiments.c.ended_at.is_(None))
        on_trial = [
            v["model_id"] or 0 for variants in connection.scalars(running) for v in variants
        ]
        retired = select(models.c.model_id).where(
            ~models.c.active, models.c.retired_at.is_not(None)
        )
        last_served = retired.order_by(models.c.retired_at.desc()).limit(1)
        unwanted = [models.c.model_id.not_in(ids) for ids in (newest, on_trial, last_served)]
        connection.execute(delete(models).where(~models.c.active, *unwanted))


def list_models(connection: Connection) -> list[ModelRow]:
    """Newest first."""
    query = select(models).order_by(models.c.model_id.desc())
    return typed(ModelRow, connection.execute(query))


def read_model(connection: Connection, model_id: int) -> ModelRow:
    for model in list_models(connection):
        if model["model_id"] == model_id:
            return model
    raise NotFoundError(f"There is no model {model_id}.")


def active_model(connection: Connection) -> ModelRow | None:
    return next((model for model in list_models(connection) if model["active"]), None)


def require_active_model(connection: Connection) -> ModelRow:
    if model := active_model(connection):
        return model
    raise NotFoundError(NO_MODEL)


def check_format(model: ModelRow) -> None:
    if model["format"] != FORMAT:
        raise ConflictError(
            f"Model {model['model_id']} is in format {model['format']}, and this Tastemap reads "
            f"format {FORMAT}. Upgrade Tastemap, or run `tastemap train` for a new model."
        )


def check_active_format(database: Database) -> None:
    with database.read() as connection:
        if model := active_model(connection):
            check_format(model)
