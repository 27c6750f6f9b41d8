"""A spreadsheet grid of users by items, read as one row for each filled cell."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.options import ReadOptions
from tastemap.files.tables.grid_layout import CROSSES, TICKS, Grid, bare_mark, kind_of
from tastemap.files.tables.reshaped import Line, ReshapedTable, Row
from tastemap.files.tables.text import TextFile
from tastemap.files.workspace import Workspace

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|avg|mean|count)( ratings?)?:?", re.I)


class GridTable(ReshapedTable):
    def __init__(
        self, name: str, file: TextFile, grid: Grid, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, workspace, options)
        self.grid = grid
        self.values: Counter[str] = Counter()
        self.summaries: list[str] = []
        self.room = 0  # cells, filled or not
        lines = (line for line in self.lines(file, grid.separator) if line[0] >= grid.header)
        names = next(lines)[1]
        if len(names) > limits.GRID_COLUMNS:
            raise InputError(f"it has {len(names):,} columns; the limit is {limits.GRID_COLUMNS:,}")
        self.fill([grid.down, grid.across, grid.value], self._rows(names, lines))

        down, across = (field.replace("_id", "s") for field in (grid.down, grid.across))
        other = "user_id" if grid.down == "item_id" else "item_id"
        self.facts |= {"header": f"{self.unit} {grid.header}", "shape": "grid"}
        self.notes.append(
            f"Read as a grid, with {down} down the side and {across} across the top. If it is "
            f"the other way round, pass --shape grid --column {other}={grid.side + 1}."
        )
        if self.summaries:
            self.notes.append(f"Left out as totals: {', '.join(self.summaries[:5])}.")
        self._settle_marks()
        self._drop_zeros()

    def _rows(self, names: Sequence[str], lines: Iterator[Line]) -> Iterator[Row]:
        side, counted = self.grid.side, self.grid.value == "quantity"
        totals = {i for i, name in enumerate(names) if i > side and _SUMMARY.fullmatch(name)}
        self.summaries += [f"column {cells.shown(names[i])}" for i in sorted(totals)]
        width = sum(map(bool, names[side + 1 :])) - len(totals)
        for place, row in lines:
            label = "".join(row[side : side + 1])
            if row == names:
                continue
            if _SUMMARY.fullmatch(label):
                self.summaries.append(f"{self.unit} {place}")
                continue
            self.room += width
            filled = [
                (i, cell)
                for i, cell in enumerate(row)
                if cell and i > side and i not in totals and kind_of(cell) != "gap"
            ]
            self.values.update(cell for _, cell in filled)
            for i, cell in filled:
                name, kind, flaw = names[i] if i < len(names) else "", kind_of(cell), None
                if not name:
                    flaw = f"column {i + 1} holds {cells.shown(cell)} but has no heading"
                elif kind == "text":
                    flaw = (
                        f"column {i + 1} ({cells.shown(name)}): {cells.shown(cell)} is not a "
                        "number, or a mark such as x"
                    )
                elif kind == "mark" or (counted and cells.FLAGS.get(cell.lower())):
                    cell = "1" if counted else ""
                elif kind == "zero":
                    cell = "0"
                yield place, flaw, label, name, cell

    def _settle_marks(self) -> None:
        marks = {bare_mark(cell) for cell in self.values if kind_of(cell) == "mark"}
        if marks & CROSSES and marks & TICKS:
            raise InputError(
                "the grid has both ticks and crosses, so a cross may mean yes or no; "
                "use one mark, and leave the other cells empty"
            )
        if marks:
            self.notes.append("A mark such as x counts as watched or bought, with no rating.")

    def _drop_zeros(self) -> None:
        """A grid with no empty cell has no other way to say "nothing"."""
        zeros = sum(n for cell, n in self.values.items() if kind_of(cell) == "zero")
        if zeros and (self.grid.value == "quantity" or self.values.total() >= self.room):
            self.source = self.stored = self.workspace.store(
                f"FROM {self.stored} WHERE c2 != '0' OR flaw NOT NULL"
            )
            self.notes.append(f"{zeros:,} cell(s) of 0, no or false were taken as empty.")
