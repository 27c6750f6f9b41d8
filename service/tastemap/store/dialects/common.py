"""What both dialects build their statements and engines from."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sql
from sqlalchemy import URL, Connection, Engine

from tastemap.records import History

Rows = Iterable[Sequence[Any]]


class StoredHistory(NamedTuple):
    is_user: bool
    name: str  # a user's id, or a name in `anonymous`
    ratings: History
    parts: list[bytes]  # of their rolled-up interactions


# A row with a value beats one without; then the later one wins, and undated counts as oldest.
_UPSERT_RATINGS = """
    ON CONFLICT (user_key, item_key) DO UPDATE
    SET rating = excluded.rating, import_id = excluded.import_id,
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


def upsert_clause(
    import_id: int | None, literal: Callable[[datetime], object], oldest: object, tick: object
) -> str:
    overtakes, arrival = "false", datetime.now(UTC)
    if not import_id:
        moments = [*(arrival + offset for offset in JUST_NOW), arrival]
        overtakes = _OVERTAKES.format(*map(literal, moments))
    return _UPSERT_RATINGS.format(overtakes=overtakes, oldest=oldest, tick=tick)


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def as_parameter(values: Sequence[str] | sql.BindParameter[str]) -> sql.BindParameter[str]:
    if isinstance(values, sql.BindParameter):
        return values
    return sql.literal(to_json(values), sql.Text)


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection


def among(users: Sequence[int]) -> str:
    if isinstance(users, range):
        return f"user_key >= {users.start} AND user_key < {users.stop}"
    return f"user_key IN ({','.join(map(str, users))})"


def spelled_out(connection: Connection, query: sql.Select[*tuple[Any, ...]]) -> str:
    """For a query whose values are numbers and times, never users' text."""
    return str(query.compile(connection, compile_kwargs={"literal_binds": True}))


def create_engine(url: URL, connect_arguments: dict[str, Any], **options: Any) -> Engine:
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
