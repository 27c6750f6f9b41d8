"""The sheets of a workbook."""

import csv
import fnmatch
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import shown
from tastemap.files.fields import Schema
from tastemap.files.options import ReadOptions
from tastemap.files.tables import layout as layouts
from tastemap.files.tables.delimited import DelimitedTable
from tastemap.files.tables.layout import Layout
from tastemap.files.tables.text import TextFile
from tastemap.files.workspace import Workspace

_LAST_CELL = re.compile(r'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')


class SheetTable(DelimitedTable):
    """A sheet goes the way of a CSV file, as it has the same titles, blank rows and typing."""

    unit = "row"

    def __init__(
        self, name: str, file: TextFile, layout: Layout, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, file, layout, workspace, options)
        self.facts = {"format": "workbook", "sheet": file.sheet, "header": self.facts["header"]}
        above = layouts.records(file.first_lines[: self.layout.lines_above], ",", quoted=True)
        self.rows_above = len(list(above))

    def places(self, rows: Sequence[int]) -> list[int]:
        return [self.rows_above + row + 1 for row in rows]


def chosen_sheet(
    path: Path, schema: Schema, workspace: Workspace, options: ReadOptions
) -> TextFile:
    """The one sheet to read, as CSV."""
    sheets = _sheets_as_text(path, options.sheet, workspace)
    named = [
        file
        for file in sheets
        if layouts.best_layout(file.first_lines, schema, options).recognised >= len(schema.required)
    ]
    if len(candidates := named or sheets) > 1:
        titles = ", ".join(shown(file.sheet) for file in candidates)
        raise InputError(f"it has several sheets ({titles}); choose one with --sheet")
    return candidates[0]


def _sheets_as_text(path: Path, chosen: str | None, workspace: Workspace) -> list[TextFile]:
    """The chosen sheet, or else every visible one that holds anything."""
    sheets = []
    try:
        _refuse_vast_sheets(path)
        with path.open("rb") as packed, CalamineWorkbook.from_filelike(packed) as book:
            if chosen is not None and chosen not in book.sheet_names:
                titles = ", ".join(map(shown, book.sheet_names))
                raise InputError(f"--sheet {shown(chosen)} is not among its sheets: {titles}")
            visible = [
                s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            ]
            for title in visible if chosen is None else [chosen]:
                sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                if any(str(cell).strip() for row in rows for cell in row):
                    copy = workspace.new_path()
                    with copy.open("w", encoding="utf-8", newline="") as file:
                        csv.writer(file).writerows(map(_cell_text, row) for row in rows)
                    sheets.append(TextFile(copy, "utf-8", title))
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"the workbook cannot be read ({error})") from error
    if not sheets:
        raise InputError("it is empty")
    return sheets


def _refuse_vast_sheets(path: Path) -> None:
    """A sheet is loaded whole, empty cells too, so one stray far cell can fill the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        for name in fnmatch.filter(book.namelist(), "xl/worksheets/*.xml"):
            with book.open(name) as sheet:
                corner = _LAST_CELL.search(sheet.read(4096).decode(errors="replace"))
            if corner:
                width = sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                if width * int(corner[2]) > limits.SHEET_CELLS:
                    raise InputError(
                        f"a sheet reaches to cell {corner[1]}{corner[2]}, past the limit of "
                        f"{limits.SHEET_CELLS:,} cells; delete stray cells or save it as CSV"
                    )


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Past 15 digits a spreadsheet has lost the rest, and says so by showing an exponent.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return cell.value if isinstance(cell, CellError) else str(cell)
