"""Interactions, as every layer holds them: something that happened, and may happen again."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tastemap import limits

if TYPE_CHECKING:
    import pyarrow as pa

OTHER_NAMES = {
    "view": "views viewed viewitem viewproduct productviewed pageview detailpageview pv "
    "productview itemview viewcontent",
    "cart": "addtocart addedtocart addcart cartadd addtobasket addtobag basket productadded "
    "productaddedtocart",
    "purchase": "purchased purchases buy bought order ordered transaction sale "
    "purchasecomplete ordercompleted orderedproduct placedorder checkoutcompleted",
    "return": "returned returns refund refunded orderrefunded",
    "like": "liked likes thumbsup thumbup upvote favorite favourite love star fav",
    "dislike": "disliked dislikes thumbsdown thumbdown downvote notinterested hate",
}
"""What analytics tools and shops call each type, in lower case and with no punctuation."""

NO_INTEREST = (
    "removefromcart removedfromcart removecart cartremove productremoved productremovedfromcart "
    "removefromwishlist productremovedfromwishlist unlike unfavorite unfavourite unstar unfollow "
    "unsubscribe skip skipped dismiss hide cancel cancelled canceled ordercancelled "
    "impression viewitemlist productlistviewed viewpromotion"
)
"""Events that take interest back, or only say what was on the screen. A file's are skipped."""

_TYPE_OF = {name: type_ for type_, names in OTHER_NAMES.items() for name in [type_, *names.split()]}


def type_named(name: str) -> str:
    """`Add to cart` is `cart`. An unfamiliar name stays, in lower case, as mild interest."""
    text = name.strip().lower()
    if not 0 < len(text) <= limits.TYPE_CHARACTERS or not text.isprintable():
        raise ValueError(f"is not a name of 1 to {limits.TYPE_CHARACTERS} printable characters")
    return _TYPE_OF.get(_bare(text), text)


def shows_no_interest(name: str) -> bool:
    return _bare(name) in NO_INTEREST.split()


def is_known_type(name: str) -> bool:
    return _bare(name) in _TYPE_OF or shows_no_interest(name)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class InteractionSource:
    """Checked interactions on their way in. Each list of ids is distinct and sorted by code point.

    A batch is an Arrow table. Rows are sorted by `person`, then as they were given, and no person
    is split between batches. Repeated rows are all kept: the store decides which are new.

        person       int32    a place in `user_ids + guest_order_ids + visitor_ids`
        item         int32    a place in `item_ids`
        type         string   as `type_named` gives it
        quantity     float64  above 0, also of a return; 1 where none was given
        order_id     string   or null
        value        float64  of the whole line, 0 or more; or null
        occurred_at  int64    microseconds since 1970, or NO_TIME
        event_id     string   or null
        file         int32    which of the import's files the row is from
    """

    user_ids: Sequence[str]
    guest_order_ids: Sequence[str]  # of the rows that name neither a user nor a visitor
    visitor_ids: Sequence[str]  # of the rows that name no user
    item_ids: Sequence[str]
    rows: int
    batches: Callable[[], Iterable[pa.Table]]  # may be called more than once
    local_times: bool = False  # times came with no zone, and so may be hours too late
    titles: Mapping[str, str] = field(default_factory=dict)  # by item id, where the rows name them

    def __len__(self) -> int:
        return self.rows
