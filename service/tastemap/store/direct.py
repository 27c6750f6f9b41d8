"""A PostgreSQL connection on the event loop, for the two statements that lists wait for.

One statement is one round trip here; through a thread and SQLAlchemy's pool it is five.
"""

from typing import Any


class DirectConnection:
    """Connects when first used, and again if the server has restarted. One call at a time."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self._arguments = arguments
        self._connection: Any = None

    async def execute(self, statement: str, parameter: str) -> list[Any]:
        """The statement may run twice, so it must be safe to repeat."""
        import psycopg

        reused = self._connection is not None
        try:
            if not reused:
                self._connection = await psycopg.AsyncConnection.connect(
                    **self._arguments, autocommit=True
                )
                await self._connection.execute("SET plan_cache_mode = force_generic_plan")
            cursor = await self._connection.execute(
                statement, [parameter], binary=True, prepare=True
            )
            return list(await cursor.fetchall()) if cursor.pgresult.nfields else []
        except psycopg.Error:
            await self.close()
            if not reused:
                raise
        return await self.execute(statement, parameter)

    async def close(self) -> None:
        if self._connection is not None:
            connection, self._connection = self._connection, None
            await connection.close()
