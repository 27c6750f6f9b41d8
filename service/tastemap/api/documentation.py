"""The OpenAPI document, and the page at `/docs` that shows it with no file from another host."""

from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.staticfiles import StaticFiles

from tastemap.api.access import for_anyone
from tastemap.api.problems import Problem
from tastemap.api.responses import json_response

router = APIRouter(include_in_schema=False)

_SWAGGER = StaticFiles(directory=str(files("fastapi_offline") / "static"))


@router.get("/openapi.json")
@for_anyone
def document(request: Request) -> dict[str, Any]:
    """Keys and errors are handled outside FastAPI's routes, so they are added here."""
    generated: dict[str, Any] = request.app.openapi()
    generated["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    generated["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    for schema in generated["components"]["schemas"].values():
        # Generated clients would demand such fields, or send them and so override the query.
        for field in schema.get("properties", {}).values():
            field.pop("default", None)
    return generated | {"security": [{"key": []}]}


@router.get("/static/openapi.json")
@for_anyone
def document_for_the_page(request: Request) -> Response:
    """Client generators take a relative server for a host, so `/openapi.json` names none."""
    return json_response(document(request) | {"servers": [{"url": ".."}]})


@router.get("/docs")
@for_anyone
async def page() -> Response:
    """Every address is relative, so that it works under a proxy's sub-path."""
    return get_swagger_ui_html(
        openapi_url="static/openapi.json",
        title="Tastemap",
        swagger_js_url="static/docs/swagger-ui-bundle.js",
        swagger_css_url="static/docs/swagger-ui.css",
        swagger_favicon_url="static/docs/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},  # or the page would call swagger.io
    )


@router.get("/static/docs/{name}")
@for_anyone
async def swagger_file(request: Request, name: str) -> Response:
    return await _SWAGGER.get_response(name, request.scope)
