"""Which column feeds which field: by the user's word, by its name, or by its position."""

import re
from collections.abc import Callable, Sequence

from tastemap.errors import InputError
from tastemap.files.cells import is_nothing, is_number, shown, to_number
from tastemap.files.fields import Schema, squash
from tastemap.files.times import looks_like_time

Rows = Sequence[Sequence[str]]

_NOT_A_RATING = re.compile(
    r"|.*(id|no|number|index|price|amount|total|cost|year|rank|position|quantity|qty|count)"
    r"|unnamed\d*|row|season|episode|duration|age"
)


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
            raise InputError(f"found no {field} column {among}; name it with --column {field}=NAME")
    if header is not None:
        _refuse_unnamed(schema, found, header, cells)
    return {field: found[field] for field in schema.names if field in found}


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
    while len(free) > len(fields) and not cells[free[-1]]:
        free.pop()  # a separator at the end of each line
    if len(free) > len(fields) and not schema.chosen:
        raise InputError(
            f"it has {len(free)} columns and no header; say which is which, as in "
            + " ".join(f"--column {field}={n}" for n, field in enumerate(fields, 1))
        )
    for field, i in zip(fields, free, strict=False):
        if cells[i] and (doubt := _doubt(field, cells[i])):
            cause, other = doubt
            other = f"{other}={i + 1}" if other else f"{field}=none"
            raise InputError(
                f"it has no header, and column {i + 1} ({shown(cells[i][0])}) {cause}; "
                f"pass --column {other} or --column {field}={i + 1}"
            )
        found[field] = i


def _doubt(field: str, cells: Sequence[str]) -> tuple[str, str | None] | None:
    """Why a column may not be the field that its position suggests, and what it may be."""
    if field == "rating" and all(map(looks_like_time, cells)):
        return "may be a time or a rating", "rated_at"
    if field == "rated_at" and not any(map(looks_like_time, cells)):
        return "may not be a time", None
    if field == "genres" and all(map(is_number, cells)):
        return "does not look like genres", "year"
    return None
