"""Which column feeds which field: by the user's word, by its name, or by its position."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from tastemap.errors import InputError
from tastemap.files.cells import is_nothing, is_number, shown, to_number
from tastemap.files.times import looks_like_time

Rows = Sequence[Sequence[str]]

_USERS = "user|customer|viewer|member|client|visitor|account|person|profile|reviewer|subscriber"
_USERS += "|shopper|buyer|reader|listener|player|rater"
_ITEMS = "item|movie|product|film|book|song|track|video|article|content|show|game|anime|recipe"
_ITEMS += "|business|place|artist|album|listing|title|dish"
_ITEM_CODES = "sku|asin|isbn|iid"
_ID = "(id|no|nr|number|key|code|uuid|sku)"
_ACTS = "rated|rating|review|reviewed|watch|watched|view|viewed|event|purchase|purchased|order"
_NOT_A_RATING = re.compile(
    r"|.*(id|no|number|index|price|amount|total|cost|year|age|rank|position|quantity|qty|count)"
    r"|unnamed\d*|row|season|episode|duration|extra.*"
)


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
        chosen = {}
        for field, column in columns.items():
            known = self._fields_named(field, self.names) or RATINGS._fields_named(
                field, RATINGS.names if self.names is PAIRS.names else {}
            )
            if not known:
                raise InputError(f"--column {field}: the fields are {', '.join(self.names)}")
            if known[0] in self.names:
                chosen[known[0]] = column
        return replace(self, chosen=chosen)

    def recognised(self, row: Sequence[str]) -> int:
        """How many fields the cells of a row would name, were it the header."""
        cells = {squash(cell) for cell in row if len(cell) < 100}
        named = {field for field, name in self.chosen.items() if _is_name(name, cells)}
        return len(named.union(*(self._fields_named(cell, self.names) for cell in cells)))

    @staticmethod
    def _fields_named(name: str, names: Mapping[str, Sequence[str]]) -> list[str]:
        key = squash(name)
        return [field for field in names if re.fullmatch("|".join(names[field]), key)]


RATINGS = Schema(
    names={
        "user_id": (f"({_USERS}){_ID}|uid", f"({_USERS})s?", f"({_USERS})(name|email)|email"),
        "item_id": (
            f"({_ITEMS}){_ID}|{_ITEM_CODES}",
            f"(?!title)({_ITEMS})s?",
            f"({_ITEMS})?(name|title)",
        ),
        "rating": (
            f"(my|your|star|review|{_USERS}|{_ITEMS})?(ratings?|stars?|score)(value|outof\\d+|\\d+)?",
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
PAIRS = replace(
    RATINGS,
    names={field: RATINGS.names[field] for field in RATINGS.required},
    positions=RATINGS.required,
)
ITEMS = Schema(
    names={
        "item_id": ("itemid", f"({_ITEMS}){_ID}|{_ITEM_CODES}|id", f"(?!title)({_ITEMS})|code"),
        "title": (
            "title",
            f"({_ITEMS})(name|title)|name",
            "(primary|original|display)(title|name)",
        ),
        "genres": ("genres", "genre", "category|categories|listedin"),
        "year": ("year", "(release|publication|start)year|yearof(release|publication)"),
        "description": ("description", "overview|summary|synopsis|plot|desc"),
        "hidden": ("hidden", "ishidden"),
        "attributes": ("attributes",),
    },
    required=("item_id",),
    positions=("item_id", "title", "genres"),
    chosen={},
)


def squash(name: str) -> str:
    """`User ID`, `userId` and `user_id (int)` are one name."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<=\w) ?[(\[].*[)\]]|:(token|float)$|[\W_]", "", text)


def assign_columns(
    schema: Schema, header: Sequence[str] | None, width: int, sample: Rows
) -> dict[str, int]:
    """Each field's column, counted from 0. A field that the file lacks is left out."""
    found = {
        field: _chosen_column(field, choice, header, width)
        for field, choice in schema.chosen.items()
        if choice.lower() != "none"
    }
    if len(set(found.values())) < len(found):
        raise InputError("--column gives the same column to two fields")
    cells = [[row[i] for row in sample if not is_nothing(row[i])] for i in range(width)]
    if header is None:
        _assign_by_position(schema, found, cells)
    else:
        _assign_by_name(schema, found, header, cells)
    for field in schema.required:
        if field not in found:
            among = f"among {_listed(header)}" if header else f"in its {width} column(s)"
            hint = ", or the separator with --delimiter" if width == 1 else ""
            raise InputError(
                f"found no {field} column {among}; name it with --column {field}=NAME{hint}"
            )
    if header is not None:
        _refuse_unnamed(schema, found, header, cells)
    return {field: found[field] for field in schema.names if field in found}


def _is_name(choice: str, names: set[str]) -> bool:
    return not choice.isdecimal() and choice.lower() != "none" and squash(choice) in names


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names[:20]))


def _chosen_column(field: str, choice: str, header: Sequence[str] | None, width: int) -> int:
    if choice.isdecimal() and 1 <= int(choice) <= width:
        return int(choice) - 1
    spellings: list[Callable[[str], str]] = [str, squash]
    for spell in spellings:
        matches = [i for i, name in enumerate(header or ()) if spell(name) == spell(choice)]
        if len(matches) == 1:
            return matches[0]
    names = f" or one of {_listed(header)}" if header else ""
    raise InputError(
        f"--column {field}={choice} names no single column; give a position from 1 to "
        f"{width}{names}"
    )


def _assign_by_name(
    schema: Schema, found: dict[str, int], header: Sequence[str], cells: Rows
) -> None:
    for field, patterns in schema.names.items():
        for pattern in () if field in schema.chosen else patterns:
            free = (i for i in range(len(header)) if i not in found.values())
            matches = [i for i in free if re.fullmatch(pattern, squash(header[i]))]
            if len(matches) > 1:
                choices = " or ".join(f"{shown(header[i])} (column {i + 1})" for i in matches)
                raise InputError(
                    f"{field} is ambiguous: it could be {choices}; "
                    f"choose with --column {field}=NAME or --column {field}=POSITION"
                )
            if matches:
                found[field] = matches[0]
                break


def _refuse_unnamed(
    schema: Schema, found: dict[str, int], header: Sequence[str], cells: Rows
) -> None:
    """Ratings or times under a name we don't know would otherwise be dropped unnoticed."""
    for field, fits in (("rating", _is_on_a_scale), ("rated_at", _is_a_moment)):
        if field not in schema.names or field in found or field in schema.chosen:
            continue
        for i, name in enumerate(header):
            unexplained = i not in found.values() and not _NOT_A_RATING.fullmatch(squash(name))
            if unexplained and cells[i] and all(map(fits, cells[i])):
                raise InputError(
                    f"no column is named {field}, but {shown(name)} may hold it; pass "
                    f"--column {field}={i + 1} to use it or --column {field}=none to leave it out"
                )


def _is_on_a_scale(cell: str) -> bool:
    return is_number(cell) and abs(to_number(cell, ".")) <= 100


def _is_a_moment(cell: str) -> bool:
    return looks_like_time(cell) and (not is_number(cell) or to_number(cell, ".") >= 5e8)


def _assign_by_position(schema: Schema, found: dict[str, int], cells: Rows) -> None:
    fields = [field for field in schema.positions if field not in schema.chosen]
    free = [i for i in range(len(cells)) if i not in found.values()]
    while len(free) > len(schema.required) and not cells[free[-1]]:
        if len(free) <= len(fields):
            break
        free.pop()  # a separator at the end of each line
    if len(free) > len(fields) and schema.names is not PAIRS.names and not schema.chosen:
        raise InputError(
            f"it has {len(free)} columns and no header; say which is which, as in "
            + " ".join(f"--column {field}={n}" for n, field in enumerate(fields, 1))
        )
    guessed = dict(zip(fields, free, strict=False))
    if (i := guessed.get("rating")) is not None and cells[i]:
        if all(map(looks_like_time, cells[i])) and "rated_at" not in found:
            raise InputError(
                f"it has no header, and column {i + 1} ({shown(cells[i][0])}) may be a time or a "
                f"rating; pass --column rated_at={i + 1} or --column rating={i + 1}"
            )
    if (i := guessed.get("rated_at")) is not None and cells[i]:
        if not any(map(looks_like_time, cells[i])):
            raise InputError(
                f"it has no header, and column {i + 1} ({shown(cells[i][0])}) may not be a time; "
                f"pass --column rated_at={i + 1} or --column rated_at=none"
            )
    if (i := guessed.get("genres")) is not None and cells[i] and all(map(is_number, cells[i])):
        raise InputError(
            f"it has no header, and column {i + 1} ({shown(cells[i][0])}) does not look like "
            f"genres; pass --column year={i + 1}, --column genres={i + 1} or --column genres=none"
        )
    found.update(guessed)
