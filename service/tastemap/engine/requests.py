"""The values that go into the engine and come out of it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tastemap.engagement.experiments import Assignment
from tastemap.engine.describe import Document, describe_list, name_item
from tastemap.engine.pipeline import Context
from tastemap.engine.posted import SessionInteraction, VisitorRating
from tastemap.engine.rules import RuleBook
from tastemap.ranking.lists import ListQuery, Popularity, Ranked
from tastemap.store.tracking import Viewer

Kind = Literal[
    "personal",
    "because",
    "similar",
    "together",
    "popular",
    "trending",
    "newest",
    "search",
    "browse",
]


class ListRequest(NamedTuple):
    kind: Kind
    query: ListQuery = ListQuery()
    item_id: str = ""  # for similar items, and for `because` if it is not left to the history
    user_ids: Sequence[str] = ()  # a personal list is for these people,
    ratings: Sequence[VisitorRating] = ()  # and for whoever gave these
    public: bool = False  # with the read key's rights only
    interactions: Sequence[SessionInteraction] = ()  # of the same person as `ratings`
    for_visitor: bool = False  # the list is for `query.visitor_id`
    basket: Sequence[str] = ()  # the item ids that a list goes together with
    text: str = ""  # that is searched for
    shown: bool = True  # by a server, so that a placement's experiment and reranker apply

    @property
    def people(self) -> Sequence[Viewer]:
        """Whose stored histories it takes."""
        people = [Viewer("user", user_id) for user_id in self.user_ids]
        if self.for_visitor and self.query.visitor_id:
            people.append(Viewer("visitor", self.query.visitor_id))
        return [*people, Viewer("user", self.query.user_id)] if self.query.user_id else people

    @property
    def has_session(self) -> bool:
        return bool(self.ratings or self.interactions)

    @property
    def is_for_group(self) -> bool:
        return len(self.user_ids) + self.has_session > 1


class ListPlan(NamedTuple):
    """A request with all that it left open settled: the model, the settings, the experiment."""

    request: ListRequest
    context: Context
    assignment: Assignment
    lately: Popularity | None = None  # for trending, if it need not be counted afresh

    def under(self, rules: RuleBook) -> ListPlan:
        effects = rules.in_force(self.context.recommender, self.context.query.placement)
        return self._replace(context=self.context._replace(rules=effects))


class ListResult(NamedTuple):
    plan: ListPlan
    ranked: Ranked

    def document(self) -> Document:
        request, (recommender, query, *_) = self.plan.request, self.plan.context
        document = describe_list(recommender, self.ranked, query.fields)
        if request.kind == "because":
            seed = self.ranked.seed
            document["because"] = name_item(recommender.catalogue.items[seed]) if seed else None
        if query.placement and request.shown:
            variant = self.plan.assignment.variant
            document |= {"variant": variant and variant.name, "reranked": self.ranked.reranked}
        return document
