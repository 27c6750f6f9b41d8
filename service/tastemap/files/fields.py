"""The fields of each kind of file, and the column names they usually go by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tastemap import limits
from tastemap.errors import InputError

_PEOPLE = "user|customer|viewer|member|client|account|person|profile|reviewer|subscriber"
_PEOPLE += "|shopper|buyer|reader|listener|player|rater"
_USERS = f"{_PEOPLE}|visitor"
ITEM_WORDS = "item|movie|product|film|book|song|track|video|article|content|show|game|anime|recipe"
ITEM_WORDS += "|business|place|artist|album|listing|title|dish"
ITEM_CODES = "sku|asin|isbn|iid"
ID_WORDS = "(id|no|nr|number|key|code|uuid|sku)"
_ACTS = "rated|rating|review|reviewed|watch|watched|view|viewed|event|purchase|purchased|order"
_LINE = "(lineitems?|orderitem|orderline|line|items?|products?)"
_SKUS = f"({_LINE}|variant){{1,2}}sku|stockcode"
_QUANTITY = f"{_LINE}?(quantity|qty|units)(ordered|sold|purchased)?|(order|ordered)(quantity|qty)"
_ORDER = "(order|invoice|receipt|basket|(ecommerce)?transaction)"
_LINE_TOTAL = (
    f"({_LINE}|row){{1,2}}(total|amount|value|revenue)|extendedprice|productnetrevenue",
    f"{_LINE}subtotal",
)

_LINE_ITEMS = "lineitem.+|line(sku|quantity|title)"
NOT_BESIDE = {
    ("item_id", "name|title"): f"{_LINE_ITEMS}|{_ORDER}{ID_WORDS}",
    ("item_id", "itemid"): "itemproductid",  # there it numbers the order's lines
    ("visitor_id", "deviceid"): f"{_LINE_ITEMS}|{_QUANTITY}",  # a till
    ("rating", "rate|value"): f"{_QUANTITY}|amount",
    ("value", "value"): "feedbacktype",  # a weight, not money
}
"""By field and column name: the other columns that show that the name means something else."""
ONLY_BESIDE = {("order_id", "name|id"): _LINE_ITEMS, ("price", "rate"): _QUANTITY}


@dataclass(frozen=True)
class Schema:
    """The fields of one kind of file.

    `names` has patterns for each field's column name, the surest first; two columns that match
    the same pattern are ambiguous. `positions` is the order of a file with no header. A file
    needs all of `required`, and one or more of `one_of`.
    """

    names: Mapping[str, Sequence[str]]
    required: Sequence[str]
    positions: Sequence[str]
    chosen: Mapping[str, str]
    one_of: Sequence[str] = ()

    def choosing(self, columns: Mapping[str, str]) -> Schema:
        """With the user's own choices, whose fields may go by any of their usual names."""
        chosen = dict(self.chosen)
        for name, column in columns.items():
            # Any file may be told to overlook a column of interactions.
            overlooked = column.lower() == "none" and name in INTERACTIONS.names
            fields = [name] if name in self.names else self._fields_named(name)
            if not (fields := fields or [name] * overlooked):
                raise InputError(f"--column {name}: the fields are {', '.join(self.names)}")
            chosen.setdefault(fields[0], column)
        return replace(self, chosen=chosen)

    def fields_in(self, row: Sequence[str]) -> set[str]:
        """The fields that the cells of a row would name, were it the header."""
        cells = {squash(cell) for cell in row if len(cell) < 100}
        named = {field for field, name in self.chosen.items() if _is_name(name, cells)}
        return named.union(*(self._fields_named(cell) for cell in cells))

    def matches(self, field: str, pattern: str, header: Sequence[str]) -> list[int]:
        """The columns whose names fit one of a field's patterns, given the columns beside them."""
        names = [squash(name) for name in header]
        found = [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]
        for contexts, wanted in ((NOT_BESIDE, False), (ONLY_BESIDE, True)):
            for (its_field, weak), others in contexts.items():
                if its_field == field and any(re.fullmatch(others, n) for n in names) != wanted:
                    found = [i for i in found if not re.fullmatch(weak, names[i])]
        return found

    def _fields_named(self, name: str) -> list[str]:
        key = squash(name)
        return [field for field in self.names if re.fullmatch("|".join(self.names[field]), key)]


RATINGS = Schema(
    names={
        "user_id": (f"({_USERS}){ID_WORDS}|uid", f"({_USERS})s?", f"({_USERS})(name|email)|email"),
        "item_id": (
            f"({ITEM_WORDS}){ID_WORDS}|{ITEM_CODES}",
            _SKUS,
            f"(?!title)({ITEM_WORDS})s?",
            f"({ITEM_WORDS}|lineitem)?(name|title)",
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
_NOT_OF_A_PAIR = ("rating", "rated_at", "type", "quantity", "status", "payment_status")
PAIRS = replace(RATINGS, chosen=dict.fromkeys(_NOT_OF_A_PAIR, "none"))

_WHEN = f"({_ACTS}|invoice|transaction|sale|interaction)"
INTERACTIONS = Schema(
    names={
        "user_id": (
            "userid",
            f"({_PEOPLE}){ID_WORDS}|uid|customeruser(id)?",
            f"({_PEOPLE})s?",
            f"({_PEOPLE})?email(address)?",
            "billingemail(address)?",
            f"({_PEOPLE})name",
        ),
        "visitor_id": (
            f"visitor{ID_WORDS}?",
            "userpseudoid|anonymousid|fullvisitorid",
            "(cookie|device)id",
            "(user)?session(id)?",
        ),
        "item_id": (
            "(items)?itemid",
            f"({ITEM_WORDS}){ID_WORDS}(?<!sku)|asin|isbn|iid|{_LINE}productid",
            f"({ITEM_WORDS})?sku|{_SKUS}",
            f"(?!title)({ITEM_WORDS})s?",
            f"({ITEM_WORDS}|{_LINE}{{1,2}})?(name|title)",
        ),
        "type": (
            "(event|feedback|interaction|action|activity|behaviou?r)type",
            "eventname",
            "event|action|interaction|behaviou?r|transactiontype",
            "type",
        ),
        "quantity": (_QUANTITY,),
        "order_id": (
            "orderid",
            f"order({ID_WORDS}|name|ref|reference)",
            "name",
            f"{_ORDER}{ID_WORDS}?",
            "id",
        ),
        "value": (
            *_LINE_TOTAL,
            *("value", "amount", "revenue|sales", "total(price|amount|value)?", "subtotal"),
        ),
        "price": (f"{_LINE}?unitprice|priceeach|priceperunit", f"{_LINE}?price|itemcost", "rate"),
        "occurred_at": (
            "occurredat",
            f"(unix|epoch)?{_WHEN}?(timestamp|datetime|ts)(utc|ms|s|micros)?",
            f"{_WHEN}(date|time|at|on)(utc|ms)?|(date|time){_WHEN}",
            "(unix|epoch)?(date|time)(utc|ms|s)?|epoch(ms)?|when",
            "created(at|on|date|time)?|datecreated(gmt)?",
            "(paid|processed|sent|added|updated)(at|on|date)|date(paid|added)|day",
        ),
        "event_id": ("(event|interaction)(id|uuid)",),
        "title": (
            f"({ITEM_WORDS}|{_LINE}{{1,2}})(name|title)",
            "title",
            f"{_LINE}?description",
        ),
        "status": ("(order|post)status", "status"),
        "payment_status": ("(financial|payment)status",),
        "cancelled": ("(is)?cancell?ed(at|on|date)?",),
    },
    required=("item_id",),
    one_of=("user_id", "visitor_id", "order_id"),
    positions=("user_id", "item_id", "type", "occurred_at"),
    chosen={},
)


def is_line_total(name: str) -> bool:
    """Whether a squashed name says that its amount is one line's, and not a whole order's."""
    return bool(re.fullmatch("|".join(_LINE_TOTAL), name))


def squash(name: str) -> str:
    """`User ID`, `userId` and `user_id (int)` are one name."""
    text = unicodedata.normalize("NFKC", name[: limits.LABEL_CHARACTERS]).casefold()
    return re.sub(r"(?<=\w) ?[(\[].*[)\]]|:(token|float)$|[\W_]", "", text)


def _is_name(choice: str, names: set[str]) -> bool:
    return not choice.isdecimal() and choice.lower() != "none" and squash(choice) in names
