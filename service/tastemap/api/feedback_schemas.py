"""The shapes of responses about events, engagement, experiments and the reranker."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, computed_field, with_config

from tastemap.api.schemas import example
from tastemap.engagement.experiments import Metric, Variant
from tastemap.store import rows

_RATES = {
    "impressions": 52_000,
    "clicks": 2_080,
    "conversions": 208,
    "value": 2_077.92,
    "ctr": 0.04,
    "cvr": 0.1,
    "ctr_interval": [0.0383, 0.0417],
    "cvr_interval": [0.0878, 0.1136],
}
_CONTROL = {"name": "control", "weight": 1, "model_id": None, "method": None, "rerank": None}
_VARIANTS = [_CONTROL | {"diversity": None}, _CONTROL | {"name": "varied", "diversity": 0.3}]
_EXPERIMENT = {
    "experiment_id": 1,
    "name": "More variety",
    "placement": "home",
    "metric": "ctr",
    "state": "running",
    "started_at": "2026-05-01T09:00:00Z",
    "ended_at": None,
    "promoted": None,
}


class EventsWritten(BaseModel):
    model_config = example(received=2, clicks=1, conversions=1, unattributed=0)

    received: int
    clicks: int = Field(description="New ones: a retry adds none")
    conversions: int = Field(description="New ones")
    unattributed: int = Field(description="Conversions with no click to be credited to")


class Rates(BaseModel):
    impressions: int = Field(description="Shown items")
    clicks: int
    conversions: int
    value: float
    ctr: float
    cvr: float
    ctr_interval: tuple[float, float]
    cvr_interval: tuple[float, float]


class EngagementRow(Rates):
    model_config = example(key="home", experiment_id=None, **_RATES)

    key: str | int | None
    experiment_id: int | None = Field(description="With `by=variant`, whose variant it is")


class Engagement(BaseModel):
    rows: list[EngagementRow]


class _Experiment(BaseModel):
    experiment_id: int
    name: str
    placement: str | None
    metric: Metric
    started_at: datetime
    ended_at: datetime | None
    promoted: str | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["running", "stopped", "promoted"]:
        return "promoted" if self.promoted else "stopped" if self.ended_at else "running"


class ExperimentSummary(_Experiment):
    model_config = example(**_EXPERIMENT, variants=_VARIANTS)

    variants: list[Variant]


class Experiments(BaseModel):
    experiments: list[ExperimentSummary]


class VariantResult(Rates, Variant):
    users: int
    lift: float | None = Field(description="Over the control, in the metric: 0.2 is 20% more")
    lift_interval: tuple[float, float | None] | None = Field(
        description="95%, however often it is read. A null end is unbounded"
    )


class ExperimentReport(_Experiment):
    model_config = example(
        **_EXPERIMENT,
        variants=[
            _VARIANTS[0] | _RATES | {"users": 1_300, "lift": None, "lift_interval": None},
            _VARIANTS[1] | _RATES | {"users": 1_300, "lift": 0, "lift_interval": [-0.11, 0.12]},
        ],
        winner=None,
        verdict="No winner yet: varied changes CTR by -11.0% to +12.0% against control, "
        "which may be chance.",
    )

    variants: list[VariantResult]
    winner: str | None
    verdict: str


@with_config(example(method="auto", diversity=0.3, rerank=True))
class Defaults(rows.Defaults):
    pass


class RerankerStatus(BaseModel):
    model_config = example(
        active=True,
        kind="network",
        active_since="2026-05-01T20:00:09Z",
        checked_at="2026-05-01T20:00:09Z",
        clicks=5_210,
        gains={"logistic": 0.06, "network": 0.08},
        message="Switched on: the network beats the current order by 8.0% on later lists.",
    )

    active: bool
    kind: Literal["logistic", "network"] | None
    active_since: datetime | None
    checked_at: datetime | None = None
    clicks: int = Field(0, description="That the last check had to learn from")
    gains: dict[str, float] = Field({}, description="Over the current order, on later lists")
    message: str
