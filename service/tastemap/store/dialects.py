"""Everything that differs between PostgreSQL and SQLite."""

import asyncio
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import numpy as np
import orjson
import sqlalchemy as sql
from sqlalchemy import URL, Connection, Engine, Table
from sqlalchemy.dialects import postgresql, sqlite

from tastemap.errors import ConflictError
from tastemap.records import (
    NO_TIME,
    Floats,
    History,
    Ratings,
    from_microseconds,
    to_microseconds,
)
from tastemap.store import binary, sessions
from tastemap.store.direct import DirectConnection

Rows = Iterable[Sequence[Any]]

IdText = sql.Text().with_variant(sql.Text(collation="C"), "postgresql")  # code point order
Json = sql.JSON(none_as_null=True)
Vector = sql.Text().with_variant(postgresql.ARRAY(sql.REAL), "postgresql")


class Moment(sql.TypeDecorator[datetime]):
    """`timestamptz`; on SQLite, which has no zones, microseconds since 1970."""

    impl = sql.DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: sql.Dialect) -> sql.types.TypeEngine[Any]:
        return sql.BigInteger() if dialect.name == "sqlite" else self.impl_instance

    def process_bind_param(self, value: datetime | None, dialect: sql.Dialect) -> Any:
        return to_microseconds(value) if value and dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sql.Dialect) -> datetime | None:
        if value is None:
            return None
        return from_microseconds(value) if dialect.name == "sqlite" else value.astimezone(UTC)


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _among(users: Sequence[int]) -> str:
    if isinstance(users, range):
        return f"user_key >= {users.start} AND user_key < {users.stop}"
    return f"user_key IN ({','.join(map(str, users))})"


# A row with a value beats one without; then the later one wins, and undated counts as oldest.
_UPSERT_RATINGS = """
    ON CONFLICT (user_key, item_key) DO UPDATE
    SET rating = excluded.rating,
        rated_at = CASE WHEN {overtakes} THEN ratings.rated_at + {tick} ELSE excluded.rated_at END
    WHERE (excluded.rating IS NOT NULL, coalesce(excluded.rated_at, {oldest}))
        > (ratings.rating IS NOT NULL, coalesce(ratings.rated_at, {oldest}))
       OR (excluded.rating <> ratings.rating
           AND coalesce(excluded.rated_at, {oldest}) = coalesce(ratings.rated_at, {oldest}))
       OR {overtakes}
"""
# A stored time that is still to come was a local time taken for UTC, so a rating given just now is
# the newer one. It is dated a microsecond after the other, to outlast the same file imported again.
_OVERTAKES = """(excluded.rating <> ratings.rating AND excluded.rated_at BETWEEN {} AND {}
    AND ratings.rated_at > {} AND ratings.rated_at >= excluded.rated_at)"""
JUST_NOW = timedelta(hours=-1), timedelta(minutes=1)  # time in a queue; a sender's fast clock


def _upsert_clause(
    arrival: datetime | None, literal: Callable[[datetime], object], oldest: object, tick: object
) -> str:
    """`arrival` is when live ratings came in, and None for a file's."""
    overtakes = "false"
    if arrival:
        moments = [*(arrival + offset for offset in JUST_NOW), arrival]
        overtakes = _OVERTAKES.format(*map(literal, moments))
    return _UPSERT_RATINGS.format(overtakes=overtakes, oldest=oldest, tick=tick)


class Postgres:
    insert = staticmethod(postgresql.insert)
    snapshot_options: ClassVar[dict[str, Any]] = {"isolation_level": "REPEATABLE READ"}

    _HISTORIES = """
        SELECT user_id, packed.* FROM users, LATERAL (
            SELECT string_agg(int4send(item_key), ''),
                   string_agg(float8send(coalesce(rating, 'NaN')), '')
            FROM (SELECT * FROM ratings WHERE user_key = users.key ORDER BY item_key) AS own
        ) AS packed WHERE user_id = ANY(ARRAY(SELECT json_array_elements_text(%s::text::json)))
    """

    def __init__(self, url: URL, patience_seconds: float) -> None:
        arguments = sessions.connect_arguments(url)
        self.engine = _engine(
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
            _driver(connection).execute(settings)

    def begin(self, connection: Connection, *, write: bool) -> None:
        if not connection.in_transaction():
            connection.begin()

    def adopt(self, connection: Connection, *, empty: bool) -> None:
        """Called once the database is known to be Tastemap's, or to be `empty`."""
        encoding = _driver(connection).info.parameter_status("server_encoding")
        if empty and encoding not in ("UTF8", "SQL_ASCII"):
            raise ConflictError(
                f"The database's encoding is {encoding}, which cannot hold every id and title. "
                "Make one with: CREATE DATABASE tastemap ENCODING 'UTF8' TEMPLATE template0"
            )

    def scrub(self, seconds: float) -> bool:
        """Removed rows are beyond any query at once, and autovacuum reclaims their space."""
        return True

    def texts(self, values: Sequence[str]) -> sql.Select[Any]:
        """Any number of texts as a subquery, through one bound parameter."""
        document = sql.cast(sql.literal(to_json(values), sql.Text), postgresql.JSON)
        return sql.select(sql.func.json_array_elements_text(document))

    def analyse(self, connection: Connection, *tables: Table) -> None:
        """Until autovacuum comes round, the planner would take freshly filled tables for empty."""
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {','.join(t.name for t in tables)}")

    def vector(self, vector: Floats) -> str:
        return "{" + to_json(vector)[1:-1] + "}"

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
        with _driver(connection).cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as to:
            for row in rows:
                to.write_row(row)

    def overwrite(self, connection: Connection, table: Table, rows: Rows) -> None:
        """Bulk update whole rows, found by their first column."""
        key, *others = columns = table.columns.keys()
        kinds = [column.type.compile(connection.dialect).split()[0] for column in table.columns]
        cells = ",".join(f"(cells ->> {n})::{kind}" for n, kind in enumerate(kinds))
        # An upsert always goes by the index; for UPDATE FROM the planner may scan the whole table.
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({','.join(columns)}) SELECT {cells} "
            f"FROM jsonb_array_elements(%s::text::jsonb) AS cells "
            f"ON CONFLICT ({key}) DO UPDATE SET "
            + ",".join(f"{name} = excluded.{name}" for name in others),
            (to_json(list(rows)),),
        )

    def insert_ratings(self, connection: Connection, ratings: Ratings) -> None:
        with _driver(connection).cursor().copy("COPY ratings FROM STDIN (FORMAT binary)") as to:
            for data in binary.copy_data(ratings):
                to.write(data)

    def upsert_ratings(
        self, connection: Connection, ratings: Ratings, arrival: datetime | None
    ) -> int:
        """COPY cannot upsert, so the columns travel as binary arrays. Counts rows changed."""
        from psycopg import errors, postgres, pq

        types = [postgres.types[name] for name in binary.RATING_TYPES]
        statement = (
            "INSERT INTO ratings SELECT u, i, nullif(v, 'NaN'), nullif(t, '-infinity') "
            "FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS fresh (u, i, v, t) "
        ) + _upsert_clause(arrival, "'{}'".format, "'-infinity'", "interval '1 microsecond'")
        result = _driver(connection).pgconn.exec_params(
            statement.encode(),
            binary.to_arrays(ratings, [each.oid for each in types]),
            [each.array_oid for each in types],
            [pq.Format.BINARY] * len(types),
        )
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)
        return int(result.command_tuples)

    def read_ratings(self, connection: Connection, users: Sequence[int], dated: bool) -> Ratings:
        """One row of packed columns: several times quicker than a Python object per rating."""
        times = "string_agg(timestamptz_send(coalesce(rated_at, '-infinity')), '')"
        query = f"""
            SELECT string_agg(int8send(user_key::int8 << 32 | item_key), ''),
                   string_agg(float8send(coalesce(rating, 'NaN')), ''), {times if dated else "NULL"}
            FROM ratings WHERE {_among(users)}
        """
        cursor = _driver(connection).execute(query, binary=True, prepare=False)
        return binary.ratings_from_bytes(*cursor.fetchone())

    def read_blobs(self, connection: Connection, query: sql.Select[*tuple[Any, ...]]) -> Rows:
        """As raw bytes, where SQLAlchemy would have them sent in hexadecimal."""
        text = str(query.compile(connection, compile_kwargs={"literal_binds": True}))
        rows: Rows = _driver(connection).execute(text, binary=True, prepare=False).fetchall()
        return rows

    async def read_histories(self, user_ids: Sequence[str]) -> dict[str, History]:
        rows = await self._reader.execute(self._HISTORIES, to_json(user_ids))
        return {user_id: binary.history_from_bytes(*packed) for user_id, *packed in rows}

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


def _lock_number(name: str) -> int:
    return zlib.crc32(f"tastemap {name}".encode())


class Sqlite:
    insert = staticmethod(sqlite.insert)
    snapshot_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, url: URL, patience_seconds: float) -> None:
        self.engine = _engine(url, {"timeout": patience_seconds, "isolation_level": None})
        sql.event.listen(self.engine, "connect", self._configure)
        self._address = self.engine.dialect.create_connect_args(url)
        self._appender = ThreadPoolExecutor(1)  # its own, as the one writer may be busy for long

    @staticmethod
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")

    def adopt(self, connection: Connection, *, empty: bool) -> None:
        """The journal mode is kept in the file, so it is never set on another program's."""
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def scrub(self, seconds: float) -> bool:
        """Empty the write-ahead log, which still holds removed rows. False while it is in use."""
        [path], options = self._address
        with closing(sqlite3.connect(path, **{**options, "timeout": seconds})) as connection:
            busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def begin(self, connection: Connection, *, write: bool) -> None:
        # A writer queues for the lock up front: upgrading a read later would fail at once.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def texts(self, values: Sequence[str]) -> sql.Select[Any]:
        return sql.select(sql.func.json_each(to_json(values)).table_valued("value").c.value)

    def analyse(self, connection: Connection, *tables: Table) -> None:
        """SQLite plans these queries well without statistics."""

    def vector(self, vector: Floats) -> str:
        return to_json(vector)

    def lock(self, connection: Connection, name: str, *, shared: bool = False) -> None:
        """A writing transaction already excludes all others."""

    @contextmanager
    def hold(self, name: str, *, wait: bool) -> Iterator[bool]:
        import filelock

        lock = filelock.FileLock(f"{self.engine.url.database}.{name}.lock")
        try:
            lock.acquire(blocking=wait)
        except filelock.Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def copy(self, connection: Connection, table: Table, rows: Rows, clause: str = "") -> None:
        marks = ",".join("?" * len(table.columns))
        _driver(connection).executemany(f"INSERT INTO {table.name} VALUES ({marks}) {clause}", rows)

    def overwrite(self, connection: Connection, table: Table, rows: Rows) -> None:
        key, *others = [f"{column.name} = ?{n}" for n, column in enumerate(table.columns, 1)]
        statement = f"UPDATE {table.name} SET {','.join(others)} WHERE {key}"
        _driver(connection).executemany(statement, rows)

    def insert_ratings(self, connection: Connection, ratings: Ratings) -> None:
        self.upsert_ratings(connection, ratings, None)

    def upsert_ratings(
        self, connection: Connection, ratings: Ratings, arrival: datetime | None
    ) -> int:
        columns = (ratings.users, ratings.items, ratings.values, ratings.times)
        cursor = _driver(connection).executemany(  # SQLite stores NaN as null
            f"INSERT INTO ratings VALUES (?, ?, ?, nullif(?, {NO_TIME}))"
            + _upsert_clause(arrival, to_microseconds, NO_TIME, 1),
            zip(*(column.tolist() for column in columns), strict=True),
        )
        return int(cursor.rowcount)

    def read_ratings(self, connection: Connection, users: Sequence[int], dated: bool) -> Ratings:
        times = f"coalesce(rated_at, {NO_TIME})" if dated else NO_TIME
        cursor = _driver(connection).execute(
            f"SELECT user_key, item_key, rating, {times} FROM ratings "
            f"WHERE {_among(users)} ORDER BY user_key, item_key"
        )
        rows = np.fromiter(cursor, "i4, i4, f8, i8")
        return Ratings(*(rows[name].copy() for name in ("f0", "f1", "f2", "f3")))

    def read_blobs(self, connection: Connection, query: sql.Select[*tuple[Any, ...]]) -> Rows:
        return connection.execute(query)

    async def read_histories(self, user_ids: Sequence[str]) -> dict[str, History]:
        # Not in a thread: a read of a local WAL database never waits, and the hop costs more.
        histories = {}
        with closing(self.engine.raw_connection()) as pooled:
            driver: Any = pooled.driver_connection
            for user_id in user_ids:
                cursor = driver.execute(
                    "SELECT item_key, rating FROM ratings WHERE user_key = "
                    "(SELECT key FROM users WHERE user_id = ?) ORDER BY item_key",
                    (user_id,),
                )
                rows = np.fromiter(cursor, "i4, f8")
                histories[user_id] = History(rows["f0"].copy(), rows["f1"].copy())
        return histories

    async def append(self, table: Table, rows: Rows) -> None:
        def write() -> None:
            with self.engine.begin() as connection:
                self.begin(connection, write=True)
                self.copy(connection, table, rows, "ON CONFLICT DO NOTHING")

        await asyncio.get_running_loop().run_in_executor(self._appender, write)

    async def close_direct(self) -> None:
        """Everything goes through the engine's connections."""


Dialect = Postgres | Sqlite


def _engine(url: URL, connect_arguments: dict[str, Any], **options: Any) -> Engine:
    return sql.create_engine(
        url,
        connect_args=connect_arguments,
        json_serializer=to_json,
        json_deserializer=orjson.loads,
        hide_parameters=True,  # errors reach logs, and parameters hold users' ids
        pool_size=8,
        max_overflow=40,  # one for each of the server's threads, so that none waits for another
        **options,
    )
