"""Bounds on a JSON body's shape, as a worker's other requests wait while it is parsed."""

import json
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar, cast

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tastemap import limits
from tastemap.api.access import has_api_key
from tastemap.engine.options import Options
from tastemap.errors import InputError

Row = TypeVar("Row")
Batch = Annotated[list[Row], Field(max_length=limits.BATCH_ROWS, fail_fast=True)]


class BoundedRoute(APIRoute):
    """The `route_class` of every router that takes a body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            return await handle(BoundedRequest(request.scope, request.receive))

        return handle_bounded


class BoundedRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        most = limits.BODY_VALUES if has_api_key(self) else limits.PUBLIC_BODY_VALUES
        if len(body) > most and sum(map(body.count, b",[{")) > most:
            raise HTTPException(422, f"The body holds over {most:,} values. Send smaller parts.")
        document = json.loads(body, object_hook=_with_few_fields)
        if isinstance(document, list) and len(document) > limits.BATCH_ROWS:
            raise HTTPException(422, f"A batch may have at most {limits.BATCH_ROWS} rows.")
        return document

    async def checked(self, kind: Any) -> Options:
        """The body as that kind of `Options`, for a route that FastAPI is not asked to inject."""
        try:
            return cast(Options, kind.checked(await self.json(), "body"))
        except HTTPException as error:
            raise InputError(error.detail) from None
        except (ValueError, RecursionError, ClientDisconnect) as error:
            raise InputError(f"body: cannot be read as JSON. {error}") from None


def _with_few_fields(fields: dict[str, Any]) -> dict[str, Any]:
    if len(fields) > limits.OBJECT_FIELDS:
        raise HTTPException(422, f"An object in the body has over {limits.OBJECT_FIELDS:,} fields.")
    return fields
