"""An item's fields from a cell's text or a JSON value. None means that the field is omitted."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from typing import Any

from tastemap.files import cells
from tastemap.files.items.text import decoded
from tastemap.files.options import DecimalMark

GENRE_SEPARATORS = "|;,"  # the first that a cell holds
LITERAL_CHARACTERS = 20_000  # Python's parser needs hundreds of bytes for each
_PATH_STEP = re.compile(r" >+ ")
_BRACKETED = re.compile(r"\[[^][]*\]|\{[^{}]*\}|\(['\"][^()]*\)")
_PLAIN_YEAR = re.compile(r"(-?\d{1,4})([.,]0{1,2}|-\d\d-\d\d([T ].*)?)?")
_YEAR_WITHIN = re.compile(r"(?<!\d)(1\d{3}|20\d\d)(?:[01]\d[0-3]\d)?(?!\d| ?B\.?C)")
_TITLE_YEAR = re.compile(r"\((18[7-9]\d|19\d\d|20[0-3]\d)(?: ?[-–] ?\d{0,4})?\)")
_JSON = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))
_HIDDEN = {**cells.FLAGS, "1": True, "t": True, "y": True, "0": False, "f": False, "n": False}


def from_json(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except ValueError, RecursionError:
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


def split(text: str) -> list[str]:
    """On the first separator that the text holds. `\\,` is a comma within a name."""
    separator = next((mark for mark in GENRE_SEPARATORS if mark in text), "|")
    parts = re.split(r"(?<!\\),", text) if separator == "," else text.split(separator)
    return [name for part in parts if (name := part.replace("\\,", ",").strip())]


def path_steps(path: str) -> list[str]:
    """Each level of `Home > Kitchen`. A taxonomy's bare number says nothing to a reader."""
    return [] if path.isdecimal() else _PATH_STEP.split(path)


def split_paths(text: str) -> list[str]:
    if _BRACKETED.fullmatch(text):  # [Drama, War], or {Drama,War} from PostgreSQL
        return [name.strip("'\"") for name in split(text[1:-1])]
    return [step.strip() for path in split(text) for step in _PATH_STEP.split(path)]


def to_genres(value: Any, separate: Callable[[str], list[str]], literal: bool) -> list[Any] | None:
    """`literal` leaves entities, and the names in a list, as they are."""
    if isinstance(value, str):
        if value in ("", "(no genres listed)", "\\N"):
            return None
        if (listed := as_list(value)) is None and (listed := _as_printed(value)) is None:
            parts = separate(value if literal else decoded(value))
            return list(dict.fromkeys(filter(None, parts))) or None
        value = listed
    names = [
        genre if type(genre) is str else _genre_name(genre)
        for genre in (value if isinstance(value, list) else [value])
    ]
    if literal or not all(isinstance(name, str) for name in names):
        return names
    return list(dict.fromkeys(step for name in names for step in _PATH_STEP.split(decoded(name))))


def _genre_name(genre: Any) -> Any:
    return _to_text(genre.get("name", genre) if isinstance(genre, dict) else genre)


def _as_printed(text: str) -> list[Any] | None:
    """A list as Python prints it, such as `[{'id': 3, 'name': 'Drama'}]`."""
    if re.match(r"""\[\s*[{'"]|\{'name'|\{'id'""", text):
        try:
            if len(text) <= LITERAL_CHARACTERS:
                with warnings.catch_warnings(action="ignore"):  # about stray backslashes
                    parsed = ast.literal_eval(text)
                return [parsed] if isinstance(parsed, dict) else list(parsed)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            pass
        raise ValueError("starts as a list, but cannot be read as one")
    return None


def to_year(value: Any) -> int | None:
    """A year, that of a date, or the first of a range."""
    if type(value) is int and abs(value) <= 9999:
        return value
    if type(value) is str and len(value) == 4 and value.isascii() and value.isdigit():
        return int(value)
    text = cells.plain(str(value))
    if year := _PLAIN_YEAR.fullmatch(text) or _YEAR_WITHIN.search(text):
        return int(year[1])
    if cells.is_nothing(text):
        return None
    raise ValueError("is not a year")


def year_of_date(value: Any) -> int | None:
    if (year := to_year(value)) is not None and year < 1000:  # a flag, or 0000-00-00
        raise ValueError("is not a date")
    return year


def year_in_title(title: str) -> int | None:
    years = _TITLE_YEAR.findall(title)
    return int(years[-1]) if years else None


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
    "description": _to_text,
    "hidden": to_flag,
    "attributes": _to_attributes,
}
