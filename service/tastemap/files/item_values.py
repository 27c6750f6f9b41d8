"""An item's fields from a cell's text or a JSON value. None means that the field is omitted."""

import json
import re
from collections.abc import Callable
from typing import Any

from tastemap.files import cells
from tastemap.files.options import DecimalMark

GENRE_SEPARATORS = "|;,"  # the first that a cell holds
_JSON = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))
_HIDDEN = {**cells.FLAGS, "1": True, "t": True, "y": True, "0": False, "f": False, "n": False}


def from_json(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None


def as_list(text: str) -> list[Any] | None:
    """A JSON array, or a list of text as Python prints it."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    if re.fullmatch(r"\['[^'\\]*'(, ?'[^'\\]*')*\]", text):
        return re.findall(r"'([^']*)'", text)
    try:
        return list(from_json(text))
    except ValueError:
        return None


def _to_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value  # the film 1917


def _to_genres(value: Any) -> Any:
    if isinstance(value, str):
        if value in ("", "(no genres listed)", "\\N"):
            return None
        separator = next((mark for mark in GENRE_SEPARATORS if mark in value), "|")
        if (listed := as_list(value)) is None:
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


def to_flag(value: Any) -> bool | None:
    text = str(value).strip().lower()
    if text not in _HIDDEN and not cells.is_nothing(text):
        raise ValueError("is not true or false")
    return _HIDDEN.get(text)


def _to_attributes(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str):
        value = None if cells.is_nothing(value) else from_json(value)
    if value is None:
        return None
    if not isinstance(value, dict):
        raise ValueError("is not a JSON object")
    return {name: entry for name, entry in value.items() if entry is not None}


def to_quantity(text: str, decimal: DecimalMark) -> float:
    number = cells.to_number(text, decimal)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


FIELD_READERS: dict[str, Callable[[Any], Any]] = {
    "title": _to_text,
    "genres": _to_genres,
    "year": _to_year,
    "description": _to_text,
    "hidden": to_flag,
    "attributes": _to_attributes,
}
