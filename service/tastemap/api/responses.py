"""Responses serialised by hand, and the way from a list's request to its response."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from tastemap.api.access import caller_of
from tastemap.api.service import Service, service_of
from tastemap.engine.describe import Document
from tastemap.engine.recommender import Recommender
from tastemap.engine.requests import ListPlan, ListRequest, ListResult
from tastemap.engine.shelves import Page
from tastemap.errors import UnavailableError
from tastemap.ranking.hurry import TooSlowError, in_a_hurry
from tastemap.records import NO_HISTORY, History

Runner = Callable[[Callable[[], Any]], Awaitable[Any]]

# Past any of these a list takes milliseconds, so it moves to a thread and others go ahead.
QUICK_DEPTH = 300
QUICK_HISTORY = 3_000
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


def planned(request: Request, asked: ListRequest) -> ListPlan:
    """With the caller's rights."""
    caller = caller_of(request)
    if not caller.has_api_key:
        caller.require_own([*asked.user_ids, asked.query.user_id])
        asked = asked._replace(public=True)
    return service_of(request).engine.plan(asked)


async def list_response(request: Request, asked: ListRequest) -> Response:
    """`Engine.list`, with its reads and writes batched and its slow work in a thread."""
    return await _response(request, planned(request, asked))


async def _response(request: Request, plan: ListPlan) -> Response:
    service, asked = service_of(request), plan.request
    tracked = _is_tracked(service, asked)
    histories = [await service.history(person) for person in asked.people]
    result, document = await _runner(service, plan, histories)(
        partial(_made, service, plan, histories)
    )
    if histories:  # the other lists of this batch go first: a sixth quicker, as caches stay warm
        await asyncio.sleep(0)
    if tracked:
        await _track(service, result, document)
    if asked.kind == "personal" or asked.query.placement or asked.people:
        return json_response(document)
    return cacheable(request, result.plan.context.recommender, json_response(document))


async def cached_list_response(request: Request, asked: ListRequest) -> Response:
    """For a list that only the model, catalogue and rules decide: kept until one changes."""
    service = service_of(request)
    recommender = service.recommender(request)
    if asked.query.placement or asked.query.user_id or not recommender.serving:
        return await list_response(request, asked)
    rules = service.cache.policy.rules.in_force(recommender, None)
    cached = service.responses.setdefault(rules or recommender, {})
    url = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    if body := cached.get(url):
        return cacheable(request, recommender, Response(body, media_type="application/json"))
    plan = planned(request, asked)
    response = await _response(request, plan)
    is_small = 0 < len(response.body) <= CACHED_BYTES - len(url)
    if is_small and plan.context.rules is rules:
        if len(cached) >= CACHED_RESPONSES:
            cached.clear()
        cached[url] = memoryview(response.body).tobytes()  # a copy, as orjson allocates spare room
    return response


async def page_response(request: Request, page: Page) -> Response:
    """One read of the history, and one commit for all the shelves that are tracked."""
    service, plans = service_of(request), [planned(request, each) for each in page.requests()]
    tracked = [_is_tracked(service, plan.request) for plan in plans]
    people = plans[0].request.people
    history = await service.history(people[0]) if people else NO_HISTORY

    def make() -> list[tuple[ListResult, Document]]:
        return [(each, each.document()) for each in service.engine.make_page(plans, history)]

    runners = {_runner(service, plan, [history]) for plan in plans}
    if sum(plan.context.query.limit for plan in plans) > QUICK_DEPTH:
        runners.add(service.long_lists)
    slowest_first = service.scanning, service.long_lists, service.counting, run_in_threadpool
    made = await next((each for each in slowest_first if each in runners), _at_once)(make)
    await asyncio.gather(*(_track(service, *shelf) for shelf in compress(made, tracked)))
    return json_response({"shelves": [document for _, document in made]})


def _is_tracked(service: Service, asked: ListRequest) -> bool:
    return bool(asked.query.placement) and service.tracker.admit(asked.query, public=asked.public)


async def _track(service: Service, result: ListResult, document: Document) -> None:
    asked, (recommender, query, *_), assignment, _ = result.plan
    with suppress(UnavailableError):  # a list from memory is still worth showing
        document["list_id"] = await service.tracker.record(
            query, result.ranked, recommender.model_id, assignment, public=asked.public
        )


def _made(
    service: Service, plan: ListPlan, histories: Sequence[History]
) -> tuple[ListResult, Document]:
    result = service.engine.make(plan, histories)
    return result, result.document()


def _runner(service: Service, plan: ListPlan, histories: Sequence[History]) -> Runner:
    """Where to make a list: at once if that is quick, or else in threads for its kind of work."""
    request, context, _, lately = plan
    recommender, query, _, rules, _ = context
    if query.method == "neighbours":
        return service.scanning
    if (request.kind == "trending" and not lately) or not recommender.serving:
        return service.counting
    if request.kind == "search" or (rules and not rules.is_ready):
        return service.long_lists
    rows = len(request.ratings) + len(request.interactions) + len(request.basket)
    rows += sum(len(history.items) for history in histories)
    if request.is_for_group or rows > QUICK_HISTORY or context.depth > QUICK_DEPTH:
        return service.long_lists
    return _at_once if context.catalogue.has_ready(query.filters) else run_in_threadpool


async def _at_once[Result](work: Callable[[], Result]) -> Result:
    try:
        with in_a_hurry.set(True):
            return work()
    except TooSlowError:
        return await run_in_threadpool(work)
