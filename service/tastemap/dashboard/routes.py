"""What the views need beyond `/v1`. All of it takes the API key, and none of it is public API."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tastemap import limits
from tastemap.api.responses import cacheable, json_response
from tastemap.api.routes.trainings import list_trainings
from tastemap.api.service import ServiceDep
from tastemap.dashboard import pages, rule_preview, uploads
from tastemap.dashboard.map_points import describe_map, describe_points
from tastemap.dashboard.spreads import describe_activity, describe_spreads
from tastemap.evaluation.tuning_report import latest_report
from tastemap.inputs import Id
from tastemap.models.auto.reliance import reliance
from tastemap.store import census
from tastemap.store.histories import has_activity, has_interactions, read_histories
from tastemap.store.journal import undoable_imports
from tastemap.store.models import active_model
from tastemap.store.state import read_versions
from tastemap.store.tracking import Viewer

router = APIRouter(include_in_schema=False)
router.include_router(pages.router)
router.include_router(rule_preview.router)
router.include_router(uploads.router)

POINTS_ASKED = 100
IMPORTS_SHOWN = 8
SAMPLED_USERS = 60  # whose lists show what the model leans on


@router.get("/dashboard/status")
def status(service: ServiceDep) -> Response:
    """The first thing the page asks, and so the test of a key. It asks again to see changes."""
    schedule, now = list_trainings(service), datetime.now(UTC)
    with service.database.read() as connection:
        stored = {
            "versions": read_versions(connection)._asdict(),
            "example_user": census.example_user(connection),
            "has_activity": has_activity(connection),
            "has_interactions": has_interactions(connection),
        }
    recommender = service.cache.refresh()
    model = recommender.serving and recommender.serving.model
    in_memory = {
        "model_id": recommender.model_id,
        "scale": (model.scale.low, model.scale.high) if model and model.predictor else None,
        "has_titles": any(item.title for item in recommender.catalogue.items[:100]),
    }
    clock = {"now": now, "today": now.astimezone(service.config.timezone).date()}
    return json_response(stored | in_memory | clock | {"schedule": schedule})


@router.get("/dashboard/map")
def whole_map(request: Request, service: ServiceDep) -> Response:
    recommender = service.cache.refresh()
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
    recommender, report = service.cache.refresh(), latest_report(service.database)
    serving, sizes = recommender.serving, map(len, recommender.clusters)
    return json_response(
        {
            "explained_variance": serving.model.explained_variance.tolist() if serving else [],
            "clusters": [*zip(recommender.cluster_names, sizes, strict=True)],
            "trials": report["trials"] if report else [],
        }
    )


@router.get("/dashboard/signals")
def signals(service: ServiceDep) -> Response:
    serving = service.cache.refresh().serving
    if not (serving and serving.model.ranker):
        return json_response({})
    with service.database.read() as connection:
        ids = census.sample_user_ids(connection, SAMPLED_USERS)
    histories = read_histories(service.database, [Viewer("user", id_) for id_ in ids])
    tastes = [serving.taste(serving.rated_part(history)) for history in histories]
    tastes = [taste for taste in tastes if (taste.preferences > 0).any()]
    found = {"new": reliance(serving.model.ranker, tastes)}
    if any(taste.history.implied is not None for taste in tastes):
        found["again"] = reliance(
            serving.model.ranker, (t._replace(seen="include") for t in tastes)
        )
    return json_response(found)


@router.get("/dashboard/attributes")
def attributes(service: ServiceDep) -> Response:
    return json_response(service.cache.recommender.catalogue.attribute_names)


@router.get("/dashboard/data")
def data(service: ServiceDep) -> Response:
    with service.database.snapshot() as connection:
        counts, model = census.take_census(connection), active_model(connection)
        imports = undoable_imports(connection, IMPORTS_SHOWN)
    spreads = describe_spreads(counts, service.cache.refresh())
    more = {"imports": imports, "scale": model and model["scale"]}
    return json_response(spreads | more | {"upload_bytes": limits.UPLOAD_BYTES})


@router.get("/dashboard/activity")
def activity(service: ServiceDep) -> Response:
    with service.database.snapshot() as connection:
        counts, estimated = census.count_interactions(service.database, connection)
    return json_response(describe_activity(counts) | {"estimated": estimated})
