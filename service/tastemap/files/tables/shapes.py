"""Tells from a file's first lines whether it has plain rows, a grid or one basket a line."""

from collections.abc import Sequence

from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.fields import Schema, squash
from tastemap.files.options import ReadOptions
from tastemap.files.tables.basket_layout import (
    LIST_NAME,
    Baskets,
    find_baskets,
    list_separator,
    mixes_columns,
)
from tastemap.files.tables.grid_layout import Grid, find_grid, kind_of
from tastemap.files.tables.layout import Layout
from tastemap.files.tables.reshaped import MOST, first_lines
from tastemap.files.tables.text import TextFile
from tastemap.files.times import looks_like_time
from tastemap.interactions import is_known_type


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
    if not (head := first_lines(file, schema, options)).lines:
        return None
    if options.shape != "baskets" and (grid := find_grid(head)):
        return grid
    if (baskets := find_baskets(head)) and not head.takes_orders:
        raise InputError(
            "it has one basket a line, and no ratings; use `tastemap import interactions`"
        )
    return baskets


def _has_plain_rows(layout: Layout, schema: Schema, options: ReadOptions) -> bool:
    rows, takes_orders = layout.sample, "order_id" in schema.names
    if layout.header:
        items = [i for i, name in enumerate(layout.header) if "item_id" in schema.fields_in([name])]
        lists = len(items) == 1 and LIST_NAME.fullmatch(squash(layout.header[items[0]]))
        if not items or layout.recognised < 2 or (takes_orders and lists):
            return False
        # In a grid, a dish or a film may happen to be called "Dish" or "Show".
        gaps = all(any(kind_of(row[i]) in ("gap", "mark") for row in rows) for i in items)
        return not gaps or options.skip_bad_rows or 3 * layout.recognised > layout.width
    if layout.width < 2 or not rows or not all(rows[0][:2]):
        return False
    if takes_orders and (
        mixes_columns(rows) or (layout.width == 2 and list_separator([row[1] for row in rows]))
    ):
        return False
    plain = layout.regularity * sum(map(_is_plain_row, rows)) / len(rows)
    return plain >= (0.5 if options.skip_bad_rows else MOST)


def _is_plain_row(row: Sequence[str]) -> bool:
    """A user, an item, and perhaps a rating or a type, and a time."""
    user, item, value, time, *more = [*row, "", ""]
    valued = (
        kind_of(value) not in ("text", "mark") or looks_like_time(value) or is_known_type(value)
    )
    timed = cells.is_nothing(time) or looks_like_time(time)
    return bool(user and item and valued and timed and not any(more))
