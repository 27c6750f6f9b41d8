"""Opens a file as the table its content shows it to be."""

from dataclasses import replace

from tastemap.errors import InputError
from tastemap.files.archives import Unpacked
from tastemap.files.baskets import Baskets, BasketTable
from tastemap.files.delimited import DelimitedTable
from tastemap.files.feeds import FeedTable, is_markup
from tastemap.files.fields import Schema
from tastemap.files.grids import Grid, GridTable
from tastemap.files.layout import best_layout
from tastemap.files.options import ReadOptions
from tastemap.files.shapes import find_shape
from tastemap.files.sheets import SheetTable, chosen_sheet
from tastemap.files.table import Table
from tastemap.files.text import TextFile
from tastemap.files.typed import JsonTable, ParquetTable, is_json
from tastemap.files.workspace import Workspace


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
    if is_markup(text):
        return FeedTable(file.name, text, schema, workspace, options)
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
