"""The one engine. HTTP, Python, commands and exports all get their lists here."""

from collections.abc import Sequence
from datetime import UTC, datetime

from tastemap.engine import pipeline, sources
from tastemap.engine.describe import Document, describe_item
from tastemap.engine.model_cache import ModelCache
from tastemap.engine.pipeline import Context
from tastemap.engine.posted import session_history
from tastemap.engine.requests import ListPlan, ListRequest, ListResult
from tastemap.engine.search import search_items
from tastemap.engine.user_knn import UserKnn
from tastemap.errors import ForbiddenError, InputError, needs_api_key
from tastemap.inputs import require_unguessable
from tastemap.ranking.lists import Ranked
from tastemap.records import NO_HISTORY, History
from tastemap.store.database import Database
from tastemap.store.histories import read_histories


class Engine:
    def __init__(self, database: Database, public_attributes: frozenset[str] | None = None) -> None:
        self.database, self.user_knn = database, UserKnn(database)
        self.cache = ModelCache(database, self.user_knn.prepare, public_attributes)

    def list(self, request: ListRequest) -> ListResult:
        """From the database as it stands. A server takes these three steps itself, unblocked."""
        self.cache.refresh()
        return self.make(self.plan(request), read_histories(self.database, request.people))

    def plan(self, request: ListRequest) -> ListPlan:
        """Quick, and from memory alone. Refuses what may not be asked."""
        if request.public:
            self._check_public(request)
        if request.query.method == "neighbours" and request.is_for_group:
            raise InputError("`method=neighbours` is for one person, not a group.")
        return self.cache.policy.plan(request, self.cache.recommender)

    def make(self, plan: ListPlan, histories: Sequence[History]) -> ListResult:
        """`histories` are those of the request's `people`."""
        plan, histories = self._completed(plan, histories)
        candidates = self._candidates(plan.request, plan.context, histories)
        return ListResult(plan, pipeline.rank(plan.context, candidates))

    def _candidates(
        self, request: ListRequest, context: Context, histories: Sequence[History]
    ) -> Ranked:
        if request.kind == "similar":
            return sources.similar(context, context.recommender.item(request.item_id).key)
        if request.kind == "together":
            return sources.together(context, context.recommender.basket(request.basket))
        if request.kind == "popular":
            return sources.popular(context)
        if request.kind == "trending":
            lately = self.cache.popularity(context.query.days, datetime.now(UTC))
            return sources.trending(context, lately)
        if request.has_session:
            session = session_history(request.ratings, request.interactions, context.recommender)
            histories = [*histories, session]
        if len(histories) > 1:
            return sources.group(context, histories)
        [history] = histories or [NO_HISTORY]
        if context.query.method == "neighbours" and len(history.items):
            user_id = next(iter(request.user_ids), None)
            means = self.user_knn.mean_ratings(context.recommender, user_id, history)
            return sources.by_neighbours(context, history, means)
        return sources.personal(context, history)

    def search(
        self, plan: ListPlan, histories: Sequence[History], text: str, *, hidden: bool = False
    ) -> Document:
        if hidden and plan.request.public:
            raise needs_api_key("Listing hidden items")
        recommender, query, _ = self._completed(plan, histories)[0].context
        keys = search_items(recommender, text, query, hidden=hidden)
        page = [recommender.catalogue.items[key] for key in keys[query.offset :][: query.limit]]
        return {"items": [describe_item(recommender, item) for item in page], "total": len(keys)}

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
        self, plan: ListPlan, histories: Sequence[History]
    ) -> tuple[ListPlan, Sequence[History]]:
        """Counts popularity if there is no model, and leaves out what `query.user_id` has seen."""
        recommender, query, reranker = plan.context
        uncounted = not (recommender.serving or recommender.live_popularity)
        if not (uncounted or query.user_id):
            return plan, histories
        if uncounted:
            recommender = (
                self.cache.current().public if plan.request.public else self.cache.current()
            )
        if query.user_id:
            *histories, viewers = histories
            items = recommender.catalogue.items
            seen = [items[key].item_id for key in viewers.seen.tolist() if key < len(items)]
            query = query._replace(exclude=[*query.exclude, *seen])
        return plan._replace(context=Context(recommender, query, reranker)), histories

    def _check_public(self, request: ListRequest) -> None:
        if request.user_ids or request.query.user_id:
            raise needs_api_key("`user_ids`" if request.user_ids else "`user_id`")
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
