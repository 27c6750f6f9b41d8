"""Finds a spreadsheet grid of users by items in a file's first lines."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.fields import squash
from tastemap.files.tables.reshaped import AS_ROWS, MOST, OWNERS, Head, hold_ids, numbered_from

CROSSES, TICKS = {"x", "×"}, {"y", "✓", "✔", "✅", "☑", "√", "●", "•"}
GAPS = {"-", "–", "—", "?", "nan", "#n/a", "☐"}
SMALL = 10  # ratings and counts are mostly no larger, and item ids mostly are


class Grid(NamedTuple):
    separator: str
    header: int  # its place in the file
    side: int  # the column that names the rows; those before it are ignored
    down: str  # the field that the rows stand for
    across: str
    value: str


@lru_cache(2**12)
def kind_of(cell: str) -> Literal["gap", "mark", "zero", "number", "text"]:
    text = bare_mark(cell)
    if cells.is_nothing(text) or text in GAPS:
        return "gap"
    if text in CROSSES or text in TICKS:
        return "mark"
    if text in cells.FLAGS:
        return "number" if cells.FLAGS[text] else "zero"
    if cells.is_number(text):
        return "number" if cells.to_number(text, ".") else "zero"
    return "text"


def bare_mark(cell: str) -> str:
    return cell.lower().rstrip("\ufe0f")  # which only asks for the mark in colour


def find_grid(head: Head) -> Grid | None:
    widest = max(map(len, head.rows))
    least = min(widest, max(3, widest // 2 + 1))  # titles and export details are narrower
    top = next(i for i, row in enumerate(head.rows) if len(row) >= least)
    header = head.rows[top]
    body = [row for row in head.rows[top + 1 :] if row != header]
    down, side = _side(head, header)
    if not head.options.shape:
        if not _may_be_grid(head, header, body, named=bool(down)):
            return None
        if not (down and _is_surely_grid(header, body)):
            raise InputError(
                f"it may be a grid ({', '.join(map(cells.shown, header[:4]))}); pass --shape "
                "grid if users are down the side, --shape grid --column item_id=1 if items are, "
                f"{'--shape baskets if its cells are item ids, ' * head.takes_orders}{AS_ROWS}"
            )
    if len(header) < side + 2:
        raise InputError("it is not a grid: it has no headings across the top")
    across = "user_id" if down == "item_id" else "item_id"
    value = "quantity" if head.takes_orders else "rating"
    return Grid(head.separator, head.lines[top][0], side, down or "user_id", across, value)


def _side(head: Head, header: Sequence[str]) -> tuple[str | None, int]:
    """The field that the rows stand for, if anything says so, and the column that names them."""
    chosen = head.chosen(header)
    if len(chosen) > 1 or chosen.keys() - {*OWNERS, "item_id"}:
        raise InputError("a grid takes one --column, for the one that names its rows")
    if chosen:
        return next(iter(chosen.items()))
    corner = re.split(r"[\\/×|]| x | by ", header[0])[0]  # `User / Film` names the side first
    down = "user_id" if squash(corner) in ("", "name", "names") else head.field(corner)
    return down if down in (*OWNERS, "item_id") else None, 0


def _may_be_grid(head: Head, header: list[str], body: Sequence[list[str]], named: bool) -> bool:
    headings, kinds = header[1:], [kind_of(cell) for row in body for cell in row[1:] if cell]
    return (
        head.options.header is not False
        and len(headings) > 1
        and (named or all(kind_of(name) == "text" for name in headings if name))
        and 3 * len(head.schema.fields_in(headings)) < len(headings)
        and len({row[0] for row in body}) * 2 > len(body)
        and len(kinds) - kinds.count("text") >= MOST * len(kinds) > 0
    )


def _is_surely_grid(header: list[str], body: Sequence[list[str]]) -> bool:
    values = [cell for row in body for cell in row[1:] if kind_of(cell) != "gap"]
    if any(kind_of(cell) == "mark" for cell in values):
        return True
    if numbered_from(header) is not None and hold_ids([row[1:] for row in body]):
        return False  # under `Item 1, Item 2`, the cells may be the items
    numbers = [abs(cells.to_number(cell, ".")) for cell in values if cells.is_number(cell)]
    small = sum(number <= SMALL for number in numbers) >= MOST * len(numbers)
    filled = len(values) / len(body) / (len(header) - 1)
    return small and filled < 1 if len(header) == 3 else small or filled <= MOST
