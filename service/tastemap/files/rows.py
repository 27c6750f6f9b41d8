"""Checks the cells of one table of ratings or interactions.

Plain values are converted in SQL as the file is scanned. The others (padded ids, decimal
commas, spelled-out dates, mistakes) go to Python, each distinct one once, and are joined back.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import chain
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells, times
from tastemap.files.options import PREVIEW_ROWS, PROBLEMS_SHOWN, DecimalMark, Reading
from tastemap.files.tables.table import Table
from tastemap.files.workspace import literal
from tastemap.records import from_microseconds, to_microseconds

EARLIEST = to_microseconds(datetime(1, 1, 1, tzinfo=UTC))
PLAIN_ID = r"[\w#][\w@:/.-]*"
ISO_TIME = r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-](0\d|1[0-4])(:?[0-5]\d)?)?)?"
FLOAT_ID_ROWS = 50
TYPES = {"number": ("DOUBLE", pa.float64()), "time": ("BIGINT", pa.int64())}
TEXT = ("VARCHAR", pa.string())


class Field(NamedTuple):
    """How a field's cells are read. A `word` always goes through `read`; `text` is not checked."""

    kind: Literal["id", "number", "time", "word", "text"]
    read: Callable[[str], str | None] = lambda text: text  # before parsing; None is "not given"
    missing: Sequence[str] = ()  # what stands for "not given", where an id may be left out
    limit: float = 0  # of a number's size


class Checker:
    """`rows` is SQL for every row that holds anything: its position, its fields and its problem."""

    def __init__(
        self,
        table: Table,
        fields: Mapping[str, Field],
        columns: Mapping[str, int],
        questions: Sequence[str] = (),
    ) -> None:
        self.table, self.workspace, self.columns = table, table.workspace, columns
        self.fields = {name: field for name, field in fields.items() if name in columns}
        self.latest = to_microseconds(datetime.now(UTC) + limits.CLOCK_SKEW)
        if not self.fields and questions:
            raise InputError("\n".join(questions))
        self.scanned = self.workspace.store(self._scan())
        self.distinct = {
            name: self.workspace.store(
                f"SELECT DISTINCT {self._raw(name)} AS text FROM {self.scanned}"
            )
            for name, field in self.fields.items()
            if field.kind != "text"
        }
        self._odd = {name: self.workspace.store(self._odd_texts(name)) for name in self.distinct}
        self.fixes = self._fix_all(list(questions))

        values = [self._value(name, field) for name, field in fields.items()]
        problems = ", ".join(["flaw", *(f"{fixes}.problem" for fixes in self.fixes.values())])
        joins = (f"LEFT JOIN {t} ON {self._raw(name)} = {t}.text" for name, t in self.fixes.items())
        self.rows = f"""SELECT scanned.rowid AS position, {", ".join(values)}, flaw,
            coalesce({problems}) AS problem
            FROM {self.scanned} AS scanned {" ".join(joins)} WHERE NOT ({self._filler()})"""

    def reading(self, rows: str, good: int, bad: int, shown: Sequence[str]) -> Reading:
        """The account of these rows, with the `shown` fields of the first. Refuses bad rows."""
        first_bad = self.workspace.rows(
            f"""SELECT position, problem FROM ({rows}) WHERE problem IS NOT NULL AND {bad > 0}
            ORDER BY position LIMIT {PROBLEMS_SHOWN}"""
        )
        first = self.workspace.rows(
            f"""SELECT {", ".join(shown)} FROM ({rows}) WHERE problem IS NULL AND position < 10000
            ORDER BY position LIMIT {PREVIEW_ROWS}"""
        )
        preview = [dict(zip(shown, map(_previewed, row), strict=True)) for row in first]
        return self.table.reading(good, bad, first_bad, preview)

    def has_local_times(self) -> bool:
        for name in self._of_kind("time"):
            time = self.table.text(self.columns[name])
            first = (
                f"SELECT {time} FROM {self.table.source} WHERE {time} <> '' LIMIT {PREVIEW_ROWS}"
            )
            return any(times.lacks_zone(text) for (text,) in self.workspace.rows(first))
        return False

    def texts(self, table: str) -> Iterator[str]:
        for batch in self.workspace.stream(f"FROM {table} WHERE text NOT NULL ORDER BY text"):
            yield from (text for (text,) in batch)

    def _of_kind(self, *kinds: str) -> list[str]:
        return [name for name, field in self.fields.items() if field.kind in kinds]

    def _raw(self, name: str) -> str:
        """The scanned column that has a field's unconverted text."""
        return f"odd_{name}" if self.fields[name].kind in TYPES else name

    def _scan(self) -> str:
        """Each `odd_` column holds the text that SQL did not convert, and is otherwise null."""
        table, latest = self.table, self.latest
        texts, casts, values, kept = [f"{table.flaw}::VARCHAR AS flaw"], ["*"], ["*"], ["flaw"]
        for name, field in self.fields.items():
            column, text, cast = self.columns[name], f"{name}_text", f"{name}_cast"
            cell = table.id(column) if field.kind == "id" else table.text(column)
            if field.missing and self._starts_with_floats(column):
                cell = f"CASE WHEN ends_with({cell}, '.0') THEN left({cell}, -2) ELSE {cell} END"
            required = field.kind == "id" and not field.missing
            texts.append(f"{'coalesce' if required else 'nullif'}({cell}, '') AS {text}")
            if field.kind == "number":
                casts.append(f"try_cast({text} AS DOUBLE) AS {cast}")
                values.append(
                    f"""CASE WHEN abs({cast}) <= {field.limit} AND NOT contains({text}, '_')
                    AND ({table.exact} OR {text} NOT LIKE '%.___') THEN {cast} END AS {name}"""
                )
            elif field.kind == "time":
                casts.append(
                    f"""CASE WHEN NOT contains({text}, '.') AND NOT contains({text}, '-')
                        THEN try_cast({text} AS BIGINT) END AS whole,
                    CASE WHEN whole IS NULL AND regexp_full_match({text}, '{ISO_TIME}')
                        THEN CASE WHEN strlen({text}) > 20 AND regexp_matches({text}, ':.*[+-]')
                            THEN epoch_us(try_cast(
                                replace(replace({text}, ' +', '+'), ' -', '-') AS TIMESTAMPTZ))
                            ELSE epoch_us(try_cast({text} AS TIMESTAMP)) END END AS iso"""
                )
                values.append(
                    f"""CASE WHEN whole BETWEEN {10**8} AND {latest // 10**6} THEN whole * {10**6}
                    WHEN whole BETWEEN {3 * 10**11} AND {latest // 10**3} THEN whole * {10**3}
                    WHEN whole BETWEEN {10**14} AND {latest} THEN whole
                    WHEN whole BETWEEN {10**17} AND {latest * 10**3} THEN whole // {10**3}
                    WHEN iso <= {latest} THEN iso END AS {name}"""
                )
            odd = f"{name}, CASE WHEN {name} IS NULL THEN {text} END AS odd_{name}"
            kept.append(odd if field.kind in TYPES else f"{text} AS {name}")
        query = table.source
        for step in (texts, casts, values, kept):
            query = f"(SELECT {', '.join(step)} FROM {query})"
        return query

    def _starts_with_floats(self, column: int) -> bool:
        """Whether ids read like 7.0 in so many of the first rows that SQL can mend them all."""
        ids = [] if self.table.exact else [r[column] for r in self.table.sample() if r[column]]
        return len(ids) >= FLOAT_ID_ROWS and all(re.fullmatch(r"\d+\.0", text) for text in ids)

    def _filler(self) -> str:
        """SQL for the rows that hold no data: blank ones, and the header again."""
        if self.table.exact:
            return "false"
        everything = ", ".join({*self.fields, *map(self._raw, self.fields)})
        main = "item_id" if "item_id" in self.fields else self._of_kind("id")[0]
        blank = f"""CASE WHEN coalesce({main}, '') < '!'
            THEN trim(concat({everything}), ' ' || chr(9)) = '' ELSE false END"""
        if not (header := self.table.header):
            return blank
        again = [
            *(
                f"ltrim({name}, chr(65279)) = {literal(header[self.columns[name]])}"
                for name in self._of_kind("id")
            ),
            *(f"{name} IS NULL" for name in self._of_kind("number")),
        ]
        heading = literal(header[self.columns[main]])
        return f"""{blank} OR CASE WHEN ends_with({main}, {heading})
            THEN coalesce({" AND ".join(again)}, false) ELSE false END"""

    def _value(self, name: str, field: Field) -> str:
        if name not in self.fields:
            return f"NULL::{TYPES.get(field.kind, TEXT)[0]} AS {name}"
        if not (fixes := self.fixes.get(name)):
            return name
        return f"CASE WHEN {fixes}.text IS NULL THEN {name} ELSE {fixes}.fixed END AS {name}"

    def _odd_texts(self, name: str) -> str:
        odd = "text NOT NULL"
        if self.fields[name].kind == "id":
            odd = f"""NOT regexp_full_match(text, '{PLAIN_ID}') OR ends_with(text, '.0')
                OR strlen(text) > {limits.ID_CHARACTERS} OR {self._is_missing(name)}"""
        return f"FROM {self.distinct[name]} WHERE {odd}"

    def _is_missing(self, name: str) -> str:
        words = ", ".join(map(literal, self.fields[name].missing))
        return f"lower(text) IN ({words})" if words else "false"

    def _fix_all(self, questions: list[str]) -> dict[str, str]:
        """For each field with odd texts, a table of them, each with its value or its problem."""
        parsers = {}
        if self._of_kind("time"):
            self.table.facts["times"] = "epoch or ISO 8601; UTC where no zone is given"
        for name, odd in self._odd.items():
            try:
                if self.workspace.rows(f"FROM {odd} LIMIT 1"):
                    parsers[name] = self._parser(name)
            except InputError as question:
                questions.append(str(question))
        if questions:
            raise InputError("\n".join(dict.fromkeys(questions)))
        return {name: self._fixes(name, parse) for name, parse in parsers.items()}

    def _fixes(self, name: str, parse: Callable[[str], object]) -> str:
        field = self.fields[name]
        kind, arrow_kind = TYPES.get(field.kind, TEXT)

        def fix(text: str) -> tuple[str, object, str | None]:
            try:
                given = field.read(text)
                return text, None if given is None else parse(given), None
            except ValueError as error:
                kept = None if field.kind in TYPES else text  # a bad id is not a missing one
                return text, kept, cells.complaint(name, text, error)

        fixes = self.workspace.store(
            f"SELECT '' AS text, NULL::{kind} AS fixed, '' AS problem LIMIT 0"
        )
        for batch in self.workspace.stream(f"FROM {self._odd[name]}", 100_000):
            columns = zip(*(fix(text) for (text,) in batch), strict=True)
            arrays = map(pa.array, columns, (pa.string(), arrow_kind, pa.string()), strict=True)
            fixed = pa.table(list(arrays), names=["text", "fixed", "problem"])
            self.workspace.db.from_arrow(fixed).insert_into(fixes)
        return fixes

    def _parser(self, name: str) -> Callable[[str], object]:
        table, field = self.table, self.fields[name]
        if field.kind == "number":
            return partial(_to_number, decimal=self._decimal_mark, limit=field.limit)
        if field.kind == "time":
            style = times.time_style(self.texts(self._odd[name]), table.options.date_order)
            table.facts["times"] = f"{style}; UTC where no zone is given"
            return partial(self._to_time, style=style)
        if field.kind == "word":
            return str
        heading = literal(table.header[self.columns[name]] if table.header else "")
        ids = (
            f"(FROM {self.distinct[name]} WHERE NOT {self._is_missing(name)} AND text != {heading})"
        )
        to_id: Callable[[str], str] = cells.checked_id
        if not table.exact:
            to_id = partial(cells.typed_id, drop_point=table.holds_floats(ids, "text"))
        if not field.missing:
            return to_id
        return lambda text: None if cells.tidy(text).lower() in field.missing else to_id(text)

    @cached_property
    def _decimal_mark(self) -> DecimalMark:
        """One for the whole file, so that its prices settle what `1,000` of an item means."""
        names = self._of_kind("number")
        fractions = " OR ".join(f"{name} != trunc({name})" for name in names)
        pointed = self.workspace.rows(f"FROM {self.scanned} WHERE {fractions} LIMIT 1")
        odd = (self.fields[n].read(text) or "" for n in names for text in self.texts(self._odd[n]))
        mark = self.table.options.decimal or cells.decimal_mark(
            " or ".join(names), chain(odd, ["0.5"] if pointed else []), self.table.decimal
        )
        self.table.facts["decimal mark"] = mark
        return mark

    def _to_time(self, text: str, style: times.TimeStyle) -> int | None:
        if cells.is_nothing(text):
            return None
        moment = times.to_time(text, style)
        if moment > self.latest:
            raise ValueError("is in the future")
        if moment < EARLIEST:
            raise ValueError("is not a date or time")
        return moment


def _to_number(text: str, decimal: DecimalMark, limit: float) -> float | None:
    if cells.is_nothing(text):
        return None
    number = cells.to_number(text, decimal)
    if abs(number) > limit:
        raise ValueError(f"is beyond ±{limit:,.0f}")
    return number


def _previewed(value: Any) -> Any:
    if isinstance(value, int):  # only times are whole numbers
        return from_microseconds(value).isoformat().replace("+00:00", "Z")
    return value
