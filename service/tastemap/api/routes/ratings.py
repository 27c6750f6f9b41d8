from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from tastemap.api.access import caller_of, for_token
from tastemap.api.bodies import Batch, BoundedRoute
from tastemap.api.parameters import ItemId, NewUserId, documented, options_of
from tastemap.api.schemas import RatingPage, RatingsWritten
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engine.options import RowPageOptions
from tastemap.engine.posted import PostedRating, posted_ratings
from tastemap.store.rating_writes import remove_rating, write_ratings
from tastemap.store.ratings import user_ratings

router = APIRouter(prefix="/v1", tags=["ratings"], route_class=BoundedRoute)

_EXAMPLE = [{"user_id": "ann", "item_id": "1", "rating": 5}, {"user_id": "ann", "item_id": "2"}]


@router.post("/ratings", response_model=RatingsWritten)
@for_token
def add_ratings(
    request: Request,
    service: WriterDep,
    rows: Annotated[Batch[PostedRating], Body(examples=[_EXAMPLE])],
) -> Any:
    """Store ratings, all or none. They count from the user's next list on."""
    if not (caller := caller_of(request)).has_api_key:
        caller.require_own(row["user_id"] for row in rows)
        service.admit_rows(len(rows))
        service.require_visible(row["item_id"] for row in rows)
    counts = write_ratings(service.database, posted_ratings(rows, datetime.now(UTC)))
    service.cache.own_rating_writes += 1
    if counts.new_items:
        service.refresh_items()
    return counts


@router.get(
    "/users/{user_id:id}/ratings",
    response_model=RatingPage,
    openapi_extra=documented(RowPageOptions),
)
@for_token
def read_ratings(request: Request, service: ServiceDep, user_id: NewUserId) -> Any:
    """The user's ratings, newest first."""
    page = options_of(request, RowPageOptions)
    with service.database.snapshot() as connection:
        rows, total = user_ratings(connection, user_id, page.limit, page.offset)
    return {"items": rows, "total": total}


@router.delete("/users/{user_id:id}/ratings/{item_id:id}", status_code=204)
@for_token
def delete_rating(service: WriterDep, user_id: NewUserId, item_id: ItemId) -> None:
    """Remove one rating. Importing an older file does not bring it back."""
    remove_rating(service.database, user_id, item_id, datetime.now(UTC))
    service.refresh_items()
