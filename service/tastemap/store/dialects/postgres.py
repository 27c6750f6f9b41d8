"""PostgreSQL: its locks, and its quickest ways to move rows."""

import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import orjson
import sqlalchemy as sql
from sqlalchemy import URL, Connection, Table
from sqlalchemy.dialects import postgresql

from tastemap.errors import ConflictError
from tastemap.records import (
    Floats,
    Ints,
    Ratings,
)
from tastemap.store.dialects import postgres_binary as binary
from tastemap.store.dialects import postgres_sessions as sessions
from tastemap.store.dialects.common import (
    Rows,
    StoredHistory,
    among,
    as_parameter,
    create_engine,
    driver_of,
    spelled_out,
    to_json,
    upsert_clause,
)
from tastemap.store.dialects.postgres_direct import DirectConnection

if TYPE_CHECKING:
    import pyarrow as pa

COPIED_ROWS = 15_000  # the server takes these in while the next are written out


class Postgres:
    insert = staticmethod(postgresql.insert)
    snapshot_options: ClassVar[dict[str, Any]] = {"isolation_level": "REPEATABLE READ"}

    _HISTORIES = """
        WITH asked AS (SELECT %s::text::json AS names)
        SELECT true, user_id, packed.*,
            ARRAY(SELECT entries FROM histories WHERE person_key = users.key)
        FROM users, LATERAL (
            SELECT string_agg(int4send(item_key), ''),
                   string_agg(float8send(coalesce(rating, 'NaN')), ''),
                   string_agg(timestamptz_send(coalesce(rated_at, '-infinity')), '')
            FROM (SELECT * FROM ratings WHERE user_key = users.key ORDER BY item_key) AS own
        ) AS packed
        WHERE user_id = ANY(ARRAY(SELECT json_array_elements_text(names -> 0) FROM asked))
        UNION ALL SELECT false, name, NULL, NULL, NULL,
            ARRAY(SELECT entries FROM histories WHERE person_key = -anonymous.key)
        FROM anonymous
        WHERE name = ANY(ARRAY(SELECT json_array_elements_text(names -> 1) FROM asked))
    """
    # The outer statement still sees the rows as they were. A new row's xmax is 0.
    _KEEPING_REPLACED = """
        WITH changed AS ({upsert} RETURNING user_key, item_key, xmax <> 0 AS replaces),
        kept AS (INSERT INTO replaced_ratings SELECT old.*, {import_id} FROM changed, LATERAL (
            SELECT * FROM ratings
            WHERE (user_key, item_key) = (changed.user_key, changed.item_key) LIMIT 1
        ) AS old WHERE replaces)
        SELECT FROM changed
    """

    def __init__(self, url: URL, patience_seconds: float) -> None:
        arguments = sessions.connect_arguments(url)
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            arguments,
            pool_pre_ping=True,
            isolation_level="READ COMMITTED",
        )
        address = dict(self.engine.dialect.create_connect_args(self.engine.url)[1])
        self._reader, self._writer = (DirectConnection(address | arguments) for _ in "rw")
        self._lock_timeout_ms = round(patience_seconds * 1000)
        sql.event.listen(self.engine, "connect", self._configure_session)
        sql.event.listen(self.engine, "begin", self._configure_transaction)

    def _configure_session(self, driver: Any, record: Any) -> None:
        [pid] = driver.execute(sessions.BACKEND_PID).fetchone()
        pooled = sessions.is_pooled(driver, pid)
        settings = sessions.settings_statement(
            driver, local=pooled, lock_timeout=self._lock_timeout_ms
        )
        if pooled:
            driver.prepare_threshold, record.info["transaction settings"] = None, settings
        else:
            driver.execute(settings)
        driver.commit()

    @staticmethod
    def _configure_transaction(connection: Connection) -> None:
        if settings := connection.info.get("transaction settings"):
            driver_of(connection).execute(settings)

    def begin(self, connection: Connection, *, write: bool) -> None:
        if not connection.in_transaction():
            connection.begin()

    @contextmanager
    def readers(self, snapshot: Connection) -> Iterator[list[Connection]]:
        """With a second connection that sees the same moment, as each has only one core."""
        if snapshot.info.get("transaction settings"):  # a pooler may have none to spare
            yield [snapshot]
            return
        name = snapshot.exec_driver_sql("SELECT pg_export_snapshot()").scalar_one()
        with self.engine.connect().execution_options(**self.snapshot_options) as second:
            second.exec_driver_sql(f"SET TRANSACTION SNAPSHOT '{name}'")
            yield [snapshot, second]

    def adopt(self, connection: Connection, *, empty: bool) -> None:
        """Called once the database is known to be Tastemap's, or to be `empty`."""
        encoding = driver_of(connection).info.parameter_status("server_encoding")
        if empty and encoding not in ("UTF8", "SQL_ASCII"):
            raise ConflictError(
                f"The database's encoding is {encoding}, which cannot hold every id and title. "
                "Make one with: CREATE DATABASE tastemap ENCODING 'UTF8' TEMPLATE template0"
            )

    def scrub(self, seconds: float) -> bool:
        """Removed rows are beyond any query at once, and autovacuum reclaims their space."""
        return True

    def texts(self, values: Sequence[str] | sql.BindParameter[str]) -> sql.Select[Any]:
        """Any number of texts as a subquery, through one parameter that holds them as JSON."""
        document = sql.cast(as_parameter(values), postgresql.JSON)
        return sql.select(sql.func.json_array_elements_text(document))

    def cells(
        self, rows: sql.BindParameter[str], columns: Sequence[sql.Column[Any]]
    ) -> list[sql.ColumnElement[Any]]:
        """To select rows for these columns from a JSON array of arrays."""
        document = sql.cast(rows, postgresql.JSONB)
        row = sql.func.jsonb_array_elements(document).column_valued("row")
        return [
            sql.cast(row.op("->>")(sql.literal_column(str(place))), column.type)
            for place, column in enumerate(columns)
        ]

    def json_array_of(self, column: sql.ColumnElement[Any]) -> sql.ColumnElement[str]:
        """An aggregate, as text."""
        return sql.cast(sql.func.json_agg(column), sql.Text)

    def analyse(self, connection: Connection, *tables: Table) -> None:
        """Until autovacuum comes round, the planner would take freshly filled tables for empty."""
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {','.join(t.name for t in tables)}")

    def vectors(self, vectors: Floats) -> pa.Array:
        """For `copy_table`."""
        return binary.real_arrays(vectors)

    def lock(self, connection: Connection, name: str, *, shared: bool = False) -> None:
        """Hold a named lock until the transaction ends."""
        function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        connection.exec_driver_sql(f"SELECT {function}({_lock_number(name)})")

    @contextmanager
    def hold(self, name: str, *, wait: bool) -> Iterator[bool]:
        """A named lock that dies with its process. Yields whether it was won."""
        # In a transaction that stays open, which also keeps its session behind a pooler.
        function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
        with self.engine.begin() as connection:
            won = connection.exec_driver_sql(f"SELECT {function}({_lock_number(name)})").scalar()
            yield won is not False

    def copy(self, connection: Connection, table: Table, rows: Rows) -> None:
        """Bulk insert rows of driver values, in the table's column order."""
        columns = ",".join(table.columns.keys())
        with driver_of(connection).cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as to:
            for row in rows:
                to.write_row(row)

    def copy_table(self, connection: Connection, table: Table, rows: pa.Table) -> None:
        """Bulk insert Arrow rows, in the table's column order. Times are UTC, with no zone."""
        statement = f"COPY {table.name} ({','.join(rows.column_names)}) FROM STDIN (FORMAT binary)"
        with driver_of(connection).cursor().copy(statement) as to:
            for data in binary.copy_arrow(rows.to_batches(COPIED_ROWS)):
                to.write(data)

    @contextmanager
    def unless_duplicate(self, connection: Connection) -> Iterator[None]:
        """Takes the block back, and goes on, if it meets a key that another writer has added."""
        from psycopg.errors import UniqueViolation

        with suppress(UniqueViolation), connection.begin_nested():
            yield

    def insert_histories(self, connection: Connection, rows: Rows) -> None:
        """Whole rows, with times in microseconds."""
        with driver_of(connection).cursor().copy("COPY histories FROM STDIN (FORMAT binary)") as to:
            to.set_types(["int4", "int8", "int8", "bool", "bytea"])
            for person, part, time, *rest in rows:
                moment = None if time is None else time - binary.MICROSECONDS_TO_2000
                to.write_row([person, part, moment, *rest])

    def read_table(
        self, connection: Connection, query: sql.Select[*tuple[Any, ...]], schema: pa.Schema
    ) -> pa.Table:
        from pyarrow import csv

        statement = f"COPY ({spelled_out(connection, query)}) TO STDOUT (FORMAT csv, HEADER)"
        self.begin(connection, write=False)
        with driver_of(connection).cursor().copy(statement) as rows:
            text = io.BytesIO(b"".join(rows))
        return csv.read_csv(
            text,
            parse_options=csv.ParseOptions(newlines_in_values=True),
            convert_options=csv.ConvertOptions(
                column_types=schema, null_values=[""], strings_can_be_null=True
            ),
        )

    def microseconds(self, column: sql.Column[datetime]) -> sql.ColumnElement[int]:
        return sql.cast(sql.extract("epoch", column) * 10**6, sql.BigInteger)

    def day(self, column: sql.Column[datetime]) -> sql.ColumnElement[int]:
        days = sql.func.floor(sql.func.date_part("epoch", column) / 86_400)
        return sql.cast(days, sql.Integer)

    def find_rows(
        self, connection: Connection, column: sql.Column[Any], firsts: Ints, seconds: Ints
    ) -> Rows:
        """Of pairs that are primary keys of the column's table: the pair's place, and the value."""
        first, second = column.table.primary_key.columns.keys()
        numbers = (to_json(np.ascontiguousarray(each))[1:-1] for each in (firsts, seconds))
        arrays = (f"unnest('{{{each}}}'::int8[])" for each in numbers)
        # The LIMIT makes it go by the index, where the planner may scan the whole table.
        query = f"""SELECT place - 1, found.{column.name}
            FROM ROWS FROM ({",".join(arrays)}) WITH ORDINALITY AS asked (a, b, place), LATERAL (
                SELECT {column.name} FROM {column.table.name}
                WHERE {first} = a AND {second} = b LIMIT 1) AS found"""
        rows: Rows = driver_of(connection).execute(query, binary=True, prepare=False).fetchall()
        return rows

    def insert_ratings(
        self, connection: Connection, ratings: Ratings, import_id: int | None
    ) -> None:
        names = f"{'import_id, ' if import_id else ''}user_key, item_key, rating, rated_at"
        statement = f"COPY ratings ({names}) FROM STDIN (FORMAT binary)"
        with driver_of(connection).cursor().copy(statement) as to:
            for data in binary.copy_data(ratings, *filter(None, [import_id])):
                to.write(data)

    def upsert_ratings(
        self, connection: Connection, ratings: Ratings, import_id: int | None
    ) -> int:
        """COPY cannot upsert, so the columns travel as binary arrays. Counts rows changed."""
        from psycopg import errors, postgres, pq

        types = [postgres.types[name] for name in binary.RATING_TYPES]
        statement = (
            "INSERT INTO ratings SELECT u, i, nullif(v, 'NaN'), nullif(t, '-infinity'), "
            f"{import_id or 'NULL'} "
            "FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS fresh (u, i, v, t) "
        ) + upsert_clause(import_id, "'{}'".format, "'-infinity'", "interval '1 microsecond'")
        if import_id:
            statement = self._KEEPING_REPLACED.format(upsert=statement, import_id=import_id)
        result = driver_of(connection).pgconn.exec_params(
            statement.encode(),
            binary.to_arrays(ratings, [each.oid for each in types]),
            [each.array_oid for each in types],
            [pq.Format.BINARY] * len(types),
        )
        if result.status not in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
            raise errors.error_from_result(result)
        return int(result.command_tuples)

    def read_ratings(self, connection: Connection, users: Sequence[int], dated: bool) -> Ratings:
        """One row of packed columns: several times quicker than a Python object per rating."""
        times = "string_agg(timestamptz_send(coalesce(rated_at, '-infinity')), '')"
        query = f"""
            SELECT string_agg(int8send(user_key::int8 << 32 | item_key), ''),
                   string_agg(float8send(coalesce(rating, 'NaN')), ''), {times if dated else "NULL"}
            FROM ratings WHERE {among(users)}
        """
        cursor = driver_of(connection).execute(query, binary=True, prepare=False)
        return binary.ratings_from_bytes(*cursor.fetchone())

    def read_blobs(self, connection: Connection, query: sql.Select[*tuple[Any, ...]]) -> Rows:
        """As raw bytes, where SQLAlchemy would have them sent in hexadecimal."""
        text = spelled_out(connection, query)
        rows: Rows = driver_of(connection).execute(text, binary=True, prepare=False).fetchall()
        return rows

    def read_histories(
        self, connection: Connection, user_ids: Sequence[str], names: Sequence[str]
    ) -> list[StoredHistory]:
        self.begin(connection, write=False)
        asked = to_json([user_ids, names])
        cursor = driver_of(connection).execute(self._HISTORIES, [asked], binary=True)
        return _histories(cursor.fetchall())

    async def await_histories(
        self, user_ids: Sequence[str], names: Sequence[str]
    ) -> list[StoredHistory]:
        return _histories(await self._reader.execute(self._HISTORIES, to_json([user_ids, names])))

    async def append(self, table: Table, rows: Rows) -> None:
        """Insert and commit those rows that are new, while requests wait. One call at a time."""
        names = [str(column.name) for column in table.columns]
        records = [dict(zip(names, row, strict=True)) for row in rows]
        await self._writer.execute(
            f"INSERT INTO {table.name} SELECT * FROM "
            f"json_populate_recordset(NULL::{table.name}, %s::text::json) ON CONFLICT DO NOTHING",
            orjson.dumps(records, default=lambda data: rf"\x{data.hex()}").decode(),
        )

    async def close_direct(self) -> None:
        await self._reader.close()
        await self._writer.close()


def _histories(rows: Sequence[Sequence[Any]]) -> list[StoredHistory]:
    rated = binary.histories_from_bytes([row[2:5] for row in rows])
    return [
        StoredHistory(is_user, name, history, parts)
        for (is_user, name, *_, parts), history in zip(rows, rated, strict=True)
    ]


def _lock_number(name: str) -> int:
    return zlib.crc32(f"tastemap {name}".encode())
