from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from tastemap.api.bodies import BoundedRoute
from tastemap.api.parameters import Number
from tastemap.api.schemas import Training, Trainings
from tastemap.api.service import Service, ServiceDep, WriterDep
from tastemap.engine.options import TrainingRequest
from tastemap.store import trainings
from tastemap.store.rows import SchedulerStatus, TrainingRow

router = APIRouter(prefix="/v1/trainings", tags=["trainings"], route_class=BoundedRoute)

LISTED = 20
NO_SCHEDULER = "No scheduler is alive to run this fit. Start one with `tastemap scheduler`."


@router.post("", status_code=202, response_model=Training)
def request_training(
    service: WriterDep,
    response: Response,
    asked: Annotated[TrainingRequest | None, Body(examples=[{}])] = None,
) -> Any:
    """Ask for a fit. Follow it at the address in the `Location` header."""
    options = asked.model_dump(exclude_none=True) if asked else {}
    training_id = trainings.queue_training(service.database, "request", options, datetime.now(UTC))
    response.headers["location"] = f"{router.prefix}/{training_id}"
    return read_training(service, training_id)


@router.get("", response_model=Trainings)
def list_trainings(service: ServiceDep) -> Any:
    """The latest fits, newest first, and when the next is due."""
    scheduler = _scheduler(service)
    with service.database.read() as connection:
        rows = trainings.list_trainings(connection, limit=LISTED)
    return {"trainings": [_described(row, scheduler) for row in rows], **scheduler}


@router.get("/{training_id}", response_model=Training)
def read_training(service: ServiceDep, training_id: Number) -> Any:
    """A fit's state and progress."""
    scheduler = _scheduler(service)
    with service.database.read() as connection:
        training = trainings.read_training(connection, training_id)
    if training["state"] == "succeeded":
        service.refresh_models()  # so that the caller's next list is from the new model
    return _described(training, scheduler)


def _scheduler(service: Service) -> SchedulerStatus:
    now = datetime.now(UTC)
    trainings.fail_abandoned(service.database, now)
    with service.database.read() as connection:
        return trainings.scheduler_status(connection, now)


def _described(training: TrainingRow, scheduler: SchedulerStatus) -> dict[str, Any]:
    stranded = training["state"] == "queued" and not scheduler["scheduler_alive"]
    return {**training, **scheduler, "message": NO_SCHEDULER if stranded else None}
