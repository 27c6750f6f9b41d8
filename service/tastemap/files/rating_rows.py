"""Checks one table of ratings.

Plain values are converted in SQL as the file is scanned. The others (padded ids, decimal
commas, spelled-out dates, mistakes) go to Python, each distinct one once, and are joined back.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from tastemap import limits
from tastemap.files import cells, times
from tastemap.files.fields import Schema
from tastemap.files.options import PREVIEW_ROWS, PROBLEMS_SHOWN, DecimalMark, Reading
from tastemap.files.table import Table
from tastemap.files.workspace import literal
from tastemap.records import from_microseconds, to_microseconds

EARLIEST = to_microseconds(datetime(1, 1, 1, tzinfo=UTC))
PLAIN_ID = rf"\w[\w@:/-]{{0,{limits.ID_CHARACTERS - 1}}}"
ISO_TIME = r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4])(:?[0-5]\d)?)?)?"
KINDS = {
    "user_id": ("VARCHAR", pa.string()),
    "item_id": ("VARCHAR", pa.string()),
    "rating": ("DOUBLE", pa.float64()),
    "rated_at": ("BIGINT", pa.int64()),
}


class CheckedRows(NamedTuple):
    query: str  # the good rows: position, user_id, item_id, rating, rated_at
    reading: Reading
    ids: Mapping[str, str]  # for each id field, a query that gives the good rows' ids
    local_times: bool = False


def check_rows(table: Table, schema: Schema) -> CheckedRows:
    if table.width:
        return _Checker(table, schema).check()
    nothing = ", ".join(f"NULL::{kind} AS {field}" for field, (kind, _) in KINDS.items())
    query = f"SELECT 0 AS position, {nothing} LIMIT 0"
    return CheckedRows(query, table.reading(0, 0, [], []), _ids_of(query))


def _ids_of(query: str) -> dict[str, str]:
    return {field: f"SELECT {field} FROM ({query})" for field in ("user_id", "item_id")}


class _Checker:
    def __init__(self, table: Table, schema: Schema) -> None:
        self.table = table
        self.workspace = table.workspace
        self.fields = table.assign(schema)
        self.latest = to_microseconds(datetime.now(UTC) + limits.CLOCK_SKEW)
        if ignored := [i for i in range(table.width) if i not in self.fields.values()]:
            table.facts["ignored columns"] = ", ".join(map(table.label, ignored))
        self.scanned = self.workspace.store(self._scan())

    def _scan(self) -> str:
        """Each `odd_` column holds the text that SQL did not convert, and is otherwise null."""
        table, fields = self.table, self.fields
        user, item = (table.id(fields[field]) for field in ("user_id", "item_id"))
        rating, time = (
            f"nullif({table.text(fields[field])}, '')" if field in fields else "NULL::VARCHAR"
            for field in ("rating", "rated_at")
        )
        latest = self.latest
        return f"""
            SELECT user_id, item_id, flaw, rating, rated_at,
                CASE WHEN rating IS NULL THEN rating_text END AS odd_rating,
                CASE WHEN rated_at IS NULL THEN time_text END AS odd_rated_at
            FROM (SELECT *,
                CASE WHEN abs(number) <= {limits.RATING_MAGNITUDE}
                    AND ({table.exact} OR rating_text NOT LIKE '%.___')
                    AND NOT contains(rating_text, '_') THEN number END AS rating,
                CASE WHEN whole BETWEEN {10**8} AND {latest // 10**6} THEN whole * {10**6}
                    WHEN whole BETWEEN {3 * 10**11} AND {latest // 10**3} THEN whole * {10**3}
                    WHEN whole BETWEEN {10**14} AND {latest} THEN whole
                    WHEN whole BETWEEN {10**17} AND {latest * 10**3} THEN whole // {10**3}
                    WHEN iso <= {latest} THEN iso END AS rated_at
            FROM (SELECT *, try_cast(rating_text AS DOUBLE) AS number,
                CASE WHEN NOT contains(time_text, '.') AND NOT contains(time_text, '-')
                    THEN try_cast(time_text AS BIGINT) END AS whole,
                CASE WHEN whole IS NULL AND regexp_full_match(time_text, '{ISO_TIME}')
                    THEN CASE WHEN regexp_matches(time_text, ':.*[+-]')
                        THEN epoch_us(try_cast(time_text AS TIMESTAMPTZ))
                        ELSE epoch_us(try_cast(time_text AS TIMESTAMP)) END END AS iso
            FROM (SELECT coalesce({user}, '') AS user_id, coalesce({item}, '') AS item_id,
                {table.flaw}::VARCHAR AS flaw, {rating} AS rating_text, {time} AS time_text
            FROM {table.source})))"""

    def check(self) -> CheckedRows:
        values, problems, joins, plain = [], ["flaw"], [], {}
        for field, (kind, _) in KINDS.items():
            source = field if kind == "VARCHAR" else f"odd_{field}"
            distinct = self.workspace.store(f"SELECT DISTINCT {source} AS text FROM {self.scanned}")
            if fixes := self._fixes(field, distinct):
                joins.append(f"LEFT JOIN {fixes} ON {source} = {fixes}.text")
                values.append(f"coalesce({fixes}.value, {field}) AS {field}")
                problems.append(f"{fixes}.problem")
            else:
                values.append(field)
                plain[field] = f"FROM {distinct}"
        rows = f"""SELECT scanned.rowid AS position, {", ".join(values)},
            coalesce({", ".join(problems)}) AS problem
            FROM {self.scanned} AS scanned {" ".join(joins)} WHERE NOT ({self._filler()})"""
        good = f"SELECT * EXCLUDE problem FROM ({rows}) WHERE problem IS NULL"

        total, bad = self.workspace.row(f"SELECT count(*), count(problem) FROM ({rows})")
        first_bad = self.workspace.rows(
            f"""SELECT position, problem FROM ({rows}) WHERE problem IS NOT NULL AND {bad > 0}
            ORDER BY position LIMIT {PROBLEMS_SHOWN}"""
        )
        first = self.workspace.rows(
            f"{good} AND position < 10000 ORDER BY position LIMIT {PREVIEW_ROWS}"
        )
        preview = [_previewed(*row[1:]) for row in first]
        reading = self.table.reading(total - bad, bad, first_bad, preview)
        all_kept = self.workspace.row(f"SELECT count(*) FROM {self.scanned}") == (reading.rows,)
        ids = _ids_of(good) | (plain if all_kept else {})
        return CheckedRows(good, reading, ids, self._has_local_times())

    def _has_local_times(self) -> bool:
        if "rated_at" not in self.fields:
            return False
        time = self.table.text(self.fields["rated_at"])
        first = f"SELECT {time} FROM {self.table.source} WHERE {time} <> '' LIMIT {PREVIEW_ROWS}"
        return any(times.lacks_zone(text) for (text,) in self.workspace.rows(first))

    def _filler(self) -> str:
        """SQL for the rows that hold no data: blank ones, and the header again."""
        if self.table.exact:
            return "false"
        blank = """CASE WHEN user_id < '!' THEN trim(concat(user_id, item_id, rating, rated_at,
            odd_rating, odd_rated_at), ' ' || chr(9)) = '' ELSE false END"""
        if not (header := self.table.header):
            return blank
        user, item = (literal(header[self.fields[field]]) for field in ("user_id", "item_id"))
        again = f"item_id = {item} AND ltrim(user_id, chr(65279)) = {user} AND rating IS NULL"
        return f"{blank} OR ({again})"

    def _fixes(self, field: str, distinct: str) -> str | None:
        """A table of a field's odd texts, each with its value or its problem."""
        kind, arrow_kind = KINDS[field]
        odd = f"NOT regexp_full_match(text, '{PLAIN_ID}')" if kind == "VARCHAR" else "text NOT NULL"
        odd_texts = self.workspace.store(f"FROM {distinct} WHERE {odd}")
        if field == "rated_at" and field in self.fields:
            self.table.facts["times"] = "epoch or ISO 8601; UTC where no zone is given"
        if not self.workspace.rows(f"FROM {odd_texts} LIMIT 1"):
            return None

        parse = self._parser(field, distinct, self._texts(odd_texts))
        fixes = self.workspace.store(
            f"SELECT '' AS text, NULL::{kind} AS value, '' AS problem LIMIT 0"
        )
        for batch in self.workspace.stream(f"FROM {odd_texts}", 100_000):
            columns = zip(*(_fix(field, text, parse) for (text,) in batch), strict=True)
            arrays = map(pa.array, columns, (pa.string(), arrow_kind, pa.string()))
            fixed = pa.table(list(arrays), names=["text", "value", "problem"])
            self.workspace.db.from_arrow(fixed).insert_into(fixes)
        return fixes

    def _texts(self, table: str) -> Iterator[str]:
        for batch in self.workspace.stream(f"FROM {table} ORDER BY text"):
            yield from (text for (text,) in batch)

    def _parser(self, field: str, distinct: str, odd: Iterator[str]) -> Callable[[str], object]:
        table, options = self.table, self.table.options
        if field == "rating":
            (fraction,) = self.workspace.row(
                f"SELECT min(rating) FROM {self.scanned} WHERE rating != trunc(rating)"
            )
            clues = chain(odd, ["0.5"] if fraction else [])
            mark = options.decimal or cells.decimal_mark(field, clues, table.decimal)
            table.facts["decimal mark"] = mark
            return partial(_to_rating, decimal=mark)
        if field == "rated_at":
            style = times.time_style(odd, options.date_order)
            table.facts["times"] = f"{style}; UTC where no zone is given"
            return partial(self._to_time, style=style)
        if table.exact:
            return cells.checked_id
        return partial(cells.typed_id, drop_point=table.holds_floats(distinct, "text"))

    def _to_time(self, text: str, style: times.TimeStyle) -> int | None:
        if cells.is_nothing(text):
            return None
        moment = times.to_time(text, style)
        if moment > self.latest:
            raise ValueError("is in the future")
        if moment < EARLIEST:
            raise ValueError("is not a date or time")
        return moment


def _to_rating(text: str, decimal: DecimalMark) -> float | None:
    if cells.is_nothing(text):
        return None
    flag = cells.FLAGS.get(text.strip().lower())
    rating = cells.to_number(text, decimal) if flag is None else float(flag)
    if abs(rating) > limits.RATING_MAGNITUDE:
        raise ValueError(f"is beyond ±{limits.RATING_MAGNITUDE:,.0f}")
    return rating


def _fix(field: str, text: str, parse: Callable[[str], object]) -> tuple[str, object, str | None]:
    try:
        return text, parse(text), None
    except ValueError as error:
        return text, None, cells.complaint(field, text, error)


def _previewed(user: str, item: str, rating: float | None, time: int | None) -> dict[str, Any]:
    moment = None if time is None else from_microseconds(time).isoformat().replace("+00:00", "Z")
    return {"user_id": user, "item_id": item, "rating": rating, "rated_at": moment}
