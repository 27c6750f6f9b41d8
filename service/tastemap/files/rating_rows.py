"""Checks one table of ratings, and that no column it leaves out reverses their meaning."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.columns import activity_columns
from tastemap.files.fields import Schema
from tastemap.files.interaction_fields import bare_number, is_negative_type, status_named
from tastemap.files.options import Reading
from tastemap.files.rows import Checker, Field
from tastemap.files.tables.table import Table


def _flag_as_number(text: str) -> str:
    flag = cells.FLAGS.get(text.strip().lower())
    return text if flag is None else str(int(flag))


FIELDS = {
    "user_id": Field("id"),
    "item_id": Field("id"),
    "rating": Field("number", _flag_as_number, limit=limits.RATING_MAGNITUDE),
    "rated_at": Field("time"),
}
REVERSALS: dict[str, Callable[[str], object]] = {
    "type": is_negative_type,
    "quantity": lambda text: re.match(r"-[\d.,]*[1-9]", bare_number(text) or ""),
    "status": lambda text: status_named(text) == "refunded",
    "payment_status": lambda text: status_named(text) == "refunded",
}
"""The cells of a column left out that make a row the opposite of interest."""

UNUSED = {"type": "types", "quantity": "quantities", "order_id": "orders", "visitor_id": "visitors"}


class CheckedRows(NamedTuple):
    query: str  # the good rows: position, user_id, item_id, rating, rated_at
    reading: Reading
    ids: Mapping[str, str]  # for each id field, a query that gives the good rows' ids
    local_times: bool = False


def check_rows(table: Table, schema: Schema) -> CheckedRows:
    if not table.width:
        query = """SELECT 0 AS position, '' AS user_id, '' AS item_id, 0::DOUBLE AS rating,
            0::BIGINT AS rated_at LIMIT 0"""
        return CheckedRows(query, table.reading(0, 0, [], []), _ids_of(query))

    columns, questions = table.propose(schema)
    table.note_ignored(columns)
    others = activity_columns(schema, table.header, table.sample(), columns)
    _refuse_reversals(table, others)
    checker = Checker(table, FIELDS, columns, questions)
    workspace, rows = table.workspace, checker.rows
    total, bad = workspace.row(f"SELECT count(*), count(problem) FROM ({rows})")
    if unused := [f"{UNUSED[f]} ({table.label(i)})" for f, i in others.items() if f in UNUSED]:
        guests = ", and keep guests' orders" if "order_id" in others else ""
        table.notes.append(
            f"`tastemap import interactions` would also use its {', '.join(unused)}{guests}."
        )
    try:
        reading = checker.reading(rows, total - bad, bad, list(FIELDS))
    except InputError as error:
        raise InputError("\n".join([str(error), *table.notes])) from None

    good = f"SELECT position, {', '.join(FIELDS)} FROM ({rows}) WHERE problem IS NULL"
    ids = _ids_of(good)
    if workspace.row(f"SELECT count(*) FROM {checker.scanned}") == (reading.rows,):
        ids |= {f: f"FROM {checker.distinct[f]}" for f in ids if f not in checker.fixes}
    table.note_positions(columns, ids)
    return CheckedRows(good, reading, ids, checker.has_local_times())


def _ids_of(query: str) -> dict[str, str]:
    return {field: f"SELECT {field} FROM ({query})" for field in ("user_id", "item_id")}


def _refuse_reversals(table: Table, others: Mapping[str, int]) -> None:
    watched = {field: column for field, column in others.items() if field in REVERSALS}
    if not watched:
        return
    lists = ", ".join(f"list(DISTINCT {table.text(column)})" for column in watched.values())
    found = {
        field: f"{table.label(watched[field])} holds {cells.shown(min(opposites))}"
        for field, texts in zip(
            watched, table.workspace.row(f"SELECT {lists} FROM {table.source}"), strict=True
        )
        if (opposites := list(filter(REVERSALS[field], filter(None, texts or ()))))
    }
    if found:
        raise InputError(
            f"{' and '.join(found.values())}, which as a rating would count in the item's favour; "
            "use `tastemap import interactions`, or ignore that on purpose with "
            + " ".join(f"--column {field}=none" for field in found)
        )
