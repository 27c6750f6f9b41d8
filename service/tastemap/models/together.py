"""What goes together: the items that share an order or, failing that, a sitting."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from tastemap.limits import FEWEST_PEOPLE
from tastemap.models.events import Events, in_order_of_time
from tastemap.models.implicit_feedback import PURCHASE
from tastemap.models.matrix import Sparse, scaled
from tastemap.models.neighbours import Neighbours, top_of_product
from tastemap.models.trends import faded
from tastemap.models.vectors import unit_rows
from tastemap.records import NO_TIME, Floats, Ints, Mask, run_bounds

PARTNERS = 50
LARGEST_BASKET = 1_000  # the work grows with its square, and it says next to nothing
SITTING_PAUSE = 30 * 60 * 10**6  # microseconds: a longer one ends a sitting
HALF_LIFE_DAYS, TREND_DAYS = 120, 7
OLD_BASKETS = 0.003  # the weight that never fades
TREND_POWER, TREND_PRIOR = 0.5, 0.3
LIKENESS = 2


@dataclass(frozen=True)
class Together:
    partners: Neighbours  # each row's weights sum to 1 at most
    from_orders: Mask
    people: Ints  # whose baskets each row rests on

    def scores(
        self, basket: Ints, vectors: Floats, public: bool
    ) -> tuple[Ints, Floats, Literal["orders", "sittings"]]:
        basket = basket[basket < len(self.people)]
        basket = basket[self.people[basket] >= (FEWEST_PEOPLE if public else 1)]
        if not len(basket):
            return basket, np.zeros(0, np.float32), "sittings"
        if ordered := self.from_orders[basket].any():
            basket = basket[self.from_orders[basket]]
        targets, weights = self.partners.targets[basket], self.partners.weights[basket]
        # Rare pairs are partly chance, less so between items that the same people like.
        cosines = np.matvec(unit_rows(vectors[targets]), unit_rows(vectors[basket]))
        weights = weights * np.exp(LIKENESS * (cosines - 1))
        keys, rows = np.unique(targets[weights > 0], return_inverse=True)
        sums = np.bincount(rows, weights[weights > 0], len(keys)).astype(np.float32)
        return keys, sums, "orders" if ordered else "sittings"


def fit_together(events: Events, liked: Mask, n_items: int) -> Together | None:
    """None where nothing was ever bought or done beside anything else."""
    liked = liked & (events.items < n_items)
    orders = order_baskets(events[liked & (events.orders > 0)], n_items)
    from_orders = orders.people > 0
    sittings = _sittings(events, liked & (events.times != NO_TIME), n_items)
    found = [orders.partners(from_orders)] if from_orders.any() else []
    people = orders.people
    if (rest := (sittings.people > 0) & ~from_orders).any():
        found.append(sittings.partners(rest))
        people = np.where(from_orders, people, sittings.people)
    if not found:
        return None
    first, last = found[0], found[-1]
    rows = from_orders[:, None]
    targets = np.where(rows, first.targets, last.targets)
    return Together(
        Neighbours(targets, np.where(rows, first.weights, last.weights)), from_orders, people
    )


@dataclass(frozen=True)
class Baskets:
    items: Sparse  # baskets × items, of ones
    times: Ints
    people: Ints  # per item, how many have it in a basket

    @classmethod
    def of(cls, events: Events, numbers: Ints, n_items: int) -> Baskets:
        """`numbers` has each event's basket, ascending. Baskets of one item are left out."""
        bounds = run_bounds(numbers)
        rows = np.ones(len(events), np.float32), events.items.copy(), bounds.copy()
        items = csr_array(rows, shape=(len(bounds) - 1, n_items))
        items.sum_duplicates()
        items.data[:] = 1
        sizes = np.diff(items.indptr)
        kept = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_BASKET))
        items, firsts = items[kept], bounds[kept]
        owners = np.repeat(events.users[firsts].astype(np.int64), sizes[kept])
        people = np.bincount(
            np.unique(owners * n_items + items.indices) % n_items, minlength=n_items
        )
        return cls(items, events.times[firsts], people.astype(np.int32))

    def partners(self, sources: Mask) -> Neighbours:
        """A pair counts for less in a large or old basket, and for more if its item sells now."""
        sizes, newest = np.diff(self.items.indptr), int(self.times.max())
        weights = faded(self.times, newest, HALF_LIFE_DAYS) + OLD_BASKETS
        usual, recent = (
            (each / np.sqrt(sizes)) @ self.items
            for each in (weights, faded(self.times, newest, TREND_DAYS))
        )
        trends = (recent + TREND_PRIOR) / (usual * recent.sum() / usual.sum() + TREND_PRIOR)
        shares = sources / np.maximum(weights @ self.items, OLD_BASKETS)
        return top_of_product(
            scaled(self.items.T.tocsr(), shares),
            scaled(self.items, weights / sizes, (trends / trends.max()) ** TREND_POWER),
            PARTNERS,
        )


def order_baskets(events: Events, n_items: int) -> Baskets:
    lines = events[(events.kinds == PURCHASE) & (events.orders > 0) & (events.items < n_items)]
    numbers = lines.users.astype(np.int64) << 32 | lines.orders
    order = np.argsort(numbers, kind="stable")
    return Baskets.of(lines[order], numbers[order], n_items)


def _sittings(events: Events, counted: Mask, n_items: int) -> Baskets:
    rows = np.flatnonzero(counted)
    rows = rows[in_order_of_time(events.users[rows], events.times[rows])]
    goes_on = np.zeros(len(rows) + 1, bool)  # from the row before
    goes_on[1:-1] = np.diff(events.users[rows]) == 0
    goes_on[1:-1] &= np.diff(events.times[rows]) <= SITTING_PAUSE
    shared = goes_on[:-1] | goes_on[1:]  # an event on its own need not be copied
    return Baskets.of(events[rows[shared]], np.cumsum(~goes_on[:-1][shared]), n_items)
