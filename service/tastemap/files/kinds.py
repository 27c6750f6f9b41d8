"""What a file holds, going by its columns."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from tastemap.errors import InputError
from tastemap.files.archives import unpack
from tastemap.files.columns import activity_columns
from tastemap.files.fields import INTERACTIONS, RATINGS
from tastemap.files.items.fields import ITEMS
from tastemap.files.movielens import find_files
from tastemap.files.options import NO_OPTIONS, ReadOptions
from tastemap.files.tables.formats import open_table
from tastemap.files.tables.table import Table
from tastemap.files.workspace import blaming, open_workspace
from tastemap.interactions import is_known_type

FileKind = Literal["ratings", "interactions", "items", "movielens"]

_OF_EVENTS = {"type", "order_id", "quantity", "visitor_id"}


def suggest_kind(path: Path) -> FileKind:
    """Where nothing speaks for another, ratings: that reader says what it would need."""
    with open_workspace() as workspace:
        with suppress(InputError):
            find_files(path, workspace)
            return "movielens"
        file = unpack(path, workspace)[0]
        with suppress(InputError), blaming(file.name):
            if _lists_items(open_table(file, ITEMS, workspace, ReadOptions(shape="rows"))):
                return "items"
        with suppress(InputError), blaming(file.name):
            if _logs_events(open_table(file, INTERACTIONS, workspace, NO_OPTIONS)):
                return "interactions"
    return "ratings"


def _lists_items(table: Table) -> bool:
    if not table.width:
        return False
    rows = table.sample()
    if table.header:
        named = activity_columns(INTERACTIONS, table.header, rows, {})
        return named.keys().isdisjoint(INTERACTIONS.one_of) and "item_id" in ITEMS.fields_in(
            table.header
        )
    # With no header: an id that never repeats, and then a title.
    titled = sum(" " in row[1] for row in rows if row[1:]) > len(rows) / 2
    return titled and len({row[0] for row in rows}) == len(rows)


def _logs_events(table: Table) -> bool:
    if not table.width:
        return False
    rows = table.sample()
    if not table.header:
        return table.width > 2 and all(is_known_type(row[2]) for row in rows)
    named = activity_columns(INTERACTIONS, table.header, rows, {}).keys() & _OF_EVENTS
    is_rated = "rating" in RATINGS.fields_in(table.header)
    return bool(named & {"type", "quantity"} if is_rated else named)
