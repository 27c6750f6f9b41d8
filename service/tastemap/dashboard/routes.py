"""What the views need beyond `/v1`. All of it takes the API key, and none of it is public API."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tastemap import limits
from tastemap.api.responses import cacheable, json_response
from tastemap.api.service import ServiceDep
from tastemap.dashboard import pages, uploads
from tastemap.dashboard.map_points import describe_map, describe_points
from tastemap.dashboard.spreads import describe_spreads
from tastemap.evaluation.tuning_report import latest_report, tuning_figure
from tastemap.inputs import Id
from tastemap.store.census import example_user, take_census
from tastemap.store.histories import has_activity

router = APIRouter(include_in_schema=False)
router.include_router(pages.router)
router.include_router(uploads.router)

POINTS_ASKED = 100


@router.get("/dashboard/status")
def status(service: ServiceDep) -> Response:
    """The first thing the page asks, and so the test of a key."""
    with service.database.read() as connection:
        user_id, active = example_user(connection), has_activity(connection)
    recommender = service.cache.refresh()
    model = recommender.serving and recommender.serving.model
    scale = (model.scale.low, model.scale.high) if model and model.predictor else None
    return json_response(
        {"model_id": recommender.model_id, "example_user": user_id, "scale": scale}
        | {"has_activity": active}
    )


@router.get("/dashboard/map")
def whole_map(request: Request, service: ServiceDep) -> Response:
    recommender = service.cache.recommender
    return cacheable(request, recommender, json_response(describe_map(recommender)))


@router.get("/dashboard/points")
def some_points(
    service: ServiceDep, item_id: Annotated[list[Id], Query(max_length=POINTS_ASKED)]
) -> Response:
    """For items that the whole map left out."""
    recommender = service.cache.recommender
    return json_response(describe_points(recommender, recommender.catalogue.keys(item_id)))


@router.get("/dashboard/model")
def model_details(service: ServiceDep) -> Response:
    serving = service.cache.recommender.serving
    report = latest_report(service.database)
    return json_response(
        {
            "explained_variance": serving.model.explained_variance.tolist() if serving else [],
            "tuning": report and tuning_figure(report),
        }
    )


@router.get("/dashboard/data")
def data(service: ServiceDep) -> Response:
    with service.database.snapshot() as connection:
        census = take_census(connection)
    spreads = describe_spreads(census, service.cache.recommender)
    return json_response(spreads | {"upload_bytes": limits.UPLOAD_BYTES})
