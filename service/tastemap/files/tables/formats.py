"""Opens a file as the table its content shows it to be."""

import re
from dataclasses import replace

from tastemap.errors import InputError
from tastemap.files.archives import Unpacked
from tastemap.files.fields import Schema
from tastemap.files.options import ReadOptions
from tastemap.files.tables.basket_layout import Baskets
from tastemap.files.tables.baskets import BasketTable
from tastemap.files.tables.delimited import DelimitedTable
from tastemap.files.tables.grid_layout import Grid
from tastemap.files.tables.grids import GridTable
from tastemap.files.tables.layout import best_layout
from tastemap.files.tables.shapes import find_shape
from tastemap.files.tables.sheets import SheetTable, chosen_sheet
from tastemap.files.tables.table import Table
from tastemap.files.tables.text import TextFile
from tastemap.files.tables.typed import JsonTable, ParquetTable, is_json
from tastemap.files.workspace import Workspace

# A declaration or a tag, but not a heading such as the first of `<user>,<item>`.
_MARKUP = re.compile(r"\s*<(\?xml|!|[^\W\d][\w:.-]*(\s[^<>]*)?>(?![,;|:\t]))", re.I)


def open_table(file: Unpacked, schema: Schema, workspace: Workspace, options: ReadOptions) -> Table:
    if file.workbook:
        options = replace(options, delimiter=",")
        sheet = chosen_sheet(file.path, schema, workspace, options)
        return _separated(file.name, sheet, schema, workspace, options)
    if file.name.lower().endswith(".jsonl") and not file.path.stat().st_size:
        return Table(file.name, workspace, options)  # how JSON Lines says "no rows"
    with file.path.open("rb") as start:
        if start.read(5) in (b"PAR1\x15", b"PAR1\x19"):  # a row may start with the letters alone
            _refuse_shape(options)
            return ParquetTable(file.name, file.path, workspace, options)
    text = TextFile(file.path, options.encoding)
    if _MARKUP.match(text.head[:4096]) and ("</" in text.head or "/>" in text.head):
        raise InputError("it is XML or HTML, which is not read; save it as CSV, JSON or xlsx")
    if is_json(file.name, text):
        _refuse_shape(options)
        return JsonTable(file.name, text, schema, workspace, options)
    return _separated(file.name, text, schema, workspace, options)


def _separated(
    name: str, file: TextFile, schema: Schema, workspace: Workspace, options: ReadOptions
) -> Table:
    layout = best_layout(file.first_lines, schema, options)
    shape = find_shape(file, layout, schema, options)
    if isinstance(shape, Grid):
        return GridTable(name, file, shape, workspace, options)
    if isinstance(shape, Baskets):
        return BasketTable(name, file, shape, workspace, options)
    return (SheetTable if file.sheet else DelimitedTable)(name, file, layout, workspace, options)


def _refuse_shape(options: ReadOptions) -> None:
    if options.shape not in (None, "rows"):
        raise InputError(f"--shape {options.shape} is for separated text and workbooks")
