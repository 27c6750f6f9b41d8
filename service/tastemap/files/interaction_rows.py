"""Checks one table of interactions, and settles what each of its rows means."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import shown
from tastemap.files.fields import Schema, is_line_total, squash
from tastemap.files.interaction_fields import interaction_fields
from tastemap.files.options import Reading
from tastemap.files.rows import Checker
from tastemap.files.tables.table import Table
from tastemap.files.workspace import literal
from tastemap.interactions import OTHER_NAMES, type_named
from tastemap.wording import counted

COLUMNS = (
    *("user_id", "visitor_id", "item_id", "type", "quantity"),
    *("order_id", "value", "occurred_at", "event_id"),
)
OF_THE_ORDER = ("user_id", "occurred_at", "status", "payment_status", "cancelled")
PROBE_ROWS = 100_000  # enough to tell what a column holds

_STATUSES = "(status, payment_status, cancelled)"
SKIPS = {
    "type = ''": "whose event shows no interest, such as a removal from the cart",
    "item_id IS NULL": "with no item",
    "coalesce(user_id, visitor_id, order_id) IS NULL": "with no user, visitor or order",
    "quantity = 0": "with a quantity of 0",
    "quantity < 0 AND type NOT IN ('purchase', 'return')": "with a negative quantity but no sale",
    f"type = 'purchase' AND 'cancelled' IN {_STATUSES}": "of cancelled, failed or voided orders",
    f"type = 'purchase' AND 'refunded' IN {_STATUSES}": "of refunded orders",
}
"""The rows that are left out without being mistakes, and why. The first that fits counts."""

REMARKS = {
    "assumed": "Took {rows} with no type, order or quantity for views; "
    "choose another type with --type, as in --type purchase.",
    "by_title": "Used the title as the item's id in {rows} with no other.",
    "value < 0 AND type != 'return'": "Kept {rows} with a negative price, without a value.",
    f"'partly refunded' IN {_STATUSES}": "Kept {rows} of partly refunded orders as bought; "
    "the file does not say which items came back.",
}


class CheckedInteractions(NamedTuple):
    query: str  # the good rows: position, title and COLUMNS
    reading: Reading
    length: int  # above every position
    local_times: bool
    empty: frozenset[str]  # the optional ids that the file has no column for


def check_interactions(table: Table, schema: Schema) -> CheckedInteractions:
    """The table must have columns."""
    workspace = table.workspace
    columns, questions = table.propose(schema)
    _drop_misleading(table, schema, columns)
    table.note_ignored(columns)
    fields = interaction_fields(table.exact, _guest_ids(table, columns))
    checker = Checker(table, fields, columns, questions)

    skip = " ".join(f"WHEN {condition} THEN {n}" for n, condition in enumerate(SKIPS))
    rows = f"""SELECT *, CASE WHEN flaw IS NULL THEN CASE {skip} END END AS skip
        FROM ({_interpreted(_with_order_cells(checker), table, columns)})"""
    tallies = workspace.rows(
        f"""SELECT skip, problem NOT NULL, type, count(*),
        {", ".join(f"count(*) FILTER ({condition})" for condition in REMARKS)}
        FROM ({rows}) GROUP BY ALL ORDER BY ALL"""
    )
    skipped: Counter[int] = Counter()
    remarks: Counter[str] = Counter()
    types: Counter[str] = Counter()
    bad = 0
    for reason, is_bad, type_, count, *remarked in tallies:
        if reason is not None:
            skipped[reason] += count
        elif is_bad:
            bad += count
        else:
            types[type_] += count
            remarks.update(dict(zip(REMARKS.values(), remarked, strict=True)))
    reasons = list(SKIPS.values())
    table.notes += [f"Skipped {counted(n, 'row')} {reasons[i]}." for i, n in skipped.items()]
    table.notes += [text.format(rows=counted(n, "row")) for text, n in remarks.items() if n]
    if others := [shown(name) for name, _ in types.most_common() if name not in OTHER_NAMES]:
        table.notes.append(f"These types count as mild interest: {', '.join(others[:10])}.")
    if "visitor_id" in columns and "user_id" not in columns:
        table.notes.append(
            f"{table.label(columns['visitor_id'])} names visitors, whose rows expire; to keep "
            f"them as users, pass --column user_id={columns['visitor_id'] + 1}."
        )

    kept = f"""SELECT * REPLACE (abs(coalesce(quantity, 1)) AS quantity,
            CASE WHEN type = 'return' OR value >= 0 THEN abs(value) END AS value)
        FROM ({rows}) WHERE skip IS NULL"""
    reading = checker.reading(kept, types.total(), bad, COLUMNS)
    good = f"SELECT position, title, {', '.join(COLUMNS)} FROM ({kept}) WHERE problem IS NULL"
    table.note_positions(columns, {f: f"SELECT {f} FROM ({good})" for f in ("user_id", "item_id")})
    (length,) = workspace.row(f"SELECT count(*) FROM {checker.scanned}")
    empty = frozenset({"order_id", "event_id"} - columns.keys())
    return CheckedInteractions(good, reading, length, checker.has_local_times(), empty)


def _drop_misleading(table: Table, schema: Schema, columns: dict[str, int]) -> None:
    """Leaves out a total or an event id that belongs to a whole order, not to one of its lines."""

    def guessed(field: str) -> bool:
        return field in columns and field not in schema.chosen

    def groups(key: str, field: str) -> tuple[int, int]:
        """The most rows that share a key, and the most values of the field among such rows."""
        key, cell = (f"nullif({table.text(columns[name])}, '')" for name in (key, field))
        return table.workspace.row(
            f"""SELECT coalesce(max(lines), 0), coalesce(max(kinds), 0)
            FROM (SELECT count(*) AS lines, count(DISTINCT cell) AS kinds
                FROM (SELECT {key} AS key, {cell} AS cell FROM {table.source} LIMIT {PROBE_ROWS})
                WHERE key NOT IN ('(not set)', {literal(heading)}) GROUP BY key)"""
        )

    def drop(field: str, note: str | None) -> None:
        label, column = table.label(columns[field]), columns.pop(field)
        table.facts[field] = "none"
        if note:
            table.notes.append(f"Left out {label}, {note}; --column {field}={column + 1} uses it.")

    header = table.header or []
    if guessed("value") and "order_id" in columns:
        name, heading = squash(header[columns["value"]]), header[columns["order_id"]]
        if not is_line_total(name) and (name != "value" or "price" in columns):
            lines, totals = groups("order_id", "value")
            if totals < 2 and "price" in columns:
                drop("value", None)
            elif totals < 2 <= lines:
                drop("value", "which looks like the total of a whole order")
    if guessed("event_id") and "item_id" in columns:
        heading = header[columns["event_id"]]
        if groups("event_id", "item_id")[1] > 1:
            drop("event_id", "which several items share")


def _guest_ids(table: Table, columns: Mapping[str, int]) -> tuple[str, ...]:
    """Shops write a guest as customer 0, which elsewhere is somebody."""
    if not columns.keys() >= {"user_id", "order_id"} or "visitor_id" in columns:
        return ()
    from_shop = "status" in columns or any("billing" in name.lower() for name in table.header or ())
    return ("guest", "0", "0.0") if from_shop else ("guest",)


def _with_order_cells(checker: Checker) -> str:
    """The rows, with the cells that an order gives on only one of its lines copied to the rest."""
    rows, columns, workspace = checker.rows, checker.columns, checker.workspace
    fields = [field for field in OF_THE_ORDER if field in columns]
    if "order_id" not in columns or "type" in columns or not fields:
        return rows
    gaps = " OR ".join(f"count({field}) BETWEEN 1 AND count(*) - 1" for field in fields)
    uneven = workspace.store(
        f"SELECT order_id FROM ({rows}) WHERE order_id NOT NULL GROUP BY order_id HAVING {gaps}"
    )
    if not workspace.rows(f"FROM {uneven} LIMIT 1"):
        return rows
    orders = workspace.store(
        f"""SELECT order_id, {", ".join(f"arg_min({f}, position) AS {f}" for f in fields)}
        FROM ({rows}) SEMI JOIN {uneven} USING (order_id) GROUP BY order_id"""
    )
    filled = ", ".join(f"coalesce(line.{f}, {orders}.{f}) AS {f}" for f in fields)
    return f"""SELECT line.* REPLACE ({filled})
        FROM ({rows}) AS line LEFT JOIN {orders} USING (order_id)"""


def _interpreted(rows: str, table: Table, columns: Mapping[str, int]) -> str:
    """The rows with a type, an item and a value each, as far as their other cells tell them."""
    try:
        chosen = "NULL" if (name := table.options.type) is None else literal(type_named(name))
    except ValueError as error:
        raise InputError(f"--type {shown(table.options.type)} {error}") from None
    sold = "(order_id NOT NULL OR quantity NOT NULL)"
    if "type" not in columns and "quantity" in columns:
        sold = "true"  # an empty cell among quantities is one item, not a view
    title_as_id = f"""CASE WHEN length(trim(title)) <= {limits.ID_CHARACTERS}
        AND regexp_matches(title, '[\\pL\\pN]') AND NOT contains(title, chr(0))
        AND lower(trim(title)) NOT IN ('(not set)', 'null', 'total')
        THEN nfc_normalize(trim(title)) END"""
    return f"""SELECT * EXCLUDE (given, amount) REPLACE (
            CASE WHEN given = 'purchase' AND coalesce(quantity, amount) < 0 THEN 'return'
                ELSE given END AS type,
            CASE WHEN item_id IS NULL AND by_title THEN {title_as_id} ELSE item_id END AS item_id,
            amount AS value,
            coalesce(problem, CASE WHEN abs(amount) > {limits.CONVERSION_VALUE}
                THEN 'price times quantity is too large' END) AS problem)
        FROM (SELECT *,
            coalesce(type, {chosen}, CASE WHEN {sold} THEN 'purchase' ELSE 'view' END) AS given,
            coalesce(type, {chosen}) IS NULL AND NOT {sold} AS assumed,
            item_id IS NULL AND title NOT NULL AND {sold} AS by_title,
            coalesce(value, round(price * coalesce(quantity, 1), 6)) AS amount
        FROM ({rows}))"""
