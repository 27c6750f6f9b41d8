"""Responses serialised by hand, and the way from a list's request to its response."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from tastemap.api.service import Service, service_of
from tastemap.engine.describe import Document
from tastemap.engine.recommender import Recommender
from tastemap.engine.requests import ListPlan, ListRequest, ListResult
from tastemap.errors import UnavailableError
from tastemap.records import History

Result = TypeVar("Result")

# Past any of these a list takes milliseconds, so it moves to a thread and others go ahead.
QUICK_DEPTH = 300
QUICK_HISTORY = 3_000
QUICK_CATALOGUE = 150_000
CACHED_RESPONSES, CACHED_BYTES = 25_000, 2_000  # about 25 MB, and at most twice that

_REVALIDATE = (b"cache-control", b"max-age=0, must-revalidate")


def json_response(document: object) -> Response:
    body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


def cacheable(request: Request, recommender: Recommender, response: Response) -> Response:
    """For what is the same for everyone. Caches must ask first, so nothing goes stale."""
    versions = (recommender.model_id or 0, recommender.catalogue.revision)
    etag = b'"%d-%d-%x"' % (*versions, zlib.crc32(response.body))
    for name, value in request.scope["headers"]:
        if name == b"if-none-match" and (etag in value or value == b"*"):
            response = Response(status_code=304)
    response.raw_headers += ((b"etag", etag), _REVALIDATE)
    return response


async def list_response(request: Request, asked: ListRequest) -> Response:
    """`Engine.list`, with its reads and writes batched and its slow work in a thread."""
    service = service_of(request)
    plan = service.engine.plan(asked)
    tracked = asked.query.placement and service.tracker.admit(asked.query, public=asked.public)
    histories = [await service.history(person) for person in asked.people]
    result, document = await _runner(service, plan, histories)(
        partial(_made, service, plan, histories)
    )
    if histories:  # the other lists of this batch go first: a sixth quicker, as caches stay warm
        await asyncio.sleep(0)
    recommender, query, _ = result.plan.context
    if tracked:
        with suppress(UnavailableError):  # a list from memory is still worth showing
            document["list_id"] = await service.tracker.record(
                query, result.ranked, recommender.model_id, plan.assignment, public=asked.public
            )
    if asked.kind == "personal" or asked.query.placement or asked.people:
        return json_response(document)
    return cacheable(request, recommender, json_response(document))


async def cached_list_response(request: Request, asked: ListRequest) -> Response:
    """For a list that only the model and catalogue decide: kept until either of them changes."""
    service = service_of(request)
    recommender = service.recommender(request)
    if asked.query.placement or asked.query.user_id or not recommender.serving:
        return await list_response(request, asked)
    cached = service.responses.setdefault(recommender, {})
    url = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    if body := cached.get(url):
        return cacheable(request, recommender, Response(body, media_type="application/json"))
    response = await list_response(request, asked)
    if len(url) + len(response.body) <= CACHED_BYTES and response.body:
        if len(cached) >= CACHED_RESPONSES:
            cached.clear()
        cached[url] = memoryview(response.body).tobytes()  # a copy, as orjson allocates spare room
    return response


def _made(
    service: Service, plan: ListPlan, histories: Sequence[History]
) -> tuple[ListResult, Document]:
    result = service.engine.make(plan, histories)
    return result, result.document()


def _runner(
    service: Service, plan: ListPlan, histories: Sequence[History]
) -> Callable[[Callable[[], Any]], Awaitable[Any]]:
    """Where to make a list: at once if that is quick, or else in threads for its kind of work."""
    request, (recommender, query, _) = plan.request, plan.context
    if query.method == "neighbours":
        return service.scanning
    if request.kind == "trending" or not recommender.serving:
        return service.counting
    rows = len(request.ratings) + len(request.interactions) + len(request.basket)
    rows += sum(len(history.items) for history in histories)
    if request.is_for_group or rows > QUICK_HISTORY or query.offset + query.limit > QUICK_DEPTH:
        return service.long_lists
    is_large = len(recommender.catalogue) > QUICK_CATALOGUE
    if is_large and (request.kind == "personal" or any(query.filters)):
        return run_in_threadpool
    return _at_once if recommender.catalogue.has_ready(query.filters) else run_in_threadpool


async def _at_once(work: Callable[[], Result]) -> Result:
    return work()
