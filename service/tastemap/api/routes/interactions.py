from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from tastemap import limits
from tastemap.api.access import for_read_key, has_api_key
from tastemap.api.bodies import Batch, BoundedRoute
from tastemap.api.parameters import UserId, documented, options_of
from tastemap.api.schemas import InteractionPage, InteractionsWritten
from tastemap.api.service import Service, ServiceDep, WriterDep
from tastemap.engine.options import RowPageOptions
from tastemap.engine.posted import PostedInteraction, posted_interactions
from tastemap.errors import TooManyError, needs_api_key
from tastemap.inputs import require_unguessable
from tastemap.store.users import user_interactions

router = APIRouter(prefix="/v1", tags=["interactions"], route_class=BoundedRoute)

_EXAMPLE = [
    {"user_id": "u1", "item_id": "3", "type": "view"},
    {"user_id": "u1", "item_id": "4", "type": "purchase", "order_id": "1001", "value": 9.99},
]


@router.post("/interactions", response_model=InteractionsWritten)
@for_read_key
def add_interactions(
    request: Request,
    service: WriterDep,
    rows: Annotated[Batch[PostedInteraction], Body(examples=[_EXAMPLE])],
) -> Any:
    """Store what people did, all or none. The read key may post a visitor's views and carts."""
    from tastemap.store.interaction_writes import write_interactions  # it loads Arrow

    received, trusted = len(rows), has_api_key(request)
    source = posted_interactions(rows if trusted else _admitted(service, rows), datetime.now(UTC))
    window = service.config.conversion_window
    counts = write_interactions(service.database, source, window, trusted=trusted)
    service.cache.own_rating_writes += trusted
    if counts.new_items:
        service.refresh_items()
    return vars(counts) | {"received": received}


def _admitted(service: Service, rows: list[PostedInteraction]) -> list[PostedInteraction]:
    """The read key's rows, less those about items that it cannot see: it may not create any."""
    if len(rows) > limits.PUBLIC_INTERACTIONS:
        raise needs_api_key(f"A batch of over {limits.PUBLIC_INTERACTIONS} interactions")
    for row in rows:
        if row.get("user_id") or row.get("order_id") or row["type"] not in ("view", "cart"):
            raise needs_api_key("Anything but a visitor's views and carts, with no `order_id`,")
        require_unguessable(row.get("visitor_id") or "")
    if not service.public_interactions.take(len(rows)):
        raise TooManyError("The read key has posted all the interactions that it may this hour.")
    known = service.cache.recommender.public.keys(row["item_id"] for row in rows)
    return [row for row, key in zip(rows, known, strict=True) if key]


@router.get(
    "/users/{user_id:id}/interactions",
    response_model=InteractionPage,
    openapi_extra=documented(RowPageOptions),
)
def read_interactions(request: Request, service: ServiceDep, user_id: UserId) -> Any:
    """What the user did, newest first."""
    page = options_of(request, RowPageOptions)
    with service.database.snapshot() as connection:
        rows, total = user_interactions(connection, user_id, page.limit, page.offset)
    return {"items": rows, "total": total}
