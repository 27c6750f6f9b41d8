"""What copying a whole database needs from each dialect."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Column, Connection, Table

from tastemap.store.dialects.common import driver_of

# The source converts its own values, which is several times quicker than Python per cell.
# By (source, target), then by the column's type on PostgreSQL. Other types pass as they are.
_MOMENT, _VECTOR = "TIMESTAMP WITH TIME ZONE", "REAL[]"
_FRACTION = "(({0} % 1000000 + 1000000) % 1000000)"  # never negative, also before 1970
_CONVERSIONS = {
    ("sqlite", "sqlite"): {},
    ("sqlite", "postgresql"): {
        _MOMENT: f"datetime(({{0}} - {_FRACTION}) / 1000000, 'unixepoch') "
        f"|| printf('.%06d+00', {_FRACTION})",
        _VECTOR: "replace(replace({0}, '[', '{{'), ']', '}}')",
    },
    ("postgresql", "sqlite"): {
        _MOMENT: "extract(epoch FROM date_trunc('second', {0}))::bigint * 1000000 "
        "+ extract(microseconds FROM {0})::bigint % 1000000",
        _VECTOR: "translate({0}::text, '{{}}', '[]')",
        "JSON": "{0}::text",
    },
    ("postgresql", "postgresql"): dict.fromkeys([_MOMENT, _VECTOR, "JSON"], "{0}::text"),
}
_POSTGRES = sql.make_url("postgresql+psycopg://").get_dialect()()


@contextmanager
def streamed(
    source: Connection, table: Table, columns: Sequence[str], target: Connection
) -> Iterator[Iterator[Sequence[Any]]]:
    """The rows as the target's driver takes them. One at a time, as a row may hold megabytes."""
    conversions = _CONVERSIONS[source.dialect.name, target.dialect.name]
    cells = (
        conversions.get(table.c[name].type.compile(_POSTGRES), "{0}").format(f'"{name}"')
        for name in columns
    )
    query = f'SELECT {", ".join(cells)} FROM "{table.name}"'
    cursor = driver_of(source).cursor()
    rows = cursor.execute(query) if _is_sqlite(source) else cursor.stream(query, binary=True)
    with closing(rows):
        yield rows


def exclude_writers(connection: Connection, tables: Iterable[Table]) -> None:
    """Until the transaction ends. On SQLite, a writing transaction already does."""
    if not _is_sqlite(connection):
        names = ", ".join(f'"{table.name}"' for table in tables)
        connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")


def last_key(connection: Connection, column: Column[int]) -> int:
    """The highest key ever handed out, even if its row is gone."""
    counter = (
        "SELECT seq FROM sqlite_sequence WHERE name = :table"
        if _is_sqlite(connection)
        else "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, :column)::regclass)"
    )
    counted = connection.scalar(sql.text(counter), _names(column))
    return max(counted or 0, connection.scalar(sql.select(sql.func.max(column))) or 0)


def continue_keys(connection: Connection, column: Column[int], last: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:table, :column), :last)"]
    if _is_sqlite(connection):
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ]
    for statement in statements:
        connection.execute(sql.text(statement), {**_names(column), "last": last})


def _names(column: Column[int]) -> dict[str, str]:
    return {"table": column.table.name, "column": column.name}


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"
