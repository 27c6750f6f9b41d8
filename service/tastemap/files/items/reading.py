"""Files of items, checked whole and then handed over in batches, each item once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from tastemap import limits
from tastemap.files.archives import unpack
from tastemap.files.fields import Schema
from tastemap.files.items.fields import ITEMS
from tastemap.files.items.rows import ItemRows
from tastemap.files.options import (
    NO_OPTIONS,
    PREVIEW_ROWS,
    PROBLEMS_SHOWN,
    Reading,
    ReadOptions,
)
from tastemap.files.tables.formats import open_table
from tastemap.files.tables.table import Table
from tastemap.files.workspace import Workspace, blaming, open_workspace
from tastemap.inputs import ItemChange
from tastemap.wording import counted

BATCH_ROWS = 5_000


class ItemFiles:
    """Items in order of id. A later row for an item is laid over the earlier."""

    def __init__(self, workspace: Workspace) -> None:
        self.readings: list[Reading] = []
        self._workspace = workspace
        self._table = workspace.store("SELECT '' AS item_id, ''::BLOB AS change, 0 AS file LIMIT 0")
        self._genre_per_row: set[int] = set()  # files, by their place in `readings`
        self._year_in_title: set[int] = set()

    def __len__(self) -> int:
        return int(self._workspace.row(f"SELECT count(DISTINCT item_id) FROM {self._table}")[0])

    def batches(self) -> Iterator[list[ItemChange]]:
        query = f"SELECT item_id, change, file FROM {self._table} ORDER BY item_id, rowid"
        rows = chain.from_iterable(self._workspace.stream(query, BATCH_ROWS))
        items = (self._merged(group) for _, group in groupby(rows, itemgetter(0)))
        while batch := list(islice(items, BATCH_ROWS)):
            yield batch

    def _merged(self, rows: Iterable[tuple[Any, ...]]) -> Any:
        item: dict[str, Any] = {}
        genres_file, has_own_year = None, False
        for _, change, file in rows:
            later = orjson.loads(change)
            if file not in self._year_in_title:
                has_own_year |= "year" in later
            elif has_own_year:
                later.pop("year", None)
            if "genres" in later:
                if file == genres_file and file in self._genre_per_row and _agree(item, later):
                    genres = dict.fromkeys(item["genres"] + later["genres"])
                    later["genres"] = list(genres)[: limits.GENRES_PER_ITEM]
                genres_file = file
            item = _overlaid(item, later) if item else later
        return item

    def add(self, changes: Iterable[ItemChange]) -> None:
        rows = [(change["item_id"], orjson.dumps(change), len(self.readings)) for change in changes]
        if rows:
            table = pa.table(list(zip(*rows, strict=True)), names=["item_id", "change", "file"])
            self._workspace.db.from_arrow(table).insert_into(self._table)

    def read(
        self, table: Table, schema: Schema, edit: Callable[[ItemChange], None] | None = None
    ) -> None:
        changes: Iterable[tuple[int, ItemChange | str]] = ()
        if table.width:
            changes = rows = ItemRows(table, schema)
            if rows.columns.year_in_title:
                self._year_in_title.add(len(self.readings))
            if rows.columns.has_one_genre_a_row():
                self._genre_per_row.add(len(self.readings))
        good = bad = 0
        first_bad: list[tuple[int, str]] = []
        preview: list[dict[str, Any]] = []
        waiting: list[ItemChange] = []
        for position, change in changes:
            if isinstance(change, str):
                bad += 1
                if bad <= PROBLEMS_SHOWN:
                    first_bad.append((position, change))
                continue
            if edit:
                edit(change)
            good += 1
            if good <= PREVIEW_ROWS:
                preview.append(dict(change))
            waiting.append(change)
            if len(waiting) == BATCH_ROWS:
                self.add(waiting)
                waiting = []
        self.add(waiting)
        self._note_repeats(table)
        self.readings.append(table.reading(good, bad, first_bad, preview))

    def _note_repeats(self, table: Table) -> None:
        file = len(self.readings)
        items, rows = self._workspace.row(
            f"""SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM {self._table}
            WHERE file = {file} GROUP BY item_id HAVING n > 1)"""
        )
        if items:
            genres = ", but genres add up" if file in self._genre_per_row else ""
            table.notes.append(
                f"Merged {rows:,} rows that repeat an id into {counted(items, 'item')}. "
                f"The later row wins{genres}."
            )


@contextmanager
def read_items(paths: Sequence[Path], options: ReadOptions = NO_OPTIONS) -> Iterator[ItemFiles]:
    """An empty cell or a null is an omitted field; columns that feed no field are attributes."""
    with open_workspace() as workspace:
        schema = ITEMS.choosing(options.columns)
        items = ItemFiles(workspace)
        files = [file for path in paths for file in unpack(path, workspace)]
        for file in files:
            with blaming(file.name):
                items.read(open_table(file, schema, workspace, options), schema)
        yield items


def _agree(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """A row that changes more than the genre is a correction, not one more genre."""
    fields = {"title", "year", "description"} & earlier.keys() & later.keys()
    return all(earlier[field] == later[field] for field in fields)


def _overlaid(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    if "attributes" in earlier:
        later["attributes"] = earlier["attributes"] | later.get("attributes", {})
    return earlier | later
