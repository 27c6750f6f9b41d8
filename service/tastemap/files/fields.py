"""The fields of each kind of file, and the column names they usually go by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tastemap import limits
from tastemap.errors import InputError

_USERS = "user|customer|viewer|member|client|visitor|account|person|profile|reviewer|subscriber"
_USERS += "|shopper|buyer|reader|listener|player|rater"
ITEM_WORDS = "item|movie|product|film|book|song|track|video|article|content|show|game|anime|recipe"
ITEM_WORDS += "|business|place|artist|album|listing|title|dish"
ITEM_CODES = "sku|asin|isbn|iid"
ID_WORDS = "(id|no|nr|number|key|code|uuid|sku)"
_ACTS = "rated|rating|review|reviewed|watch|watched|view|viewed|event|purchase|purchased|order"


@dataclass(frozen=True)
class Schema:
    """The fields of one kind of file.

    `names` has patterns for each field's column name, the surest first; two columns that match
    the same pattern are ambiguous. `positions` is the order of a file with no header.
    """

    names: Mapping[str, Sequence[str]]
    required: Sequence[str]
    positions: Sequence[str]
    chosen: Mapping[str, str]

    def choosing(self, columns: Mapping[str, str]) -> "Schema":
        """With the user's own choices, whose fields may go by any of their usual names."""
        chosen = dict(self.chosen)
        for name, column in columns.items():
            if not (fields := self._fields_named(name)):
                raise InputError(f"--column {name}: the fields are {', '.join(self.names)}")
            chosen.setdefault(fields[0], column)
        return replace(self, chosen=chosen)

    def fields_in(self, row: Sequence[str]) -> set[str]:
        """The fields that the cells of a row would name, were it the header."""
        cells = {squash(cell) for cell in row if len(cell) < 100}
        named = {field for field, name in self.chosen.items() if _is_name(name, cells)}
        return named.union(*(self._fields_named(cell) for cell in cells))

    def _fields_named(self, name: str) -> list[str]:
        key = squash(name)
        return [field for field in self.names if re.fullmatch("|".join(self.names[field]), key)]


RATINGS = Schema(
    names={
        "user_id": (f"({_USERS}){ID_WORDS}|uid", f"({_USERS})s?", f"({_USERS})(name|email)|email"),
        "item_id": (
            f"({ITEM_WORDS}){ID_WORDS}|{ITEM_CODES}",
            f"(?!title)({ITEM_WORDS})s?",
            f"({ITEM_WORDS})?(name|title)",
        ),
        "rating": (
            f"(my|your|star|review|{_USERS}|{ITEM_WORDS})?(ratings?|stars?|score)(value|outof\\d+|\\d+)?",
            "value|rate|grade|vote|overall|preference|liked",
        ),
        "rated_at": (
            f"(unix|epoch)?({_ACTS})?(timestamp|datetime|date|time|ts)(utc|ms|s)?"
            f"|({_ACTS})(at|on)(utc|ms)?|(date|time)({_ACTS})|epoch(ms)?|when",
            "(created|updated|modified|added)(at|on|date|time)?|date(created|updated|added)|day",
        ),
    },
    required=("user_id", "item_id"),
    positions=("user_id", "item_id", "rating", "rated_at"),
    chosen={},
)
PAIRS = replace(RATINGS, chosen={"rating": "none", "rated_at": "none"})


def squash(name: str) -> str:
    """`User ID`, `userId` and `user_id (int)` are one name."""
    text = unicodedata.normalize("NFKC", name[: limits.LABEL_CHARACTERS]).casefold()
    return re.sub(r"(?<=\w) ?[(\[].*[)\]]|:(token|float)$|[\W_]", "", text)


def _is_name(choice: str, names: set[str]) -> bool:
    return not choice.isdecimal() and choice.lower() != "none" and squash(choice) in names
