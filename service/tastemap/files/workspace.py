"""A temporary folder, and a DuckDB database that can reach nothing outside it."""

import glob
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from tastemap.errors import InputError, TastemapError
from tastemap.models.parallel import cores

MEMORY_LIMIT = "1GB"  # past this, tables and sorts spill into the folder
THREADS = 4  # each needs its own share of the memory


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = itertools.count()
        self.db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": str(folder / "spill"),
                "threads": min(THREADS, cores()),
            }
        )
        self.db.execute(
            f"""SET enable_progress_bar = false;
            SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';
            SET allowed_directories = [{literal(str(folder))}];
            SET enable_external_access = false"""
        )

    def new_name(self) -> str:
        return f"t{next(self._numbers)}"

    def new_path(self) -> Path:
        """DuckDB only sees names made here, so it never takes a user's for a glob or a URL."""
        return self.folder / self.new_name()

    def store(self, query: str) -> str:
        """Keep a query's rows, in order, and return their table's name."""
        name = self.new_name()
        self.db.execute(f"CREATE TABLE {name} AS {query}")
        return name

    def joined(self, queries: Sequence[str]) -> str:
        """One query for the rows of several. DuckDB runs out of memory sorting a large UNION."""
        if len(queries) == 1:
            return queries[0]
        table = self.store(queries[0])
        for query in queries[1:]:
            self.db.execute(f"INSERT INTO {table} {query}")
        return f"FROM {table}"

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.db.execute(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...]:
        return self.rows(query)[0]

    def stream(self, query: str, size: int = 10_000) -> Iterator[list[tuple[Any, ...]]]:
        """Rows in batches, on a cursor of their own so that other queries can run meanwhile."""
        with self.db.cursor() as cursor:
            cursor.execute(query)
            while batch := cursor.fetchmany(size):
                yield batch


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    with TemporaryDirectory(prefix="tastemap-") as folder:
        workspace = Workspace(Path(folder).resolve())
        with workspace.db:
            yield workspace


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong while it is read."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        raise TastemapError(
            f"{name}: ran out of memory or temporary space; split the file, or set TMPDIR to a "
            "folder with more room"
        ) from error
    except duckdb.Error as error:
        cause = re.sub(r"^[\w ]*Error: | ?[\"'][^\"']*tastemap-[^\"']*[\"']", "", str(error))
        raise InputError(f"{name}: cannot be read: {cause.splitlines()[0]}") from error
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error


def literal(text: str) -> str:
    """Text as an SQL constant."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def path_literal(path: Path) -> str:
    return literal(glob.escape(str(path)))
