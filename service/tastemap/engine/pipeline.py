"""The stages of every list, in order. Each changes the candidates of one of `sources` in place.

history ─▶ candidates ─▶ filters ─▶ top k ─▶ click reranker ─▶ diversity ─▶ rules ─▶ page ─▶ reasons
"""

from itertools import compress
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
        return (
            len(keys) - (0 if buried is None else int(np.count_nonzero(buried.take(keys))))
            >= self.depth
        )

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

    def allowed(self, *barred: Ints) -> Mask:
        """Per key, whether it passes the filters and is neither excluded nor among `barred`."""
        mask = self.eligible.mask.copy()
        for keys in (self.excluded, *barred):
            if len(keys):
                mask.put(keys[keys < len(mask)], False)  # a history may be newer than the catalogue
        return mask

    def leaving_out(self, keys: Ints) -> Context:
        known = keys[keys < len(self.recommender.catalogue)]
        return self._replace(left_out=np.concatenate([self.left_out, known]))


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
            ranked.buried = lists.best(scores[last], depth, id_ranks, keys[last])[0]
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
    keys, scores = ranked.keys.tolist(), ranked.scores.tolist()
    own_scores, lowest = dict(zip(keys, scores, strict=True)), scores[0] if scores else 0.0
    keys, ranked.moved_by = rules.moved(keys)
    if ranked.buried is not None:
        buried, movers = rules.moved(ranked.buried.tolist())
        keys, ranked.moved_by = keys + buried, ranked.moved_by | movers
    if rules.pins:
        allowed = _may_show(context, ranked, rules.pinned).tolist()
        keys, pinned = with_pins(keys, compress(rules.pins, allowed))
        ranked.moved_by |= pinned
    keys, moved = keys[: context.query.offset + context.query.limit], ranked.moved_by
    shown = [lowest := lowest if key in moved else own_scores[key] for key in keys]
    ranked.keys, ranked.scores = np.array(keys, np.intp), np.array(shown, np.float32)


def _may_show(context: Context, ranked: Ranked, keys: Ints) -> Mask:
    seen, rule = ranked.seen, context.query.seen
    hidden = [seen] if seen is not None and rule == "exclude" else []
    allowed = context.allowed(ranked.barred, *hidden).take(keys)
    if ranked.only is not None:
        allowed &= ranked.only.take(keys)
    return allowed & is_among(keys, seen) if seen is not None and rule == "only" else allowed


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
