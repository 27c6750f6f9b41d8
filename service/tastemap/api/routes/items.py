from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import FailFast
from starlette.concurrency import run_in_threadpool

from tastemap import limits
from tastemap.api.access import require_api_key
from tastemap.api.answers import cacheable, json_answer, query_for
from tastemap.api.bodies import BoundedRoute
from tastemap.api.parameters import ItemId, SearchOptions
from tastemap.api.schemas import TOY_STORY, ItemDetails, ItemPage, ItemsWritten
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.inputs import ItemChange, ItemFields
from tastemap.ranking.describe import describe_item
from tastemap.ranking.search import search_items
from tastemap.store import items

router = APIRouter(prefix="/v1/items", tags=["items"], route_class=BoundedRoute)

_EXAMPLE = [TOY_STORY | {"genres": ["Animation"], "year": 1995, "attributes": {"studio": "Pixar"}}]


@router.post("", response_model=ItemsWritten)
def upsert_items(
    service: WriterDep,
    changes: Annotated[
        list[ItemChange], FailFast(), Body(max_length=limits.BATCH_ROWS, examples=[_EXAMPLE])
    ],
) -> Any:
    """Add or change items, all or none. An omitted field stays; `null` clears it."""
    counts = items.write_items(service.database, lambda: [changes])
    service.show_write()
    return counts


@router.get("", response_model=ItemPage, openapi_extra=SearchOptions.documented())
async def find_items(request: Request, service: ServiceDep) -> Response:
    """Search by title, or page through the catalogue in order of id."""
    options, recommender = SearchOptions.of(request), await service.recommender(request)
    if options.hidden:
        require_api_key(request, "Listing hidden items")
    query = await query_for(request, recommender, options)

    def answer() -> Response:
        keys = search_items(recommender, options.q, query, hidden=options.hidden)
        page = [recommender.catalogue.items[key] for key in keys[query.offset :][: query.limit]]
        found = [describe_item(recommender, item) for item in page]
        return json_answer({"items": found, "total": len(keys)})

    response = await run_in_threadpool(answer)
    return response if options.user_id else cacheable(request, recommender, response)


@router.get("/{item_id:id}", response_model=ItemDetails)
async def read_item(request: Request, service: ServiceDep, item_id: ItemId) -> Response:
    """One item. Its `cluster_id` holds for the active model only."""
    recommender = service.in_memory(request)
    item = recommender.item(item_id)
    return cacheable(request, recommender, json_answer(describe_item(recommender, item)))


@router.patch("/{item_id:id}", response_model=ItemDetails)
def edit_item(
    service: WriterDep,
    item_id: ItemId,
    fields: Annotated[ItemFields, Body(examples=[{"hidden": True}])],
) -> Any:
    """Change some fields. Every list reflects it with no refit."""
    items.edit_item(service.database, item_id, fields)
    service.live.follow_writes()
    recommender = service.live.recommender
    return describe_item(recommender, recommender.catalogue.item(item_id))


@router.delete("/{item_id:id}", status_code=204)
def delete_item(service: WriterDep, item_id: ItemId) -> None:
    """The item stays out of every list until it is posted again."""
    items.delete_item(service.database, item_id)
    service.show_write()
