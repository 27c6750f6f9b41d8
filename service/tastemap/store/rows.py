"""The shapes of stored rows, as they leave the store. `schema` explains the columns."""

from datetime import datetime
from typing import Any, Literal, TypedDict, TypeVar, cast

from sqlalchemy import Result

Row = TypeVar("Row")
TrainingState = Literal["queued", "running", "succeeded", "failed"]
Trigger = Literal["request", "schedule", "first", "command"]
FitOptions = dict[str, Any]  # what people fixed: recipe, dimensions, clusters, probes, scale


def typed(kind: type[Row], rows: Result[*tuple[Any, ...]]) -> list[Row]:
    """A test holds each kind to its table's columns."""
    return [cast(Row, {str(name): value for name, value in row.items()}) for row in rows.mappings()]


class StoredRating(TypedDict):
    item_id: str
    title: str | None
    rating: float | None
    rated_at: datetime | None


class NewModel(TypedDict):
    created_at: datetime
    recipe: str
    dimensions: int
    clusters: int
    probes: int
    explained_variance: float
    scores: dict[str, float]
    users: int
    items: int
    ratings: int
    scale: str | None
    options: FitOptions
    settings: dict[str, Any]  # the fields of `models.settings.Settings`
    settings_ratings: int
    ratings_version: int
    catalogue_version: int


class ModelRow(NewModel):
    model_id: int
    format: int
    active: bool
    pinned: bool
    held_back: str | None
    retired_at: datetime | None


class TrainingRow(TypedDict):
    training_id: int
    state: TrainingState
    trigger: Trigger
    tick: datetime | None
    options: FitOptions
    stage: str | None
    progress: float
    model_id: int | None
    error: str | None
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class SchedulerStatus(TypedDict):
    scheduler_alive: bool
    next_run_at: str | None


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
