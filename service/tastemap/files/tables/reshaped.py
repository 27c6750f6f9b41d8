"""What grids and baskets share: lines of any length, each of which stands for several rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice

import pyarrow as pa

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.columns import chosen_columns
from tastemap.files.fields import ID_WORDS, Schema, squash
from tastemap.files.options import ReadOptions
from tastemap.files.tables import layout
from tastemap.files.tables.quoting import file_uses_quotes, uses_quotes
from tastemap.files.tables.table import Table
from tastemap.files.tables.text import TextFile

BATCH_CELLS = 200_000
MOST = 0.8  # of a sample; the rest may be mistakes, which are reported by line later
OWNERS = ("user_id", "visitor_id", "order_id")
AS_ROWS = "or --shape rows, with --column FIELD=NAME, if each line is about one item"

_ORDER = re.compile(f"(order|transaction|basket|invoice|receipt){ID_WORDS}?|tid")
_NUMBERED = re.compile(r"(\D*)(\d{1,6})")

Line = tuple[int, list[str]]  # where a person finds it, and its cells up to the last filled one
Row = tuple[int | str | None, ...]  # the place, why the row is bad or None, then the cells


@dataclass(frozen=True)
class Head:
    """A file's first lines, and what the user said about it."""

    separator: str
    lines: list[Line]
    schema: Schema
    options: ReadOptions

    @cached_property
    def rows(self) -> list[list[str]]:
        return [row for _, row in self.lines]

    @property
    def takes_orders(self) -> bool:
        return "order_id" in self.schema.names

    def field(self, heading: str) -> str | None:
        fields = self.schema.fields_in([heading])
        if _ORDER.fullmatch(squash(heading)):
            fields = {"order_id"}
        return next((field for field in self.schema.names if field in fields), None)

    def chosen(self, header: Sequence[str] | None) -> dict[str, int]:
        return chosen_columns(self.schema, header, max(map(len, self.rows)))


def first_lines(file: TextFile, schema: Schema, options: ReadOptions) -> Head:
    """Split by the separator that most lines have, however many times each has it."""
    separators, lines = layout.separators_for(file.first_lines, options)
    text, by_row = "".join(lines).encode(), bool(file.sheet)
    splits = {
        mark: list(_trimmed(layout.records(lines, mark, uses_quotes(text, mark)), by_row))
        for mark in separators
    }

    def fit(mark: str) -> tuple[bool, int, bool]:
        widths = [len(row) for _, row in splits[mark] if len(row) > 1]
        is_common = len(widths) * 5 > len(splits[mark]) and mark != " "
        return is_common, len(widths), len(set(widths)) == 1

    separator = max(separators, key=fit)
    return Head(separator, splits[separator], schema, options)


def numbered_from(header: Sequence[str]) -> int | None:
    """Where headings such as `Item 1, Item 2, …` start, if they run to the end."""
    if not (last := _NUMBERED.fullmatch(header[-1])):
        return None
    count = sum(name.rstrip("0123456789") == last[1] for name in header)
    expected = [f"{last[1]}{int(last[2]) - n}" for n in reversed(range(count))]
    fits = count > 1 and int(last[2]) <= count and list(header[-count:]) == expected
    return len(header) - count if fits else None


def hold_ids(rows: Sequence[Sequence[str]]) -> bool:
    """As a basket's cells do: whole numbers, with no gaps between them and few repeats."""
    whole = all(cell.isdecimal() for row in rows for cell in row)
    return whole and sum(len(set(row)) == len(row) for row in rows) >= MOST * len(rows)


def _trimmed(records: Iterable[layout.Record], by_row: bool) -> Iterator[Line]:
    """The records that hold anything. A sheet is counted `by_row`, and text by line."""
    tidy = lru_cache(2**16)(cells.tidy)
    for number, record in enumerate(records, 1):
        row = [cell and tidy(cell) for cell in record.cells]
        while row and row[-1] in ("", "\x1a"):
            row.pop()
        if row:
            yield number if by_row else record.first_line, row


class ReshapedTable(Table):
    exact = False
    unit = "line"
    flaw = "flaw"

    def fill(self, header: Sequence[str], rows: Iterator[Row]) -> None:
        self.header, self.width = list(header), len(header)
        texts = ["flaw", *(f"c{i}" for i in range(self.width))]
        kinds = pa.schema([("place", pa.int64()), *((name, pa.string()) for name in texts)])
        empty = ", ".join(f"'' AS {name}" for name in texts)
        self.stored = self.workspace.store(f"SELECT 0::BIGINT AS place, {empty} LIMIT 0")
        while batch := list(islice(rows, BATCH_CELLS // len(kinds))):
            columns = [list(column) for column in zip(*batch, strict=True)]
            self.workspace.db.from_arrow(pa.table(columns, schema=kinds)).insert_into(self.stored)
        self.source = self.stored

    def places(self, rows: Sequence[int]) -> list[int]:
        query = f"SELECT place FROM {self.stored} LIMIT 1 OFFSET "
        return [self.workspace.row(f"{query}{row}")[0] for row in rows]

    def lines(self, file: TextFile, separator: str) -> Iterator[Line]:
        self.decimal = None if separator == ";" else "."
        if file.sheet:
            self.unit, self.facts = "row", {"format": "workbook", "sheet": file.sheet}
        else:
            self.facts = {
                "format": "separated text",
                "separator": layout.separator_name(separator),
                "encoding": file.encoding,
            }
        path = self.workspace.new_path()
        file.copy_to(path, edit=partial(layout.unpadded, separator=separator))
        with path.open(encoding="utf-8", errors="surrogateescape") as text:
            checked = (_checked(n, line, file.encoding) for n, line in enumerate(text, 1))
            records = layout.records(checked, separator, file_uses_quotes(path, separator))
            yield from _trimmed(records if file.sheet else _closed(records), bool(file.sheet))

    def assign(self, schema: Schema) -> dict[str, int]:
        """The header is ours, and any --column was about the file's own columns."""
        return {field: column for column, field in enumerate(self.header or ())}


def _checked(number: int, line: str, encoding: str) -> str:
    if len(line) > limits.LINE_CHARACTERS:
        raise InputError(f"line {number} is longer than {limits.LINE_CHARACTERS:,} characters")
    try:
        line.encode()
    except UnicodeError:
        raise InputError(
            f"line {number} is not valid {encoding} (name the encoding with --encoding)"
        ) from None
    return line


def _closed(records: Iterable[layout.Record]) -> Iterator[layout.Record]:
    """An open quote would make one id of the lines after it. Only a heading may be wrapped."""
    for number, record in enumerate(records):
        runs_on = record.last_line > record.first_line or "\n" in "".join(record.cells[-1:])
        if runs_on and (number or not record.cells or record.cells[-1].endswith("\n")):
            raise InputError(f"line {record.first_line} has a quote that is not closed")
        yield record
