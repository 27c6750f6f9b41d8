"""What steers lists besides the active model: defaults, rules, experiments and the reranker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from tastemap.engagement.experiments import Assignment, Experiment, ListSettings, Variant
from tastemap.engagement.reranker import Reranker
from tastemap.engine.pipeline import Context
from tastemap.engine.recommender import Recommender
from tastemap.engine.requests import ListPlan, ListRequest
from tastemap.engine.rules import RuleBook
from tastemap.records import Item
from tastemap.store.experiments import DEFAULTS, list_experiments, read_defaults
from tastemap.store.rerankers import active_reranker_id, read_reranker
from tastemap.store.rows import Defaults
from tastemap.store.rules import list_rules
from tastemap.store.tracking import Viewer

UNTRACKED, NO_VARIANT = Assignment(), ListSettings()


@dataclass(frozen=True, eq=False)
class Policy:
    defaults: Defaults = field(default_factory=DEFAULTS.copy)
    experiments: Mapping[str | None, Experiment] = field(default_factory=dict)  # by placement
    recommenders: Mapping[int, Recommender] = field(default_factory=dict)  # that variants name
    reranker_id: int | None = None
    reranker: Reranker | None = None
    rules: RuleBook = field(default_factory=RuleBook)

    def plan(self, request: ListRequest, active: Recommender) -> ListPlan:
        """A setting is the request's own, or else its viewer's variant's, or else the default."""
        query, assignment = request.query, self._assigned(request)
        variant = assignment.variant
        recommender = (
            self.recommenders[variant.model_id] if variant and variant.model_id else active
        )
        if request.kind == "personal":
            varied, defaults = variant or NO_VARIANT, self.defaults
            by_model = request.public or request.is_for_group
            query = query._replace(
                method="auto" if by_model else query.method or varied.method or defaults["method"],
                diversity=_first(query.diversity, varied.diversity, defaults["diversity"]),
                rerank=_first(query.rerank, varied.rerank, defaults["rerank"]),
            )
        reranks = request.shown and query.placement and query.rerank and query.method == "auto"
        view = recommender.public if request.public else recommender
        rules = self.rules.in_force(view, query.placement)
        context = Context(view, query, self.reranker if reranks else None, rules)
        return ListPlan(request, context, assignment)

    def _assigned(self, request: ListRequest) -> Assignment:
        if not ((query := request.query).placement and request.shown):
            return UNTRACKED
        user_id = None if request.is_for_group else next(iter(request.user_ids), None)
        viewer = Viewer.of(user_id or query.user_id, query.visitor_id)
        experiment = self.experiments.get(query.placement) or self.experiments.get(None)
        if not (viewer and experiment and experiment.admits(query)):
            return Assignment(viewer)
        return Assignment(viewer, experiment.experiment_id, experiment.variant_for(*viewer))

    def with_items(
        self, earlier: Recommender, active: Recommender, changed: Sequence[Item]
    ) -> Policy:
        """`active` is `earlier` with the changes."""
        self.rules.follow(earlier, active)
        if active.public_attributes is not None:
            self.rules.follow(earlier.public, active.public)
        on_trial = {
            id_: active if id_ == active.model_id else old.with_items(active.catalogue, changed)
            for id_, old in self.recommenders.items()
        }
        reranker = self.reranker and self.reranker.with_items(changed)
        return replace(self, recommenders=on_trial, reranker=reranker)

    def reloaded(
        self,
        connection: Connection,
        items: Sequence[Item],
        recommender_of: Callable[[int], Recommender],
    ) -> Policy:
        experiments = {
            row["placement"]: Experiment(
                row["experiment_id"], [Variant(**v) for v in row["variants"]]
            )
            for row in list_experiments(connection, running=True)
        }
        named = {variant.model_id for each in experiments.values() for variant in each.variants}
        reranker_id, reranker = active_reranker_id(connection), self.reranker
        if reranker_id != self.reranker_id:
            reranker = Reranker.load(read_reranker(connection), items) if reranker_id else None
        return Policy(
            read_defaults(connection),
            experiments,
            {model_id: recommender_of(model_id) for model_id in named if model_id},
            reranker_id,
            reranker,
            RuleBook.of(list_rules(connection)),
        )


def _first[T](own: T | None, varied: T | None, default: T) -> T:
    return own if own is not None else varied if varied is not None else default
