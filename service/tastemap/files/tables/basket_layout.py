"""Finds one basket a line in a file's first lines: an item a cell, or all listed in one."""

import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.fields import squash
from tastemap.files.tables.grid_layout import kind_of
from tastemap.files.tables.layout import HEADER_WITHIN_ROWS, records
from tastemap.files.tables.reshaped import AS_ROWS, OWNERS, Head, hold_ids, numbered_from
from tastemap.files.times import looks_like_time

LIST_NAME = re.compile(
    r"(item|product|sku|article)(s|ids|names|list)(bought|purchased)?|basket|cart"
)
LIST_SEPARATORS = "|;,\n"  # within one cell; the first that the file's lists hold
FILLERS = {"", "nan", "null", "none", "na", "n/a"}  # as data frames fill up short lines

_REMARK = re.compile(r"# |// |(exported|generated|source|date)\b[\w ]*: ", re.I)  # above the data
_SINGLE_QUOTED = re.compile(r"(^|, ?)'([^']*)'(?=,|$)")


class Baskets(NamedTuple):
    separator: str
    start: int  # the place of the first basket
    header: list[str] | None
    fields: Mapping[str, int]  # the columns that are about the whole basket
    items: slice
    list_separator: str | None  # where one cell lists several items


def listed(cell: str, separator: str) -> list[str]:
    """`milk, bread`, or `['milk', 'bread']` as a program prints it."""
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        cell = _SINGLE_QUOTED.sub(r'\1"\2"', cell[1:-1])
    parts = cell.split("\n")
    if separator != "\n":
        parts = [part for record in records(parts, separator, True) for part in record.cells]
    return list(filter(None, map(cells.tidy, parts)))


def list_separator(texts: Sequence[str]) -> str | None:
    """What splits these cells into names that recur among them, unlike the parts of a title."""
    distinct = set(texts)
    for mark in LIST_SEPARATORS:
        parts = [part for text in distinct for part in listed(text, mark)]
        common = sum(mark in text for text in distinct) * 4 > len(distinct)
        if common and len(set(parts)) < len(parts):
            return mark
    return None


def mixes_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Whether names turn up in several columns, as items do and users do not."""
    placed = {(cell, i) for row in rows for i, cell in enumerate(row) if kind_of(cell) == "text"}
    names = {cell for cell, _ in placed}
    return len(placed) - len(names) > len(names) // 20


def find_baskets(head: Head) -> Baskets | None:
    tops = (i for i, row in enumerate(head.rows[:HEADER_WITHIN_ROWS]) if _is_header(head, row))
    top = next(tops, 0 if head.options.header else None)
    return _headerless(head) if top is None or head.options.header is False else _headed(head, top)


def _is_header(head: Head, row: Sequence[str]) -> bool:
    if (first := numbered_from(row)) is not None:
        repeated = any({*other} & {*row[first:]} for other in head.rows if other != row)
        return head.field(row[first].rstrip("0123456789")) == "item_id" and not repeated
    owned = any(head.field(name) in OWNERS for name in row) or [row] == head.rows[:1] == [row[:1]]
    return owned and any(LIST_NAME.fullmatch(squash(name)) for name in row)


def _headed(head: Head, top: int) -> Baskets | None:
    header, body, asked = head.rows[top], head.rows[top + 1 :], bool(head.options.shape)
    fields, numbered = head.chosen(header), numbered_from(header)
    lists = [i for i, name in enumerate(header) if LIST_NAME.fullmatch(squash(name))]
    if numbered is None and not lists and not asked:
        return None
    unnamed = [i for i, name in enumerate(header) if head.field(name) in (None, "item_id")]
    free = [i for i in unnamed if i not in fields.values()]
    first = next(
        i for i in (fields.pop("item_id", None), numbered, *lists, *free, 0) if i is not None
    )
    items = slice(first, first + 1 if first in lists and first < len(header) - 1 else None)
    for i, name in enumerate(header):
        taken = i in range(len(header))[items] or i in fields.values()
        field = None if taken else head.field(name)
        if field in (*OWNERS, "occurred_at", "type") and field not in head.schema.chosen:
            fields.setdefault(field, i)

    separator = None
    if numbered is None and all(len(row[items]) <= 1 for row in body):
        texts = [row[first] for row in body if len(row) > first]
        separator = next((m for m in LIST_SEPARATORS if any(m in text for text in texts)), None)
        if not (separator or asked):
            return None
        if not (asked or fields.keys() <= {"order_id"} or list_separator(texts)):
            raise _doubt(head, f"{cells.shown(header[first])} may list several items a cell")
    return Baskets(head.separator, head.lines[top][0] + 1, header, fields, items, separator)


def _headerless(head: Head) -> Baskets | None:
    lines = [*dropwhile(lambda line: _REMARK.match(line[1][0]), head.lines)] or head.lines
    # A lone cell is a basket too, unless an empty line sets it apart as a title.
    titled = len(lines[0][1]) == 1 and [n for n, _ in lines[1:2]] > [lines[0][0] + 1]
    rows = [[cell for cell in row if cell.lower() not in FILLERS] for _, row in lines[titled:]]
    rows = [row for row in rows if row]
    fields = head.chosen(None)
    first = fields.pop("item_id", max(fields.values(), default=-1) + 1)
    separator = None
    if max(map(len, rows), default=0) <= max(2, first + 1):
        separator = list_separator([row[-1] for row in rows])
    if separator:
        rows = [[*row[:-1], *listed(row[-1], separator)] for row in rows]
    if not head.options.shape and not _are_baskets(head, rows, listing=bool(separator)):
        return None
    if not head.schema.chosen and head.takes_orders and _has_leading_ids(rows):
        raise InputError(
            f"it has one basket a line, but column 1 ({cells.shown(rows[0][0])}) may not be an "
            "item; pass --shape baskets with --column order_id=1, --column user_id=1 or "
            "--column item_id=1"
        )
    start = lines[titled][0]
    return Baskets(head.separator, start, None, fields, slice(first, None), separator)


def _are_baskets(head: Head, rows: Sequence[list[str]], listing: bool) -> bool:
    """Raises where they may be."""
    widths, every = {len(row) for row in rows}, [cell for row in rows for cell in row]
    if max(widths, default=0) < 2 or head.schema.fields_in(rows[0]) - {"type"}:
        return False
    later = [cell for row in rows for cell in row[2:]]
    if sum(kind_of(cell) != "text" or looks_like_time(cell) for cell in later) * 2 > len(later):
        if len(widths) == 1 or not all(cell.isdecimal() for cell in every):
            return False  # ratings and times
        sure = len(widths) > 2 and hold_ids(rows)
    else:
        mixed = mixes_columns(rows)
        if len(widths) == 1 and not mixed:
            return False
        words = head.separator == " " and not all(re.search(r"\d", cell) for cell in every)
        sure = (mixed or listing) and len(widths) > 1 and not words
    if not sure:
        raise _doubt(head, "it may have one basket a line")
    return True


def _has_leading_ids(rows: Sequence[list[str]]) -> bool:
    """Whether every line starts with something that is never among the items."""
    if len(rows) < 2 or min(map(len, rows)) < 2:
        return False
    firsts = [row[0] for row in rows]
    counts_up = len(rows) > 2 and firsts == [str(n + (firsts[0] != "0")) for n in range(len(rows))]
    return counts_up or {*firsts}.isdisjoint(cell for row in rows for cell in row[1:])


def _doubt(head: Head, cause: str) -> InputError:
    command = "" if head.takes_orders else " to `tastemap import interactions`"
    return InputError(f"{cause}; pass --shape baskets{command} if so, {AS_ROWS}")
