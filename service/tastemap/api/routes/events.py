from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, ConfigDict, Field, Strict, model_validator

from tastemap import limits
from tastemap.api.access import caller_of, for_read_key, has_api_key
from tastemap.api.bodies import Batch, BoundedRoute
from tastemap.api.feedback_schemas import EventsWritten
from tastemap.api.service import WriterDep
from tastemap.inputs import Id
from tastemap.store.events import Event, record_events
from tastemap.store.tracking import Viewer

router = APIRouter(prefix="/v1/events", tags=["engagement"], route_class=BoundedRoute)

_EXAMPLE = [{"user_id": "simulated-1", "item_id": "4", "type": "conversion", "value": 9.99}]


class PostedEvent(BaseModel):
    """A conversion may name a user or visitor instead of a list: their last click is credited."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["click", "conversion"]
    item_id: Id
    list_id: Id | None = None
    user_id: Id | None = None
    visitor_id: Id | None = None
    value: Annotated[float, Strict(), Field(ge=0, le=limits.CONVERSION_VALUE)] | None = None
    event_id: Id | None = Field(None, description="An order's number: each adds its value once")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type == "click" and not self.list_id:
            raise ValueError("a click needs a list_id")
        if self.type == "click" and self.value:
            raise ValueError("only a conversion has a value")
        if not (self.list_id or self.user_id or self.visitor_id):
            raise ValueError("a conversion needs a list_id, a user_id or a visitor_id")
        return self

    def event(self) -> Event:
        about = self.list_id or Viewer.of(self.user_id, self.visitor_id)
        assert about
        return Event(about, self.item_id, self.type == "conversion", self.value or 0, self.event_id)


@router.post("", response_model=EventsWritten)
@for_read_key
def add_events(
    request: Request,
    service: WriterDep,
    rows: Annotated[Batch[PostedEvent], Body(examples=[_EXAMPLE])],
) -> Any:
    """Report clicks and conversions on tracked lists, all or none. Retrying is safe."""
    caller_of(request).require_own(row.user_id for row in rows)
    window = service.config.conversion_window
    most_orders = None if has_api_key(request) else limits.PUBLIC_ORDERS_PER_CLICK
    events = [row.event() for row in rows]
    return record_events(service.database, events, datetime.now(UTC), window, most_orders)
