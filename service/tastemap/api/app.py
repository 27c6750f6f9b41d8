"""The application, put together."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from tastemap import limits
from tastemap.api import documentation, problems
from tastemap.api.access import Access
from tastemap.api.gate import Gate
from tastemap.api.routes import (
    clusters,
    engagement,
    events,
    experiments,
    health,
    interactions,
    items,
    lists,
    models,
    ratings,
    rules,
    tokens,
    trainings,
    users,
)
from tastemap.api.service import Service

RESOURCES = (
    lists,
    ratings,
    interactions,
    users,
    tokens,
    items,
    rules,
    clusters,
    models,
    trainings,
    events,
    engagement,
    experiments,
    health,
    documentation,
)
DESCRIPTION = """Ratings, views and orders in; similar items, similar people and personal lists out.

Every list also filters by attribute, as `attr.`, `not.`, `min.` or `max.NAME=value`. Errors are
RFC 9457 problem documents. On `tastemap demo`, the examples run as they are, from the top down.
"""


def create_app(service: Service, more_routers: Sequence[APIRouter] = ()) -> ASGIApp:
    config = service.config
    app = FastAPI(
        title="Tastemap",
        version=version("tastemap"),
        description=DESCRIPTION,
        openapi_url=None,  # `documentation` serves it
        lifespan=lambda _: service.running(),
        max_body_size=limits.BODY_BYTES,
        redirect_slashes=False,
        responses=problems.DOCUMENTED,
        exception_handlers=dict.fromkeys(problems.HANDLED, problems.error_response),
    )
    app.state.service = service
    for router in [*(resource.router for resource in RESOURCES), *more_routers]:
        app.include_router(router)
    hot_routes = [
        route
        for route in lists.router.routes
        if isinstance(route, APIRoute) and route.endpoint in lists.HOT_ENDPOINTS
    ]
    gate = Gate(app, Access(config, app, service.tokens), service.metrics, hot_routes)
    if not config.cors_origins:
        return gate
    return CORSMiddleware(
        gate,
        config.cors_origins,
        allow_methods=["GET", "POST", "PATCH", "DELETE"],
        allow_headers=["authorization", "if-none-match"],
        expose_headers=["etag"],
    )
