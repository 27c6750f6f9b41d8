"""Lists of items. Each also filters by attribute: `attr.NAME=value`, repeatable."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import ConfigDict, Field

from tastemap import limits
from tastemap.api.access import has_api_key, require_api_key
from tastemap.api.answers import QUICK_HISTORY, Effort, list_answer, remembered_list_answer
from tastemap.api.bodies import BoundedRoute
from tastemap.api.parameters import (
    ItemId,
    ListOptions,
    PersonalOptions,
    SimilarOptions,
    TrendingOptions,
    UserId,
)
from tastemap.api.schemas import ItemList
from tastemap.api.service import service_of
from tastemap.api.treatment import treatment_for
from tastemap.errors import InputError
from tastemap.inputs import Id
from tastemap.jobs.posted import VisitorRating, visitor_history
from tastemap.ranking.lists import ListQuery, Ranked
from tastemap.ranking.recommender import Recommender
from tastemap.records import NO_HISTORY, History

router = APIRouter(prefix="/v1", tags=["lists"], route_class=BoundedRoute)


def _drop_defaults(schema: dict[str, Any]) -> None:
    """Generated clients send a body's defaults, which would override the query."""
    for field in schema["properties"].values():
        field.pop("default", None)


class Audience(PersonalOptions):
    """A visitor's ratings, stored users, or both. Any query parameter may go here instead."""

    model_config = ConfigDict(json_schema_extra=_drop_defaults)

    ratings: list[VisitorRating] = Field([], max_length=limits.BATCH_ROWS, fail_fast=True)
    user_ids: list[Id] = Field([], max_length=limits.GROUP_USERS, fail_fast=True)


@router.get(
    "/items/{item_id:id}/similar",
    response_model=ItemList,
    openapi_extra=SimilarOptions.documented(),
)
async def similar_items(request: Request, item_id: ItemId) -> Response:
    """Items like this one, from its cluster and the nearest others."""
    return await remembered_list_answer(
        request, SimilarOptions.of(request), lambda r, query: r.similar(item_id, query)
    )


@router.get(
    "/users/{user_id:id}/recommendations",
    response_model=ItemList,
    openapi_extra=PersonalOptions.documented(),
)
async def recommendations(request: Request, user_id: UserId) -> Response:
    """What this user will like, from their ratings as they stand now."""
    options = PersonalOptions.of(request)
    return await _personal(request, options, await service_of(request).history(user_id), user_id)


@router.post(
    "/recommendations", response_model=ItemList, openapi_extra=PersonalOptions.documented()
)
async def visitor_or_group_recommendations(
    request: Request,
    audience: Annotated[Audience, Body(examples=[{"ratings": [{"item_id": "1", "rating": 5}]}])],
) -> Response:
    """For a visitor with no account, or for a group. The ratings are not stored."""
    service = service_of(request)
    in_body = audience.model_dump(include=audience.given - {"ratings", "user_ids"})
    options = PersonalOptions(
        **PersonalOptions.of(request).model_dump(exclude_unset=True) | in_body
    )
    if audience.user_ids:
        require_api_key(request, "`user_ids`")
    if options.method == "neighbours":  # its means can give away a stored user's rating
        require_api_key(request, "`method=neighbours`")
    user_ids = list(dict.fromkeys(audience.user_ids))
    histories = [await service.history(user_id) for user_id in user_ids]
    if audience.ratings:
        histories.append(visitor_history(audience.ratings, await service.recommender(request)))
    if len(histories) <= 1:
        history = histories[0] if histories else NO_HISTORY
        return await _personal(request, options, history, next(iter(user_ids), None))
    if options.method == "neighbours":
        raise InputError("`method=neighbours` is for one person, not a group.")
    return await list_answer(
        request,
        options,
        lambda recommender, query: recommender.recommend_to_group(histories, query),
        treatment_for(service.live.policy, options),
        "heavy",
    )


async def _personal(
    request: Request, options: PersonalOptions, history: History, user_id: str | None
) -> Response:
    treatment = treatment_for(service_of(request).live.policy, options, user_id)
    textbook = treatment.setting(options, "method") == "neighbours" and has_api_key(request)

    def rank(recommender: Recommender, query: ListQuery) -> Ranked:
        if textbook:
            people = service_of(request).people
            return people.recommend_by_neighbours(recommender, user_id, history, query)
        return recommender.recommend(history, query)

    effort: Effort = "heavy" if len(history.items) > QUICK_HISTORY else "light"
    return await list_answer(
        request, options, rank, treatment, "every rating" if textbook else effort
    )


@router.get("/popular", response_model=ItemList, openapi_extra=ListOptions.documented())
async def popular(request: Request) -> Response:
    """Items that many people rated well."""
    return await list_answer(request, ListOptions.of(request), Recommender.popular)


@router.get("/trending", response_model=ItemList, openapi_extra=TrendingOptions.documented())
async def trending(request: Request) -> Response:
    """Items that many people rated well lately. The rest follow by popularity, scored below 0."""
    options, service = TrendingOptions.of(request), service_of(request)
    count = partial(service.live.popularity, options.days, datetime.now(UTC))
    recent = await service.counting(count)
    return await list_answer(request, options, lambda r, query: r.trending(recent, query))


HOT_ENDPOINTS = (similar_items, recommendations)
