"""What steers lists besides the active model: defaults, running experiments and the reranker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from tastemap.learning.reranker import Reranker
from tastemap.ranking.experiments import Experiment, Variant
from tastemap.ranking.recommender import Recommender
from tastemap.records import Item
from tastemap.store.experiments import DEFAULTS, list_experiments, read_defaults
from tastemap.store.rerankers import active_reranker_id, read_reranker


@dataclass(frozen=True, eq=False)
class Policy:
    defaults: Mapping[str, Any] = field(default_factory=DEFAULTS.copy)
    experiments: Mapping[str | None, Experiment] = field(default_factory=dict)  # by placement
    recommenders: Mapping[int, Recommender] = field(default_factory=dict)  # that variants name
    reranker_id: int | None = None
    reranker: Reranker | None = None

    def experiment_at(self, placement: str) -> Experiment | None:
        return self.experiments.get(placement) or self.experiments.get(None)

    def with_items(self, active: Recommender, changed: Sequence[Item]) -> "Policy":
        """`active` has the changes already."""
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
    ) -> "Policy":
        experiments = {
            row["placement"]: Experiment(
                row["experiment_id"], [Variant(**v) for v in row["variants"]]
            )
            for row in list_experiments(connection, running=True)
        }
        named = {variant.model_id for each in experiments.values() for variant in each.variants}
        reranker_id, reranker = active_reranker_id(connection), self.reranker
        if reranker_id != self.reranker_id:
            reranker = (
                Reranker.from_arrays(read_reranker(connection), items) if reranker_id else None
            )
        return Policy(
            read_defaults(connection),
            experiments,
            {model_id: recommender_of(model_id) for model_id in named if model_id},
            reranker_id,
            reranker,
        )
