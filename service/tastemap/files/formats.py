"""Opens a file as the table its content shows it to be."""

from tastemap.files.archives import Unpacked
from tastemap.files.delimited import DelimitedTable
from tastemap.files.fields import Schema
from tastemap.files.options import ReadOptions
from tastemap.files.sheets import SheetTable
from tastemap.files.table import Table
from tastemap.files.text import TextFile
from tastemap.files.typed import JsonTable, ParquetTable, is_json
from tastemap.files.workspace import Workspace


def open_table(file: Unpacked, schema: Schema, workspace: Workspace, options: ReadOptions) -> Table:
    if file.workbook:
        return SheetTable(file.name, file.path, schema, workspace, options)
    if file.name.lower().endswith(".jsonl") and not file.path.stat().st_size:
        return Table(file.name, workspace, options)  # how JSON Lines says "no rows"
    with file.path.open("rb") as start:
        if start.read(5) in (b"PAR1\x15", b"PAR1\x19"):  # a row may start with the letters alone
            return ParquetTable(file.name, file.path, workspace, options)
    text = TextFile(file.path, options.encoding)
    if is_json(file.name, text):
        return JsonTable(file.name, text, schema, workspace, options)
    return DelimitedTable(file.name, text, schema, workspace, options)
