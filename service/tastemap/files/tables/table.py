"""One table of a user's file, whatever its format, as SQL that DuckDB can read."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import shown
from tastemap.files.columns import assign_columns
from tastemap.files.fields import Schema
from tastemap.files.options import PROBLEMS_SHOWN, DecimalMark, Reading, ReadOptions
from tastemap.files.workspace import Workspace
from tastemap.wording import counted

SAMPLE_ROWS = 200


class Table:
    """Rows are counted from 0 in the order that `source` gives them."""

    exact = True  # values are typed, so none is trimmed or guessed at
    unit = "row"  # what a message counts in
    decimal: DecimalMark | None = "."  # what the format suggests
    flaw = "NULL"  # SQL: why a whole row is unreadable
    record = "NULL"  # SQL: the row as a JSON object, where the table is exact
    _by_position = False  # users and items were told apart by their order alone

    source: str

    def __init__(self, name: str, workspace: Workspace, options: ReadOptions) -> None:
        self.name = name
        self.workspace = workspace
        self.options = options
        self.header: list[str] | None = None
        self.width = 0
        self.facts: dict[str, str] = {}
        self.notes: list[str] = []

    def text(self, column: int) -> str:
        """SQL for a column as text."""
        return f"c{column}"

    def id(self, column: int) -> str:
        """SQL for a column as an id. A value that cannot be one ends in `WRONG_TYPE`."""
        return self.text(column)

    def places(self, rows: Sequence[int]) -> list[int]:
        """Where a person finds these rows, given in ascending order."""
        return [row + 1 for row in rows]

    def malformed(self) -> tuple[int, list[tuple[int, str]]]:
        """How many rows the last scan of `source` left out, and the first by place and cause."""
        return 0, []

    def sample(self) -> Sequence[Sequence[str]]:
        cells = ", ".join(f"coalesce({self.text(i)}, '')" for i in range(self.width))
        return self.workspace.rows(f"SELECT {cells} FROM {self.source} LIMIT {SAMPLE_ROWS}")

    def holds_floats(self, table: str, column: str) -> bool:
        """Whether every id reads like 7.0, as after a tool took the column for numbers."""
        return not self.workspace.rows(
            rf"FROM {table} WHERE NOT regexp_full_match({column}, '\s*(\d+\.0)?\s*') LIMIT 1"
        )

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return shown(named) if named else f"column {column + 1}"

    def assign(self, schema: Schema) -> dict[str, int]:
        """Each field's column, which is also noted in `facts`."""
        fields, questions = self.propose(schema)
        if questions:
            raise InputError("\n".join(questions))
        if self.header is None and not schema.chosen and len(fields) > 1:
            self.notes.append(
                f"It has no header, so its columns were taken as {', '.join(fields)}."
            )
        return fields

    def propose(self, schema: Schema) -> tuple[dict[str, int], list[str]]:
        """The columns that are clear, and questions about the rest, to be asked with any others."""
        if self.width > limits.FILE_COLUMNS:
            raise InputError(f"it has {self.width:,} columns; the limit is {limits.FILE_COLUMNS:,}")
        if self.options.type is not None and "order_id" not in schema.names:
            raise InputError("--type is for `tastemap import interactions`")
        fields, questions = assign_columns(schema, self.header, self.width, self.sample())
        for field in schema.names:
            self.facts[field] = self.label(fields[field]) if field in fields else "none"
        self._by_position = self.header is None and not {"user_id", "item_id"} & {*schema.chosen}
        return fields, questions

    def note_ignored(self, columns: Mapping[str, int]) -> None:
        if ignored := [i for i in range(self.width) if i not in columns.values()]:
            self.facts["ignored columns"] = ", ".join(map(self.label, ignored))

    def note_positions(self, columns: Mapping[str, int], ids: Mapping[str, str]) -> None:
        """Only the counts can show that users and items are swapped. `ids` has SQL for each."""
        if not self._by_position or "user_id" not in columns:
            return
        users, items = (
            self.workspace.row(f"SELECT count(DISTINCT id) FROM ({ids[field]}) AS ids(id)")[0]
            for field in ("user_id", "item_id")
        )
        order = ", ".join(sorted(columns, key=columns.__getitem__))
        self.notes.append(
            f"It has no header, so its columns were taken as {order}: {counted(users, 'user')} "
            f"and {counted(items, 'item')}. If items come first, pass "
            f"--column item_id={columns['user_id'] + 1} --column user_id={columns['item_id'] + 1}."
        )

    def reading(
        self,
        good: int,
        bad: int,
        first_bad: Sequence[tuple[int, str]],
        preview: list[dict[str, Any]],
    ) -> Reading:
        """The account of a table that has been read, or its refusal if it has bad rows."""
        left_out, found = self.malformed()
        places = self.places([row for row, _ in first_bad])
        found += zip(places, (cause for _, cause in first_bad), strict=False)
        problems = [f"{self.unit} {n}: {cause}" for n, cause in sorted(found)[:PROBLEMS_SHOWN]]
        bad += left_out
        if bad and not (self.options.skip_bad_rows and good):
            more = [f"and {bad - len(problems):,} more"] if bad > len(problems) else []
            advice = "Fix the file, or pass --skip-bad-rows to leave bad rows out."
            lines = [*problems, *more, advice if good else "It has no good row."]
            raise InputError("\n".join(lines))
        return Reading(self.name, good, bad, self.facts, problems, preview, self.notes)


def picked(places: Iterable[int], rows: Sequence[int]) -> list[int]:
    """The places of the given rows, reading no further than the last of them."""
    return [place for row, place in enumerate(islice(places, rows[-1] + 1)) if row in rows]
