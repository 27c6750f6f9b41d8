"""Which column feeds which field: by the user's word, by its name, or by its position."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from tastemap.errors import InputError
from tastemap.files.cells import FLAGS, is_nothing, is_number, shown, to_number
from tastemap.files.fields import INTERACTIONS, RATINGS, Schema, squash
from tastemap.files.times import looks_like_time
from tastemap.interactions import is_known_type

Rows = Sequence[Sequence[str]]

_NOT_A_RATING = re.compile(
    r"|.*(id|no|number|index|price|amount|total|cost|year|rank|position|quantity|qty|count)"
    r"|unnamed\d*|row|season|episode|duration|age|shipping|tax(es)?|discount|.*zip"
)
_TIMES = ("rated_at", "occurred_at")


def assign_columns(
    schema: Schema, header: Sequence[str] | None, width: int, sample: Rows
) -> tuple[dict[str, int], list[str]]:
    """Each field's column, counted from 0, and all that the user must still be asked."""
    found = chosen_columns(schema, header, width)
    cells = [[row[i] for row in sample if not is_nothing(row[i])] for i in range(width)]
    asked: dict[str, str] = {}
    if header is None:
        _assign_by_position(schema, found, cells)
    else:
        if "user_id" not in schema.names:
            _refuse_activity(schema, header, sample)
        asked = dict(_assign_by_name(schema, found, header, cells))
        asked |= _unnamed(schema, found, header, cells, asked)
    for fields in [*([field] for field in schema.required), schema.one_of]:
        if fields and not {*found, *asked}.intersection(fields):
            among = f"among {_listed(header)}" if header else f"in its {width} column(s)"
            asked[fields[0]] = (
                f"found no {' or '.join(fields)} column {among}; "
                f"name it with --column {fields[0]}={'NAME' if header else 'POSITION'}"
            )
    return {field: found[field] for field in schema.names if field in found}, [*asked.values()]


def chosen_columns(schema: Schema, header: Sequence[str] | None, width: int) -> dict[str, int]:
    found = {
        field: _chosen_column(field, choice, header, width)
        for field, choice in schema.chosen.items()
        if choice.lower() != "none"
    }
    if len(set(found.values())) < len(found):
        raise InputError("--column gives the same column to two fields")
    return found


def activity_columns(
    schema: Schema, header: Sequence[str] | None, sample: Rows, taken: Mapping[str, int]
) -> dict[str, int]:
    """The columns not yet taken that `import interactions` would read, by their fields there."""
    found: dict[str, int] = {}
    for field, patterns in INTERACTIONS.names.items():
        if header and schema.chosen.get(field, "").lower() != "none":
            used = {*taken.values(), *found.values()}
            named = (i for p in patterns for i in INTERACTIONS.matches(field, p, header))
            if free := [i for i in named if i not in used]:
                found[field] = free[0]
    i = found.get("type")
    if header and i is not None and _is_a_category(header[i], [row[i] for row in sample]):
        del found["type"]
    if not found.keys() & {"order_id", "quantity"}:
        found.pop("status", None)  # a library's "returned" is no refund
    return found


def _is_a_category(name: str, cells: Sequence[str]) -> bool:
    """A bare `Type` is as often the item's as the event's."""
    return squash(name) == "type" and not any(map(is_known_type, cells))


def _refuse_activity(schema: Schema, header: Sequence[str], sample: Rows) -> None:
    """Rows about what people did would each overwrite the item that they name."""
    found = activity_columns(schema, header, sample, {})
    who = [field for field in INTERACTIONS.one_of if field in found]
    if not who or "item_id" not in found:
        return
    pairs = {(row[found["item_id"]], row[found[who[0]]]) for row in sample}
    shared = len({item for item, _ in pairs if item}) < sum(bool(a and b) for a, b in pairs)
    acts = "type" in found and any(is_known_type(row[found["type"]]) for row in sample)
    ordered = "order_id" in found and (len(who) > 1 or "quantity" in found)
    if shared or acts or ordered:
        rated = not (acts or ordered) and "rating" in RATINGS.fields_in(header)
        kind, command = ("ratings", "ratings") if rated else ("orders or events", "interactions")
        raise InputError(
            f"it holds {kind}, not items: it has {_listed([header[found[f]] for f in who])}; use "
            f"`tastemap import {command}`, or read it as items on purpose with "
            + " ".join(f"--column {field}=none" for field in who)
        )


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
) -> Iterator[tuple[str, str]]:
    """Fills `found`, and yields a question for each field that names do not settle."""
    for field, patterns in schema.names.items():
        for pattern in () if field in schema.chosen else patterns:
            matches = [i for i in schema.matches(field, pattern, header) if i not in found.values()]
            if len(matches) > 1:
                matches = [i for i in matches if _could_hold(field, cells[i])] or matches
            if len(matches) > 1:
                choices = " or ".join(f"{shown(header[i])} (column {i + 1})" for i in matches)
                options = " or ".join(f"--column {field}={i + 1}" for i in matches)
                yield field, f"{field} is ambiguous: it could be {choices}; choose with {options}"
            elif matches:
                found[field] = matches[0]
            if matches:
                break
    i = found.get("type")
    sales = found.keys() & {"order_id", "quantity"} and "visitor_id" not in found
    guessed = sales and "type" not in schema.chosen
    if i is not None and guessed and cells[i] and _is_a_category(header[i], cells[i]):
        yield "type", _either("type", found.pop("type"), header, f"holds {shown(cells[i][0])}")


def _unnamed(
    schema: Schema,
    found: Mapping[str, int],
    header: Sequence[str],
    cells: Rows,
    asked: Mapping[str, str],
) -> Iterator[tuple[str, str]]:
    """Ratings, types or times under a name we don't know would otherwise be dropped unnoticed."""
    tests = {"rating": _is_on_a_scale, "type": is_known_type} | dict.fromkeys(_TIMES, _is_a_moment)
    for field, fits in tests.items():
        if field not in schema.names or field in {*found, *schema.chosen, *asked}:
            continue
        for i, name in enumerate(header):
            if i in found.values() or not cells[i] or _NOT_A_RATING.fullmatch(squash(name)):
                continue
            if field in schema.fields_in([name]) and field == "rating":
                yield field, _either(field, i, header, "may be a price, beside a quantity")
                break
            if all(map(fits, cells[i])):
                yield field, _either(field, i, header, "may hold it")
                break


def _either(field: str, i: int, header: Sequence[str], doubt: str) -> str:
    return (
        f"no column is clearly {field}, and {shown(header[i])} {doubt}; pass "
        f"--column {field}={i + 1} to use it or --column {field}=none to leave it out"
    )


def _is_on_a_scale(cell: str) -> bool:
    return is_number(cell) and abs(to_number(cell, ".")) <= 100


def _is_a_moment(cell: str) -> bool:
    return looks_like_time(cell) and (not is_number(cell) or to_number(cell, ".") >= 5e8)


def _could_hold(field: str, cells: Sequence[str]) -> bool:
    """Whether a column is worth offering for a field."""
    if not cells:
        return False
    if field in _TIMES:
        return any(map(looks_like_time, cells))
    if field == "rating":
        return any(is_number(cell) or cell.lower() in FLAGS for cell in cells)
    if field in ("genres", "type"):
        return not all(is_number(c) or looks_like_time(c) or "://" in c for c in cells)
    return True


def _assign_by_position(schema: Schema, found: dict[str, int], cells: Rows) -> None:
    fields = [field for field in schema.positions if field not in schema.chosen]
    free = [i for i in range(len(cells)) if i not in found.values()]
    while len(free) > len(fields) and not cells[free[-1]]:
        free.pop()  # a separator at the end of each line
    if len(free) > len(fields) and not schema.chosen:
        raise InputError(
            f"it has {len(free)} columns and no header; say which is which, as in "
            + _suggestion(fields, free, cells)
        )
    doubts, choices = [], [_suggestion(fields, free, cells)]
    for field, i in zip(fields, free, strict=False):
        found[field] = i
        if cells[i] and (cause := _doubt(field, cells[i])):
            doubts.append(f"column {i + 1} ({shown(cells[i][0])}) {cause}")
            other = {"rating": "rating", "type": "quantity", "genres": "year"}.get(field)
            if other and all(map(is_number, cells[i])):
                rest = [f for f in fields if f != other], [n for n in free if n != i]
                choices.append(f"--column {other}={i + 1} {_suggestion(*rest, cells)}")
    if doubts:
        raise InputError(
            f"it has no header, and {' and '.join(doubts)}; pass {', or '.join(choices)}"
        )


def _suggestion(fields: Sequence[str], free: Sequence[int], cells: Rows) -> str:
    """Options that give each field the first column that looks the part."""
    left, options = list(free), []
    for field in fields:
        fitting = (i for i in left if _could_hold(field, cells[i]) and not _doubt(field, cells[i]))
        if (i := next(fitting, None)) is not None:
            left.remove(i)
        options.append(f"--column {field}={'none' if i is None else i + 1}")
    return " ".join(options)


def _doubt(field: str, cells: Sequence[str]) -> str | None:
    """Why a column may not be the field that its position suggests."""
    if field == "rating":
        return "may be a time or a rating" if all(map(looks_like_time, cells)) else None
    if field in ("user_id", "item_id"):
        return "looks like types of event" if all(map(is_known_type, cells)) else None
    if _could_hold(field, cells):
        return None
    return "may not be a time" if field in _TIMES else f"does not look like {field.rstrip('s')}s"
