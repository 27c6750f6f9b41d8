import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from tastemap.engine.posted import posted_ratings
from tastemap.errors import ConflictError, InputError, UnavailableError
from tastemap.store import rows, schema
from tastemap.store.database import MIGRATIONS, Database, open_database
from tastemap.store.rating_writes import write_ratings
from tests.deploy.checkout import ROOT
from tests.support.processes import environment


def execute(database, statement):
    with database.write() as connection:
        connection.execute(text(statement))


def test_the_migrations_produce_the_schema(database):
    with database.read() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), schema.metadata)
    if database.engine.name == "sqlite":  # which has no BRIN index
        differences = [
            each for each in differences if getattr(each[1], "name", "") != "ix_ratings_rated_at"
        ]
    assert differences == []
    assert ScriptDirectory(str(MIGRATIONS)).get_heads() == [schema.REVISION]


def test_an_older_schema_is_refused_until_migrated_and_keeps_its_rows(database_url):
    with closing(Database(database_url)) as database:
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS))
        with database.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "0002")
        execute(database, "INSERT INTO users (user_id) VALUES ('ann')")
        with pytest.raises(ConflictError, match="tastemap migrate"):
            database.prepare()
        database.prepare(upgrade=True)
        counts = write_ratings(
            database, posted_ratings([{"user_id": "ann", "item_id": "1"}], datetime.now(UTC))
        )
    assert (counts.changed, counts.new_users) == (1, 0)


def test_an_unknown_schema_is_refused_even_by_migrate(database):
    execute(database, "UPDATE alembic_version SET version_num = 'future'")
    for upgrade in (False, True):
        with pytest.raises(ConflictError, match="schema version future"):
            database.prepare(upgrade=upgrade)


def test_another_programs_tables_are_left_alone(database_url):
    database = Database(database_url)
    execute(database, "CREATE TABLE users (name text)")
    with pytest.raises(ConflictError, match="a database of its own"):
        database.prepare()


def test_postgres_is_another_name_for_postgresql(postgres):
    database = open_database(postgres.new_database().replace("postgresql:", "postgres:"))
    assert database.engine.name == "postgresql"


@pytest.mark.parametrize(
    "url", ["mysql://host/db", "tastemap.db", "sqlite://", "postgresql://u:p@host:port/db"]
)
def test_a_url_of_another_kind_is_refused_with_an_example(url):
    with pytest.raises(InputError, match="must look like"):
        Database(url)


def test_a_file_that_is_no_database_is_reported_and_kept(tmp_path):
    path = tmp_path / "notes.db"
    path.write_text("shopping list " * 100)
    with pytest.raises(UnavailableError, match="not a database"):
        open_database(f"sqlite:///{path}")
    assert path.read_text() == "shopping list " * 100


@pytest.mark.parametrize("revision", ["0002", schema.REVISION, "a1b2c3", None])
def test_another_programs_alembic_history_is_left_alone(database_url, revision):
    with closing(Database(database_url)) as database:
        execute(database, "CREATE TABLE alembic_version (version_num text)")
        if revision:
            execute(database, f"INSERT INTO alembic_version VALUES ('{revision}')")
        with pytest.raises(ConflictError, match="CREATE SCHEMA"):
            database.prepare(upgrade=True)
        alembic = [sys.executable, "-m", "alembic", "upgrade", "head"]
        done = subprocess.run(alembic, cwd=ROOT, env=environment(database_url), capture_output=True)
        assert b"nothing was changed" in done.stderr
        with database.read() as connection:
            assert inspect(connection).get_table_names() == ["alembic_version"]
            assert connection.scalar(text("SELECT version_num FROM alembic_version")) == revision
            if database.engine.name == "sqlite":
                assert connection.scalar(text("PRAGMA journal_mode")) == "delete"


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        (rows.ModelRow, "models"),
        (rows.TrainingRow, "trainings"),
        (rows.ExperimentRow, "experiments"),
    ],
)
def test_a_typed_row_has_its_tables_columns(kind, table):
    assert kind.__annotations__.keys() == set(schema.metadata.tables[table].columns.keys())
