"""Simple methods that are hard to beat, and the model beside each of those that the data allows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tastemap.engine import sources
from tastemap.engine.pipeline import Context
from tastemap.engine.recommender import Recommender
from tastemap.evaluation.evaluator import Holdout, Method, by_basket, by_model, make_holdouts
from tastemap.models.events import Events
from tastemap.models.implicit_feedback import times_bought
from tastemap.models.matrix import Sparse
from tastemap.models.packed import PackedRatings
from tastemap.models.scale import Scale
from tastemap.models.scorer import Seen, tie_break
from tastemap.models.together import order_baskets
from tastemap.models.user_knn import neighbour_scores
from tastemap.ranking.lists import Ranked
from tastemap.records import DAY, NO_HISTORY, Floats, History, Ratings

RECENT_DAYS = 14
TESTED_ORDERS, LARGEST_TESTED_ORDER = 5_000, 100

Trial = tuple[list[Holdout], Method, Seen]


def trials(recommender: Recommender, train: Events, test: Events, scale: Scale) -> dict[str, Trial]:
    """By name. Each of the model's lists is followed by the baselines for the same task."""
    later = test.rolled_up
    if later.implied is not None:  # a shop's strangers and guests have no list of their own
        later = later[np.isin(later.users, train.users)]
    holdouts = make_holdouts(train.rolled_up, later, scale)
    found: dict[str, Trial] = {
        "model": (holdouts, by_model, "exclude"),
        "popular": (holdouts, by_popularity, "exclude"),
    }
    counts = recommender.popularity
    if train.is_dated:
        recent = (train.times > train.times.max() - RECENT_DAYS * DAY) & (
            train.preferences(scale) > 0
        )
        counts = recommender.per_key(np.bincount(train.items[recent])) + tie_break(counts)
        found["recent"] = holdouts, partial(by_counts, counts), "exclude"
    baskets = (
        make_holdouts(train.rolled_up, later, scale, new=False)
        if later.implied is not None
        else holdouts
    )
    if any(len(a.relevant) > len(b.relevant) for a, b in zip(baskets, holdouts, strict=True)):
        found["next_basket"] = baskets, by_model, "include"
        found["most_bought"] = baskets, partial(by_own_purchases, counts), "include"
    if orders := [*_orders(test, recommender)]:
        earlier = order_baskets(train, len(recommender.catalogue)).items
        found["together"] = orders, by_basket, "exclude"
        found["same_order"] = (
            orders,
            partial(by_shared_orders, earlier, earlier.T.tocsr()),
            "exclude",
        )
    return found


def _orders(test: Events, recommender: Recommender) -> Iterator[Holdout]:
    """One item of each order at random, from which to find the rest."""
    baskets, random = order_baskets(test, int(test.items.max()) + 1).items, np.random.default_rng(0)
    for row in random.permutation(baskets.shape[0])[:TESTED_ORDERS]:
        items = random.permutation(baskets.indices[baskets.indptr[row] : baskets.indptr[row + 1]])
        if len(items) <= LARGEST_TESTED_ORDER:
            known = items[:1] * (items[0] < len(recommender.catalogue))
            yield Holdout(History(known, np.full(1, np.nan)), NO_HISTORY, items[1:])


def by_popularity(context: Context, holdout: Holdout) -> tuple[Ranked, Floats]:
    levels, _ = context.recommender.predict(NO_HISTORY, holdout.held_out.items)
    return sources.popular(context, holdout.history.seen), levels


def by_counts(counts: Floats, context: Context, holdout: Holdout) -> tuple[Ranked, None]:
    every_key = context.recommender.every_key
    return Ranked(every_key, counts.copy(), "popular", holdout.history.seen), None


def by_own_purchases(counts: Floats, context: Context, holdout: Holdout) -> tuple[Ranked, None]:
    """Their own most bought, with bestsellers to break ties and to fill the list."""
    history, scores = holdout.history, counts / (np.abs(counts).max() * 2 or 1)
    preferences = context.recommender.require_model().model.preferences(history)
    own = (preferences >= 1) & (history.items < len(scores))
    scores[history.items[own]] += times_bought(preferences[own]).round()
    return Ranked(context.recommender.every_key, scores, "popular"), None


def by_shared_orders(
    order_items: Sparse, item_orders: Sparse, context: Context, holdout: Holdout
) -> tuple[Ranked, None]:
    recommender, basket = context.recommender, holdout.history.items
    counts = (item_orders[basket] @ order_items).toarray()[0] + tie_break(recommender.popularity)
    return Ranked(recommender.every_key, counts, "orders", basket), None


def textbook_neighbours(train: Ratings, scale: Scale) -> Method:
    everyone = [PackedRatings.of(train).on(scale)]

    def method(context: Context, holdout: Holdout) -> tuple[Ranked, Floats]:
        # The user's own row stays in: it adds only to items that they rated, and none is asked.
        (history, held_out, _), recommender = holdout, context.recommender
        own = History(history.items, scale.comparable(history.values))
        means = neighbour_scores(own, None, everyone, len(recommender.catalogue))
        predicted = np.append(means, np.nan).take(held_out.items, mode="clip")
        levels, _ = recommender.predict(NO_HISTORY, held_out.items)
        predicted = np.where(np.isnan(predicted), levels, predicted)
        return sources.by_neighbours(context, history, means), predicted

    return method
