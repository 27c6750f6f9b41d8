"""Turns the rows of one table into changes to items."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.fields import Schema
from tastemap.files.item_values import FIELD_READERS, as_list, from_json, to_flag, to_quantity
from tastemap.files.table import Table
from tastemap.inputs import ItemChange

_CHANGE = TypeAdapter(ItemChange)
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
        if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
            raise InputError(f"two columns are named {cells.shown(repeated[0])}; rename one")
        self.attributes = {i: (name, self._attribute_reader(i)) for i, name in names.items()}
        if names:
            table.facts["attribute columns"] = ", ".join(map(table.label, names))
        if ignored := [i for i in others if i not in names]:
            table.facts["ignored columns"] = ", ".join(map(table.label, ignored))

    def change(self, item_id: str, row: list[Any]) -> ItemChange | None:
        if self.table.exact:
            record = from_json(row[0])
            values = [record.get(name) for name in self.table.header or ()]
        else:
            values = [cells.tidy(cell or "") or None for cell in row]
            if not any(values) or [value or "" for value in values] == self.table.header:
                return None

        change: dict[str, Any] = {"item_id": _parsed("item_id", item_id, self.to_id)}
        for field, column in self.fields.items():
            if field != "item_id" and values[column] is not None:
                change[field] = _parsed(field, values[column], FIELD_READERS[field])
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

        def is_gap(text: str) -> bool:
            return cells.is_nothing(text) or text in (name, "NaN", "nan")

        def texts() -> Iterator[str]:
            query = f"SELECT DISTINCT c{column} FROM {self.scanned} WHERE c{column} NOT NULL"
            for batch in table.workspace.stream(query):
                tidied = (cells.tidy(text) for (text,) in batch)
                yield from (t for t in tidied if not is_gap(t))

        name = table.header[column] if table.header else ""
        read: Callable[[str], Any]
        if next(texts(), None) is None:
            return str
        if all(cells.is_number(text) and not _CODE.fullmatch(text) for text in texts()):
            mark = table.options.decimal or cells.decimal_mark(name, texts(), table.decimal)
            read = partial(to_quantity, decimal=mark)
        elif all(text.lower() in ("true", "false") for text in texts()):
            read = to_flag
        elif all(as_list(text) is not None for text in texts()):
            read = as_list
        else:
            return str
        return lambda text: None if is_gap(text) else read(text)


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
