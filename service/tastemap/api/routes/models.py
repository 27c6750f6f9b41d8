from typing import Any

from fastapi import APIRouter

from tastemap.api.parameters import Number
from tastemap.api.schemas import Models, ModelSummary
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.store import models

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.get("", response_model=Models)
def list_models(service: ServiceDep) -> Any:
    """The models that are kept, newest first."""
    with service.database.read() as connection:
        return {"models": models.list_models(connection)}


@router.get("/active", response_model=ModelSummary)
def active_model(service: ServiceDep) -> Any:
    """The model that answers requests."""
    with service.database.read() as connection:
        model = models.require_active_model(connection)
    service.cache.refresh()  # so that the caller's next list is from this model
    return model


@router.post("/{model_id}/activate", response_model=ModelSummary)
def activate_model(service: WriterDep, model_id: Number) -> Any:
    """Serve this model, and pin it: later fits are kept but do not replace it."""
    service.cache.require_loadable([model_id])
    model = models.activate_model(service.database, model_id)
    service.refresh_models()
    return model


@router.post("/release", response_model=ModelSummary)
def release_model(service: WriterDep) -> Any:
    """Lift the pin, so that the next fit replaces the active model."""
    return models.release_model(service.database)
