"""The OpenAPI document, and the page at `/docs` that shows it."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html

from tastemap.api.answers import json_answer
from tastemap.api.problems import Problem

router = APIRouter(include_in_schema=False)

FILES = "static/docs"


@router.get("/docs")
async def page() -> Response:
    """Every address is relative, so that it works under a proxy's sub-path."""
    return get_swagger_ui_html(
        openapi_url="static/openapi.json",
        title="Tastemap",
        swagger_js_url=f"{FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{FILES}/swagger-ui.css",
        swagger_favicon_url=f"{FILES}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},  # or the page would call swagger.io
    )


@router.get("/static/openapi.json")
def document_for_the_page(request: Request) -> Response:
    """Client generators take a relative server for a host, so `/openapi.json` names none."""
    return json_answer(request.app.openapi() | {"servers": [{"url": ".."}]})


def complete_document(app: FastAPI) -> None:
    """Keys and errors are handled outside FastAPI's routes, so FastAPI has to be told of them."""
    generate = app.openapi

    def completed() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document | {"security": [{"key": []}]}

    app.openapi = completed  # type: ignore[method-assign]
