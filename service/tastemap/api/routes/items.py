from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from starlette.concurrency import run_in_threadpool

from tastemap.api.access import for_read_key
from tastemap.api.bodies import Batch, BoundedRoute
from tastemap.api.parameters import ItemId, NewItemId, documented, options_of
from tastemap.api.responses import cacheable, json_response, planned
from tastemap.api.schemas import ItemDetails, ItemPage, ItemsWritten
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engine.describe import describe_item
from tastemap.engine.options import BrowseOptions
from tastemap.engine.requests import ListRequest
from tastemap.inputs import ItemChange, ItemFields
from tastemap.store import item_writes

router = APIRouter(prefix="/v1/items", tags=["items"], route_class=BoundedRoute)

_EXAMPLE = [
    {"item_id": "new-film", "title": "Toys in Space", "genres": ["Animation"], "year": 2026}
    | {"attributes": {"price": 9.99, "in_stock": True}}
]


@router.post("", response_model=ItemsWritten)
def upsert_items(
    service: WriterDep, changes: Annotated[Batch[ItemChange], Body(examples=[_EXAMPLE])]
) -> Any:
    """Add or change items, all or none. An omitted field stays; `null` clears it."""
    counts = item_writes.write_items(service.database, item_writes.ItemSource.of(changes))
    service.refresh_items()
    return counts


@router.get("", response_model=ItemPage, openapi_extra=documented(BrowseOptions))
@for_read_key
async def find_items(request: Request, service: ServiceDep) -> Response:
    """Page through the catalogue in order of id, or find the titles that hold some text."""
    options = options_of(request, BrowseOptions)
    plan = planned(request, ListRequest("browse", options.query, text=options.q))
    histories = [await service.history(person) for person in plan.request.people]
    found = await run_in_threadpool(service.engine.browse, plan, histories, hidden=options.hidden)
    response = json_response(found)
    return response if options.user_id else cacheable(request, plan.context.recommender, response)


@router.get("/{item_id:id}", response_model=ItemDetails)
@for_read_key
async def read_item(request: Request, service: ServiceDep, item_id: ItemId) -> Response:
    """One item. Its `cluster_id` holds for the active model only."""
    recommender = service.recommender(request)
    item = recommender.item(item_id)
    return cacheable(request, recommender, json_response(describe_item(recommender, item)))


@router.patch("/{item_id:id}", response_model=ItemDetails)
def edit_item(
    service: WriterDep,
    item_id: NewItemId,
    fields: Annotated[ItemFields, Body(examples=[{"hidden": True}])],
) -> Any:
    """Change some fields. Every list reflects it with no refit."""
    item_writes.edit_item(service.database, item_id, fields)
    service.cache.follow_writes()
    recommender = service.cache.recommender
    return describe_item(recommender, recommender.catalogue.item(item_id))


@router.delete("/{item_id:id}", status_code=204)
def delete_item(service: WriterDep, item_id: NewItemId) -> None:
    """The item stays out of every list until it is posted again."""
    item_writes.delete_item(service.database, item_id)
    service.refresh_items()
