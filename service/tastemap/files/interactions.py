"""Files of interactions, checked whole and then handed over in batches, sorted by person."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.archives import Unpacked, unpack
from tastemap.files.fields import INTERACTIONS
from tastemap.files.interaction_fields import NULLS
from tastemap.files.interaction_rows import CheckedInteractions, check_interactions
from tastemap.files.options import NO_OPTIONS, Reading, ReadOptions
from tastemap.files.tables.formats import open_table
from tastemap.files.workspace import Workspace, blaming, open_workspace
from tastemap.interactions import InteractionSource
from tastemap.records import NO_TIME

BATCH_ROWS = 250_000
POSITION_BITS = 32  # of the sort key; the person has the rest

BATCH = pa.schema(
    {
        "person": pa.int32(),
        "item": pa.int32(),
        "type": pa.string(),
        "quantity": pa.float64(),
        "order_id": pa.string(),
        "value": pa.float64(),
        "occurred_at": pa.int64(),
        "event_id": pa.string(),
        "file": pa.int32(),
    }
)
# Users, guests' orders and visitors are kinds 0, 1 and 2.
_KIND = "CASE WHEN user_id NOT NULL THEN 0 WHEN visitor_id IS NULL THEN 1 ELSE 2 END::TINYINT"
_PERSON = "coalesce(user_id, visitor_id, order_id)"


@dataclass(frozen=True, kw_only=True)
class InteractionFiles(InteractionSource):
    readings: list[Reading]


@contextmanager
def read_interactions(
    paths: Sequence[Path], options: ReadOptions = NO_OPTIONS
) -> Iterator[InteractionFiles]:
    """Every row is kept, repeats too. A reading's notes say which were left out, and why."""
    with open_workspace() as workspace:
        files = [file for path in paths for file in unpack(path, workspace)]
        if not files:
            raise InputError("no file was given")
        interactions = _gather(files, workspace, options)
        workspace.db.close()  # its memory is better spent on whoever takes the batches
        yield interactions


def _gather(
    files: Sequence[Unpacked], workspace: Workspace, options: ReadOptions
) -> InteractionFiles:
    # Every join here has the file on its left. DuckDB's estimates would hold that in memory.
    workspace.db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
    schema = INTERACTIONS.choosing(options.columns)
    checked: dict[int, CheckedInteractions] = {}
    readings = []
    for number, file in enumerate(files):
        with blaming(file.name):
            if (table := open_table(file, schema, workspace, options)).width:
                checked[number] = check_interactions(table, schema)
            readings.append(checked[number].reading if table.width else table.reading(0, 0, [], []))
    if not checked:
        return InteractionFiles([], [], [], [], 0, tuple, readings=readings)

    with blaming(files[0].name):
        queries = [file.query for file in checked.values()]
        people = _numbered(workspace, _union(f"DISTINCT {_KIND} AS kind, {_PERSON} AS id", queries))
        named = workspace.store(
            _union("item_id, title, count(*) AS lines", queries, "GROUP BY ALL")
        )
        items = _numbered(workspace, f"SELECT 0 AS kind, item_id AS id FROM {named}")
        starts = accumulate((file.length for file in checked.values()), initial=0)
        rows = workspace.joined(
            [
                f"""SELECT (people.number << {POSITION_BITS}) + position + {start} AS key,
                    items.number::INTEGER AS item, type, quantity, order_id, value,
                    coalesce(occurred_at, {NO_TIME})::BIGINT AS occurred_at, event_id,
                    {number} AS file
                FROM ({file.query}) JOIN {items} AS items ON items.id = item_id
                    JOIN {people} AS people ON people.id = {_PERSON} AND people.kind = {_KIND}"""
                for (number, file), start in zip(checked.items(), starts, strict=False)
            ]
        )
        empty = frozenset.intersection(*(file.empty for file in checked.values()))  # not sorted
        columns = (f"NULL AS {name}" if name in empty else name for name in BATCH.names[1:])
        ordered = workspace.db.sql(
            f"""SELECT (key >> {POSITION_BITS})::INTEGER AS person, {", ".join(columns)}
            FROM (FROM ({rows}) ORDER BY key)"""
        )
        spool = workspace.new_path()
        with pa.ipc.new_stream(str(spool), BATCH) as writer:
            for batch in ordered.to_arrow_reader(BATCH_ROWS):
                writer.write_batch(batch.cast(BATCH))
        users, guests, visitors = (_ids(workspace, people, kind) for kind in range(3))
        return InteractionFiles(
            users,
            guests,
            visitors,
            _ids(workspace, items, 0),
            sum(reading.rows for reading in readings),
            partial(_spooled, spool),
            any(file.local_times for file in checked.values()),
            _titles(workspace, named),
            readings=readings,
        )


def _union(columns: str, queries: Iterable[str], ending: str = "") -> str:
    return " UNION ALL ".join(f"(SELECT {columns} FROM ({query}) {ending})" for query in queries)


def _numbered(workspace: Workspace, ids: str) -> str:
    """A table that numbers the distinct ids by kind, and then in code point order."""
    return workspace.store(
        f"""SELECT *, row_number() OVER (ORDER BY kind, id) - 1 AS number
        FROM (SELECT DISTINCT * FROM ({ids})) ORDER BY number"""
    )


def _ids(workspace: Workspace, numbered: str, kind: int) -> list[str]:
    ids = workspace.db.sql(f"SELECT id FROM {numbered} WHERE kind = {kind}").to_arrow_table()
    return list(ids[0].to_pylist())


def _titles(workspace: Workspace, named: str) -> dict[str, str]:
    """Each item's commonest usable title."""
    titles: dict[str, str] = {}
    query = f"""SELECT item_id, title FROM {named} WHERE regexp_matches(title, '[\\pL\\pN]')
        GROUP BY ALL ORDER BY sum(lines) DESC, title"""
    for batch in workspace.stream(query):
        for item_id, text in batch:
            if item_id in titles or (title := cells.tidy(text)).lower() in NULLS:
                continue
            if len(title) <= limits.TITLE_CHARACTERS and "\0" not in title:
                titles[item_id] = title
    return titles


def _spooled(spool: Path) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []  # a block's last person may go on in the next
    with pa.OSFile(str(spool)) as file:
        for block in pa.ipc.open_stream(file):
            people = block["person"].to_numpy()
            if cut := int(np.searchsorted(people, people[-1])):
                yield pa.Table.from_batches([*held, block.slice(0, cut)]).combine_chunks()
                held = []
            held.append(block.slice(cut))
    if held:
        yield pa.Table.from_batches(held).combine_chunks()
