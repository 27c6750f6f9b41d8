"""Finds the table in the first lines of a text file: its separator, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import is_nothing, is_number, shown, tidy
from tastemap.files.fields import Schema
from tastemap.files.options import ReadOptions
from tastemap.files.tables.quoting import uses_quotes

SEPARATORS = {"::": "::", "tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
"""By name. Where two fit equally well, the earlier is less likely to be part of a value."""

HEADER_WITHIN_ROWS = 50
_STAND_IN = "\x1f"  # the csv module takes one character as a separator
_SPARE_SPACES = re.compile(r'("[^"\n]*")|^ +| +$| +(?= )', re.MULTILINE)

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))


class Record(NamedTuple):
    first_line: int  # from 1
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    header: list[str] | None
    width: int
    lines_above: int  # before the first row of data, the header included
    sample: list[list[str]]
    recognised: int  # fields that the header names
    regularity: float  # share of the rows that have `width` cells


def separator_name(separator: str) -> str:
    return next((name for name, mark in SEPARATORS.items() if mark == separator), separator)


def unpadded(text: str, separator: str) -> str:
    """Lines without the spaces that line their columns up, where those would mislead a parser."""
    if separator == " ":
        padded = "  " in text or " \n" in text or "\n " in text or text != text.strip(" ")
        return _SPARE_SPACES.sub(r"\1", text) if padded else text
    if '"' in text and '  "' in text:
        edge = re.escape(separator)
        return re.sub(rf'(?m)(^|{edge}) *("(?:[^"]++|"")*+") *(?={edge}|$)', r"\1\2", text)
    return text


def records(lines: Iterable[str], separator: str, quoted: bool) -> Iterator[Record]:
    if len(separator) > 1:
        lines = (line.replace(separator, _STAND_IN) for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator if len(separator) == 1 else _STAND_IN,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=separator != " ",
    )
    while True:
        first_line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:  # a cell past the length limit
            cells = []
        yield Record(first_line, reader.line_num, cells)


def separators_for(lines: Sequence[str], options: ReadOptions) -> tuple[list[str], Sequence[str]]:
    """Those that the file may have, and its lines without one that only names the separator."""
    separators = list(SEPARATORS.values())
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):  # a line for Excel
        separators, lines = [hint[1]], ["\n", *lines[1:]]
    if options.delimiter:
        separators = [{**SEPARATORS, "\\t": "\t"}.get(options.delimiter, options.delimiter)]
        if len(separators[0].encode()) > 4 or set(separators[0]) & set('"\r\n\0'):
            raise InputError(f"--delimiter {shown(options.delimiter)} cannot separate cells")
    return separators, lines


def best_layout(lines: Sequence[str], schema: Schema, options: ReadOptions) -> Layout:
    separators, lines = separators_for(lines, options)
    if len(separators) > 1 and schema.fields_in(lines[:1]) == set(schema.required):
        separators.remove(" ")  # "Item ID" heads one column
    return max(
        (_layout(lines, separator, schema, options.header) for separator in separators),
        key=lambda layout: (
            layout.width > 1 and layout.regularity >= 0.5,
            layout.recognised,
            layout.separator != " ",
            layout.width > 1 and layout.regularity,
        ),
    )


def _layout(lines: Sequence[str], separator: str, schema: Schema, header: bool | None) -> Layout:
    if separator == " ":
        lines = [unpadded(line, separator) for line in lines]
    quoted = uses_quotes("".join(lines).encode(), separator)
    rows = [record for record in records(lines, separator, quoted) if record.filled]
    if not rows:
        return Layout(separator, quoted, None, 0, 0, [], 0, 0)

    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    # A lone cell above a wider table is its title.
    top = next((i for i, row in enumerate(rows) if row.filled > 1), 0) if usual > 1 else 0
    recognised, start = 0, top
    for i, row in enumerate(rows[top:HEADER_WITHIN_ROWS] if header is not False else (), top):
        named = len(schema.fields_in(row.cells))
        # Familiar words further down, or beside a number, are more likely values.
        opens_table = all(above.filled < row.filled for above in rows[:i])
        signs = (named > 1) + opens_table + (not _has_number(row.cells))
        if named > recognised and signs >= 2:
            recognised, start = named, i
            if named == row.filled == usual:
                break

    if recognised or header:
        names, body = [tidy(cell) for cell in rows[start].cells], rows[start + 1 :]
        if body and all(len(row.cells) < len(names) for row in body) and not names[-1]:
            names.pop()  # only the header ends in a separator
        width, lines_above = len(names), rows[start].last_line
    else:
        names, body, width, lines_above = None, rows[top:], usual, rows[top].first_line - 1
    sample = [[tidy(cell) for cell in row.cells[:width]] for row in body if _fits(row, width)]
    regularity = (len(sample) + 0.5) / (len(body) + 0.5)
    return Layout(separator, quoted, names, width, lines_above, sample, recognised, regularity)


def _fits(record: Record, width: int) -> bool:
    return len(record.cells) >= width and not any(record.cells[width:])


def _has_number(cells: Iterable[str]) -> bool:
    return any(map(is_number, cells))


def refuse_possible_header(sample: Sequence[Sequence[str]]) -> None:
    """A first row of unfamiliar words must not become a user and an item."""
    if not sample:
        return
    first, *rest = sample
    recurs = any(row[i] == cell for row in rest for i, cell in enumerate(first) if cell)
    has_digit = any(re.search(r"\d", cell) for cell in first)
    words_over_numbers = any(
        cell.isalpha() and not is_nothing(cell) and rest and all(is_number(r[i]) for r in rest)
        for i, cell in enumerate(first)
    )
    if not _has_number(first) and (words_over_numbers or not (recurs or has_digit)):
        raise InputError(
            f"the first row ({', '.join(map(shown, first[:8]))}) may be a header with unfamiliar "
            "names; pass --header and say which column is which with --column FIELD=NAME, "
            "or pass --no-header if it is data"
        )
