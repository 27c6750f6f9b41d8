"""Text, ids and numbers as people type them. A bad value raises ValueError with the reason."""

import re
import unicodedata
from collections.abc import Iterable

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.options import DecimalMark

FORMULA = r"['\s]*[=+\-@\t\r＝＋－＠]"
"""How text starts that a spreadsheet would run. Quotes count, so that adding one is reversible."""

NOTHING = frozenset({"", "na", "n/a", "null", "none", "\\n"})  # never applied to ids or titles
FLAGS = {"true": True, "yes": True, "false": False, "no": False}
WRONG_TYPE = "\0\0"  # put after a typed value that cannot be an id
PADDING = " \t\r\n\ufeff\u200b"

_GUARDED = re.compile("'" + FORMULA)
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBERS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(r"[+-]?(?=\.?\d)(\d*|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d*)?(e[+-]?\d+)?", re.I),
    ",": re.compile(r"[+-]?(?=,?\d)(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?(e[+-]?\d+)?", re.I),
}


def tidy(cell: str) -> str:
    """A cell without padding, decomposed accents, no-break spaces or the formula guard."""
    if cell.isascii() and "'" not in cell:
        return cell.strip(PADDING)
    text = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip(PADDING)
    return text[1:] if _GUARDED.match(text) else text


def shown(value: object) -> str:
    """A value as a message quotes it: short, with control characters spelled out."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def complaint(field: str, value: object, reason: Exception) -> str:
    if isinstance(value, str):
        value = value.removesuffix(WRONG_TYPE)
    return f"{field} {reason}" if value == "" else f"{field} {shown(value)} {reason}"


def checked_id(text: str) -> str:
    if not text:
        raise ValueError("is empty")
    if "\0" in text:
        raise ValueError("is not an id: it must be a whole number, or text with no NUL")
    if text in (".", ".."):
        raise ValueError("cannot be an id")
    if len(text) > limits.ID_CHARACTERS:
        raise ValueError(f"is longer than {limits.ID_CHARACTERS} characters")
    return text


def typed_id(cell: str, drop_point: bool) -> str:
    """An id from a text cell. `drop_point` is for a column that went through floats: 7.0 is 7."""
    text = tidy(cell)
    if _ROUNDED_ID.fullmatch(text):
        raise ValueError("was rounded by a spreadsheet; save the column as text")
    return checked_id(text.removesuffix(".0") if drop_point else text)


def is_nothing(text: str) -> bool:
    return text.strip().lower() in NOTHING


def plain(text: str) -> str:
    """With ordinary digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", text).replace("−", "-").strip(PADDING)


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(plain(text)) for pattern in _NUMBERS.values())


def to_number(cell: str, decimal: DecimalMark) -> float:
    """`decimal` decides only what could be read both ways, such as 1,234."""
    text = plain(cell)
    for mark in (decimal, *_NUMBERS):
        if _NUMBERS[mark].fullmatch(text):
            return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
    raise ValueError("is not a number")


def decimal_mark(column: str, cells: Iterable[str], usual: DecimalMark | None) -> DecimalMark:
    """The mark that a column's own numbers show. `usual` is trusted for 1.234, never for 1,234."""
    marks: set[DecimalMark] = set()
    doubtful = None
    for text in map(plain, cells):
        if _EITHER_MARK.fullmatch(text):
            if "," in text or not usual:
                doubtful = doubtful or text
        elif len(fits := [mark for mark in _NUMBERS if _NUMBERS[mark].fullmatch(text)]) == 1:
            marks.update(fits)
    if len(marks) == 1:
        return marks.pop()
    if doubtful:
        raise InputError(
            f"{column} {shown(doubtful)} may have a decimal mark or a thousands separator; "
            "say which mark is the decimal one with --decimal . or --decimal ,"
        )
    return "."
