"""The one engine. HTTP, Python, commands and exports all get their lists here."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from tastemap.engine import pipeline, sources
from tastemap.engine.browse import browse_items
from tastemap.engine.describe import Document, describe_item
from tastemap.engine.model_cache import ModelCache
from tastemap.engine.pipeline import Context
from tastemap.engine.posted import session_history
from tastemap.engine.requests import ListPlan, ListRequest, ListResult
from tastemap.engine.rules import NewRule
from tastemap.engine.shelves import Page
from tastemap.engine.user_knn import UserKnn
from tastemap.errors import ForbiddenError, InputError, NotFoundError, needs_api_key
from tastemap.inputs import require_unguessable
from tastemap.ranking.lists import ListQuery, Ranked
from tastemap.records import NO_HISTORY, History, Item
from tastemap.store.database import Database
from tastemap.store.histories import read_histories


class Engine:
    def __init__(self, database: Database, public_attributes: frozenset[str] | None = None) -> None:
        self.database, self.user_knn = database, UserKnn(database)
        self.cache = ModelCache(database, self.user_knn.prepare, public_attributes)

    def list(self, request: ListRequest) -> ListResult:
        """From the database as it stands. A server takes these three steps itself, unblocked."""
        self.cache.refresh()
        plan = self.plan(request._replace(shown=False))
        return self.make(plan, read_histories(self.database, request.people))

    def page(self, page: Page, on_trial: NewRule | None = None) -> Sequence[ListResult]:
        """Likewise. A rule `on_trial` holds for this page alone."""
        self.cache.refresh()
        plans = [self.plan(request._replace(shown=False)) for request in page.requests()]
        if on_trial:
            rules = self.cache.policy.rules.with_trial(on_trial)
            plans = [self._completed(plan, []).under(rules) for plan in plans]
        histories = read_histories(self.database, plans[0].request.people)
        return self.make_page(plans, next(iter(histories), NO_HISTORY))

    def plan(self, request: ListRequest) -> ListPlan:
        """Quick, and from memory alone. Refuses what may not be asked."""
        if request.public:
            self._check_public(request)
        if request.query.method == "neighbours" and request.is_for_group:
            raise InputError("`method=neighbours` is for one person, not a group.")
        plan = self.cache.policy.plan(request, self.cache.recommender)
        if request.kind != "trending":
            return plan
        return plan._replace(
            lately=self.cache.fresh_popularity(request.query.days, datetime.now(UTC))
        )

    def make(
        self, plan: ListPlan, histories: Sequence[History], above: Sequence[Ranked] = ()
    ) -> ListResult:
        """`histories` are those of the request's `people`. It repeats nothing from `above`."""
        request, recommender = plan.request, plan.context.recommender
        if request.has_session:
            session = session_history(request.ratings, request.interactions, recommender)
            histories = [session, *histories]
        plan = self._completed(plan, histories, above)
        candidates = self._candidates(plan, histories, above)
        return ListResult(plan, pipeline.rank(plan.context, candidates))

    def make_page(self, plans: Sequence[ListPlan], history: History) -> Sequence[ListResult]:
        """Shelves for one person, from the top down."""
        shelves: tuple[ListResult, ...] = ()
        for plan in plans:
            above = [shelf.ranked for shelf in shelves]
            shelves += (self.make(plan, [history] * len(plan.request.people), above),)
        return shelves

    def _candidates(
        self, plan: ListPlan, histories: Sequence[History], above: Sequence[Ranked]
    ) -> Ranked:
        request, context, _, lately = plan
        recommender, history = context.recommender, next(iter(histories), NO_HISTORY)
        match request.kind:
            case "similar":
                return sources.similar(context, recommender.item(request.item_id).key)
            case "because" if request.item_id:
                key = recommender.item(request.item_id).key
                return replace(sources.similar(context, key), seed=key)
            case "because":
                return sources.because(context, history, [each.seed for each in above])
            case "together":
                return sources.together(context, recommender.basket(request.basket))
            case "popular":
                return sources.popular(context)
            case "trending":
                lately = lately or self.cache.popularity(context.query.days, datetime.now(UTC))
                return sources.trending(context, lately)
            case "newest":
                return sources.newest(context)
            case "search":
                return sources.search(context, request.text, history)
        return self._personal(
            request, context, histories[:-1] if request.query.user_id else histories
        )

    def _personal(
        self, request: ListRequest, context: Context, histories: Sequence[History]
    ) -> Ranked:
        if len(histories) > 1:
            return sources.group(context, histories)
        [history] = histories or [NO_HISTORY]
        if context.query.method == "neighbours" and len(history.items):
            user_id = next(iter(request.user_ids), None)
            means = self.user_knn.mean_ratings(context.recommender, user_id, history)
            return sources.by_neighbours(context, history, means)
        return sources.personal(context, history)

    def browse(
        self, plan: ListPlan, histories: Sequence[History], *, hidden: bool = False
    ) -> Document:
        if hidden and plan.request.public:
            raise needs_api_key("Listing hidden items")
        recommender, query, *_ = context = self._completed(plan, histories).context
        keys = browse_items(context, plan.request.text, hidden=hidden)
        page = recommender.catalogue.items.take(keys[query.offset :][: query.limit].tolist())
        return {"items": [describe_item(recommender, item) for item in page], "total": len(keys)}

    def find_item(self, id_or_title: str) -> Item:
        """Whatever the rules say of it."""
        context = Context(recommender := self.cache.current(), ListQuery(1))
        if recommender.catalogue.key(id_or_title):
            return recommender.item(id_or_title)
        for key in pipeline.rank(context, sources.search(context, id_or_title)).keys.tolist():
            return recommender.catalogue.items[int(key)]
        raise NotFoundError(f"No item has the id or title {id_or_title!r}.")

    def predict(self, history: History, item_ids: Sequence[str]) -> Document:
        recommender = self.cache.recommender
        items = [recommender.item(item_id) for item_id in item_ids]
        ratings, personal = recommender.predict(history, recommender.keys(item_ids))
        return {
            "model_id": recommender.model_id,
            "source": "model" if personal else "popular",
            "personal": personal,
            "items": [
                {"item_id": item.item_id, "title": item.title, "predicted_rating": round(rating, 6)}
                for item, rating in zip(items, ratings.tolist(), strict=True)
            ],
        }

    def _completed(
        self, plan: ListPlan, histories: Sequence[History], above: Sequence[Ranked] = ()
    ) -> ListPlan:
        """Counts popularity if there is no model, and leaves out what the viewer has seen."""
        request, context, *_ = plan
        if not (context.recommender.serving or context.recommender.live_popularity):
            recommender = self.cache.current()
            request, context, *_ = plan = self.cache.policy.plan(request, recommender)
        if request.kind == "personal":
            hides_seen = bool(request.query.user_id)
        else:
            hides_seen = request.kind != "search" and request.query.seen == "exclude"
        left_out = [each.keys for each in above]
        if hides_seen and histories:
            left_out.append(histories[-1].seen)
        if not left_out:
            return plan
        return plan._replace(context=context.leaving_out(np.concatenate(left_out)))

    def _check_public(self, request: ListRequest) -> None:
        if request.for_visitor:
            require_unguessable(request.query.visitor_id or "")
        if request.query.method == "neighbours":  # its means can give away a stored user's rating
            raise needs_api_key("`method=neighbours`")
        for name in request.query.filters.attribute_names():
            if not self.cache.recommender.public.shows_attribute(name):
                raise ForbiddenError(
                    f"The read key may not use the attribute {name!r}. If anyone may know it, "
                    "add it to TASTEMAP_PUBLIC_ATTRIBUTES."
                )
