"""JSON bodies: bounded in shape, and read so that a worker's other requests need not wait."""

import json
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar, cast

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tastemap import limits
from tastemap.api.access import has_api_key
from tastemap.engine.options import Options
from tastemap.errors import InputError

QUICK_BYTES = 200_000  # a larger body is read in a thread, while other requests go ahead
CHECKED_AT_ONCE = 500  # rows: the interpreter's lock is held for each call of the validator


class _Checked(list[Any]):
    """Rows that have been validated already."""


def _unless_checked(rows: object, check: ValidatorFunctionWrapHandler) -> Any:
    return rows if type(rows) is _Checked else check(rows)


Row = TypeVar("Row")
Batch = Annotated[
    list[Row], Field(max_length=limits.BATCH_ROWS, fail_fast=True), WrapValidator(_unless_checked)
]


class BoundedRoute(APIRoute):
    """The `route_class` of every router that takes a body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            return await handle(BoundedRequest(request.scope, request.receive))

        return handle_bounded


class BoundedRequest(Request):
    async def json(self) -> Any:
        if len(body := await self.body()) <= QUICK_BYTES:
            return self._parsed(body)
        return await run_in_threadpool(lambda: self._in_parts(self._parsed(body)))

    def _parsed(self, body: bytes) -> Any:
        most = limits.BODY_VALUES if has_api_key(self) else limits.PUBLIC_BODY_VALUES
        if len(body) > most and sum(map(body.count, b",[{")) > most:
            raise HTTPException(422, f"The body holds over {most:,} values. Send smaller parts.")
        document = json.loads(body, object_hook=_with_few_fields)
        if isinstance(document, list) and len(document) > limits.BATCH_ROWS:
            raise HTTPException(422, f"A batch may have at most {limits.BATCH_ROWS} rows.")
        return document

    def _in_parts(self, document: Any) -> Any:
        """A batch, validated. One with a fault is left as it is, for FastAPI to name the row."""
        if not isinstance(document, list):
            return document
        rows = _Checked()
        for first in range(0, len(document), CHECKED_AT_ONCE):
            part = document[first : first + CHECKED_AT_ONCE]
            checked, faults = self.scope["route"].body_field.validate(part)
            if faults:
                return document
            rows += checked
        return rows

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
