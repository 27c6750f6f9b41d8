"""What a model holds: its arrays, a copy of its item vectors for plain SQL, and users' vectors."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, insert, select

from tastemap.records import Floats, Ints
from tastemap.store.database import Database
from tastemap.store.people import hold_off_erasure
from tastemap.store.schema import model_arrays, model_items, user_vectors, users

PART_BYTES = 2**21  # small parts, so that a server loading them never pauses for long
ALIGNMENT_BYTES = 64
USERS_AT_ONCE = 4_000
USER_VECTOR = np.dtype("<f2")


class Contents(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    items: Iterable[tuple[str, int, Floats]]  # id, cluster, vector
    user_keys: Ints
    user_vectors: Floats


def write_contents(
    database: Database, connection: Connection, model_id: int, new: Contents
) -> None:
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
    remaining = set(connection.scalars(select(users.c.key)))  # no guest, and no one erased since
    vectors = zip(new.user_keys.tolist(), new.user_vectors.astype(USER_VECTOR), strict=True)
    dialect.copy(
        connection,
        user_vectors,
        ((model_id, key, vector.tobytes()) for key, vector in vectors if key in remaining),
    )


def read_arrays(database: Database, connection: Connection, model_id: int) -> dict[str, np.ndarray]:
    """Needs a snapshot, or the model could be pruned halfway."""
    table = model_arrays.c
    own = table.model_id == model_id
    parts = connection.execute(select(table.name, table.part, table.dtype, table.shape).where(own))
    rows = parts.all()
    arrays = _allocate({name: (np.dtype(dtype), shape) for name, _, dtype, shape in rows})
    missing = {name: array.nbytes for name, array in arrays.items()}
    for name, part, *_ in rows:
        query = select(table.data).where(own, table.name == name, table.part == part)
        [[data]] = database.dialect.read_blobs(connection, query)
        start = part * PART_BYTES
        flat = arrays[name].reshape(-1).view(np.uint8)
        flat[start : start + len(data)] = np.frombuffer(data, np.uint8)
        missing[name] -= len(data)
    if short := [name for name, size in missing.items() if size]:
        raise ValueError(f"its array {short[0]!r} is incomplete")
    return arrays


def _allocate(layouts: Mapping[str, tuple[np.dtype, list[int]]]) -> dict[str, np.ndarray]:
    """As one allocation, since the allocator returns a large one to the system, but not many."""
    sizes = [dtype.itemsize * math.prod(shape) for dtype, shape in layouts.values()]
    starts = np.cumsum([0, *(size + -size % ALIGNMENT_BYTES for size in sizes)])
    memory = np.empty(starts[-1], np.uint8)
    return {
        name: np.ndarray(shape, dtype, memory, start)
        for (name, (dtype, shape)), start in zip(layouts.items(), starts, strict=False)
    }


def count_user_vectors(connection: Connection, model_id: int) -> int:
    query = select(func.count()).where(user_vectors.c.model_id == model_id)
    return connection.execute(query).scalar_one()


def read_user_vectors(
    database: Database, connection: Connection, model_id: int
) -> Iterator[tuple[Ints, Floats]]:
    """Blocks of user keys and their vectors. Needs a snapshot."""
    table, after = user_vectors.c, 0
    query = select(table.user_key, table.vector).where(table.model_id == model_id)
    query = query.order_by(table.user_key).limit(USERS_AT_ONCE)
    while rows := [*database.dialect.read_blobs(connection, query.where(table.user_key > after))]:
        keys, packed = zip(*rows, strict=True)
        vectors = np.frombuffer(b"".join(packed), USER_VECTOR).reshape(len(keys), -1)
        yield np.array(keys, np.int32), vectors
        after = keys[-1]
