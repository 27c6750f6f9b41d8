"""Lists of items. Each also filters by attribute, with `attr.`, `not.`, `min.` or `max.NAME`."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import Field

from tastemap import limits
from tastemap.api.access import for_read_key, for_token
from tastemap.api.bodies import Batch, BoundedRoute
from tastemap.api.parameters import ItemId, UserId, VisitorId, documented, options_of
from tastemap.api.responses import cached_list_response, list_response, page_response
from tastemap.api.schemas import ItemList, Shelves
from tastemap.engine.options import (
    ListOptions,
    PersonalOptions,
    SearchOptions,
    SimilarOptions,
    TogetherOptions,
    TrendingOptions,
)
from tastemap.engine.posted import SessionInteraction, VisitorRating
from tastemap.engine.requests import ListRequest
from tastemap.engine.shelves import Page
from tastemap.inputs import Id

router = APIRouter(prefix="/v1", tags=["lists"], route_class=BoundedRoute)

_EXAMPLE = {"ratings": [{"item_id": "1", "rating": 5}]}
_PAGE = {
    "user_id": "simulated-1",
    "shelves": [{"kind": kind, "limit": 5} for kind in ("recommendations", "because", "newest")],
}


class Audience(PersonalOptions):
    """A session's ratings and interactions, stored users, or both; and any query parameter."""

    ratings: Batch[VisitorRating] = Field([])
    interactions: Batch[SessionInteraction] = Field([], description="Oldest first")
    user_ids: list[Id] = Field([], max_length=limits.GROUP_USERS, fail_fast=True)


def _list_of(options: type[ListOptions], *in_path: str) -> dict[str, Any]:
    return {"response_model": ItemList, "openapi_extra": documented(options, *in_path)}


@router.get("/items/{item_id:id}/similar", **_list_of(SimilarOptions))
@for_read_key
async def similar_items(request: Request, item_id: ItemId) -> Response:
    """Items like this one, from its cluster and the nearest others."""
    query = options_of(request, SimilarOptions).query
    return await cached_list_response(request, ListRequest("similar", query, item_id))


@router.get("/together", **_list_of(TogetherOptions))
@for_read_key
async def together(request: Request) -> Response:
    """What goes in one order with these items. With no orders: one sitting, then similar items."""
    options = options_of(request, TogetherOptions)
    asked = ListRequest("together", options.query, basket=options.item_id)
    return await cached_list_response(request, asked)


@router.get("/users/{user_id:id}/recommendations", **_list_of(PersonalOptions))
@for_token
async def recommendations(request: Request, user_id: UserId) -> Response:
    """What this user will like, from their ratings and interactions as they stand now."""
    query = options_of(request, PersonalOptions).query
    return await list_response(request, ListRequest("personal", query, user_ids=[user_id]))


@router.get("/visitors/{visitor_id:id}/recommendations", **_list_of(PersonalOptions, "visitor_id"))
@for_read_key
async def visitor_recommendations(request: Request, visitor_id: VisitorId) -> Response:
    """The same for a visitor. The read key needs an id of 16 characters or more."""
    query = options_of(request, PersonalOptions).query._replace(visitor_id=visitor_id)
    asked = ListRequest("personal", query, for_visitor=True)
    return await list_response(request, asked)


@router.post("/recommendations", **_list_of(PersonalOptions))
@for_read_key
async def visitor_or_group_recommendations(
    request: Request, audience: Annotated[Audience, Body(examples=[_EXAMPLE])]
) -> Response:
    """For a visitor with no account, or for a group. What is posted is not stored."""
    in_url = options_of(request, PersonalOptions).model_dump(exclude_unset=True)
    in_body = audience.model_dump(
        exclude={"ratings", "interactions", "user_ids"}, exclude_unset=True, exclude_none=True
    )
    query, user_ids = PersonalOptions(**in_url | in_body).query, [*dict.fromkeys(audience.user_ids)]
    asked = ListRequest(
        "personal", query, "", user_ids, audience.ratings, interactions=audience.interactions
    )
    return await list_response(request, asked)


@router.get("/popular", **_list_of(ListOptions))
@for_read_key
async def popular(request: Request) -> Response:
    """Items that many people rated well."""
    query = options_of(request, ListOptions).query
    return await list_response(request, ListRequest("popular", query))


@router.get("/trending", **_list_of(TrendingOptions))
@for_read_key
async def trending(request: Request) -> Response:
    """Items that many people rated well lately. The rest follow by popularity, scored below 0."""
    query = options_of(request, TrendingOptions).query
    return await list_response(request, ListRequest("trending", query))


@router.get("/newest", **_list_of(ListOptions))
@for_read_key
async def newest(request: Request) -> Response:
    """The items that were added last."""
    query = options_of(request, ListOptions).query
    return await list_response(request, ListRequest("newest", query))


@router.get("/search", **_list_of(SearchOptions))
@for_read_key
async def search(request: Request) -> Response:
    """By title, genres and description, forgiving typos. Popularity or taste breaks ties."""
    options = options_of(request, SearchOptions)
    return await list_response(request, ListRequest("search", options.query, text=options.q))


@router.post("/shelves", response_model=Shelves)
@for_read_key
async def shelves(request: Request, page: Annotated[Page, Body(examples=[_PAGE])]) -> Response:
    """Several lists that fill a page with no item twice. Each takes its own list's parameters."""
    return await page_response(request, page)


HOT_ENDPOINTS = (similar_items, together, recommendations, visitor_recommendations, search, shelves)
