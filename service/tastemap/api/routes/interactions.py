from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from tastemap.api.access import caller_of, for_read_key, for_token
from tastemap.api.bodies import Batch, BoundedRoute
from tastemap.api.parameters import EXAMPLE_VISITOR, NewUserId, documented, options_of
from tastemap.api.schemas import InteractionPage, InteractionsWritten
from tastemap.api.service import Service, ServiceDep, WriterDep
from tastemap.engine.options import RowPageOptions
from tastemap.engine.posted import PostedInteraction, posted_interactions
from tastemap.errors import needs_api_key
from tastemap.inputs import require_unguessable
from tastemap.store.users import user_interactions

router = APIRouter(prefix="/v1", tags=["interactions"], route_class=BoundedRoute)

_EXAMPLE = [
    {"visitor_id": EXAMPLE_VISITOR, "item_id": "3", "type": "view"},
    {"user_id": "ann", "item_id": "4", "type": "purchase", "order_id": "1001", "value": 9.99},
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

    received, (trusted, own_id) = len(rows), caller_of(request)
    if not trusted:
        trusted = bool(own_id) and all(row.get("user_id") == own_id for row in rows)
        rows = rows if trusted else _of_visitors(service, rows)
        service.admit_rows(received)
        service.require_visible(row["item_id"] for row in rows)
    source = posted_interactions(rows, datetime.now(UTC))
    window = service.config.conversion_window
    counts = write_interactions(service.database, source, window, trusted=trusted)
    service.cache.own_rating_writes += trusted
    if counts.new_items:
        service.refresh_items()
    return vars(counts) | {"received": received}


def _of_visitors(service: Service, rows: list[PostedInteraction]) -> list[PostedInteraction]:
    """The read key's rows, less those about items that it cannot see: it may not create any."""
    for row in rows:
        if row.get("user_id") or row.get("order_id") or row["type"] not in ("view", "cart"):
            raise needs_api_key("Anything but a visitor's views and carts, with no `order_id`,")
        require_unguessable(row.get("visitor_id") or "")
    known = service.cache.recommender.public.keys(row["item_id"] for row in rows)
    return [row for row, key in zip(rows, known, strict=True) if key]


@router.get(
    "/users/{user_id:id}/interactions",
    response_model=InteractionPage,
    openapi_extra=documented(RowPageOptions),
)
@for_token
def read_interactions(request: Request, service: ServiceDep, user_id: NewUserId) -> Any:
    """What the user did, newest first."""
    page = options_of(request, RowPageOptions)
    with service.database.snapshot() as connection:
        rows, total = user_interactions(connection, user_id, page.limit, page.offset)
    return {"items": rows, "total": total}
