"""What steers lists besides the active model: defaults, running experiments and the reranker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from tastemap.ranking.experiments import Experiment, Variant
from tastemap.ranking.recommender import Recommender
from tastemap.store.experiments import DEFAULTS, list_experiments, read_defaults
from tastemap.store.state import read_secret


@dataclass(frozen=True, eq=False)
class Policy:
    defaults: Mapping[str, Any] = field(default_factory=DEFAULTS.copy)
    experiments: Mapping[str | None, Experiment] = field(default_factory=dict)  # by placement
    recommenders: Mapping[int, Recommender] = field(default_factory=dict)  # that variants name
    secret: bytes = b""

    def experiment_at(self, placement: str) -> Experiment | None:
        return self.experiments.get(placement) or self.experiments.get(None)


def load_policy(connection: Connection, recommender_of: Callable[[int], Recommender]) -> Policy:
    experiments = {
        row["placement"]: Experiment(row["experiment_id"], [Variant(**v) for v in row["variants"]])
        for row in list_experiments(connection, running=True)
    }
    named = {variant.model_id for each in experiments.values() for variant in each.variants}
    recommenders = {model_id: recommender_of(model_id) for model_id in named if model_id}
    return Policy(read_defaults(connection), experiments, recommenders, read_secret(connection))
