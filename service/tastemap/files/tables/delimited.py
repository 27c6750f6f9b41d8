"""CSV and its relatives: text with a separator between cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import shown
from tastemap.files.options import PROBLEMS_SHOWN, ReadOptions
from tastemap.files.tables import layout as layouts
from tastemap.files.tables.layout import Layout
from tastemap.files.tables.quoting import file_uses_quotes
from tastemap.files.tables.table import Table, picked
from tastemap.files.tables.text import BLOCK, TextFile
from tastemap.files.workspace import Workspace, literal, path_literal

CAUSES = {
    "MISSING COLUMNS": "has fewer than {width} cells",
    "TOO MANY COLUMNS": "has more than {width} cells (a cell with a separator in it needs quotes)",
    "UNQUOTED VALUE": "has a quote that is not closed, or text after a closing quote",
    "INVALID ENCODING": "is not valid {encoding} (name the encoding with --encoding)",
    "LINE SIZE OVER MAXIMUM": f"is longer than {limits.LINE_CHARACTERS:,} bytes",
}


class DelimitedTable(Table):
    exact = False
    unit = "line"

    def __init__(
        self, name: str, file: TextFile, layout: Layout, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, workspace, options)
        if layout.header is None and options.header is None:
            layouts.refuse_possible_header(layout.sample)
        if not layout.width:
            raise InputError("it is empty")
        self.header, self.width, self.encoding = layout.header, layout.width, file.encoding
        self.decimal = None if layout.separator == ";" else "."
        self.path = workspace.new_path()
        edit = partial(layouts.unpadded, separator=layout.separator)
        file.copy_to(self.path, layout.lines_above, edit)
        self.layout = layout = replace(layout, quoted=file_uses_quotes(self.path, layout.separator))

        # Everything is stated: left to sniff, DuckDB misreads title lines and ragged rows.
        self.rejects = workspace.new_name()
        columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(self.width))
        quote = literal('"' if layout.quoted else "")
        self.source = f"""read_csv({path_literal(self.path)}, auto_detect = false, header = false,
            columns = {{{columns}}}, delim = {literal(layout.separator)}, new_line = '\\n',
            quote = {quote}, escape = {quote}, compression = 'none', hive_partitioning = false,
            max_line_size = {limits.LINE_CHARACTERS}, store_rejects = true,
            rejects_table = '{self.rejects}', rejects_scan = '{self.rejects}_scan')"""
        self.facts = {
            "format": "separated text",
            "separator": layouts.separator_name(layout.separator),
            "encoding": file.encoding,
            "header": f"{self.unit} {layout.lines_above}" if layout.header else "none",
        }

    def sample(self) -> Sequence[Sequence[str]]:
        return self.layout.sample

    def places(self, rows: Sequence[int]) -> list[int]:
        """DuckDB does not number the lines it accepts, so they are counted when one is bad."""
        if not rows:
            return []
        spans = self.workspace.rows(
            f"SELECT start, len(split(text, chr(10))) FROM ({self._rejects()}) ORDER BY start"
        )
        starts = self._lines_at(start for start, _ in spans)
        rejected = {n + i for n, (_, size) in zip(starts, spans, strict=False) for i in range(size)}
        with self.path.open(encoding="utf-8", errors="replace") as file:
            # A rejected line is blanked, so that its quotes cannot take in the lines after it.
            lines = ("\n" if n in rejected else line for n, line in enumerate(file, 1))
            accepted = (
                self.layout.lines_above + record.first_line
                for record in layouts.records(lines, self.layout.separator, self.layout.quoted)
                if record.cells or (self.width == 1 and record.first_line not in rejected)
            )
            return picked(accepted, rows)

    def malformed(self) -> tuple[int, list[tuple[int, str]]]:
        blank = literal(self.layout.separator + ' \t\n"\xa0\x1a')
        rejects = f"({self._rejects()}) WHERE trim(text, {blank}) != ''"
        runaway = "kind = 'UNQUOTED VALUE' AND contains(text, chr(10))"
        for start, text in self.workspace.rows(
            f"SELECT start, text FROM {rejects} AND {runaway} ORDER BY start LIMIT 1"
        ):  # never skipped: nobody knows how many rows it has swallowed
            line = self.layout.lines_above + next(self._lines_at([start]))
            raise InputError(f"{self.unit} {line}: {shown(text)} {CAUSES['UNQUOTED VALUE']}")

        first = self.workspace.rows(
            f"SELECT start, kind, text FROM {rejects} ORDER BY start LIMIT {PROBLEMS_SHOWN}"
        )
        lines = self._lines_at([start for start, _, _ in first])
        problems = []
        for line, (_, kind, text) in zip(lines, first, strict=False):
            cause = CAUSES.get(kind, "is unreadable").format(
                width=self.width, encoding=self.encoding
            )
            problems.append((self.layout.lines_above + line, f"{shown(text)} {cause}"))
        return self.workspace.row(f"SELECT count(*) FROM {rejects}")[0], problems

    def _rejects(self) -> str:
        """SQL for each rejected row's first byte, fault and text, less the empty lines above."""
        return f"""SELECT greatest(line_byte_position - 1, 0) + length(csv_line)
                - length(ltrim(csv_line, chr(10))) AS start,
            max(error_type::VARCHAR) AS kind, min(trim(csv_line, chr(10))) AS text
            FROM {self.rejects} GROUP BY start"""

    def _lines_at(self, offsets: Iterable[int]) -> Iterator[int]:
        """The line of the copy that each of these ascending byte offsets is on."""
        line = 1
        with self.path.open("rb") as file:
            for offset in offsets:
                while block := file.read(min(offset - file.tell(), BLOCK)):
                    line += block.count(b"\n")
                yield line
