"""Runs for `tastemap migrate`, which passes its connection, and for `alembic` in a checkout."""

from alembic import context
from sqlalchemy import Connection

from tastemap.config import load_config
from tastemap.store.database import Database
from tastemap.store.schema import metadata


def migrate(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, render_as_batch=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    database = Database(load_config().database_url)
    with database.migrating(), database.write() as own:
        migrate(own)
