"""Paths and data frames, as files for the one reader."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tastemap.errors import InputError


class Table(Protocol):
    """What pandas, polars and Arrow tables have in common."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Source = str | PathLike[str] | Sequence[str | PathLike[str]] | Table


@contextmanager
def as_paths(source: Source) -> Iterator[list[Path]]:
    paths: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(path, str | PathLike) for path in paths):
        yield [Path(path).expanduser() for path in paths]
        return
    with TemporaryDirectory(prefix="tastemap-") as folder:
        pq.write_table(_arrow_table(source), path := Path(folder, "table"))
        try:
            yield [path]
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the table")) from None


def _arrow_table(source: object) -> pa.Table:
    try:
        table = pa.table(source)
    except (pa.ArrowException, TypeError, ValueError) as error:
        expected = "a path, or a pandas, polars or Arrow table with one type in each column"
        raise InputError(f"Expected {expected}: {'; '.join(map(str, error.args))}") from None
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type):  # in a frame, NaN means that there is no value
            column = pc.if_else(pc.is_nan(column), None, column)
        if not name.startswith("__index_level_"):  # pandas' row numbers, after a filter or a sort
            columns[name] = column
    return pa.table(columns)
