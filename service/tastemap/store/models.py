"""Model versions: published whole, activated in one transaction, pruned when old."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select, update

from tastemap.errors import NO_MODEL, ConflictError, NotFoundError
from tastemap.records import Floats, Ints
from tastemap.store.database import Database
from tastemap.store.schema import (
    experiments,
    model_arrays,
    model_items,
    models,
    user_vectors,
    users,
)
from tastemap.store.state import advance
from tastemap.store.users import hold_off_erasure

FORMAT = 1  # of the arrays; goes up when older code could not read them
PART_BYTES = 2**21  # small parts, so that a server loading them never pauses for long
ALIGNMENT_BYTES = 64

ModelRow = dict[str, Any]


@dataclass(frozen=True)
class NewModel:
    summary: ModelRow  # the columns of `models`
    arrays: Mapping[str, np.ndarray]
    items: Iterable[tuple[str, int, Floats]]  # id, cluster, vector: the copy for plain SQL
    user_keys: Ints
    user_vectors: Floats


def insert_model(database: Database, connection: Connection, new: NewModel) -> int:
    statement = insert(models).values(**new.summary, format=FORMAT).returning(models.c.model_id)
    model_id: int = connection.execute(statement).scalar_one()
    dialect = database.dialect
    for name, array in new.arrays.items():
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        about = {"model_id": model_id, "name": name, "dtype": array.dtype.str, "shape": array.shape}
        for part, start in enumerate(range(0, max(len(data), 1), PART_BYTES)):
            chunk = data[start : start + PART_BYTES].tobytes()
            connection.execute(insert(model_arrays), about | {"part": part, "data": chunk})
    dialect.copy(
        connection,
        model_items,
        ((model_id, id_, cluster, dialect.vector(vector)) for id_, cluster, vector in new.items),
    )
    hold_off_erasure(database, connection, long=True)
    remaining = set(connection.scalars(select(users.c.key)))  # some were erased during the fit
    tastes = zip(new.user_keys.tolist(), new.user_vectors.astype("<f2"), strict=True)
    dialect.copy(
        connection,
        user_vectors,
        ((model_id, key, vector.tobytes()) for key, vector in tastes if key in remaining),
    )
    return model_id


def lock_models(connection: Connection) -> None:
    """Call before deciding what is active. It also tells servers to look again."""
    advance(connection, "models")


def set_active(connection: Connection, model_id: int, *, pinned: bool) -> None:
    connection.execute(update(models).where(models.c.active).values(active=False, pinned=False))
    chosen = update(models).where(models.c.model_id == model_id)
    connection.execute(chosen.values(active=True, pinned=pinned, held_back=None))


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
    _check_format(read_model(connection, model_id))


def release_model(database: Database) -> ModelRow:
    with database.write() as connection:
        lock_models(connection)
        connection.execute(update(models).where(models.c.pinned).values(pinned=False))
        return require_active_model(connection)


def prune_models(database: Database, keep: int) -> None:
    with database.write() as connection:
        hold_off_erasure(database, connection, long=True)  # both delete user vectors
        lock_models(connection)
        newest = select(models.c.model_id).order_by(models.c.model_id.desc()).limit(keep)
        running = select(experiments.c.variants).where(experiments.c.ended_at.is_(None))
        on_trial = [
            v["model_id"] or 0 for variants in connection.scalars(running) for v in variants
        ]
        spare = models.c.model_id.not_in(newest) & models.c.model_id.not_in(on_trial)
        connection.execute(delete(models).where(~models.c.active, spare))


def list_models(connection: Connection) -> list[ModelRow]:
    """Newest first."""
    query = select(models).order_by(models.c.model_id.desc())
    return [dict(row) for row in connection.execute(query).mappings()]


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


def read_arrays(connection: Connection, model: ModelRow) -> dict[str, np.ndarray]:
    """Needs a snapshot, or the model could be pruned halfway."""
    _check_format(model)
    table = model_arrays.c
    own = table.model_id == model["model_id"]
    parts = connection.execute(select(table.name, table.part, table.dtype, table.shape).where(own))
    rows = parts.all()
    arrays = _allocate({name: (np.dtype(dtype), shape) for name, _, dtype, shape in rows})
    for name, part, *_ in rows:
        data = connection.execute(
            select(table.data).where(own, table.name == name, table.part == part)
        ).scalar_one()
        start = part * PART_BYTES
        flat = arrays[name].reshape(-1).view(np.uint8)
        flat[start : start + len(data)] = np.frombuffer(data, np.uint8)
    return arrays


def _allocate(layouts: Mapping[str, tuple[np.dtype, list[int]]]) -> dict[str, np.ndarray]:
    """In one piece, which the allocator hands back to the system after a swap; many it keeps."""
    sizes = [dtype.itemsize * math.prod(shape) for dtype, shape in layouts.values()]
    starts = np.cumsum([0, *(size + -size % ALIGNMENT_BYTES for size in sizes)])
    memory = np.empty(starts[-1], np.uint8)
    return {
        name: np.ndarray(shape, dtype, memory, start)
        for (name, (dtype, shape)), start in zip(layouts.items(), starts, strict=False)
    }


def read_user_vectors(
    connection: Connection, model_id: int, dimensions: int
) -> tuple[Ints, Floats]:
    """User keys, and their vectors. Needs a snapshot."""
    own = user_vectors.c.model_id == model_id
    count = connection.execute(select(func.count()).where(own)).scalar_one()
    keys, vectors, start = np.empty(count, np.int32), np.empty((count, dimensions), np.float32), 0
    query = select(user_vectors.c.user_key, user_vectors.c.vector).where(own)
    query = query.order_by(user_vectors.c.user_key)
    for rows in connection.execute(query, execution_options={"yield_per": 5_000}).partitions():
        some, start = slice(start, start + len(rows)), start + len(rows)
        keys[some], packed = zip(*rows, strict=True)
        vectors[some] = np.frombuffer(b"".join(packed), "<f2").reshape(-1, dimensions)
    return keys, vectors


def _check_format(model: ModelRow) -> None:
    if model["format"] != FORMAT:
        raise ConflictError(
            f"Model {model['model_id']} is in format {model['format']}, and this Tastemap reads "
            f"format {FORMAT}. Upgrade Tastemap, or run `tastemap train` for a new model."
        )


def has_active_model(connection: Connection) -> bool:
    return connection.scalar(select(models.c.model_id).where(models.c.active)) is not None


def check_active_format(database: Database) -> None:
    with database.read() as connection:
        if model := active_model(connection):
            _check_format(model)
