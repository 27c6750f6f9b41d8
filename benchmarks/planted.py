"""Simulated ratings with planted tastes, at any size."""

import numpy as np

from tastemap.records import Floats, Ints, Ratings

TASTES_PER_USER = 3
MAINSTREAM_SHARE = 0.3  # of a user's picks, which follow popularity alone
TICKETS_PER_ITEM = 64  # resolution of the table that items are drawn from
FIRST_TIME = 1_420_070_400_000_000  # the start of 2015, in microseconds
TIME_SPAN = 10 * 365 * 86_400_000_000
USERS_PER_BATCH = 10_000


def planted_ratings(n_users: int, n_items: int, n_ratings: int, seed: int = 0) -> Ratings:
    """Up to `n_ratings` simulated rows of 1 to 5 stars with times, keyed from 1.

    Items lie on a ring, and each user favours a few stretches of it, some narrow and some wide.
    Item popularity follows a power law and user activity a log-normal one. The count falls
    short only where users would have to rate much of the catalogue.
    """
    random = np.random.default_rng(seed)
    appeal = random.permutation((np.arange(n_items) + 1 + n_items / 500) ** -1.2)
    shares = np.ceil(appeal / appeal.mean() * TICKETS_PER_ITEM).astype(np.intp)
    tickets = np.repeat(np.arange(n_items, dtype=np.int32), shares)
    quality = random.normal(0, 0.4, n_items) + 0.1 * np.log(appeal / appeal.mean())
    item_keys = random.permutation(n_items).astype(np.int32) + 1
    quotas = _quotas(random, n_users, n_items, n_ratings)

    columns = []
    for first in range(0, n_users, USERS_PER_BATCH):
        batch = quotas[first : first + USERS_PER_BATCH]
        users, places, is_taste = _picks(random, batch, tickets)
        generosity = random.normal(3.0, 0.4, len(batch))
        stars = generosity[users] + quality[places] + 0.7 * is_taste
        stars = np.clip(np.rint(stars + random.normal(0, 0.7, len(users))), 1, 5)
        order = np.argsort(users * (n_items + 1) + item_keys[places])
        columns.append(
            (
                (users[order] + first + 1).astype(np.int32),
                item_keys[places[order]],
                stars[order].astype(np.float32),
                FIRST_TIME + random.integers(TIME_SPAN, size=len(users)),
            )
        )
    return Ratings(*map(np.concatenate, zip(*columns, strict=True)))


def _quotas(random: np.random.Generator, n_users: int, n_items: int, n_ratings: int) -> Ints:
    """Ratings per user: at least one, and at most half the catalogue."""
    activity: Floats = np.minimum(random.lognormal(0, 1.1, n_users), 60)
    extra = random.multinomial(max(n_ratings - n_users, 0), activity / activity.sum())
    return np.minimum(extra + 1, max(n_items // 2, 1))


def _picks(random: np.random.Generator, quotas: Ints, tickets: Ints) -> tuple[Ints, Ints, Ints]:
    """Distinct (user, place on the ring) pairs, and whether each came from a taste."""
    n_items = int(tickets[-1]) + 1
    centres = random.random((len(quotas), TASTES_PER_USER))
    widths = random.lognormal(np.log(0.3 / np.sqrt(n_items)), 0.7, centres.shape)
    picked = np.empty(0, np.int64)  # (user × items + place) × 2 + is_taste, sorted
    missing = quotas
    for attempt in range(30):
        users = np.repeat(np.arange(len(quotas)), missing)
        taste = random.integers(TASTES_PER_USER, size=len(users))
        # Someone who has used up a taste looks further afield.
        spread = widths[users, taste] * 1.5**attempt * random.laplace(size=len(users))
        is_taste = random.random(len(users)) > MAINSTREAM_SHARE
        position = np.where(is_taste, centres[users, taste] + spread, random.random(len(users)))
        places = tickets[np.floor(position * len(tickets)).astype(np.int64) % len(tickets)]
        drawn = np.sort((users * n_items + places) * 2 + is_taste)
        picked = np.sort(np.concatenate([picked, drawn]), kind="stable")  # merges the two runs
        picked = picked[np.diff(picked >> 1, prepend=-1) > 0]
        missing = quotas - np.diff(
            np.searchsorted(picked, np.arange(len(quotas) + 1) * n_items * 2)
        )
        if not missing.any():
            break
    users, places = np.divmod(picked >> 1, n_items)
    return users, places, picked & 1
