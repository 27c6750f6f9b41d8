"""Files of items, checked whole and then handed over in batches, each item once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from tastemap.files.archives import unpack
from tastemap.files.formats import open_table
from tastemap.files.item_fields import ITEMS
from tastemap.files.item_rows import item_changes
from tastemap.files.options import NO_OPTIONS, PREVIEW_ROWS, PROBLEMS_SHOWN, Reading, ReadOptions
from tastemap.files.table import Table
from tastemap.files.workspace import Workspace, blaming, open_workspace
from tastemap.inputs import ItemChange

BATCH_ROWS = 5_000


class ItemFiles:
    """Items in the order of their first rows. A later row for an item is laid over the earlier."""

    def __init__(self, workspace: Workspace) -> None:
        self.readings: list[Reading] = []
        self._workspace = workspace
        self._table = workspace.store("SELECT '' AS item_id, ''::BLOB AS change LIMIT 0")

    def __len__(self) -> int:
        return int(self._workspace.row(f"SELECT count(DISTINCT item_id) FROM {self._table}")[0])

    def batches(self) -> Iterator[list[ItemChange]]:
        query = f"""SELECT item_id, change FROM {self._table}
            JOIN (SELECT item_id, min(rowid) AS first FROM {self._table} GROUP BY item_id)
            USING (item_id) ORDER BY first, {self._table}.rowid"""
        batch: dict[str, Any] = {}
        for rows in self._workspace.stream(query, BATCH_ROWS):
            for item_id, change in rows:
                if item_id not in batch and len(batch) == BATCH_ROWS:
                    yield list(batch.values())
                    batch = {}
                batch[item_id] = _overlaid(batch.get(item_id, {}), orjson.loads(change))
        if batch:
            yield list(batch.values())

    def add(self, changes: Iterable[ItemChange]) -> None:
        rows = [(change["item_id"], orjson.dumps(change)) for change in changes]
        if rows:
            table = pa.table(list(zip(*rows, strict=True)), names=["item_id", "change"])
            self._workspace.db.from_arrow(table).insert_into(self._table)

    def read(self, table: Table, changes: Iterable[tuple[int, ItemChange | str]]) -> None:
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
            good += 1
            if good <= PREVIEW_ROWS:
                preview.append(dict(change))
            waiting.append(change)
            if len(waiting) == BATCH_ROWS:
                self.add(waiting)
                waiting = []
        self.add(waiting)
        self.readings.append(table.reading(good, bad, first_bad, preview))


@contextmanager
def read_items(paths: Sequence[Path], options: ReadOptions = NO_OPTIONS) -> Iterator[ItemFiles]:
    """An empty cell or a null is an omitted field; columns that feed no field are attributes."""
    with open_workspace() as workspace:
        schema = ITEMS.choosing(options.columns)
        items = ItemFiles(workspace)
        files = [file for path in paths for file in unpack(path, workspace)]
        for file in files:
            with blaming(file.name):
                table = open_table(file, schema, workspace, options)
                items.read(table, item_changes(table, schema))
        yield items


def _overlaid(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    if "attributes" in earlier:
        later["attributes"] = earlier["attributes"] | later.get("attributes", {})
    return earlier | later
