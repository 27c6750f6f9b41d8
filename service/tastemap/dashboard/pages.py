"""The shell and its files. They hold no data, so they are served without a key."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from tastemap.api.access import for_anyone

router = APIRouter()

POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    "style-src 'self' 'unsafe-inline'; "  # Plotly writes its own <style> elements
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",  # kept, but checked by its ETag, so an upgrade shows at once
}

_OWN = StaticFiles(directory=Path(__file__).with_name("static"))
_PLOTLY = StaticFiles(directory=str(files("plotly") / "package_data"))


@router.get("/")
@for_anyone
async def shell(request: Request) -> Response:
    return await _file(request, _OWN, "index.html")


@router.get("/static/plotly.min.js")
@for_anyone
async def plotly(request: Request) -> Response:
    return await _file(request, _PLOTLY, "plotly.min.js")


@router.get("/static/dashboard/{name:path}")
@for_anyone
async def own_file(request: Request, name: str) -> Response:
    return await _file(request, _OWN, name)


async def _file(request: Request, folder: StaticFiles, name: str) -> Response:
    response = await folder.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response
