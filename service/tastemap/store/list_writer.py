"""Writes tracked lists while their requests wait, so the cost of one commit matters."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import orjson

from tastemap.store.database import Database
from tastemap.store.dialects import Postgres
from tastemap.store.schema import lists
from tastemap.store.tracking import TrackedList

_INSERT = """
    INSERT INTO lists SELECT * FROM json_populate_recordset(NULL::lists, %s::text::json)
    ON CONFLICT DO NOTHING
"""


class ListWriter:
    """One call at a time."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._connection: Any = None
        self._thread = ThreadPoolExecutor(1)  # its own, as SQLite's writer may be busy for long

    async def write(self, rows: Sequence[TrackedList]) -> None:
        if isinstance(self.database.dialect, Postgres):
            await self._insert(orjson.dumps(rows, default=_as_postgres_json).decode())
        else:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._copy, rows)

    def _copy(self, rows: Sequence[TrackedList]) -> None:
        with self.database.write() as connection:
            self.database.dialect.copy(connection, lists, rows)

    async def _insert(self, document: str) -> None:
        """One round trip on the driver's own connection: a thread and the pool take five."""
        import psycopg

        engine, reused = self.database.engine, self._connection is not None
        try:
            if not reused:
                arguments = engine.dialect.create_connect_args(engine.url)[1]
                self._connection = await psycopg.AsyncConnection.connect(
                    **Postgres.CONNECT_ARGUMENTS | dict(arguments), autocommit=True
                )
            await self._connection.execute(_INSERT, (document,), prepare=True)
        except psycopg.Error:
            await self.close()
            if not reused:
                raise
            await self._insert(document)  # the server may have restarted since

    async def close(self) -> None:
        if self._connection is not None:
            connection, self._connection = self._connection, None
            await connection.close()


def _as_postgres_json(value: TrackedList | bytes) -> object:
    return rf"\x{value.hex()}" if isinstance(value, bytes) else value._asdict()
