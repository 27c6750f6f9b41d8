"""The stages of every list, in order. Each changes the candidates of one of `sources` in place.

history ─▶ scored candidates ─▶ filters ─▶ top k ─▶ click reranker ─▶ diversity ─▶ page ─▶ reasons
"""

from typing import NamedTuple

import numpy as np

from tastemap.engine.recommender import Recommender
from tastemap.ranking import lists
from tastemap.ranking.filters import Eligible
from tastemap.ranking.lists import DIVERSIFIED, RERANKED, ListQuery, Ranked, Rerank
from tastemap.ranking.reasons import reasons
from tastemap.records import NO_HISTORY, Ints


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

    @property
    def eligible(self) -> Eligible:
        return self.recommender.catalogue.eligible(self.query.filters)

    @property
    def excluded(self) -> Ints:
        exclude = self.query.exclude
        return self.recommender.catalogue.keys(exclude) if exclude else NO_HISTORY.items


def apply_filters(context: Context, ranked: Ranked) -> None:
    if ranked.filtered:
        return
    query, scores, eligible = context.query, ranked.scores, context.eligible
    if ranked.seen is not None:
        # An item rated a moment ago may not be in this catalogue yet.
        seen = ranked.seen[ranked.seen < len(scores)]
        if query.seen == "exclude":
            scores.put(seen, -np.inf)
        elif query.seen == "only":
            scores[np.isin(ranked.keys, seen, invert=True)] = -np.inf
    scores.put(context.excluded, -np.inf)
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
