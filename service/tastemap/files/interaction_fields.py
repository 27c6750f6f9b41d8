"""The cells of a file of interactions, and the words that shops write in them."""

import re

from tastemap import limits
from tastemap.files import cells
from tastemap.files.fields import squash
from tastemap.files.rows import Field
from tastemap.interactions import shows_no_interest, type_named

STATUSES = {
    "refunded": "(fully)?refunded|returned|charged?back",
    "cancelled": "cancell?ed|(payment)?failed|void(ed)?|expired|declined|rejected|trash"
    "|(checkout)?draft|abandoned|fraud",
    "partly refunded": "partial(ly)?(refund|return)(ed)?",
}
"""What an order's status may say, in lower case with no punctuation. Any other is a sale."""

NOT_SET = ("", "(not set)")  # also where values are typed
NULLS = (*NOT_SET, "null", "\\n", "nan", "na", "n/a", "#n/a", "none", "<na>", "undefined")

_CURRENCY = re.compile(r"(?:US|CA?|AU?|NZ|R)?\$|[£€¥₹₩₽₺₪]|\b(?:[A-Z]{3}|kr\.?|zł|Kč)(?![A-Za-z])")


def bare_number(cell: str) -> str | None:
    """`$4.50` is 4.50, and in accounts `(4.50)` and `4.50-` are -4.50."""
    text = cells.plain(cells.tidy(cell))
    if text.lower() in NULLS:
        return None
    bare = _CURRENCY.sub("", text).strip()
    return re.sub(r"^\( ?(.*?) ?\)$|^(.*?) ?-$|^- (.*)", r"-\1\2\3", bare) or text


def is_negative_type(cell: str) -> bool:
    try:
        return type_named(cell) in ("dislike", "return")
    except ValueError:
        return False


def _type(cell: str) -> str | None:
    """Empty for an event that shows no interest."""
    if cells.is_nothing(text := cells.tidy(cell)):
        return None
    return "" if shows_no_interest(text) else type_named(text)


def status_named(cell: str) -> str | None:
    if not (word := squash(cell).removeprefix("wc")):  # as WooCommerce's database has them
        return None
    return next((name for name, words in STATUSES.items() if re.fullmatch(words, word)), "sold")


def _cancellation(cell: str) -> str | None:
    """From a column with the time of the cancellation, or with a flag."""
    text = cells.tidy(cell).lower()
    return None if text in (*NULLS, "false", "no", "n", "0") else "cancelled"


def _time(cell: str) -> str | None:
    return None if cell.startswith(("0001-01-01", "0000-00-00")) else cell  # Go's and MySQL's null


def interaction_fields(exact: bool, guests: tuple[str, ...]) -> dict[str, Field]:
    """`guests` are the user ids that stand for nobody."""
    nulls = NOT_SET if exact else NULLS
    money = Field("number", bare_number, limit=limits.CONVERSION_VALUE)
    return {
        "user_id": Field("id", missing=(*nulls, *guests)),
        "visitor_id": Field("id", missing=nulls),
        "item_id": Field("id", missing=NOT_SET if exact else (*NOT_SET, "null", "\\n")),
        "type": Field("word", _type),
        "quantity": Field("number", bare_number, limit=limits.QUANTITY),
        "order_id": Field("id", missing=nulls),
        "value": money,
        "price": money,
        "occurred_at": Field("time", _time),
        "event_id": Field("id", missing=nulls),
        "title": Field("text"),
        "status": Field("word", status_named),
        "payment_status": Field("word", status_named),
        "cancelled": Field("word", _cancellation),
    }
