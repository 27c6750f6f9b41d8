"""The stages of every list, in order. Each changes the candidates of one of `sources` in place.

history ─▶ candidates ─▶ filters ─▶ top k ─▶ click reranker ─▶ diversity ─▶ rules ─▶ page ─▶ reasons
"""

from typing import NamedTuple

import numpy as np

from tastemap.engine.recommender import Recommender
from tastemap.ranking import lists
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.filters import Eligible
from tastemap.ranking.lists import DIVERSIFIED, RERANKED, ListQuery, Ranked, Rerank
from tastemap.ranking.reasons import reasons
from tastemap.ranking.rules import Effects, with_pins
from tastemap.records import NO_HISTORY, Ints, Mask, is_among


class Context(NamedTuple):
    """What every stage may look at."""

    recommender: Recommender
    query: ListQuery
    reranker: Rerank | None = None
    rules: Effects | None = None
    left_out: Ints = NO_HISTORY.items  # what the viewer has seen, or was shown already

    @property
    def depth(self) -> int:
        """How many of the best items decide the page."""
        moving = DIVERSIFIED if self.query.diversity else RERANKED if self.reranker else 0
        end = self.query.offset + self.query.limit
        return max(self.rules.depth(end) if self.rules else end, moving)

    def is_enough(self, keys: Ints) -> bool:
        """Whether a source may stop at these candidates, all of which pass the filters."""
        buried = self.rules.buried if self.rules else None
        return len(keys if buried is None else keys[~buried[keys]]) >= self.depth

    @property
    def catalogue(self) -> Catalogue:
        return self.rules.catalogue if self.rules else self.recommender.catalogue

    @property
    def eligible(self) -> Eligible:
        return self.catalogue.eligible(self.query.filters)

    @property
    def excluded(self) -> Ints:
        if not self.query.exclude:
            return self.left_out
        return np.append(self.left_out, self.catalogue.keys(self.query.exclude))

    def leaving_out(self, keys: Ints) -> "Context":
        known = keys[keys < len(self.recommender.catalogue)]
        return self._replace(left_out=np.append(self.left_out, known))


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
    elif any(query.filters):  # these may be new on each request, and not worth an index
        np.putmask(scores, ~eligible.mask, -np.inf)
    else:
        scores.put(eligible.others, -np.inf)


def keep_top_k(context: Context, ranked: Ranked) -> None:
    keys, scores, depth = ranked.keys, ranked.scores, context.depth
    id_ranks, buried = context.catalogue.id_ranks, context.rules.buried if context.rules else None
    if buried is None:
        ranked.keys, ranked.scores = lists.best(scores, depth, id_ranks, keys)
    else:
        last = buried.take(keys)
        ranked.keys, ranked.scores = lists.best(
            np.where(last, -np.inf, scores), depth, id_ranks, keys
        )
        if len(ranked.keys) < depth:
            ranked.buried = lists.best(scores[last], depth, id_ranks, keys[last])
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


def apply_rules(context: Context, ranked: Ranked) -> None:
    """Blocks were among the filters. A moved item takes the score of the one before it."""
    if not (rules := context.rules):
        return
    order = rules.moved(ranked.keys)
    keys, scores = ranked.keys[order], ranked.scores[order]
    if ranked.buried:
        keys, scores = np.append(keys, ranked.buried[0]), np.append(scores, ranked.buried[1])
    own_scores = dict(zip(keys.tolist(), scores.tolist(), strict=True))
    ranked.moved_by, top = rules.movers_of(keys), ranked.scores.max(initial=-np.inf)
    if rules.pins:
        keys, pinned = with_pins(keys, rules.pins, _may_show(context, ranked, rules.pinned))
        ranked.moved_by |= pinned
    shown = [np.inf if key in ranked.moved_by else own_scores[key] for key in keys.tolist()]
    ranked.keys = keys
    ranked.scores = np.minimum.accumulate(np.array([top if top > -np.inf else 0, *shown], "f4"))[1:]


def _may_show(context: Context, ranked: Ranked, keys: Ints) -> Mask:
    allowed, barred = context.eligible.mask.take(keys), [context.excluded, ranked.barred]
    if ranked.only is not None:
        allowed &= ranked.only.take(keys)
    if ranked.seen is not None and context.query.seen == "only":
        allowed &= np.isin(keys, ranked.seen)
    elif ranked.seen is not None and context.query.seen == "exclude":
        barred.append(ranked.seen)
    return allowed & ~is_among(keys, np.concatenate(barred))


def cut_page(context: Context, ranked: Ranked) -> None:
    page = slice(context.query.offset, context.query.offset + context.query.limit)
    ranked.keys, ranked.scores = ranked.keys[page], ranked.scores[page]


def explain(context: Context, ranked: Ranked) -> None:
    catalogue, serving = context.catalogue, context.recommender.serving
    if ranked.like and serving and serving.item_map.euclidean:
        ranked.distances = serving.item_map.distances(ranked.like, ranked.keys)
    if context.query.explain:
        ranked.because = reasons(catalogue, serving, ranked.bases, ranked.keys)


STAGES = (apply_filters, keep_top_k, rerank_by_clicks, diversify, apply_rules, cut_page, explain)


def rank(context: Context, candidates: Ranked) -> Ranked:
    for stage in STAGES:
        stage(context, candidates)
    return candidates
