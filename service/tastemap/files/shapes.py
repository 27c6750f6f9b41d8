"""Tells from a file's first lines whether it has plain rows, a grid or one basket a line."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.baskets import FILLERS, LIST_SEPARATORS, Baskets, listed
from tastemap.files.fields import ID_WORDS, Schema, squash
from tastemap.files.grids import Grid, kind_of
from tastemap.files.layout import HEADER_WITHIN_ROWS, Layout, records, separators_for
from tastemap.files.options import ReadOptions
from tastemap.files.quoting import uses_quotes
from tastemap.files.reshaped import Line, trimmed
from tastemap.files.text import TextFile
from tastemap.files.times import looks_like_time

MOST = 0.8  # of a sample; the rest may be mistakes, which are reported by line later
SMALL = 10  # a grid's numbers are mostly no larger, and item ids mostly are
OWNERS = ("user_id", "visitor_id", "order_id")

_ORDER = re.compile(f"(order|transaction|basket|invoice|receipt){ID_WORDS}?|tid")
_LIST = re.compile(r"(item|product|sku|article)(s|ids|names|list)(bought|purchased)?|basket|cart")
_NUMBERED = re.compile(r"(\D*)(\d{1,6})")
_AS_ROWS = "or --shape rows, with --column FIELD=NAME, if each line is about one item"


def find_shape(
    file: TextFile, layout: Layout, schema: Schema, options: ReadOptions
) -> Grid | Baskets | None:
    """None means plain rows. Refuses what could be read two ways."""
    if "user_id" not in schema.names and options.shape in ("grid", "baskets"):
        raise InputError(f"--shape {options.shape} is for ratings and interactions, not items")
    if "user_id" not in schema.names or options.shape == "rows":
        return None
    if not options.shape and (schema.chosen or _has_plain_rows(layout, schema, options)):
        return None
    head = _Head(file, schema, options)
    if not head.rows:
        return None
    if options.shape != "baskets" and (grid := head.grid()):
        return grid
    if (baskets := head.baskets()) and "order_id" not in schema.names:
        raise InputError(
            "it has one basket a line, and no ratings; import it with `tastemap import interactions`"
        )
    return baskets


def _has_plain_rows(layout: Layout, schema: Schema, options: ReadOptions) -> bool:
    rows, takes_orders = layout.sample, "order_id" in schema.names
    if layout.header:
        items = [i for i, name in enumerate(layout.header) if "item_id" in schema.fields_in([name])]
        if takes_orders and len(items) == 1 and _LIST.fullmatch(squash(layout.header[items[0]])):
            return False
        if not items or layout.recognised < 2:
            return False
        # In a grid, a dish or a film may happen to be called "Dish" or "Show".
        gaps = all(any(kind_of(row[i]) in ("gap", "mark") for row in rows) for i in items)
        return not gaps or options.skip_bad_rows or 3 * layout.recognised > layout.width
    if layout.width < 2 or (takes_orders and _mixes_columns(rows)):
        return False
    if takes_orders and layout.width == 2 and _list_separator([row[1] for row in rows]):
        return False
    plain = [_is_plain_row(row) for row in rows]
    share = 0.5 if options.skip_bad_rows else MOST
    return any(all(row[:2]) for row in rows[:1]) and layout.regularity * sum(plain) >= share * len(
        rows
    )


def _is_plain_row(row: Sequence[str]) -> bool:
    """A user, an item, and perhaps a rating and a time."""
    user, item, rating, time, *more = [*row, "", ""]
    valued = kind_of(rating) not in ("bad", "mark") or looks_like_time(rating)
    timed = cells.is_nothing(time) or looks_like_time(time)
    return bool(user and item and valued and timed and not any(more))


def _mixes_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a name turns up in several columns, as an item does and a user does not."""
    placed = {(cell, i) for row in rows for i, cell in enumerate(row) if kind_of(cell) == "bad"}
    names = {cell for cell, _ in placed}
    return len(placed) - len(names) > len(names) // 20


def _list_separator(texts: Sequence[str]) -> str | None:
    """What splits these cells into names that recur among them, unlike the parts of a title."""
    distinct = set(texts)
    for mark in LIST_SEPARATORS:
        parts = [part for text in distinct for part in listed(text, mark)]
        if sum(mark in text for text in distinct) * 4 > len(distinct) and (
            len(set(parts)) < len(parts)
        ):
            return mark
    return None


class _Head:
    """The first lines, split without expecting them to be equally long."""

    def __init__(self, file: TextFile, schema: Schema, options: ReadOptions) -> None:
        self.schema, self.options = schema, options
        separators, lines = separators_for(file.first_lines, options)
        text = "".join(lines).encode()
        splits = {
            mark: list(trimmed(records(lines, mark, uses_quotes(text, mark)), bool(file.sheet)))
            for mark in separators
        }

        def fit(mark: str) -> tuple[bool, int, bool, int]:
            widths = [len(row) for _, row in splits[mark] if len(row) > 1]
            several = len(widths) * 5 > len(splits[mark]) and mark != " "
            return several, len(widths), len(set(widths)) == 1, -separators.index(mark)

        self.separator = max(separators, key=fit)
        if len(separators) > 1 and not fit(self.separator)[1]:
            self.separator = ","
        self.lines: list[Line] = splits[self.separator]
        self.rows = [row for _, row in self.lines]

    def _field(self, name: str) -> str | None:
        if _ORDER.fullmatch(squash(name)):
            return "order_id"
        fields = self.schema.fields_in([name])
        return next((field for field in self.schema.names if field in fields), None)

    def _chosen(self, header: Sequence[str] | None) -> dict[str, int]:
        names = [squash(name) for name in header or ()]
        found = {}
        for field, choice in self.schema.chosen.items():
            if choice.isdecimal() and 0 < int(choice) <= max(map(len, self.rows)):
                found[field] = int(choice) - 1
            elif squash(choice) in names:
                found[field] = names.index(squash(choice))
            elif choice.lower() != "none":
                raise InputError(f"--column {field}={choice} names no column; give a position")
        return found

    def grid(self) -> Grid | None:
        widest = max(map(len, self.rows))
        least = min(widest, max(3, widest // 2 + 1))  # titles and export details are narrower
        top = next(i for i, row in enumerate(self.rows) if len(row) >= least)
        if top and len(self.rows[top - 1]) == widest - 1 > 1 and self._lacks_corner(top - 1):
            top -= 1
        cornerless = self._lacks_corner(top)
        header, body = [""] * cornerless + self.rows[top], self.rows[top + 1 :]
        chosen = self._chosen(header)
        if len(chosen) > 1 or chosen.keys() - {*OWNERS, "item_id"}:
            if self.options.shape:
                raise InputError("a grid takes one --column, for the one that names its rows")
            return None
        # `User / Film` names the side first. A column of names is usually one of people.
        corner = re.split(r"[\\/×|]| x | by ", header[0])[0]
        down = "user_id" if squash(corner) in ("", "name", "names") else self._field(corner)
        down, side = next(iter(chosen.items()), (down, 0))
        counted = "order_id" in self.schema.names
        known = down in (*OWNERS, "item_id") and down in self.schema.names
        if not self.options.shape:
            if not self._may_be_grid(header, body, known):
                return None
            if not (known and self._is_surely_grid(header, body)):
                if down == "order_id" and not counted:
                    return None
                raise InputError(
                    f"it may be a grid ({', '.join(map(cells.shown, header[:4]))}); pass --shape "
                    "grid if users are down the side, --shape grid --column item_id=1 if items "
                    f"are, --shape baskets if its cells are item ids, {_AS_ROWS}"
                )
        if len(header) < side + 2:
            raise InputError("it is not a grid: it has no headings across the top")
        down = down if known and down else "user_id"
        across = "user_id" if down == "item_id" else "item_id"
        value = "quantity" if counted else "rating"
        return Grid(self.separator, self.lines[top][0], side, cornerless, down, across, value)

    def _lacks_corner(self, top: int) -> bool:
        header, *body = self.rows[top:]
        longer = sum(len(row) == len(header) + 1 for row in body)
        return bool(header[0]) and not self._field(header[0]) and longer * 2 > len(body)

    def _may_be_grid(self, header: list[str], body: Sequence[list[str]], known: bool) -> bool:
        body = [row for row in body if row != header]
        names = header[1:]
        kinds = [kind_of(cell) for row in body for cell in row[1:] if cell]
        return (
            self.options.header is not False
            and len(names) > 1
            and (known or all(kind_of(name) == "bad" for name in names if name))
            and 3 * len(self.schema.fields_in(names)) < len(names)
            and len({row[0] for row in body}) * 2 > len(body)
            and len(kinds) - kinds.count("bad") >= MOST * len(kinds) > 0
            and not (_numbered_from(header) and _holds_ids(body))
        )

    def _is_surely_grid(self, header: list[str], body: Sequence[list[str]]) -> bool:
        values = [cell for row in body for cell in row[1:] if kind_of(cell) != "gap"]
        if any(kind_of(cell) == "mark" for cell in values):
            return True
        numbers = [abs(cells.to_number(cell, ".")) for cell in values if cells.is_number(cell)]
        small = sum(number <= SMALL for number in numbers) >= MOST * len(numbers)
        filled = len(values) / len(body) / (len(header) - 1)
        if _numbered_from(header) and _could_be_ids(body):
            return False
        if len(header) == 3:
            return small and filled < 1
        return small or filled <= MOST

    def baskets(self) -> Baskets | None:
        top = next((i for i in range(len(self.rows))[:HEADER_WITHIN_ROWS] if self._heads(i)), None)
        if self.options.header is not None:
            top = (top or 0) if self.options.header else None
        if top is None:
            return self._headerless()
        header, body = self.rows[top], self.rows[top + 1 :]
        fields, numbered = self._chosen(header), _numbered_from(header)
        lists = [i for i, name in enumerate(header) if _LIST.fullmatch(squash(name))]
        if numbered is None and not lists and not self.options.shape:
            return None
        if "item_id" in fields:
            first = fields.pop("item_id")
        elif numbered is not None or lists:
            first = lists[-1] if numbered is None else numbered
        else:
            named = (i for i, name in enumerate(header) if self._field(name) in (None, "item_id"))
            first = max([next(named, 0), *(i + 1 for i in fields.values())])
        one_cell = first in lists and first < len(header) - 1
        items = slice(first, first + 1 if one_cell else None)
        for i, name in enumerate(header):
            field = self._field(name) if i < first or (one_cell and i > first) else None
            free = field not in self.schema.chosen and i not in fields.values()
            if field in (*OWNERS, "occurred_at", "type") and free:
                fields.setdefault(field, i)
        texts = [row[first] for row in body if len(row) > first]
        separator = None
        if all(len(row[items]) <= 1 for row in body):
            separator = next((m for m in LIST_SEPARATORS if any(m in t for t in texts)), None)
            if not (separator or self.options.shape or numbered is not None):
                return None
            sure = fields.keys() <= {"order_id"} or _list_separator(texts)
            if separator and not (sure or self.options.shape):
                raise self._doubt(f"{cells.shown(header[first])} may list several items a cell")
        start = self.lines[top + 1][0] if body else self.lines[top][0] + 1
        return Baskets(self.separator, start, header, fields, items, separator)

    def _heads(self, top: int) -> bool:
        header, body = self.rows[top], self.rows[top + 1 :]
        if (first := _numbered_from(header)) is None:
            lists = any(_LIST.fullmatch(squash(name)) for name in header)
            owned = any(self._field(name) in OWNERS for name in header)
            return lists and (owned or (len(header) == 1 and not top))
        if self._field(header[first].rstrip("0123456789")) == "item_id" and not any(
            set(row) & set(header[first:]) for row in body if row != header
        ):
            return True
        # Otherwise `I1,I2` or `1,2` may be the first basket.
        names = [cell for row in body if row != header for cell in row[first:]]
        return not top and bool(names) and not any(map(_NUMBERED.fullmatch, names))

    def _headerless(self) -> Baskets | None:
        top = next((i for i, row in enumerate(self.rows) if len(row) > 1), 0)
        gaps = [b - a > 1 for (a, _), (b, _) in pairwise(self.lines)]
        # Lone cells are baskets too, unless an empty line sets them apart as a title.
        top = 0 if all(gaps) else max((i + 1 for i in range(top) if gaps[i]), default=0)
        rows = [[cell for cell in row if cell.lower() not in FILLERS] for row in self.rows[top:]]
        rows = [row for row in rows if row]
        fields = self._chosen(None)
        first = fields.pop("item_id", max(fields.values(), default=-1) + 1)
        widths = {len(row) for row in rows}
        separator = None
        if rows and max(widths) <= max(2, first + 1):
            separator = _list_separator([row[-1] for row in rows])
        if separator:
            rows = [[*row[:-1], *listed(row[-1], separator)] for row in rows]
        if not self.options.shape and not self._are_baskets(rows, listing=bool(separator)):
            return None
        if not self.schema.chosen and "order_id" in self.schema.names:
            fields = _leading_field(rows)
            first = len(fields)
        return Baskets(
            self.separator, self.lines[top][0], None, fields, slice(first, None), separator
        )

    def _are_baskets(self, rows: Sequence[list[str]], listing: bool) -> bool:
        widths, every = {len(row) for row in rows}, [cell for row in rows for cell in row]
        if max(widths, default=0) < 2 or self.schema.fields_in(rows[0]) - {"type"}:
            return False
        later = [cell for row in rows for cell in row[2:]]
        numeric = sum(kind_of(cell) != "bad" or looks_like_time(cell) for cell in later)
        if numeric * 2 > len(later):  # ratings and times, unless all cells are ids
            if len(widths) == 1 or not all(cell.isdecimal() for cell in every):
                return False
            sure = len(widths) > 2 and _could_be_ids([["", *row] for row in rows])
        else:
            mixed = _mixes_columns(rows)
            if len(widths) == 1 and not mixed:
                return False
            spaced = self.separator == " " and not all(re.search(r"\d", cell) for cell in every)
            sure = (mixed or listing) and len(widths) > 1 and not spaced
        if not sure:
            raise self._doubt("it may have one basket a line")
        return True

    def _doubt(self, cause: str) -> InputError:
        command = "" if "order_id" in self.schema.names else " to `tastemap import interactions`"
        return InputError(f"{cause}; pass --shape baskets{command} if so, {_AS_ROWS}")


def _numbered_from(header: Sequence[str]) -> int | None:
    """Where headings such as `Item 1, Item 2, …` start, if they run to the end."""
    found = [_NUMBERED.fullmatch(name) for name in header]
    if len(found) < 2 or not (last := found[-1]):
        return None
    first = len(found) - 1
    while first and (before := found[first - 1]) and before[1] == last[1]:
        if int(last[2]) - int(before[2]) != len(found) - first:
            break
        first -= 1
    count = len(found) - first
    return first if count > 1 and int(last[2]) <= count else None


def _could_be_ids(body: Sequence[list[str]]) -> bool:
    """A basket's items are whole numbers or names, with no gaps between them and few repeats."""
    whole = all(cell.isdecimal() for row in body for cell in row[1:])
    return whole and sum(len(set(row[1:])) == len(row) - 1 for row in body) >= MOST * len(body)


def _holds_ids(body: Sequence[list[str]]) -> bool:
    return _could_be_ids(body) and all(int(c[:9]) > 100 for row in body for c in row[1:])


def _leading_field(rows: Sequence[list[str]]) -> dict[str, int]:
    """What the first column holds, in a file with no header, if not an item."""
    if len(rows) < 2 or min(map(len, rows)) < 2:
        return {}
    firsts, rest = [row[0] for row in rows], [cell for row in rows for cell in row[1:]]
    if all(looks_like_time(cell) and not cells.is_number(cell) for cell in firsts):
        return {"occurred_at": 0}
    form, *other_forms = {re.sub(r"\d+", "0", cell) for cell in firsts}
    if "0" in form and not other_forms and all(re.sub(r"\d+", "0", c) != form for c in rest):
        if re.fullmatch(r"(u|c|user|cust|customer|member)[\W_]?0", form, re.I):
            return {"user_id": 0}
        if len(set(firsts)) == len(firsts):
            return {"order_id": 0}
    counts = all(cell.isdecimal() for cell in firsts) and all(
        int(a[:18]) < int(b[:18]) for a, b in pairwise(firsts)
    )
    if (counts and len(rows) > 2) or set(firsts).isdisjoint(rest):
        raise InputError(
            f"it has one basket a line, but column 1 ({cells.shown(firsts[0])}) may not be an "
            "item; pass --shape baskets with --column order_id=1, --column user_id=1 or "
            "--column item_id=1"
        )
    return {}
