"""Turns the rows of one table into changes to items."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.columns import Schema
from tastemap.files.options import DecimalMark
from tastemap.files.table import Table
from tastemap.records import ItemChange

GENRE_SEPARATORS = "|;,"  # the first that a cell holds
_CHANGE = TypeAdapter(ItemChange)
_HIDDEN = {**cells.FLAGS, "1": True, "t": True, "y": True, "0": False, "f": False, "n": False}
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum", re.I)
_CODE = re.compile(r"0\d+|\+\d+|\d{16,}|\d+e\d+", re.I)  # would not survive as a number


def item_changes(table: Table, schema: Schema) -> Iterator[tuple[int, ItemChange | str]]:
    """Each row that holds anything, by its position: the change, or what is wrong with it."""
    if not table.width:
        return
    reader = _RowReader(table, schema)
    position = 0
    for batch in table.workspace.stream(f"FROM {reader.scanned}"):
        for flaw, item_id, *row in batch:
            try:
                if change := flaw or reader.change(item_id or "", row):
                    yield position, change
            except ValueError as error:
                yield position, str(error)
            position += 1


class _RowReader:
    def __init__(self, table: Table, schema: Schema) -> None:
        self.table = table
        self.fields = table.assign(schema)
        row = table.record if table.exact else "*"
        self.scanned = table.workspace.store(
            f"""SELECT {table.flaw}::VARCHAR AS flaw, {table.id(self.fields["item_id"])} AS id,
            {row} FROM {table.source}"""
        )
        self.to_id: Callable[[str], str] = cells.checked_id
        if not table.exact:
            self.to_id = partial(cells.typed_id, drop_point=table.holds_floats(self.scanned, "id"))

        others = [i for i in range(table.width) if i not in self.fields.values()]
        names = {i: table.header[i] for i in others if table.header and table.header[i]}
        if repeated := [name for name in names.values() if list(names.values()).count(name) > 1]:
            raise InputError(f"two columns are named {cells.shown(repeated[0])}; rename one")
        self.attributes = {i: (name, self._attribute_reader(i)) for i, name in names.items()}
        if names:
            table.facts["attribute columns"] = ", ".join(map(table.label, names))
        if ignored := [i for i in others if i not in names]:
            table.facts["ignored columns"] = ", ".join(map(table.label, ignored))

    def change(self, item_id: str, row: list[Any]) -> ItemChange | None:
        if self.table.exact:
            record = _from_json(row[0])
            values = [record.get(name) for name in self.table.header or ()]
        else:
            values = [cells.tidy(cell or "") or None for cell in row]
            if not any(values) or [value or "" for value in values] == self.table.header:
                return None

        change: dict[str, Any] = {"item_id": _parsed("item_id", item_id, self.to_id)}
        for field, column in self.fields.items():
            if field != "item_id" and values[column] is not None:
                change[field] = _parsed(field, values[column], _FIELD_READERS[field])
        extra = {
            name: value
            for column, (name, read) in self.attributes.items()
            if values[column] is not None and (value := read(values[column])) is not None
        }
        if extra:
            change["attributes"] = extra | (change.get("attributes") or {})
        change = {field: value for field, value in change.items() if value is not None}
        if not self.table.exact and _TOTAL.fullmatch(change["item_id"]) and "title" not in change:
            raise ValueError(f"{cells.shown(item_id)} looks like a row of totals, not an item")
        return _validated(change)

    def _attribute_reader(self, column: int) -> Callable[[Any], Any]:
        """A column of text holds numbers, flags or lists only if all of its cells do."""
        table = self.table
        if table.exact:
            return lambda value: value

        def texts() -> Iterator[str]:
            query = f"SELECT DISTINCT c{column} FROM {self.scanned} WHERE c{column} NOT NULL"
            for batch in table.workspace.stream(query):
                tidied = (cells.tidy(text) for (text,) in batch)
                yield from (t for t in tidied if not cells.is_nothing(t) and t != name)

        name = table.header[column] if table.header else ""
        read: Callable[[str], Any]
        if next(texts(), None) is None:
            return str
        if all(cells.is_number(text) and not _CODE.fullmatch(text) for text in texts()):
            mark = table.options.decimal or cells.decimal_mark(name, texts(), table.decimal)
            read = partial(_to_quantity, decimal=mark)
        elif all(text.lower() in ("true", "false") for text in texts()):
            read = _to_flag
        elif all(_as_list(text) is not None for text in texts()):
            read = _as_list
        else:
            return str
        return lambda text: None if cells.is_nothing(text) or text == name else read(text)


def _parsed(field: str, value: Any, read: Callable[[Any], Any]) -> Any:
    try:
        return read(value)
    except ValueError as error:
        raise ValueError(cells.complaint(field, value, error)) from None


def _validated(change: dict[str, Any]) -> ItemChange:
    try:
        return _CHANGE.validate_python(change)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(part)[:40] for part in first["loc"][:2])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_type" and field.startswith("attributes."):
            cause = "an attribute is text, a finite number, a flag or a short list of them"
        raise ValueError(f"{field} {cells.shown(first['input'])} is refused: {cause}") from None


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None


def _as_list(text: str) -> list[Any] | None:
    """A JSON array, or a list of text as Python prints it."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    if re.fullmatch(r"\['[^'\\]*'(, ?'[^'\\]*')*\]", text):
        return re.findall(r"'([^']*)'", text)
    try:
        return list(_from_json(text))
    except ValueError:
        return None


def _to_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value  # the film 1917


def _to_genres(value: Any) -> Any:
    if isinstance(value, str):
        if value in ("", "(no genres listed)", "\\N"):
            return None
        separator = next((mark for mark in GENRE_SEPARATORS if mark in value), "|")
        if (listed := _as_list(value)) is None:
            return list(dict.fromkeys(filter(None, map(str.strip, value.split(separator)))))
        value = listed
    if not isinstance(value, list):
        return [_to_text(value)]
    return [_to_text(g.get("name", g) if isinstance(g, dict) else g) for g in value]


def _to_year(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("is not a year")
    if not isinstance(value, str):
        return value
    if cells.is_nothing(value):
        return None
    if year := re.fullmatch(r"(-?\d{1,4})([.,]0{1,2}|-\d\d-\d\d([T ].*)?)?", cells.plain(value)):
        return int(year[1])
    raise ValueError("is not a year")


def _to_flag(value: Any) -> bool | None:
    text = str(value).strip().lower()
    if text not in _HIDDEN and not cells.is_nothing(text):
        raise ValueError("is not true or false")
    return _HIDDEN.get(text)


def _to_attributes(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str):
        value = None if cells.is_nothing(value) else _from_json(value)
    if value is None:
        return None
    if not isinstance(value, dict):
        raise ValueError("is not a JSON object")
    return {name: entry for name, entry in value.items() if entry is not None}


def _to_quantity(text: str, decimal: DecimalMark) -> float:
    number = cells.to_number(text, decimal)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_FIELD_READERS: dict[str, Callable[[Any], Any]] = {
    "title": _to_text,
    "genres": _to_genres,
    "year": _to_year,
    "description": _to_text,
    "hidden": _to_flag,
    "attributes": _to_attributes,
}
