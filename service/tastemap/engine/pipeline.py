"""The stages of every list, in order. A source scores the candidates, and `rank` does the rest.

history ─▶ scored candidates ─▶ filters ─▶ top k ─▶ click reranker ─▶ diversity ─▶ page ─▶ reasons
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tastemap.engine.recommender import Recommender
from tastemap.ranking import lists
from tastemap.ranking.group import group_scores
from tastemap.ranking.lists import DIVERSIFIED, RERANKED, ListQuery, Popularity, Ranked, Rerank
from tastemap.ranking.reasons import reasons
from tastemap.records import NO_HISTORY, Floats, History, Ints


class Context(NamedTuple):
    """What every stage may look at."""

    recommender: Recommender
    query: ListQuery
    reranker: Rerank | None = None

    @property
    def depth(self) -> int:
        """How many of the best items decide the page."""
        moving = DIVERSIFIED if self.query.diversity else RERANKED if self.reranker else 0
        return max(self.query.offset + self.query.limit, moving)


# The sources of candidates


def personal(context: Context, histories: Sequence[History]) -> Iterator[Ranked]:
    """For each: by the model, or else by the text of what they rated, or else popular items."""
    recommender, serving = context.recommender, context.recommender.serving
    if not serving:
        yield from (popular(context, history.seen) for history in histories)
        return
    keys, rated = recommender.every_key, [serving.rated_part(history) for history in histories]
    by_model = serving.model_scores([known for known in rated if len(known.items)], len(keys))
    for history, known in zip(histories, rated, strict=True):
        if len(known.items):
            yield Ranked(keys, next(by_model), "model", history.seen, [("model", known)])
        elif len(history.items) and len((placed := serving.placed_part(history)).items):
            scores = serving.content_scores(placed, len(keys))
            yield Ranked(keys, scores, "content", history.seen, [("content", placed)])
        else:
            yield popular(context, history.seen)


def group(context: Context, histories: Sequence[History]) -> Ranked:
    members = [member for member in personal(context, histories) if member.bases]
    seen = np.concatenate([history.seen for history in histories])
    if not members:
        return popular(context, seen)
    bases = [member.bases[0] for member in members]
    scored = [(member.scores, member.bases[0][1]) for member in members]
    scores = group_scores(context.recommender.require_model(), scored)
    return Ranked(members[0].keys, scores, "model", seen, bases)


def by_neighbours(context: Context, history: History, means: Floats) -> Ranked:
    """`means` is from `models.user_knn`, with NaN for the items that no neighbour rated."""
    scores = np.nan_to_num(means, nan=-np.inf)
    return Ranked(context.recommender.every_key, scores, "model", history.seen)


def similar(context: Context, item_id: str) -> Ranked:
    """The search needs the filters, to know how many clusters to visit, so it applies them."""
    recommender, query, _ = context
    key = recommender.item(item_id).key
    if not recommender.serving or recommender.cluster_ids[key] < 0:
        return popular(context, np.array([key]))
    item_map, catalogue = recommender.serving.item_map, recommender.catalogue
    left_out = catalogue.keys(query.exclude) if query.exclude else NO_HISTORY.items
    eligible = catalogue.eligible(query.filters)
    keys, scores = item_map.neighbours(key, eligible, left_out, query.probes, context.depth)
    source: lists.Source = "content" if item_map.from_content[key] else "model"
    return Ranked(keys, scores, source, like=key)


def popular(context: Context, seen: Ints | None = None) -> Ranked:
    recommender = context.recommender
    return Ranked(recommender.every_key, recommender.popularity.copy(), "popular", seen)


def trending(context: Context, lately: Popularity) -> Ranked:
    """Items with no popularity `lately` follow, the most popular first, scored below 0."""
    recommender = context.recommender
    recent, ever = recommender.counted(lately), recommender.popularity
    others = ever / (np.abs(ever).max() * 4 + 1) - 0.5
    return Ranked(recommender.every_key, np.where(recent > 0, recent, others), "popular")


# The stages, each of which changes the list in place


def apply_filters(context: Context, ranked: Ranked) -> None:
    if ranked.like:
        return
    catalogue, query, scores = context.recommender.catalogue, context.query, ranked.scores
    if ranked.seen is not None:
        # An item rated a moment ago may not be in this catalogue yet.
        seen = ranked.seen[ranked.seen < len(scores)]
        if query.seen == "exclude":
            scores.put(seen, -np.inf)
        elif query.seen == "only":
            scores[np.isin(ranked.keys, seen, invert=True)] = -np.inf
    if query.exclude:
        scores[catalogue.keys(query.exclude)] = -np.inf
    eligible = catalogue.eligible(query.filters)
    if eligible.is_narrow:
        ranked.keys, ranked.scores = eligible.keys, scores[eligible.keys]
    else:
        scores.put(eligible.others, -np.inf)


def keep_top_k(context: Context, ranked: Ranked) -> None:
    id_ranks = context.recommender.catalogue.id_ranks
    ranked.keys, ranked.scores = lists.best(ranked.scores, context.depth, id_ranks, ranked.keys)
    ranked.model_order = ranked.keys, ranked.scores


def rerank_by_clicks(context: Context, ranked: Ranked) -> None:
    if context.reranker and len(ranked.keys) > 1:
        id_ranks = context.recommender.catalogue.id_ranks
        order = lists.reranked(ranked.keys, ranked.scores, context.reranker, id_ranks)
        (ranked.keys, ranked.scores), ranked.reranked = order, True


def diversify(context: Context, ranked: Ranked) -> None:
    recommender, diversity = context.recommender, context.query.diversity
    if diversity and len(ranked.keys) > 1:
        clusters, id_ranks = recommender.cluster_ids, recommender.catalogue.id_ranks
        order = lists.diversified(ranked.keys, ranked.scores, diversity, clusters, id_ranks)
        ranked.keys, ranked.scores = order


def cut_page(context: Context, ranked: Ranked) -> None:
    page = slice(context.query.offset, context.query.offset + context.query.limit)
    ranked.keys, ranked.scores = ranked.keys[page], ranked.scores[page]


def explain(context: Context, ranked: Ranked) -> None:
    catalogue, serving = context.recommender.catalogue, context.recommender.serving
    if ranked.like and serving and serving.item_map.euclidean:
        ranked.distances = serving.item_map.distances(ranked.like, ranked.keys)
    if context.query.explain:
        ranked.because = reasons(catalogue, serving, ranked.bases, ranked.keys)


STAGES = (apply_filters, keep_top_k, rerank_by_clicks, diversify, cut_page, explain)


def rank(context: Context, candidates: Ranked) -> Ranked:
    for stage in STAGES:
        stage(context, candidates)
    return candidates
