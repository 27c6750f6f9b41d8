from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, ConfigDict
from starlette.concurrency import run_in_threadpool

from tastemap.api.bodies import BoundedRoute
from tastemap.api.parameters import EXAMPLE_VISITOR, NewUserId, UserId, documented, options_of
from tastemap.api.schemas import Merged, PersonalData, Predictions, SimilarUsers
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engine.options import PredictionOptions, SimilarUserOptions
from tastemap.inputs import Id
from tastemap.store.merging import merge_visitor
from tastemap.store.personal_data import personal_data
from tastemap.store.tracking import Viewer
from tastemap.store.users import erase_user

router = APIRouter(prefix="/v1/users/{user_id:id}", tags=["users"], route_class=BoundedRoute)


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


class SignIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    visitor_id: Id


@router.post("/merge", response_model=Merged)
def merge(
    service: WriterDep,
    user_id: NewUserId,
    sign_in: Annotated[SignIn, Body(examples=[{"visitor_id": EXAMPLE_VISITOR}])],
) -> Any:
    """At sign-in: the visitor's interactions, lists and clicks become this user's."""
    now, window = datetime.now(UTC), service.config.conversion_window
    merged = merge_visitor(service.database, user_id, sign_in.visitor_id, now, window)
    service.cache.own_rating_writes += 1
    return merged._asdict()


@router.get("/export", response_model=PersonalData)
def export(service: ServiceDep, user_id: NewUserId) -> Any:
    """Everything that is stored about the user."""
    with service.database.snapshot() as connection:
        return personal_data(connection, user_id)


@router.delete("", status_code=204)
def erase(service: WriterDep, user_id: NewUserId) -> None:
    """Remove the user from every table. Importing an older file does not bring them back."""
    erase_user(service.database, user_id, datetime.now(UTC))
    service.refresh_items()
    service.scrub()
