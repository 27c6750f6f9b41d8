"""What views, carts, purchases, returns, likes and dislikes say about a person's taste.

An *entry* sums up one person's interactions of one kind with one item. Entries can be summed
again, in any order, so it does not matter when or in how many parts the interactions arrive.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tastemap.records import NO_TIME, Floats, Ints, Mask, Ratings, is_browsing

Entries = NDArray[Any]
ENTRY = np.dtype(  # stored as it is: a change takes a migration
    [
        ("person", "<i4"),
        ("item", "<i4"),
        ("kind", "u1"),
        ("count", "<i4"),
        ("quantity", "<f8"),
        ("first", "<i8"),  # microseconds since 1970, or NO_TIME
        ("last", "<i8"),
    ]
)
VIEW, CART, PURCHASE, RETURN, LIKE, DISLIKE = range(6)
_KINDS = {"cart": CART, "purchase": PURCHASE, "return": RETURN, "like": LIKE, "dislike": DISLIKE}

# Of doing it once, and of doing it without end. Quantity adds nothing, so no one buyer stands out.
VIEW_PREFERENCES, CART_PREFERENCES, PURCHASE_PREFERENCES = (0.25, 0.4), (0.5, 0.65), (1.0, 2.0)
LIKE_PREFERENCE, DISLIKE_PREFERENCE = 1.0, -0.25  # as five stars and one
SINGLE_PREFERENCES = np.array(  # by kind
    [
        VIEW_PREFERENCES[0],
        CART_PREFERENCES[0],
        PURCHASE_PREFERENCES[0],
        0,
        LIKE_PREFERENCE,
        DISLIKE_PREFERENCE,
    ],
    np.float32,
)
BROWSING_ENTRIES = 500  # a person's latest views and carts; more would only slow their lists
ROUNDING = 1e-12  # of a sum of quantities such as 0.1 kg


def kind_of(type_name: str) -> int:
    """A type that is not known is mild interest, like a view."""
    return _KINDS.get(type_name, VIEW)


def entries_of(
    people: ArrayLike, items: Ints, kinds: ArrayLike, quantities: ArrayLike, times: ArrayLike
) -> Entries:
    """One for each interaction, not yet rolled up."""
    entries = np.empty(len(items), ENTRY)
    columns = people, items, kinds, 1, quantities, times, times
    for name, column in zip(ENTRY.names or (), columns, strict=True):
        entries[name] = column
    return entries


def roll_up(entries: Entries) -> Entries:
    """Sorted, with one entry per person, item and kind. Returns stay apart, each with its time."""
    if not len(entries):
        return entries
    keys = (entries["person"].astype(np.int64) << 28 | entries["item"]) << 3 | entries["kind"]
    order = np.argsort(keys)
    entries = entries.take(order)
    starts = np.flatnonzero(_run_starts(keys[order]) | (entries["kind"] == RETURN))
    rolled = entries.take(starts)
    sums = {"count": np.add, "quantity": np.add, "first": np.minimum, "last": np.maximum}
    for name, combine in sums.items():
        rolled[name] = combine.reduceat(entries[name], starts)
    return _without_old_browsing(rolled)


def _without_old_browsing(entries: Entries) -> Entries:
    rows = np.flatnonzero(entries["kind"] <= CART)
    people = entries["person"][rows]
    if not (people[BROWSING_ENTRIES:] == people[:-BROWSING_ENTRIES]).any():
        return entries
    oldest_first = rows[np.lexsort((entries["last"][rows], people))]
    later = np.searchsorted(people, people, "right") - np.arange(1, len(rows) + 1)
    return np.delete(entries, oldest_first[later >= BROWSING_ENTRIES])


def implied_ratings(entries: Entries) -> Ratings:
    """From rolled-up entries, a row for each person and item that something still speaks of."""
    people, items, kinds = entries["person"], entries["item"], entries["kind"]
    is_first = _run_starts(people) | _run_starts(items)
    pair_of = np.cumsum(is_first) - 1
    shape = DISLIKE + 1, np.count_nonzero(is_first)  # kinds × pairs
    counts, lasts = np.zeros(shape, np.float32), np.full(shape, NO_TIME)
    counts[kinds, pair_of], lasts[kinds, pair_of] = entries["count"], entries["last"]
    if counts[RETURN].any():
        counts[PURCHASE] = _purchases_kept(entries, pair_of, counts[PURCHASE], lasts[PURCHASE])
        lasts[RETURN], lasts[PURCHASE, counts[PURCHASE] == 0] = NO_TIME, NO_TIME

    once, endless = np.array([VIEW_PREFERENCES, CART_PREFERENCES, PURCHASE_PREFERENCES], "f4").T
    acts = counts[: PURCHASE + 1].T
    implied = ((endless - (endless - once) / np.maximum(acts, 1)) * (acts > 0)).max(axis=1)
    implied = np.maximum(implied, LIKE_PREFERENCE * (counts[LIKE] > 0), dtype=np.float32)
    last_word = lasts[DISLIKE] >= np.maximum(lasts[LIKE], lasts[PURCHASE])
    implied[(counts[DISLIKE] > 0) & last_word] = DISLIKE_PREFERENCE

    no_values = np.full(len(implied), np.nan, np.float32)
    rows = Ratings(people[is_first], items[is_first], no_values, lasts.max(axis=0), implied)
    return rows if implied.all() else rows[implied != 0]


def times_bought(preferences: Floats) -> Floats:
    """The purchases behind each preference weight, and 1 for whatever else it rests on."""
    once, endless = PURCHASE_PREFERENCES
    return np.asarray((endless - once) / (endless - preferences.clip(once, endless - 1e-3)))


def _purchases_kept(
    entries: Entries, pair_of: Ints, purchases: Floats, last_bought: Ints
) -> Floats:
    """Per pair, the purchases less the share that was returned; 0, or at least 1."""
    bought, first_bought = np.zeros(len(purchases)), np.full(len(purchases), NO_TIME)
    rows = entries["kind"] == PURCHASE
    bought[pair_of[rows]] = entries["quantity"][rows]
    first_bought[pair_of[rows]] = entries["first"][rows]

    rows = np.flatnonzero(entries["kind"] == RETURN)
    # An undated return may be the latest. One from before the first purchase is of an older one.
    times = np.where(entries["last"][rows] == NO_TIME, -(NO_TIME + 1), entries["last"][rows])
    counted = times >= first_bought[pair_of[rows]]
    pairs, last_returned = pair_of[rows[counted]], np.full(len(purchases), NO_TIME)
    np.maximum.at(last_returned, pairs, times[counted])
    returned = np.bincount(pairs, entries["quantity"][rows[counted]], len(purchases))

    share = 1 - returned / np.where(bought > 0, bought, 1)
    still_theirs = (purchases > 0) & ((share > ROUNDING) | (last_bought > last_returned))
    return np.where(still_theirs, np.maximum(purchases * share, 1), 0)


def combined(ratings: Ratings, implied: Ratings) -> Ratings:
    """Both are sorted. A rating has the last word; one with no value beats only views and carts."""
    if not (len(ratings) and len(implied)):
        return implied if len(implied) else ratings
    assert implied.implied is not None
    rated, pairs = ratings.pairs(), implied.pairs()
    at = np.searchsorted(rated, pairs).clip(max=len(rated) - 1)
    shared = rated[at] == pairs
    overruled = shared & (~np.isnan(ratings.values[at]) | is_browsing(implied.implied))
    kept = np.ones(len(ratings), bool)
    kept[at[shared & ~overruled]] = False
    both = Ratings.joined([ratings[kept], implied[~overruled]])
    return both[np.argsort(both.pairs(), kind="stable")]


def _run_starts(values: Ints) -> Mask:
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
