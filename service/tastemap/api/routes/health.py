from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from tastemap.api.access import for_anyone
from tastemap.api.schemas import Health
from tastemap.api.service import ServiceDep
from tastemap.errors import UnavailableError
from tastemap.store import models, trainings
from tastemap.store.database import Database

router = APIRouter(tags=["health"])

_METRICS_EXAMPLE = {"content": {"text/plain": {"example": "tastemap_model_id 7.0"}}}


@router.get("/healthz", response_model=Health, openapi_extra={"security": []})
@for_anyone
async def liveness(service: ServiceDep) -> Any:
    """The process is up."""
    return {"status": "ok", "model_id": service.cache.recommender.model_id}


@router.get("/readyz", response_model=Health, openapi_extra={"security": []})
@for_anyone
def readiness(service: ServiceDep) -> Any:
    """The database answers, and this worker has caught up with it."""
    return {"status": "ok", "model_id": service.cache.refresh().model_id}


@router.get("/metrics", response_class=PlainTextResponse, responses={200: _METRICS_EXAMPLE})
def metrics(service: ServiceDep) -> PlainTextResponse:
    """For Prometheus."""
    recommender = service.cache.recommender
    gauges: dict[str, float] = {
        "database_up": False,
        "model_id": recommender.model_id or 0,
        "items": int(recommender.catalogue.listed.sum()),
    }
    with suppress(UnavailableError):
        gauges |= _database_gauges(service.database, datetime.now(UTC))
    return PlainTextResponse(service.metrics.render(gauges), media_type=CONTENT_TYPE_LATEST)


def _database_gauges(database: Database, now: datetime) -> dict[str, float]:
    with database.read() as connection:
        kept = models.list_models(connection)
        finished = [
            row for row in trainings.list_trainings(connection, limit=10) if row["finished_at"]
        ]
        scheduler = trainings.scheduler_status(connection, now)
    ages = [(now - model["created_at"]).total_seconds() for model in kept if model["active"]]
    return {
        "database_up": True,
        "model_age_seconds": sum(ages),
        "model_held_back": bool(kept and kept[0]["held_back"]),
        "last_training_failed": bool(finished and finished[0]["state"] == "failed"),
        "scheduler_alive": scheduler["scheduler_alive"],
    }
