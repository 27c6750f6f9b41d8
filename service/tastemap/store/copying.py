"""Copies a whole database into an empty one, of either dialect."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection, Table

from tastemap.errors import ConflictError, InputError, NotFoundError, TastemapError
from tastemap.progress import Progress, no_progress
from tastemap.store import schema
from tastemap.store.database import OWN_PLACE, Database
from tastemap.store.dialects import transfer
from tastemap.store.state import read_secret, write_note
from tastemap.store.trainings import HEARTBEAT_NOTE

BATCH_ROWS = 100_000  # between reports of progress; never held in memory
# Setting up, an idle scheduler or a fit that found nothing write to these, so they are not data.
BOOKKEEPING = (schema.versions, schema.notes, schema.trainings)
LEFT_BEHIND = "The fit was still running when its database was copied."


def copy_database(
    source_url: str, target_url: str, progress: Progress = no_progress
) -> dict[str, int]:
    """From one snapshot and in one transaction. Gives the number of rows of each table."""
    with ExitStack() as stack:
        with _blaming("Cannot copy from TASTEMAP_DATABASE_URL"):
            source = stack.enter_context(_opened(source_url))
            _check_source(source)
            reader = stack.enter_context(source.snapshot())
            secret = read_secret(reader)
        with _blaming("Cannot copy to the target", url="its URL"):
            target = stack.enter_context(_opened(target_url))
            _check_target(target, secret)
            writer = stack.enter_context(target.write())
            transfer.exclude_writers(writer, schema.metadata.sorted_tables)
            _refuse_data(writer, secret)  # again, now that nobody else can write
        return _copy(reader, target, writer, progress)


def _copy(
    reader: Connection, target: Database, writer: Connection, progress: Progress
) -> dict[str, int]:
    tables = schema.metadata.sorted_tables  # each after those that it refers to
    count = sql.select(sql.func.count())
    sizes = {table.name: reader.execute(count.select_from(table)).scalar_one() for table in tables}
    done, total = 0, sum(sizes.values())
    for table in BOOKKEEPING:
        writer.execute(table.delete())
    for table in tables:
        for copied in _copy_rows(table, sizes[table.name], reader, target, writer):
            done += copied
            progress(f"Copying {table.name.replace('_', ' ')}", done / total)
        key = table.autoincrement_column
        if key is not None and (last := transfer.last_key(reader, key)):
            transfer.continue_keys(writer, key, last)

    # The source's scheduler and its running fit do not come along.
    write_note(target, writer, HEARTBEAT_NOTE, None)
    running = schema.trainings.update().where(schema.trainings.c.state == "running")
    writer.execute(running.values(state="failed", error=LEFT_BEHIND, finished_at=datetime.now(UTC)))
    progress("Analysing", 1)
    target.dialect.analyse(writer, *tables)
    return sizes


def _copy_rows(
    table: Table, size: int, reader: Connection, target: Database, writer: Connection
) -> Iterator[int]:
    """Yields the size of each batch once it is written."""
    # Migrations add columns at the end, so the stored order may not be the declared one.
    names = [column["name"] for column in sql.inspect(writer).get_columns(table.name)]
    stored = Table(table.name, sql.MetaData(), *(sql.Column(name, sql.Text) for name in names))
    driver = writer.dialect.loaded_dbapi
    with transfer.streamed(reader, table, names, writer) as rows:
        for start in range(0, size, BATCH_ROWS):
            try:
                target.dialect.copy(writer, stored, islice(rows, BATCH_ROWS))
            except (driver.DataError, driver.IntegrityError) as error:
                raise ConflictError(
                    f"The target refused a row of {table.name}, so nothing was copied: "
                    + str(error).partition("\n")[0]
                ) from error
            yield min(BATCH_ROWS, size - start)
        next(rows, None)  # PostgreSQL cancels a query that is not read to its end


def _check_source(source: Database) -> None:
    url = source.engine.url
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        raise NotFoundError(f"There is no file {url.database}.")
    if schema.ratings.name in _table_names(source):  # or `prepare` would set it up
        source.prepare()
        with source.read() as connection:
            if _tables_with_data(connection):
                return
    raise ConflictError("That database is empty: it holds no Tastemap data.")


def _check_target(target: Database, source_secret: bytes) -> None:
    if foreign := sorted(_table_names(target) - {"alembic_version", *schema.metadata.tables}):
        raise ConflictError(
            f"It has tables that Tastemap did not create ({', '.join(foreign[:5])}). {OWN_PLACE}"
        )
    target.prepare()
    with target.read() as connection:
        _refuse_data(connection, source_secret)


def _refuse_data(target: Connection, source_secret: bytes) -> None:
    if filled := _tables_with_data(target):
        cause = f"It already holds data ({', '.join(filled)})"
        if read_secret(target) == source_secret:
            cause = "It is the source itself, or already a copy of it"
        raise ConflictError(f"{cause}. Name a new or empty database.")


def _tables_with_data(connection: Connection) -> list[str]:
    return [
        table.name
        for table in schema.metadata.sorted_tables
        if table not in BOOKKEEPING and connection.scalar(sql.select(table.select().exists()))
    ]


def _table_names(database: Database) -> set[str]:
    with database.read() as connection:
        return set(sql.inspect(connection).get_table_names())


def _opened(url: str) -> closing[Database]:
    database = Database(url)
    # The rest of the password would be taken for the host, and shown in the driver's error.
    if "@" in (database.engine.url.host or ""):
        raise InputError("Write an @ in the password as %40.")
    return closing(database)


@contextmanager
def _blaming(side: str, url: str = "TASTEMAP_DATABASE_URL") -> Iterator[None]:
    """Say which of the two databases an error is about."""
    try:
        yield
    except TastemapError as error:
        raise type(error)(f"{side}: {str(error).replace('TASTEMAP_DATABASE_URL', url)}") from error
