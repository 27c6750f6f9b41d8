"""Files of ratings, checked whole and then handed over in sorted batches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastemap.errors import InputError
from tastemap.files.archives import Unpacked, unpack
from tastemap.files.fields import PAIRS, RATINGS, Schema
from tastemap.files.options import NO_OPTIONS, Reading, ReadOptions
from tastemap.files.rating_rows import CheckedRows, check_rows
from tastemap.files.tables.formats import open_table
from tastemap.files.workspace import Workspace, blaming, open_workspace
from tastemap.records import NO_TIME, Ratings, RatingSource, winning_rows
from tastemap.wording import counted

BATCH_ROWS = 250_000

Block = list[NDArray[Any]]  # pairs (user and item in one number), values, times, positions


@dataclass(frozen=True, kw_only=True)
class RatingFiles(RatingSource):
    readings: list[Reading]


def _spooled(spool: Path, sizes: Sequence[int]) -> Iterator[Ratings]:
    with spool.open("rb") as file:
        for size in sizes:
            pairs, values, times = np.fromfile(file, np.int64, 3 * size).reshape(3, size)
            users, items = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
            yield Ratings(users, items, values.view(np.float64), times)


@contextmanager
def read_ratings(paths: Sequence[Path], options: ReadOptions = NO_OPTIONS) -> Iterator[RatingFiles]:
    """Of a user's rows for one item, one with a rating wins, then the latest, then the last."""
    with open_workspace() as workspace:
        files = [file for path in paths for file in unpack(path, workspace)]
        ratings = gather_ratings(files, workspace, options)
        workspace.db.close()  # its memory is better spent on whoever takes the batches
        yield ratings


def read_pairs(
    path: Path, options: ReadOptions = NO_OPTIONS
) -> Iterator[tuple[list[str], list[str]]]:
    """Batches of user ids and item ids: every row, in the file's order."""
    with open_workspace() as workspace:
        for rows in _check(unpack(path, workspace), PAIRS, workspace, options):
            query = f"SELECT user_id, item_id FROM ({rows.query}) ORDER BY position"
            for batch in workspace.db.sql(query).to_arrow_reader(BATCH_ROWS):
                yield batch["user_id"].to_pylist(), batch["item_id"].to_pylist()


def gather_ratings(
    files: Sequence[Unpacked], workspace: Workspace, options: ReadOptions
) -> RatingFiles:
    checked = _check(files, RATINGS, workspace, options)
    with blaming(files[0].name):
        users, user_ids = _numbered("user_id", checked, workspace)
        items, item_ids = _numbered("item_id", checked, workspace)
        rows = (
            f"""SELECT (users.number << 32) + items.number AS pair, coalesce(rating, 'NaN'),
                coalesce(rated_at, {NO_TIME})::BIGINT, position + {number << 40}::BIGINT
            FROM ({file.query}) JOIN {users} AS users USING (user_id)
                JOIN {items} AS items USING (item_id)"""
            for number, file in enumerate(checked)
        )
        ordered = workspace.db.sql(f"{workspace.joined(list(rows))} ORDER BY pair")
        blocks = (
            [column.to_numpy() for column in batch.columns]
            for batch in ordered.to_arrow_reader(BATCH_ROWS)
        )
        spool, sizes = workspace.new_path(), []
        with spool.open("wb") as file:
            for pairs, values, times, _ in _winners(blocks):
                file.writelines([pairs.data, values.data, times.data])
                sizes.append(len(pairs))
    readings, local_times = [file.reading for file in checked], any(f.local_times for f in checked)
    if merged := sum(reading.rows for reading in readings) - sum(sizes):
        readings[-1].notes.append(
            f"Merged {counted(merged, 'row')} into others of the same user and item"
            f"{', over all the files' if len(readings) > 1 else ''}: "
            "one with a rating wins, then the latest, then the last."
        )
    return RatingFiles(
        user_ids,
        item_ids,
        sum(sizes),
        partial(_spooled, spool, sizes),
        local_times,
        readings=readings,
    )


def _check(
    files: Sequence[Unpacked], schema: Schema, workspace: Workspace, options: ReadOptions
) -> list[CheckedRows]:
    if not files:
        raise InputError("no file was given")
    schema = schema.choosing(options.columns)
    checked = []
    for file in files:
        with blaming(file.name):
            checked.append(check_rows(open_table(file, schema, workspace, options), schema))
    return checked


def _numbered(
    field: str, checked: Sequence[CheckedRows], workspace: Workspace
) -> tuple[str, list[str]]:
    """A table that numbers the distinct ids in code point order, and the ids in that order."""
    ids = " UNION ALL ".join(file.ids[field] for file in checked)
    table = workspace.store(
        f"""SELECT {field}, row_number() OVER (ORDER BY {field}) - 1 AS number
        FROM (SELECT DISTINCT * FROM ({ids}) AS ids({field})) ORDER BY number"""
    )
    return table, workspace.db.sql(f"SELECT {field} FROM {table}").to_arrow_table()[0].to_pylist()


def _winners(blocks: Iterable[Block]) -> Iterator[Block]:
    """One rating per pair, from blocks sorted by pair.

    Ties are settled here because DuckDB sorts by one number much faster than by four.
    """
    held: Block = []  # a block's last pair may go on in the next
    for block in blocks:
        if held:
            block = [np.append(old[-1], new) for old, new in zip(held, block, strict=True)]
            if len(held[0]) > 1:
                yield [column[:-1] for column in held]
        wins = winning_rows(*block)
        held = block if wins.all() else [column[wins] for column in block]
    if held:
        yield held
