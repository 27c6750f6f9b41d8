"""The shapes of stored rows. `schema` explains the columns, and the API shows the public parts."""

from datetime import datetime
from typing import Any, Literal, TypedDict, cast

from sqlalchemy import Result

from tastemap.models import RecipeName

Trigger = Literal["request", "schedule", "first", "command"]
FitOptions = dict[str, Any]  # what people fixed: recipe, dimensions, clusters, probes, scale


def typed[Row](kind: type[Row], rows: Result[*tuple[Any, ...]]) -> list[Row]:
    """A test holds each kind to its table's columns."""
    return [cast(Row, {str(name): value for name, value in row.items()}) for row in rows.mappings()]


class StoredRating(TypedDict):
    item_id: str
    title: str | None
    rating: float | None
    rated_at: datetime | None


class StoredInteraction(TypedDict):
    item_id: str
    title: str | None
    type: str
    quantity: float
    order_id: str | None
    value: float | None
    occurred_at: datetime | None
    event_id: str | None


class FitSummary(TypedDict):
    created_at: datetime
    recipe: RecipeName
    dimensions: int
    clusters: int
    probes: int
    explained_variance: float
    scores: dict[str, float]
    users: int
    items: int
    ratings: int
    scale: str | None
    settings: dict[str, Any]  # the fields of `models.settings.Settings`


class ModelSummary(FitSummary):
    model_id: int
    active: bool
    pinned: bool
    held_back: str | None


class NewModel(FitSummary):
    options: FitOptions
    ratings_version: int
    catalogue_version: int


class ModelRow(ModelSummary, NewModel):
    format: int
    retired_at: datetime | None


class TrainingSummary(TypedDict):
    training_id: int
    state: Literal["queued", "running", "succeeded", "failed"]
    trigger: Trigger
    stage: str | None
    progress: float
    model_id: int | None
    error: str | None
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class TrainingRow(TrainingSummary):
    tick: datetime | None
    options: FitOptions


class SchedulerStatus(TypedDict):
    scheduler_alive: bool
    next_run_at: datetime | None


class Defaults(TypedDict):
    method: Literal["auto", "neighbours"]
    diversity: float
    rerank: bool


class Baseline(Defaults):
    model_id: int
    pinned: bool


class VariantRow(TypedDict):
    name: str
    weight: float
    model_id: int | None
    method: Literal["auto", "neighbours"] | None
    diversity: float | None
    rerank: bool | None


class ExperimentRow(TypedDict):
    experiment_id: int
    name: str
    placement: str | None
    metric: str
    variants: list[VariantRow]
    started_at: datetime
    ended_at: datetime | None
    promoted: str | None
    baseline: Baseline | None


class ImportRow(TypedDict):
    import_id: int
    description: str
    imported_at: datetime


class RuleRow(TypedDict):
    rule_id: int
    name: str
    action: Literal["pin", "boost", "bury", "block"]
    item_ids: list[str] | None
    filters: dict[str, Any] | None
    placement: str | None
    position: int | None
    strength: float | None
    starts_at: datetime | None
    ends_at: datetime | None
