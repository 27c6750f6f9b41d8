from datetime import UTC, datetime
from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from tastemap.api.parameters import Many, PageOptions, QueryOptions, UserId
from tastemap.api.schemas import Predictions, SimilarUsers
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.inputs import Id
from tastemap.jobs.people import Metric
from tastemap.ranking.lists import ListQuery
from tastemap.store.users import erase_user

router = APIRouter(prefix="/v1/users/{user_id:id}", tags=["users"])


class SimilarUserOptions(PageOptions):
    metric: Metric = "taste"


class PredictionOptions(QueryOptions):
    item_id: Many[Id] = Field(min_length=1, examples=[["1"]])


@router.get("/similar", response_model=SimilarUsers, openapi_extra=SimilarUserOptions.documented())
async def similar_users(request: Request, service: ServiceDep, user_id: UserId) -> Any:
    """People like this one: by the model's `taste`, or by a textbook metric on live ratings."""
    options = SimilarUserOptions.of(request)
    find = partial(
        service.people.similar_users,
        await service.recommender(request),
        user_id,
        await service.history(user_id),
        options.metric,
        ListQuery(options.limit, options.offset),
    )
    run = run_in_threadpool if options.metric == "taste" else service.scanning
    return {"users": await run(find)}


@router.get(
    "/predictions", response_model=Predictions, openapi_extra=PredictionOptions.documented()
)
async def predictions(request: Request, service: ServiceDep, user_id: UserId) -> Any:
    """The rating this user would give each item, in the order asked."""
    item_ids, recommender = (
        PredictionOptions.of(request).item_id,
        await service.recommender(request),
    )
    items = [recommender.catalogue.item(item_id) for item_id in item_ids]
    history, keys = await service.history(user_id), recommender.catalogue.keys(item_ids)
    ratings, personal = await run_in_threadpool(recommender.predict, history, keys)
    return {
        "model_id": recommender.model_id,
        "source": "model" if personal else "popular",
        "personal": personal,
        "items": [
            {"item_id": item.item_id, "title": item.title, "predicted_rating": round(rating, 6)}
            for item, rating in zip(items, ratings.tolist(), strict=True)
        ],
    }


@router.delete("", status_code=204)
def erase(service: WriterDep, user_id: UserId) -> None:
    """Remove the user from every table. Importing an older file does not bring them back."""
    erase_user(service.database, user_id, datetime.now(UTC))
    service.show_write()
    service.scrub()
