"""Small shared facts: the versions that servers poll, and named notes."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, case, delete, select, update

from tastemap.store.database import Database
from tastemap.store.schema import notes, versions


class Versions(NamedTuple):
    """Each goes up whenever that part of the database changes."""

    ratings: int
    catalogue: int
    models: int


_READ = select(versions)
_NEXT, _LEAST = versions.c.version + 1, bindparam("least", type_=BigInteger)
_ADVANCE = (
    update(versions)
    .where(versions.c.name == bindparam("which"))
    .values(version=case((_NEXT < _LEAST, _LEAST), else_=_NEXT))
    .returning(versions.c.version)
)


def read_versions(connection: Connection) -> Versions:
    return Versions(**dict(connection.execute(_READ).all()))


def advance(
    connection: Connection, name: Literal["ratings", "catalogue", "models"], at_least: int = 0
) -> int:
    """Locks the row until commit, so versions become visible in order. Call it late."""
    return int(connection.execute(_ADVANCE, {"which": name, "least": at_least}).scalar_one())


def read_note(connection: Connection, name: str) -> Any:
    return connection.scalar(select(notes.c.value).where(notes.c.name == name))


def read_secret(connection: Connection) -> bytes:
    """This database's key for digests of ids."""
    return bytes.fromhex(read_note(connection, "secret"))


def write_note(database: Database, connection: Connection, name: str, value: object) -> None:
    """None removes the note."""
    if value is None:
        connection.execute(delete(notes).where(notes.c.name == name))
        return
    statement = database.dialect.insert(notes).values(name=name, value=value)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["name"], set_={"value": value})
    )
