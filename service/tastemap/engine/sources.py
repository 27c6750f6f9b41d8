"""Where each kind of list gets its scored candidates, and what it falls back on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tastemap.engine.pipeline import Context
from tastemap.models.scorer import NO_CANDIDATES
from tastemap.ranking.group import group_scores
from tastemap.ranking.hurry import QUICK_ITEMS, QUICK_VECTORS, give_up_if
from tastemap.ranking.lists import Chart, Popularity, Ranked, Source
from tastemap.records import NO_HISTORY, Floats, History, Ints

SIMILAR_TO_BASKET = 10  # of its items, the last so many are searched for similar ones
WARM_RATING = 0.5  # the preference weight of four stars or so
TIE_BREAK = 0.001  # of a search: less than any difference in relevance
TASTED_MATCHES = 300
ID_RELEVANCE = 1.1  # below a whole title


def personal(context: Context, history: History, *, whole: bool = False) -> Ranked:
    """By the model, or else by the text of their items, or else what is popular now.

    `whole` asks for a score for every item, even if the page needs only a few.
    """
    recommender, serving, seen = context.recommender, context.recommender.serving, history.seen
    every_key = recommender.every_key
    if serving and len((known := serving.rated_part(history)).items):
        taste, left_out = serving.taste(known, context.query.seen), context.excluded
        if known is not history and taste.seen == "exclude":
            left_out = np.append(left_out, seen)
        keys, scores = serving.candidates(taste, context.eligible, left_out)
        if not whole and context.is_enough(keys):
            return Ranked(keys, scores, "model", seen, [("model", taste)], filtered=True)
        give_up_if(len(every_key) > QUICK_ITEMS)
        rest = serving.rough_scores(taste, len(every_key))
        if len(keys):
            rest *= scores.min() / 2 / (np.abs(rest).max() or 1)
            rest[keys] = scores
        return Ranked(every_key, rest, "model", seen, [("model", taste)])
    if serving and len((placed := serving.placed_part(history)).items):
        give_up_if(len(every_key) > QUICK_VECTORS)
        scores = serving.content_scores(placed, len(every_key))
        return Ranked(every_key, scores, "content", seen, [("content", serving.taste(placed))])
    return popular_now(context, seen)


def group(context: Context, histories: Sequence[History]) -> Ranked:
    members = [personal(context, history, whole=True) for history in histories]
    members = [member for member in members if member.bases]
    seen = np.concatenate([history.seen for history in histories])
    if not members:
        return popular_now(context, seen)
    bases = [member.bases[0] for member in members]
    scored = [(member.scores, member.bases[0][1].history) for member in members]
    scores = group_scores(context.recommender.require_model(), scored)
    return Ranked(members[0].keys, scores, "model", seen, bases)


def by_neighbours(context: Context, history: History, means: Floats) -> Ranked:
    """`means` is from `models.user_knn`, with NaN for the items that no neighbour rated."""
    scores = np.nan_to_num(means, nan=-np.inf)
    return Ranked(context.recommender.every_key, scores, "model", history.seen)


def similar(context: Context, key: int, left_out: Ints = NO_HISTORY.items) -> Ranked:
    """The search needs the filters, to know how many clusters to visit, so it applies them."""
    recommender, query = context.recommender, context.query
    if not recommender.serving or recommender.cluster_ids[key] < 0:
        return replace(
            popular(context.leaving_out(np.append(left_out, key))), barred=np.array([key])
        )
    item_map, excluded = recommender.serving.item_map, context.excluded
    left_out = np.append(left_out, excluded) if len(excluded) else left_out
    search = partial(item_map.neighbours, key, context.eligible, left_out, query.probes)
    keys, scores = search(context.depth)
    if context.rules and not context.is_enough(keys):
        keys, scores = search(len(recommender.catalogue))
    source: Source = "content" if item_map.is_from_content(key) else "model"
    return Ranked(keys, scores, source, filtered=True, like=key, barred=np.array([key]))


def because(context: Context, history: History, used: Sequence[int] = ()) -> Ranked:
    """Like the last thing that they liked, bought or looked at, apart from the `used` ones."""
    recommender, serving = context.recommender, context.recommender.serving
    if serving:
        taste = serving.taste(serving.placed_part(history))
        (items, values, _, times), preferences = taste.history, taste.preferences
        is_lukewarm = ~np.isnan(values) & (preferences < WARM_RATING)
        latest = items if times is None else times
        order = np.lexsort((recommender.popularity[items], preferences, latest, ~is_lukewarm))
        for row in order[::-1]:
            key = int(items[row])
            if preferences[row] > 0 and context.catalogue.listed[key] and key not in used:
                return replace(similar(context, key), seed=key)
    return Ranked(*NO_CANDIDATES, "model", filtered=True, only=np.zeros_like(context.eligible.mask))


def together(context: Context, basket: Ints) -> Ranked:
    """What shares an order or a sitting with these items. Similar ones follow, scored below 0."""
    recommender, serving = context.recommender, context.recommender.serving
    placed = basket[recommender.cluster_ids[basket] >= 0]
    if not serving or not len(placed):
        return replace(popular_now(context.leaving_out(basket), basket[:0]), barred=basket)
    source: Source = "similar"
    keys, scores = NO_CANDIDATES
    if pairs := serving.model.together:
        keys, scores, source = pairs.scores(placed, serving.model.vectors, recommender.is_public)
        kept = serving.shareable(context.eligible).take(keys) & context.allowed(basket).take(keys)
        keys, scores = keys[kept], scores[kept]
    if context.is_enough(keys):
        return Ranked(keys, scores, source, filtered=True, barred=basket)
    near = [similar(context, key, np.append(basket, keys)) for key in placed[-SIMILAR_TO_BASKET:]]
    others, closeness = near[0].keys, near[0].scores
    if near[1:]:
        others, rows = np.unique(np.concatenate([each.keys for each in near]), return_inverse=True)
        closeness = np.full(len(others), -np.inf, np.float32)
        np.maximum.at(closeness, rows, np.concatenate([each.scores for each in near]))
    if not len(keys):
        return Ranked(others, closeness, "similar", filtered=True, barred=basket)
    keys, scores = np.append(keys, others), np.append(scores, closeness - 1)
    return Ranked(keys, scores, source, filtered=True, barred=basket)


def search(context: Context, text: str, history: History = NO_HISTORY) -> Ranked:
    """Popularity breaks ties. Among the best matches, the history's taste does so first."""
    recommender, catalogue = context.recommender, context.catalogue
    relevance = catalogue.relevance(text)
    named = catalogue.keys([text.strip()])
    relevance[named] = np.maximum(relevance[named], ID_RELEVANCE)
    relevance[context.excluded] = 0
    keys = np.flatnonzero(matches := (relevance > 0) & context.eligible.mask)
    scores = relevance[keys] + TIE_BREAK * recommender.fame[keys]
    if recommender.serving and len(history.items) and len(keys):
        last = min(TASTED_MATCHES, len(keys))
        best = np.flatnonzero(scores >= np.partition(scores, -last)[-last])
        scores[best] += 4 * TIE_BREAK * (1 + recommender.serving.closeness(history, keys[best]))
    return Ranked(keys, scores, "search", filtered=True, only=matches)


def newest(context: Context) -> Ranked:
    return _charted(context, context.recommender.charts["newest"], "newest")


def popular(context: Context, seen: Ints | None = None) -> Ranked:
    return _charted(context, context.recommender.charts["popular"], "popular", seen)


def popular_now(context: Context, seen: Ints) -> Ranked:
    return _charted(context, context.recommender.charts["popular_now"], "popular", seen)


def trending(context: Context, lately: Popularity) -> Ranked:
    return _charted(context, context.recommender.trending(lately), "popular")


def _charted(context: Context, chart: Chart, source: Source, seen: Ints | None = None) -> Ranked:
    """From its top alone, if that fills the page."""
    hidden = [seen] if seen is not None and context.query.seen == "exclude" else []
    keys, scores = chart.top
    kept = context.allowed(*hidden).take(keys)
    if context.query.seen != "only" and context.is_enough(keys[kept]):
        return Ranked(keys[kept], scores[kept], source, seen, filtered=True)
    give_up_if(len(chart.scores) > QUICK_ITEMS)
    scores = chart.scores.copy()
    scores[context.left_out] = -np.inf  # a caller may leave out more than the later stages know of
    return Ranked(context.recommender.every_key, scores, source, seen)
