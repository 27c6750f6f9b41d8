"""Attributes from the columns that feed no field. A column has a type only if all its cells do."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.items.columns import ItemColumns
from tastemap.files.items.fields import PRICE
from tastemap.files.items.values import as_list, from_json, split, to_flag, to_quantity
from tastemap.files.tables.table import Table

Reader = Callable[[str], Any]

_NO_RESULT = ("NaN", "nan", "#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!")
_CODE = re.compile(r"0\d+|\+\d+|\d{16,}|\d+e\d+", re.I)  # would not survive as a number
_SIGN = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|[A-Z]{3}|kr\.?|zł|Kč"
_CURRENCY = re.compile(rf"^(?:{_SIGN}) ?| ?(?:{_SIGN})$")


def attribute_reader(
    table: Table, columns: ItemColumns, scanned: str, column: int
) -> Reader | None:
    """How to read a column of text, or None if it stays text."""
    name, key = table.header[column] if table.header else "", columns.keys[column]

    def is_gap(text: str) -> bool:
        return cells.is_nothing(text) or text == name or text in _NO_RESULT

    def texts() -> Iterator[str]:
        query = f"SELECT DISTINCT c{column} FROM {scanned} WHERE c{column} NOT NULL"
        for batch in table.workspace.stream(query):
            tidied = (cells.tidy(text) for (text,) in batch)
            yield from (t for t in tidied if not is_gap(t))

    read: Reader | None = None
    if next(texts(), None) is None:
        return None
    if column in columns.sequences:
        read = split if any("," in text for text in texts()) else str.split
    elif key == "tags" and columns.has_variants:
        read = split
    elif all(cells.is_number(text) and not _CODE.fullmatch(text) for text in texts()):
        mark = table.options.decimal or cells.decimal_mark(name, texts(), table.decimal)
        read = partial(to_quantity, decimal=mark)
    elif all(text.lower() in ("true", "false") for text in texts()):
        read = to_flag
    elif all(map(_is_flat_list, texts())):
        read = as_list
    elif key == "labels" and "ishidden" in columns.keys:
        read = _to_labels
    elif re.fullmatch(PRICE, key):
        read = _price_reader(table, name, texts)
    if read is None:
        return None
    return lambda text: None if is_gap(text) else read(text)


def flattened(name: str, value: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """`{"size": {"eu": 40}}` under `labels` is the attribute `labels.size.eu`."""
    flat: dict[str, Any] = {}
    for key, entry in value.items():
        if isinstance(entry, dict) and depth:
            flat |= flattened(f"{name}.{key}", entry, depth - 1)
        elif entry is not None:
            flat[f"{name}.{key}"] = entry
    return flat


def _is_flat_list(text: str) -> bool:
    listed = as_list(text)
    return listed is not None and not any(isinstance(entry, dict | list) for entry in listed)


def _to_labels(text: str) -> Any:
    try:
        return from_json(text) if text[0] in "[{" else text.split("|")
    except ValueError:
        return text.split("|")


def _price_reader(table: Table, name: str, texts: Callable[[], Iterator[str]]) -> Reader | None:
    """Amounts such as `12.00 USD`, where they are all in one currency."""
    amount = partial(_CURRENCY.sub, "")
    currencies: set[str] = set()
    try:
        for text in texts():
            if not cells.is_number(amount(text)):
                raise InputError(f"{cells.shown(text)} is not an amount")
            if sign := "".join(_CURRENCY.findall(text)).replace(" ", ""):
                currencies.add(sign)
            if len(currencies) > 1:
                raise InputError(f"it mixes {' and '.join(sorted(currencies))}")
        if not currencies:
            return None
        mark = table.options.decimal or cells.decimal_mark(
            name, map(amount, texts()), table.decimal
        )
    except InputError as reason:
        if any(re.search(r"\d", text) for text in texts()):
            table.notes.append(f"Kept {cells.shown(name)} as text: {reason}.")
        return None
    table.notes.append(f"Read {cells.shown(name)} as numbers, in {currencies.pop()}.")
    return lambda text: to_quantity(amount(text), mark)
