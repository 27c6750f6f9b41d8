from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict

from tastemap.api.bodies import BoundedRoute
from tastemap.api.feedback_schemas import Defaults, ExperimentReport, Experiments
from tastemap.api.parameters import Number
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engagement import reports
from tastemap.engagement.experiments import ListSettings, Plan
from tastemap.inputs import Label
from tastemap.store import experiments

router = APIRouter(prefix="/v1", tags=["experiments"], route_class=BoundedRoute)

_EXAMPLE = {
    "name": "More variety",
    "placement": "home",
    "variants": [{"name": "control"}, {"name": "varied", "diversity": 0.3}],
}


class Promotion(BaseModel):
    """With no `variant`, the winner."""

    model_config = ConfigDict(extra="forbid")

    variant: Label | None = None


@router.post("/experiments", response_model=ExperimentReport)
def start_experiment(service: WriterDep, plan: Annotated[Plan, Body(examples=[_EXAMPLE])]) -> Any:
    """Split the users and visitors of tracked lists between variants."""
    service.cache.require_loadable([variant.model_id for variant in plan.variants])
    started = experiments.start_experiment(service.database, plan.model_dump(), datetime.now(UTC))
    service.refresh_models()
    return read_experiment(service, started["experiment_id"])


@router.get("/experiments", response_model=Experiments)
def list_experiments(service: ServiceDep) -> Any:
    """Newest first."""
    with service.database.read() as connection:
        return {"experiments": experiments.list_experiments(connection)}


@router.get("/experiments/{experiment_id}", response_model=ExperimentReport)
def read_experiment(service: ServiceDep, experiment_id: Number) -> Any:
    """Each variant's lift, and whether there is a winner yet. Read it as often as you like."""
    return reports.experiment_report(service.database, experiment_id)


@router.post("/experiments/{experiment_id}/stop", response_model=ExperimentReport)
def stop_experiment(service: WriterDep, experiment_id: Number) -> Any:
    """End it and change nothing. The report stays."""
    experiments.stop_experiment(service.database, experiment_id, datetime.now(UTC))
    service.refresh_models()
    return read_experiment(service, experiment_id)


@router.post("/experiments/{experiment_id}/promote", response_model=ExperimentReport)
def promote_variant(
    service: WriterDep,
    experiment_id: Number,
    asked: Annotated[Promotion | None, Body(examples=[{"variant": "varied"}])] = None,
) -> Any:
    """End it, and make a variant's settings the defaults. Its model is activated and pinned."""
    variant = reports.variant_to_promote(
        service.database, experiment_id, asked.variant if asked else None
    )
    service.cache.require_loadable([variant["model_id"]])
    experiments.promote_variant(service.database, experiment_id, variant, datetime.now(UTC))
    service.refresh_models()
    return read_experiment(service, experiment_id)


@router.get("/defaults", response_model=Defaults)
def read_defaults(service: ServiceDep) -> Any:
    """What personal lists use where the request does not say."""
    with service.database.read() as connection:
        return experiments.read_defaults(connection)


@router.patch("/defaults", response_model=Defaults)
def change_defaults(
    service: WriterDep, changes: Annotated[ListSettings, Body(examples=[{"diversity": 0}])]
) -> Any:
    """Change them by hand, such as to undo a promotion."""
    defaults = experiments.change_defaults(service.database, changes.model_dump())
    service.refresh_models()
    return defaults
