"""Opening a database, its transactions, and its schema version."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import ArgumentError, DBAPIError

from tastemap.errors import ConflictError, InputError, UnavailableError
from tastemap.store import schema
from tastemap.store.dialects.postgres import Postgres
from tastemap.store.dialects.sqlite import Sqlite

_IN_WHEEL = Path(__file__).parents[1] / "migrations"
MIGRATIONS = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "migrations"
JOB_PATIENCE_SECONDS = 3600  # how long a job waits for SQLite's one writer, such as an import
SCRUB_SECONDS = 0.5  # how long an erasure waits for SQLite's readers, while writers wait for it

OWN_PLACE = (
    "Give Tastemap a database of its own, or on PostgreSQL a schema: run CREATE SCHEMA tastemap "
    "AUTHORIZATION its_user, and end TASTEMAP_DATABASE_URL with ?options=-csearch_path%3Dtastemap"
)
_FIRST_TABLES = {"model_arrays", "removed_ratings", "user_vectors"}  # in every schema version
_EXPLANATIONS = {  # by PostgreSQL's SQLSTATE
    "42501": (
        UnavailableError,
        f"Tastemap's user needs CREATE on its schema, and must own its tables. {OWN_PLACE}",
    ),
    "3F000": (UnavailableError, OWN_PLACE),
    "25006": (UnavailableError, "Point TASTEMAP_DATABASE_URL at a server that takes writes."),
    "22P05": (InputError, "Such text takes a database whose encoding is UTF8."),
}


def _dialect(address: str, patience_seconds: float) -> Postgres | Sqlite:
    try:
        url = sql.make_url(address)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return Postgres(url, patience_seconds)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return Sqlite(url, patience_seconds)
    except ArgumentError, ValueError:
        pass
    raise InputError(
        "TASTEMAP_DATABASE_URL must look like postgresql://user:password@host/name "
        "or sqlite:///path/to/file.db"
    )


@contextmanager
def explaining_outages() -> Iterator[None]:
    """Turn the driver's "down, busy, full, unreadable or not allowed" into an error for users."""
    try:
        yield
    except Exception as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        reason = str(cause).partition("\n")[0]
        if known := _EXPLANATIONS.get(getattr(cause, "sqlstate", "")):
            kind, advice = known
            raise kind(f"The database refused: {reason}. {advice}") from error
        psycopg = sys.modules.get("psycopg")  # loaded only where PostgreSQL is in use
        outages = (sqlite3.OperationalError, *([psycopg.OperationalError] if psycopg else []))
        if isinstance(cause, outages) or type(cause) is sqlite3.DatabaseError:
            raise UnavailableError(f"The database is unavailable: {reason}") from error
        raise


class Database:
    def __init__(self, url: str, patience_seconds: float = JOB_PATIENCE_SECONDS) -> None:
        self.dialect = _dialect(url, patience_seconds)
        self.engine = self.dialect.engine

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what is committed at that moment."""
        with explaining_outages(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every statement sees the same moment."""
        with self.read() as connection:
            connection.execution_options(**self.dialect.snapshot_options)
            self.dialect.begin(connection, write=False)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Lands whole or not at all."""
        with explaining_outages(), self.engine.begin() as connection:
            self.dialect.begin(connection, write=True)
            yield connection

    @contextmanager
    def hold(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """A lock across processes, released when its holder dies. Yields whether it was won."""
        with explaining_outages(), self.dialect.hold(name, wait=wait) as won:
            yield won

    def prepare(self, *, upgrade: bool = False) -> None:
        """Set up an empty database. An older schema is changed only with `upgrade`."""
        with self.migrating() as revision:
            if revision != schema.REVISION:
                self._migrate(revision, upgrade)

    @contextmanager
    def migrating(self) -> Iterator[str | None]:
        """The sole right to change the schema. Yields its revision, if it is Tastemap's own."""
        with self.hold("schema"):
            with self.read() as connection:
                revision = _revision(connection)
                self.dialect.adopt(connection, empty=not revision)
            yield revision

    def _migrate(self, revision: str | None, upgrade: bool) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if revision and revision not in known:
            raise ConflictError(
                f"The database has schema version {revision}, which this Tastemap does not know. "
                "Upgrade Tastemap, or point TASTEMAP_DATABASE_URL at another database."
            )
        if revision and not upgrade:
            raise ConflictError("The database has an older schema. Run `tastemap migrate`.")
        with self.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def scrub(self, *, wait: bool) -> bool:
        """Clear removed rows out of the database's files. False means: busy, try again later."""
        with explaining_outages():
            return self.dialect.scrub(SCRUB_SECONDS if wait else 0)

    def close(self) -> None:
        self.engine.dispose()


def _revision(connection: Connection) -> str | None:
    """None where Tastemap has not been set up. Refuses where another program has its names."""
    inspector = sql.inspect(connection)
    tables = {*inspector.get_table_names(), *inspector.get_view_names()}
    if tables >= {"alembic_version", *_FIRST_TABLES} and (
        revision := connection.scalar(sql.text("SELECT version_num FROM alembic_version"))
    ):
        return str(revision)
    if taken := sorted(tables & {"alembic_version", *schema.metadata.tables}):
        raise ConflictError(
            f"The database has tables that Tastemap did not create ({', '.join(taken)}), so "
            f"nothing was changed. {OWN_PLACE}"
        )
    return None


def open_database(url: str, patience_seconds: float = JOB_PATIENCE_SECONDS) -> Database:
    database = Database(url, patience_seconds)
    database.prepare()
    return database
