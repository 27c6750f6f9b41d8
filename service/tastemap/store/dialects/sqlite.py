"""SQLite: one writer at a time, and files for locks."""

import asyncio
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import sqlalchemy as sql
from sqlalchemy import URL, Connection, Table
from sqlalchemy.dialects import sqlite

from tastemap.records import (
    DAY,
    NO_HISTORY,
    NO_TIME,
    Floats,
    History,
    Ints,
    Ratings,
    to_microseconds,
)
from tastemap.store.dialects.column_types import Moment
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
from tastemap.store.schema import histories

if TYPE_CHECKING:
    import pyarrow as pa

_KEEP_REPLACED = """CREATE TEMP TRIGGER keep_replaced AFTER UPDATE ON ratings BEGIN
    INSERT INTO replaced_ratings
    VALUES (old.user_key, old.item_key, old.rating, old.rated_at, old.import_id, new.import_id);
END"""


class Sqlite:
    insert = staticmethod(sqlite.insert)
    snapshot_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, url: URL, patience_seconds: float) -> None:
        self.engine = create_engine(url, {"timeout": patience_seconds, "isolation_level": None})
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

    @contextmanager
    def readers(self, snapshot: Connection) -> Iterator[list[Connection]]:
        yield [snapshot]

    def texts(self, values: Sequence[str] | sql.BindParameter[str]) -> sql.Select[Any]:
        return sql.select(sql.func.json_each(as_parameter(values)).table_valued("value").c.value)

    def cells(
        self, rows: sql.BindParameter[str], columns: Sequence[sql.Column[Any]]
    ) -> list[sql.ColumnElement[Any]]:
        row = sql.func.json_each(rows).table_valued("value").c.value
        return [sql.func.json_extract(row, f"$[{place}]") for place in range(len(columns))]

    def json_array_of(self, column: sql.ColumnElement[Any]) -> sql.ColumnElement[str]:
        is_json = isinstance(column.type, sql.JSON)
        return sql.func.json_group_array(sql.func.json(column) if is_json else column)

    def analyse(self, connection: Connection, *tables: Table) -> None:
        """SQLite plans these queries well without statistics."""

    def vectors(self, vectors: Floats) -> list[str]:
        return [*map(to_json, vectors)]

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
        driver_of(connection).executemany(
            f"INSERT INTO {table.name} VALUES ({marks}) {clause}", rows
        )

    def copy_table(self, connection: Connection, table: Table, rows: pa.Table) -> None:
        times = {column.name for column in table.columns if isinstance(column.type, Moment)}
        columns = (rows[n].cast("int64") if n in times else rows[n] for n in rows.column_names)
        self.copy(connection, table, zip(*(c.to_pylist() for c in columns), strict=True))

    @contextmanager
    def unless_duplicate(self, connection: Connection) -> Iterator[None]:
        """There is no other writer."""
        yield

    def insert_histories(self, connection: Connection, rows: Rows) -> None:
        self.copy(connection, histories, rows)

    def read_table(
        self, connection: Connection, query: sql.Select[*tuple[Any, ...]], schema: pa.Schema
    ) -> pa.Table:
        import pyarrow as pa

        rows = driver_of(connection).execute(spelled_out(connection, query)).fetchall()
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))

    def microseconds(self, column: sql.Column[datetime]) -> sql.ColumnElement[int]:
        return sql.type_coerce(column, sql.BigInteger)

    def day(self, column: sql.Column[datetime]) -> sql.ColumnElement[int]:
        return self.microseconds(column) // DAY

    def find_rows(
        self, connection: Connection, column: sql.Column[Any], firsts: Ints, seconds: Ints
    ) -> Rows:
        first, second = column.table.primary_key.columns.keys()
        query = f"""SELECT asked.key, found.{column.name}
            FROM json_each(:pairs) AS asked CROSS JOIN {column.table.name} AS found
            ON {first} = json_extract(asked.value, '$[0]')
                AND {second} = json_extract(asked.value, '$[1]')"""
        typed = sql.text(query).columns(sql.column("key"), column)
        return connection.execute(typed, {"pairs": to_json(np.stack([firsts, seconds], 1))}).all()

    def insert_ratings(
        self, connection: Connection, ratings: Ratings, import_id: int | None
    ) -> None:
        self.upsert_ratings(connection, ratings, import_id)

    def upsert_ratings(
        self, connection: Connection, ratings: Ratings, import_id: int | None
    ) -> int:
        driver = driver_of(connection)
        columns = (ratings.users, ratings.items, ratings.values, ratings.times)
        if import_id:
            driver.execute(_KEEP_REPLACED)
        cursor = driver.executemany(  # SQLite stores NaN as null
            f"INSERT INTO ratings VALUES (?, ?, ?, nullif(?, {NO_TIME}), {import_id or 'NULL'})"
            + upsert_clause(import_id, to_microseconds, NO_TIME, 1),
            zip(*(column.tolist() for column in columns), strict=True),
        )
        if import_id:
            driver.execute("DROP TRIGGER keep_replaced")
        return int(cursor.rowcount)

    def read_ratings(self, connection: Connection, users: Sequence[int], dated: bool) -> Ratings:
        times = f"coalesce(rated_at, {NO_TIME})" if dated else NO_TIME
        cursor = driver_of(connection).execute(
            f"SELECT user_key, item_key, rating, {times} FROM ratings "
            f"WHERE {among(users)} ORDER BY user_key, item_key"
        )
        rows = np.fromiter(cursor, "i4, i4, f8, i8")
        return Ratings(*(rows[name].copy() for name in ("f0", "f1", "f2", "f3")))

    def read_blobs(self, connection: Connection, query: sql.Select[*tuple[Any, ...]]) -> Rows:
        return connection.execute(query)

    def read_histories(
        self, connection: Connection, user_ids: Sequence[str], names: Sequence[str]
    ) -> list[StoredHistory]:
        return _histories(driver_of(connection), user_ids, names)

    async def await_histories(
        self, user_ids: Sequence[str], names: Sequence[str]
    ) -> list[StoredHistory]:
        # Not in a thread: a read of a local WAL database never waits, and a thread costs more.
        with closing(self.engine.raw_connection()) as pooled:
            return _histories(pooled.driver_connection, user_ids, names)

    async def append(self, table: Table, rows: Rows) -> None:
        def write() -> None:
            with self.engine.begin() as connection:
                self.begin(connection, write=True)
                self.copy(connection, table, rows, "ON CONFLICT DO NOTHING")

        await asyncio.get_running_loop().run_in_executor(self._appender, write)

    async def close_direct(self) -> None:
        """Everything goes through the engine's connections."""


def _histories(driver: Any, user_ids: Sequence[str], names: Sequence[str]) -> list[StoredHistory]:
    user = "(SELECT key FROM users WHERE user_id = ?)"
    other = "(SELECT -key FROM anonymous WHERE name = ?)"

    def ratings(user_id: str) -> History:
        query = f"""SELECT item_key, rating, coalesce(rated_at, {NO_TIME}) FROM ratings
            WHERE user_key = {user} ORDER BY item_key"""
        rows = np.fromiter(driver.execute(query, [user_id]), "i4, f8, i8")
        return History(rows["f0"].copy(), rows["f1"].copy(), None, rows["f2"].copy())

    def parts(person: str, name: str) -> list[bytes]:
        query = f"SELECT entries FROM histories WHERE person_key = {person}"
        return [part for (part,) in driver.execute(query, [name])]

    return [
        *(StoredHistory(True, id_, ratings(id_), parts(user, id_)) for id_ in user_ids),
        *(StoredHistory(False, name, NO_HISTORY, parts(other, name)) for name in names),
    ]
