"""Tables whose rows are made in Python, from a file that is not laid out as one row a line."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice

import pyarrow as pa

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells, layout
from tastemap.files.fields import Schema
from tastemap.files.quoting import file_uses_quotes
from tastemap.files.table import Table
from tastemap.files.text import TextFile

BATCH_CELLS = 200_000

Line = tuple[int, list[str]]  # where a person finds it, and its cells up to the last filled one
Row = tuple[int | str | None, ...]  # the place, why the row is bad or None, then the cells


def trimmed(records: Iterable[layout.Record], by_row: bool) -> Iterator[Line]:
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


class UnpivotedTable(ReshapedTable):
    """Separated text or a sheet in which each line stands for several rows."""

    flaw = "flaw"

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
            yield from trimmed(records if file.sheet else _closed(records), bool(file.sheet))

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
