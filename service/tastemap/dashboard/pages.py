"""The shell and its files. They hold no data, so they are served without a key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from tastemap.api.access import for_anyone

router = APIRouter()

POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; "
    "img-src 'self' https: http:; "  # items' pictures
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",  # kept, but checked by its ETag, so an upgrade shows at once
}

_FILES = StaticFiles(directory=Path(__file__).with_name("static"))


@router.get("/")
@for_anyone
async def shell(request: Request) -> Response:
    return await own_file(request, "index.html")


@router.get("/static/dashboard/{name:path}")
@for_anyone
async def own_file(request: Request, name: str) -> Response:
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response
