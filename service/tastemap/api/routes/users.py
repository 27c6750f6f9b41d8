from datetime import UTC, datetime
from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from tastemap.api.parameters import UserId, documented, options_of
from tastemap.api.schemas import Predictions, SimilarUsers
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engine.options import PredictionOptions, SimilarUserOptions
from tastemap.store.tracking import Viewer
from tastemap.store.users import erase_user

router = APIRouter(prefix="/v1/users/{user_id:id}", tags=["users"])


@router.get("/similar", response_model=SimilarUsers, openapi_extra=documented(SimilarUserOptions))
async def similar_users(request: Request, service: ServiceDep, user_id: UserId) -> Any:
    """People like this one: by the model's `taste`, or by a textbook metric on live ratings."""
    options = options_of(request, SimilarUserOptions)
    history = await service.history(Viewer("user", user_id))
    knn = service.engine.user_knn
    find = partial(knn.similar_users, service.cache.recommender, user_id, history, options)
    run = run_in_threadpool if options.metric == "taste" else service.scanning
    return {"users": await run(find)}


@router.get("/predictions", response_model=Predictions, openapi_extra=documented(PredictionOptions))
async def predictions(request: Request, service: ServiceDep, user_id: UserId) -> Any:
    """The rating this user would give each item, in the order asked."""
    item_ids = options_of(request, PredictionOptions).item_id
    history = await service.history(Viewer("user", user_id))
    return await run_in_threadpool(service.engine.predict, history, item_ids)


@router.delete("", status_code=204)
def erase(service: WriterDep, user_id: UserId) -> None:
    """Remove the user from every table. Importing an older file does not bring them back."""
    erase_user(service.database, user_id, datetime.now(UTC))
    service.refresh_items()
    service.scrub()
