"""Pre-serialised answers, and the steps that every list shares."""

import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from tastemap.api.access import require_api_key
from tastemap.api.parameters import FilterOptions, ListOptions
from tastemap.api.service import service_of
from tastemap.api.treatment import Rank, Treatment, treatment_for
from tastemap.errors import ForbiddenError, UnavailableError
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.describe import describe_list
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.recommender import Recommender

Result = TypeVar("Result")
Effort = Literal["light", "heavy", "every rating"]
Runner = Callable[[Callable[[], Any]], Awaitable[Any]]

# Past any of these a list takes milliseconds, so it moves to a thread and others go ahead.
QUICK_DEPTH = 300
QUICK_HISTORY = 3_000
QUICK_CATALOGUE = 150_000
REMEMBERED_ANSWERS, REMEMBERED_BYTES = 25_000, 2_000  # about 25 MB, and at most twice that

_REVALIDATE = (b"cache-control", b"max-age=0, must-revalidate")


def json_answer(document: object) -> Response:
    body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


def cacheable(request: Request, recommender: Recommender, response: Response) -> Response:
    """For answers that are the same for everyone. Caches must ask first, so nothing goes stale."""
    versions = (recommender.model_id or 0, recommender.catalogue.revision)
    etag = b'"%d-%d-%x"' % (*versions, zlib.crc32(response.body))
    for name, value in request.scope["headers"]:
        if name == b"if-none-match" and (etag in value or value == b"*"):
            response = Response(status_code=304)
    response.raw_headers += ((b"etag", etag), _REVALIDATE)
    return response


async def query_for(
    request: Request, recommender: Recommender, options: FilterOptions
) -> ListQuery:
    """The query that `options` make, leaving out what the viewer in `user_id` has seen."""
    for name in options.attributes:
        if not recommender.shows_attribute(name):
            raise ForbiddenError(
                f"The read key may not use the attribute {name!r}. If anyone may know it, "
                "add it to TASTEMAP_PUBLIC_ATTRIBUTES."
            )
    if options.user_id is None:
        return options.query
    require_api_key(request, "`user_id`")
    history = await service_of(request).history(options.user_id)
    items = recommender.catalogue.items
    seen = [items[key].item_id for key in history.items.tolist() if key < len(items)]
    return options.query._replace(exclude=(*options.exclude, *seen))


async def list_answer(
    request: Request,
    options: ListOptions,
    rank: Rank,
    treatment: Treatment | None = None,
    effort: Effort = "light",
) -> Response:
    """A personal list brings its `treatment`, through which the defaults and the reranker act."""
    service = service_of(request)
    recommender = await service.recommender(request)
    query = await query_for(request, recommender, options)
    if treatment and (diversity := treatment.setting(options, "diversity")) != query.diversity:
        query = query._replace(diversity=diversity)
    run: Runner = run_in_threadpool
    if effort == "every rating":
        run = service.scanning
    elif effort == "heavy" or query.offset + query.limit > QUICK_DEPTH:
        run = service.long_lists
    elif _is_quick(recommender.catalogue, query, personal=bool(treatment)):
        run = _at_once

    if options.placement is None:
        response = await run(
            lambda: json_answer(
                describe_list(recommender, rank(recommender, query), options.fields)
            )
        )
        shared = treatment is None and options.user_id is None
        return cacheable(request, recommender, response) if shared else response

    learns = treatment is not None and effort != "every rating"
    treatment = treatment or treatment_for(service.live.policy, options)
    tracked = service.tracker.admit(request, query.offset + query.limit)
    shown = await run(lambda: treatment.show(options, rank, recommender, query, learns=learns))
    if tracked:
        with suppress(UnavailableError):  # a list from memory is still worth showing
            shown.document["list_id"] = await service.tracker.record(
                request, options.placement, query.offset, treatment, shown
            )
    return json_answer(shown.document)


async def remembered_list_answer(request: Request, options: ListOptions, rank: Rank) -> Response:
    """For a list that only the model and catalogue decide: kept until either of them changes."""
    service = service_of(request)
    recommender = service.in_memory(request)
    if options.placement or options.user_id or not recommender.fitted:
        return await list_answer(request, options, rank)
    remembered = service.answers.setdefault(recommender, {})
    asked = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    if body := remembered.get(asked):
        return cacheable(request, recommender, Response(body, media_type="application/json"))
    response = await list_answer(request, options, rank)
    if len(asked) + len(response.body) <= REMEMBERED_BYTES and response.body:
        if len(remembered) >= REMEMBERED_ANSWERS:
            remembered.clear()
        remembered[asked] = memoryview(response.body).tobytes()  # without the serialiser's slack
    return response


def _is_quick(catalogue: Catalogue, query: ListQuery, *, personal: bool) -> bool:
    if len(catalogue) > QUICK_CATALOGUE and (personal or any(query.filters)):
        return False
    return catalogue.has_ready(query.filters)


async def _at_once(work: Callable[[], Result]) -> Result:
    return work()
