"""Tables whose cells are all text: separated values, and the sheets of a workbook."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tastemap.errors import InputError
from tastemap.files import layout as layouts
from tastemap.files.cells import shown
from tastemap.files.columns import Schema
from tastemap.files.options import PROBLEMS_SHOWN, ReadOptions
from tastemap.files.table import Table
from tastemap.files.text import BLOCK, TextFile
from tastemap.files.workspace import Workspace, literal, path_literal

CAUSES = {
    "MISSING COLUMNS": "has fewer than {width} cells",
    "TOO MANY COLUMNS": "has more than {width} cells (a cell with a separator in it needs quotes)",
    "UNQUOTED VALUE": "has a quote that is not closed, or text after a closing quote",
    "INVALID ENCODING": "is not valid {encoding} (name the encoding with --encoding)",
    "LINE SIZE OVER MAXIMUM": f"is longer than {layouts.LINE_CHARACTERS:,} bytes",
}


class DelimitedTable(Table):
    exact = False
    unit = "line"

    def __init__(
        self, name: str, file: TextFile, schema: Schema, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, workspace, options)
        self.layout = layout = layouts.find_layout(file.first_lines, schema, options)
        if not layout.width:
            raise InputError("it is empty")
        self.header, self.width, self.encoding = layout.header, layout.width, file.encoding
        self.decimal = None if layout.separator == ";" else "."
        self.path = workspace.new_path()
        edit = layouts.single_spaced if layout.separator == " " else str
        file.copy_to(self.path, layout.lines_above, edit)

        # Everything is stated: left to sniff, DuckDB misreads title lines and ragged rows.
        self.rejects = workspace.new_name()
        columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(self.width))
        quote = literal('"' if layout.quoted else "")
        self.source = f"""read_csv({path_literal(self.path)}, auto_detect = false, header = false,
            columns = {{{columns}}}, delim = {literal(layout.separator)}, new_line = '\\n',
            quote = {quote}, escape = {quote}, compression = 'none', hive_partitioning = false,
            max_line_size = {layouts.LINE_CHARACTERS}, store_rejects = true,
            rejects_table = '{self.rejects}', rejects_scan = '{self.rejects}_scan')"""
        names = {separator: name for name, separator in layouts.SEPARATORS.items()}
        self.facts = {
            "format": "separated text",
            "separator": names.get(layout.separator, layout.separator),
            "encoding": file.encoding,
            "header": f"{self.unit} {layout.lines_above}" if layout.header else "none",
        }

    def sample(self) -> Sequence[Sequence[str]]:
        return self.layout.sample

    def places(self, rows: Sequence[int]) -> list[int]:
        """DuckDB does not number the lines it accepts, so they are counted when one is bad."""
        if not rows:
            return []
        lines = []
        with self.path.open(encoding="utf-8", errors="replace") as file:
            records = layouts.records(file, self.layout.separator, self.layout.quoted, strict=True)
            accepted = (
                record
                for record in records
                if layouts.fits(record, self.width)
                or (self.width == 1 and not record.cells)  # there, an empty line is a row
            )
            for row, record in zip(range(rows[-1] + 1), accepted, strict=False):
                if row in rows:
                    lines.append(self.layout.lines_above + record.first_line)
        return lines

    def malformed(self) -> tuple[int, list[tuple[int, str]]]:
        blank = literal(self.layout.separator + ' \t\n"\xa0\x1a')
        found = self.workspace.rows(
            f"""SELECT count(*) OVER (), line_byte_position, min(error_type::VARCHAR), min(csv_line)
            FROM {self.rejects} WHERE trim(csv_line, {blank}) != ''
            GROUP BY line_byte_position ORDER BY line_byte_position LIMIT {PROBLEMS_SHOWN}"""
        )
        problems = []
        for _, position, kind, line in found:
            cause = CAUSES.get(kind, "is unreadable").format(**vars(self))
            empty_lines = len(line) - len(line.lstrip("\n"))
            place = self._line_at(position) + empty_lines
            problems.append((place, f"{shown(line.strip())} {cause}"))
        return found[0][0] if found else 0, problems

    def _line_at(self, position: int) -> int:
        line, left = self.layout.lines_above + 1, position - 1
        with self.path.open("rb") as file:
            while left > 0 and (block := file.read(min(left, BLOCK))):
                line, left = line + block.count(b"\n"), left - len(block)
        return line


class SheetTable(DelimitedTable):
    """A sheet goes the way of a CSV file, as it has the same titles, blank rows and typing."""

    unit = "row"

    def __init__(
        self, name: str, path: Path, schema: Schema, workspace: Workspace, options: ReadOptions
    ) -> None:
        options = replace(options, delimiter=",", decimal=options.decimal or ".")
        sheets = _sheets_as_text(path, options.sheet, workspace)
        named = {
            title: file
            for title, file in sheets.items()
            if layouts.best_layout(file.first_lines, schema, options).recognised
            >= len(schema.required)
        }
        if len(candidates := named or sheets) > 1:
            titles = ", ".join(map(shown, candidates))
            raise InputError(f"it has several sheets ({titles}); choose one with --sheet")
        ((title, file),) = candidates.items()
        super().__init__(name, file, schema, workspace, options)
        self.facts = {"format": "workbook", "sheet": title, "header": self.facts["header"]}
        above = layouts.records(file.first_lines[: self.layout.lines_above], ",", quoted=True)
        self.rows_above = len(list(above))

    def places(self, rows: Sequence[int]) -> list[int]:
        return [self.rows_above + row + 1 for row in rows]


def _sheets_as_text(path: Path, chosen: str | None, workspace: Workspace) -> dict[str, TextFile]:
    import python_calamine as calamine

    sheets = {}
    try:
        with path.open("rb") as packed, calamine.CalamineWorkbook.from_filelike(packed) as book:
            if chosen is not None and chosen not in book.sheet_names:
                titles = ", ".join(map(shown, book.sheet_names))
                raise InputError(f"--sheet {shown(chosen)} is not among its sheets: {titles}")
            visible = calamine.SheetVisibleEnum.Visible
            on_show = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            for title in on_show if chosen is None else [chosen]:
                rows = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
                if any(str(cell).strip() for row in rows for cell in row):
                    copy = workspace.new_path()
                    with copy.open("w", encoding="utf-8", newline="") as file:
                        csv.writer(file).writerows(map(_cell_text, row) for row in rows)
                    sheets[title] = TextFile(copy, "utf-8")
    except calamine.CalamineError as error:
        raise InputError(f"the workbook cannot be read ({error})") from error
    if not sheets:
        raise InputError("it is empty")
    return sheets


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Past 15 digits a spreadsheet has lost the rest, and says so by showing an exponent.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return str(cell)
