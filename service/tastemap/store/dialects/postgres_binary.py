"""PostgreSQL's binary formats, laid out by numpy, so that no rating becomes a Python object.

A whole import takes 9% longer with psycopg's rows and 18% longer with Arrow's CSV, and reading
rows as objects adds a seventh to a refit.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from tastemap.records import NO_TIME, Floats, History, Ratings

if TYPE_CHECKING:
    import pyarrow as pa

MICROSECONDS_TO_2000 = 946_684_800 * 10**6  # where its times start; NO_TIME is its -infinity
RATING_TYPES = ("int4", "int4", "float8", "timestamptz")

_COPY_START, _COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
# Every value travels behind its length in bytes.
_INT4, _FLOAT8, _INT8 = (np.dtype([("bytes", ">i4"), ("value", k)]) for k in (">i4", ">f8", ">i8"))
_FLOAT4, _REAL_OID = np.dtype([("bytes", ">i4"), ("value", ">f4")]), 700
_CELLS = (_INT4, _INT4, _FLOAT8, _INT8)


def copy_data(ratings: Ratings, *first: int) -> Iterator[bytes | memoryview]:
    """The stream for `COPY … (FORMAT binary)`. Each row begins with the integers `first`."""
    cells = [*((f"f{n}", _INT4) for n in range(len(first))), *zip("uivt", _CELLS, strict=True)]
    rows = np.empty(len(ratings), [("fields", ">i2"), *cells])
    rows["fields"] = len(cells)
    for (name, _), column in zip(cells, [*first, *_columns(ratings)], strict=True):
        _fill(rows[name], column)
    data = rows.view(np.uint8).reshape(len(rows), rows.itemsize)
    bare, undated = np.isnan(ratings.values), ratings.times == NO_TIME
    if bare.any() or undated.any():  # a null is a length of -1 and no bytes
        rows["v"]["bytes"][bare] = rows["t"]["bytes"][undated] = -1
        present = np.ones(data.shape, bool)
        present[bare, -20:-12] = present[undated, -8:] = False
        data = data[present]
    yield from (_COPY_START, data.ravel().data, _COPY_END)


def copy_arrow(parts: Iterable[pa.RecordBatch]) -> Iterator[bytes | memoryview]:
    """The same for texts, numbers and times, whose types must be the columns' own."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def big_endian(numbers: np.ndarray, nulls: pa.Buffer | None = None) -> pa.Array:
        buffers = [nulls, pa.py_buffer(numbers.byteswap())]
        fixed = pa.Array.from_buffers(pa.binary(numbers.itemsize), len(numbers), buffers)
        return fixed.cast(pa.binary())

    def cell(column: pa.Array) -> pa.Array:
        if pa.types.is_string(column.type) or pa.types.is_binary(column.type):
            return column.cast(pa.binary())
        if pa.types.is_timestamp(column.type):
            column = pc.subtract(column.cast(pa.int64()), MICROSECONDS_TO_2000)
        return big_endian(column.fill_null(0).to_numpy(), column.is_valid().buffers()[1])

    yield _COPY_START
    for part in filter(len, parts):
        pieces = [part.num_columns.to_bytes(2)]
        for values in map(cell, part.columns):
            pieces += [big_endian(pc.binary_length(values).fill_null(-1).to_numpy()), values]
        rows = pc.binary_join_element_wise(*pieces, b"", null_handling="replace")
        yield memoryview(rows.buffers()[2])[: rows.total_values_length].cast("B")
    yield _COPY_END


def real_arrays(vectors: Floats) -> pa.Array:
    """Each row as a `real[]`."""
    import pyarrow as pa

    count, width = vectors.shape
    rows = np.empty(count, [("head", ">i4", 5), ("cells", _FLOAT4, (width,))])
    rows["head"] = 1, 0, _REAL_OID, width, 1
    _fill(rows["cells"], vectors)
    buffers = [None, pa.py_buffer(rows.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(rows.itemsize), count, buffers).cast(pa.binary())


def to_arrays(ratings: Ratings, type_oids: list[int]) -> list[bytes]:
    """One array per column, with NaN and -infinity for null."""
    arrays = []
    for column, cell, oid in zip(_columns(ratings), _CELLS, type_oids, strict=True):
        cells = np.empty(len(column), cell)
        _fill(cells, column)
        arrays.append(np.array([1, 0, oid, len(column), 1], ">i4").tobytes() + cells.tobytes())
    return arrays


def ratings_from_bytes(pairs: bytes | None, values: bytes | None, times: bytes | None) -> Ratings:
    """From columns whose values were joined end to end, in any order of rows."""
    both, moments = _unpack(pairs, ">i8"), _unpack(times, ">i8")
    block = Ratings(
        (both >> 32).astype(np.int32),
        both.astype(np.int32),
        _unpack(values, ">f8"),
        _shifted(moments, MICROSECONDS_TO_2000) if times else np.full(len(both), NO_TIME),
    )
    # Rows come in heap order, which is nearly sorted: cheaper to finish here than by index.
    return block if (both[1:] > both[:-1]).all() else block[np.argsort(both, kind="stable")]


def histories_from_bytes(people: Sequence[Sequence[bytes | None]]) -> list[History]:
    """From each person's items, values and times. A batch is as quick to decode as one person."""
    items, values, times = (
        _unpack(b"".join(person[column] or b"" for person in people), kind)
        for column, kind in enumerate((">i4", ">f8", ">i8"))
    )
    times = _shifted(times, MICROSECONDS_TO_2000)
    ends = accumulate((len(person[0] or b"") // items.itemsize for person in people), initial=0)
    return [History(items[a:b], values[a:b], None, times[a:b]) for a, b in pairwise(ends)]


def _columns(ratings: Ratings) -> list[np.ndarray]:
    times = _shifted(ratings.times, -MICROSECONDS_TO_2000)
    return [ratings.users, ratings.items, ratings.values, times]


def _shifted(times: np.ndarray, by: int) -> np.ndarray:
    return np.where(times == NO_TIME, NO_TIME, times + by)


def _fill(cells: np.ndarray, values: object) -> None:
    cells["bytes"], cells["value"] = cells["value"].itemsize, values


def _unpack(joined: bytes | None, kind: str) -> np.ndarray:
    """An aggregate over no rows is null."""
    return np.frombuffer(joined or b"", kind).astype(kind[1:])
