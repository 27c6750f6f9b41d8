"""A PostgreSQL connection on the event loop, for the statements that lists wait for.

One statement is one round trip here; through a thread and SQLAlchemy's pool it is five.
"""

import asyncio
from typing import Any

from tastemap.store.dialects import postgres_sessions as sessions


class DirectConnection:
    """Connects when first used, and again if the server has restarted. One call at a time."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self._arguments = arguments
        self._connection: Any = None
        self._connecting: asyncio.Task[Any] | None = None

    async def execute(self, statement: str, parameter: str) -> list[Any]:
        """The statement may run twice, so it must be safe to repeat."""
        import psycopg

        reused = self._connection is not None
        try:
            if not reused:
                # Shielded, or a connection slower than a request's patience would never be made.
                self._connecting = self._connecting or asyncio.create_task(self._connect())
                self._connection = await asyncio.shield(self._connecting)
                self._connecting = None
            cursor = await self._connection.execute(statement, [parameter], binary=True)
            return list(await cursor.fetchall()) if cursor.pgresult.nfields else []
        except psycopg.Error:
            await self.close()
            if not reused:
                raise
        return await self.execute(statement, parameter)

    async def _connect(self) -> Any:
        import psycopg

        connection = await psycopg.AsyncConnection.connect(**self._arguments, autocommit=True)
        [[pid]] = await (await connection.execute(sessions.BACKEND_PID)).fetchall()
        if sessions.is_pooled(connection, pid):
            connection.prepare_threshold = None
        else:
            plans = {"plan_cache_mode": "force_generic_plan"}
            await connection.execute(sessions.settings_statement(connection, local=False, **plans))
            connection.prepare_threshold = 0
        return connection

    async def close(self) -> None:
        connection, connecting = self._connection, self._connecting
        self._connection = self._connecting = None
        if connecting:
            connecting.cancel()
        if connection is not None:
            await connection.close()
