from datetime import UTC, date, datetime
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from tastemap.api.feedback_schemas import Engagement, RerankerStatus
from tastemap.api.parameters import VisitorId, documented, options_of
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engagement.reports import By, engagement_rows
from tastemap.engine.options import Options
from tastemap.inputs import Label
from tastemap.store.engagement import Scope
from tastemap.store.rerankers import reranker_status
from tastemap.store.users import erase_visitor

router = APIRouter(prefix="/v1", tags=["engagement"])


class EngagementOptions(Options):
    by: By = "placement"
    placement: Label | None = Field(None, description="Only this placement")
    experiment_id: int | None = Field(None, ge=1, lt=2**31, description="Only this experiment")
    since: date | None = Field(None, description="The first day to count")
    until: date | None = Field(None, description="The last day to count")


@router.get("/engagement", response_model=Engagement, openapi_extra=documented(EngagementOptions))
def engagement(request: Request, service: ServiceDep) -> Any:
    """CTR (clicked over shown items) and CVR (converted over clicked), with 95% intervals."""
    options = options_of(request, EngagementOptions)
    scope = Scope(**options.model_dump(exclude={"by"}))
    return {"rows": engagement_rows(service.database, options.by, scope)}


@router.get("/reranker", response_model=RerankerStatus)
def reranker(service: ServiceDep) -> Any:
    """Whether clicks have taught a better order for tracked personal lists."""
    with service.database.snapshot() as connection:
        status = reranker_status(connection)
    service.refresh_models()  # so that the caller's next list agrees with this status
    return status


@router.delete("/visitors/{visitor_id:id}", status_code=204)
def erase(service: WriterDep, visitor_id: VisitorId) -> None:
    """Remove a logged-out visitor's interactions, lists and clicks. Anonymous totals stay."""
    erase_visitor(service.database, visitor_id, datetime.now(UTC))
    service.refresh_items()
    service.scrub()
