"""Every error leaves as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from tastemap import limits
from tastemap.errors import TastemapError
from tastemap.inputs import describe_faults

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, meaning in {"4XX": "Refused", "5XX": "The database is unavailable"}.items()
}
DOCUMENTED[400] = {
    "description": "Not readable as a request. A URL over 64 KiB is refused so, in plain text.",
    "content": DOCUMENTED["4XX"]["content"] | {"text/plain": {"schema": {"type": "string"}}},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title = HTTPStatus(status).phrase
    body = orjson.dumps({"type": "about:blank", "title": title, "status": status, "detail": detail})
    more = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(status, {})
    return Response(body, status, {**(headers or {}), **more}, MEDIA_TYPE)


def too_large(limit: int = limits.BODY_BYTES) -> Response:
    return problem(413, f"The body is over the limit of {limit // 2**20} MiB. Send smaller parts.")


def _allowed_methods(request: Request) -> str:
    """Starlette names only those of the first route with this path."""
    routes = iter_route_contexts(request.app.routes)
    path = request.scope["path"]
    methods = {
        method for route in routes if route.path_regex.match(path) for method in route.methods or ()
    }
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


async def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, TastemapError):
        return problem(error.status, str(error))
    if isinstance(error, RequestValidationError):
        return problem(422, describe_faults(error.errors()))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, RecursionError):
            return problem(422, "The body is nested too deeply.")
        if error.status_code == 405:
            return problem(405, error.detail, {"allow": _allowed_methods(request)})
        if error.status_code == 413:
            return too_large()
        return problem(error.status_code, error.detail, error.headers)
    return problem(500, "Something went wrong on the server. Its log has the details.")


HANDLED = (TastemapError, RequestValidationError, HTTPException, Exception)
