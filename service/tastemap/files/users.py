"""A file that names users: one id a line, or a table with a column of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tastemap.errors import InputError
from tastemap.files.archives import unpack
from tastemap.files.fields import RATINGS, Schema
from tastemap.files.options import ReadOptions
from tastemap.files.rows import Checker, Field
from tastemap.files.tables.formats import open_table
from tastemap.files.workspace import blaming, open_workspace

USERS = Schema(
    names={"user_id": (*RATINGS.names["user_id"][:2], "ids?", *RATINGS.names["user_id"][2:])},
    required=("user_id",),
    positions=("user_id",),
    chosen={},
)


def read_user_ids(path: Path) -> list[str]:
    """In the file's order, and each once."""
    ids: list[str] = []
    with open_workspace() as workspace:
        for file in unpack(path, workspace):
            with blaming(file.name), _without_options():
                table = open_table(file, USERS, workspace, ReadOptions(shape="rows"))
                if not table.width:
                    continue
                checker = Checker(table, {"user_id": Field("id")}, *table.propose(USERS))
                rows = checker.rows
                total, bad = workspace.row(f"SELECT count(*), count(problem) FROM ({rows})")
                checker.reading(rows, total - bad, bad, ["user_id"])  # which refuses bad rows
                found = workspace.rows(f"SELECT user_id FROM ({rows}) ORDER BY position")
                ids += (id_ for (id_,) in found)
    return [*dict.fromkeys(ids)]


@contextmanager
def _without_options() -> Iterator[None]:
    """The reader's advice names options that an export does not take."""
    try:
        yield
    except InputError as error:
        if "--" not in str(error):
            raise
        raise InputError("give one user id a line, or name their column user_id") from None
