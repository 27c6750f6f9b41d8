"""How a list is made for its viewer: their variant, the defaults, and the reranker."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tastemap.api.parameters import ListOptions
from tastemap.jobs.policy import Policy
from tastemap.ranking.describe import Document, describe_list
from tastemap.ranking.experiments import Variant
from tastemap.ranking.lists import RERANKED, ListQuery, Ranked, Rerank
from tastemap.ranking.recommender import Recommender
from tastemap.records import Floats, Ints
from tastemap.store.tracking import Viewer

Rank = Callable[[Recommender, ListQuery], Ranked]
Order = tuple[Ints, Floats]  # keys and scores, best first


class Shown(NamedTuple):
    document: Document
    keys: Ints
    model_order: Order | None  # for lists that the reranker can learn from


class Treatment(NamedTuple):
    policy: Policy
    viewer: Viewer | None = None
    experiment_id: int = 0
    variant: Variant | None = None

    def setting(self, options: ListOptions, name: str) -> Any:
        """The request's own choice, or else its variant's, or else the default."""
        if (own := getattr(options, name, None)) is not None:
            return own
        chosen = getattr(self.variant, name, None)
        return self.policy.defaults[name] if chosen is None else chosen

    def show(
        self,
        options: ListOptions,
        rank: Rank,
        active: Recommender,
        query: ListQuery,
        *,
        learns: bool,
    ) -> Shown:
        """A tracked list. Where it `learns`, the reranker has its say, and will see the clicks."""
        variant, recommender, order = self.variant, active, None
        if variant and variant.model_id:
            recommender = self.policy.recommenders[variant.model_id]
            recommender = recommender.public if active.is_public else recommender
        reranker = self.policy.reranker if learns and self.setting(options, "rerank") else None
        if reranker:
            ranked, order = _reranked(rank, recommender, query, reranker)
        else:
            ranked = rank(recommender, query)
            if learns and not query.offset:
                order = _model_order(rank, recommender, query, ranked)
        document = describe_list(recommender, ranked, options.fields)
        document |= {"variant": variant and variant.name, "reranked": bool(reranker and order)}
        return Shown(document, ranked.keys, None if query.offset else order)


def _reranked(
    rank: Rank, recommender: Recommender, query: ListQuery, reranker: Rerank
) -> tuple[Ranked, Order | None]:
    """Also gives the order that the reranker was handed, unless there was nothing to reorder."""
    order = None

    def rerank(keys: Ints, scores: Floats) -> Floats:
        nonlocal order
        order = keys, scores
        return reranker(keys, scores)

    ranked = rank(recommender, query._replace(rerank=rerank))
    return ranked, order


def _model_order(rank: Rank, recommender: Recommender, query: ListQuery, page: Ranked) -> Order:
    """The first page is in the model's order already, unless diversity has moved it."""
    if query.diversity:
        page = rank(recommender, query._replace(limit=RERANKED, diversity=0, explain=False))
    return page.keys[:RERANKED], page.scores[:RERANKED]


def treatment_for(policy: Policy, options: ListOptions, user_id: str | None = None) -> Treatment:
    if options.placement is None:
        return Treatment(policy)
    viewer = Viewer.of(user_id or options.user_id, options.visitor_id)
    experiment = policy.experiment_at(options.placement)
    if not (viewer and experiment and experiment.admits(options.given)):
        return Treatment(policy, viewer)
    return Treatment(policy, viewer, experiment.experiment_id, experiment.variant_for(*viewer))
