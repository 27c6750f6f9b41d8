"""What a model holds: its arrays, a copy of its item vectors for plain SQL, and users' vectors."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, insert, select

from tastemap.models.arrays import NamedArrays
from tastemap.records import Floats, Ints
from tastemap.store.database import Database
from tastemap.store.people import hold_off_erasure
from tastemap.store.schema import model_arrays, model_items, user_vectors, users

PART_BYTES = 2**21  # small parts, so that a server loading them never pauses for long
USERS_AT_ONCE, ITEMS_AT_ONCE = 4_000, 30_000
USER_VECTOR = np.dtype("<f2")


class Contents(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    item_ids: Sequence[str]
    cluster_ids: Ints
    item_vectors: Floats
    user_keys: Ints
    user_vectors: Floats


def write_contents(
    database: Database, connection: Connection, model_id: int, new: Contents
) -> None:
    import pyarrow as pa

    dialect = database.dialect
    for name, array in new.arrays.items():
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        about = {"model_id": model_id, "name": name, "dtype": array.dtype.str, "shape": array.shape}
        for part, start in enumerate(range(0, max(len(data), 1), PART_BYTES)):
            chunk = data[start : start + PART_BYTES].tobytes()
            connection.execute(insert(model_arrays), about | {"part": part, "data": chunk})
    for first in range(0, len(new.item_ids), ITEMS_AT_ONCE):
        rows = slice(first, first + ITEMS_AT_ONCE)
        ids, vectors = new.item_ids[rows], dialect.vectors(new.item_vectors[rows])
        columns = [np.full(len(ids), model_id, np.int32), ids, new.cluster_ids[rows], vectors]
        dialect.copy_table(
            connection, model_items, pa.table(columns, names=[*map(str, model_items.c.keys())])
        )
    hold_off_erasure(database, connection, long=True)
    remaining = set(connection.scalars(select(users.c.key)))  # no guest, and no one erased since
    vectors = zip(new.user_keys.tolist(), new.user_vectors.astype(USER_VECTOR), strict=True)
    dialect.copy(
        connection,
        user_vectors,
        ((model_id, key, vector.tobytes()) for key, vector in vectors if key in remaining),
    )


def read_arrays(database: Database, connection: Connection, model_id: int) -> NamedArrays:
    """One at a time. Needs a snapshot, or the model could be pruned halfway."""
    table = model_arrays.c
    own = table.model_id == model_id
    query = select(table.name, table.dtype, table.shape, table.part).where(own)
    for name, rows in groupby(connection.execute(query.order_by(table.name)).all(), itemgetter(0)):
        (_, dtype, shape, _), *_ = parts = [*rows]
        array = np.empty(shape, dtype)
        flat, missing = array.reshape(-1).view(np.uint8), array.nbytes
        for *_, part in parts:
            blob = select(table.data).where(own, table.name == name, table.part == part)
            [[data]] = database.dialect.read_blobs(connection, blob)
            flat[part * PART_BYTES :][: len(data)] = np.frombuffer(data, np.uint8)
            missing -= len(data)
        if missing:
            raise ValueError(f"its array {name!r} is incomplete")
        yield name, array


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
