"""Writes a table as CSV, JSON Lines or Parquet: streamed, and whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tastemap.errors import InputError
from tastemap.files.cells import FORMULA
from tastemap.files.workspace import literal, open_workspace
from tastemap.records import NO_TIME

Kind = Literal["text", "integer", "number", "amount", "time", "flag", "texts", "object"]

SUFFIXES = (".csv", ".jsonl", ".ndjson", ".parquet")
CHUNK_ROWS = 100_000  # small batches are gathered, so that each write is worth its cost
ARROW_TYPES = {
    "text": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "amount": pa.float64(),  # a whole one is written with no decimal point
    "time": pa.timestamp("us", "UTC"),
    "flag": pa.bool_(),
    "texts": pa.list_(pa.string()),
    "object": pa.string(),
}


def write_table(
    path: Path, columns: Mapping[str, Kind], batches: Iterable[Mapping[str, Any]]
) -> int:
    """Write batches of columns (lists, NumPy or Arrow arrays) and return the number of rows."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: the name must end in .csv, .jsonl or .parquet")
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in columns.items()})
    chunks = _chunks(batches, columns, schema)
    with replacing(path) as file:
        if suffix == ".parquet":
            return _write_parquet(file, schema, chunks)
        if suffix == ".csv":
            file.write((",".join(columns) + "\n").encode())
        return _write_lines(
            file, _csv_line(columns) if suffix == ".csv" else _json_line(columns), chunks
        )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = path.resolve()  # through a link, not over it
    draft = target.with_name(f".tastemap-{secrets.token_hex(8)}.part")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written: it is not a regular file")
        try:
            draft.touch(mode=target.stat().st_mode & 0o777 if target.exists() else 0o666)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def _chunks(
    batches: Iterable[Mapping[str, Any]], columns: Mapping[str, Kind], schema: pa.Schema
) -> Iterator[pa.Table]:
    waiting, rows = [], 0
    for batch in batches:
        arrays = [_array(batch[name], kind) for name, kind in columns.items()]
        waiting.append(pa.table(arrays, schema=schema))
        rows += len(waiting[-1])
        if rows >= CHUNK_ROWS:
            yield pa.concat_tables(waiting)
            waiting, rows = [], 0
    if rows:
        yield pa.concat_tables(waiting)


def _array(values: Any, kind: Kind) -> pa.Array:
    if kind == "object":
        entries = values.to_pylist() if hasattr(values, "to_pylist") else values
        values = [None if entry is None else orjson.dumps(entry).decode() for entry in entries]
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, None if hasattr(values, "dtype") else _input_type(kind))
    if kind == "number" and values.type == pa.float32():
        values = values.cast(pa.string())  # 0.83 stays 0.83, not 0.8299999833
    values = values.cast(_input_type(kind))
    if kind == "number":
        return pc.if_else(pc.is_finite(values), values, None)
    if kind == "time":
        return pc.if_else(pc.equal(values, NO_TIME), None, values).cast(ARROW_TYPES[kind])
    return values


def _input_type(kind: Kind) -> pa.DataType:
    return ARROW_TYPES["integer" if kind == "time" else kind]


def _write_parquet(file: BinaryIO, schema: pa.Schema, chunks: Iterable[pa.Table]) -> int:
    rows = 0
    with pq.ParquetWriter(file, schema) as writer:
        for chunk in chunks:
            writer.write_table(chunk)
            rows += len(chunk)
    return rows


def _write_lines(file: BinaryIO, line: str, chunks: Iterable[pa.Table]) -> int:
    """Chunk by chunk rather than in one COPY, which would pull batches from another thread."""
    rows = 0
    with open_workspace() as workspace:
        for chunk in chunks:
            lines = workspace.db.from_arrow(chunk).project(f"{line} || chr(10)")
            for array in lines.to_arrow_table()[0].chunks:
                file.write(array.buffers()[2][: pc.sum(pc.binary_length(array)).as_py()])
            rows += len(chunk)
    return rows


def _iso(column: str) -> str:
    return f"replace(make_timestamp(epoch_us({column}))::VARCHAR, ' ', 'T') || 'Z'"


def _amount(column: str) -> str:
    return f"regexp_replace({column}::VARCHAR, '\\.0$', '')"


def _json_line(columns: Mapping[str, Kind]) -> str:
    def value(column: str, kind: Kind) -> str:
        written = {"time": _iso(column), "amount": f"{_amount(column)}::JSON"}
        return (written | {"object": f"{column}::JSON"}).get(kind, column)

    entries = (
        f"{literal(name)}: {value(f'#{number}', kind)}"
        for number, (name, kind) in enumerate(columns.items(), 1)
    )
    return f"to_json({{{', '.join(entries)}}})::VARCHAR"


def _csv_line(columns: Mapping[str, Kind]) -> str:
    cells = (_csv_cell(f"#{number}", kind) for number, kind in enumerate(columns.values(), 1))
    return "concat(" + ", ',', ".join(cells) + ")"


def _csv_cell(column: str, kind: Kind) -> str:
    if kind == "time":
        return _iso(column)
    if kind == "amount":
        return _amount(column)
    if kind in ("integer", "number", "flag"):
        return column
    if kind == "texts":  # as JSON where joining them could not be undone
        column = f"""CASE WHEN regexp_matches(array_to_string({column}, ''), '[|;,\\[]')
            THEN to_json({column})::VARCHAR ELSE array_to_string({column}, '|') END"""
    guarded = f"""CASE WHEN regexp_matches({column}, {literal("^" + FORMULA)})
        AND NOT regexp_full_match({column}, '-\\d+(\\.\\d+)?') THEN '''' || {column}
        ELSE {column} END"""
    # Semicolons and tabs are quoted too, as some spreadsheets would start a new cell, and so a
    # formula, there. DuckDB's writer leaves them bare, and Arrow's would quote every id.
    return f"""CASE WHEN regexp_full_match({column}, '[\\w .]*') THEN {column}
        WHEN regexp_matches({column}, '[",;\\t\\r\\n]')
        THEN '"' || replace({guarded}, '"', '""') || '"' ELSE {guarded} END"""
