"""The outermost layer: access, metrics and logs for all, and a shortcut for hot routes."""

import logging
import time
from collections.abc import Sequence

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.types import Message, Receive, Scope, Send

from tastemap import limits
from tastemap.api.access import Access
from tastemap.api.bodies import BoundedRequest
from tastemap.api.metrics import Metrics
from tastemap.api.problems import error_response, too_large
from tastemap.errors import TastemapError

log = logging.getLogger("tastemap.requests")

SLOW_SECONDS = 1.0
_NO_STORE = (b"cache-control", b"no-store")


class Gate:
    def __init__(
        self, app: FastAPI, access: Access, metrics: Metrics, hot_routes: Sequence[APIRoute]
    ) -> None:
        self.app, self.access, self.metrics, self.hot_routes = app, access, metrics, hot_routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if _NO_STORE[0] not in dict(message["headers"]):
                    message["headers"] = [*message["headers"], _NO_STORE]
            await send(message)

        try:
            await self._dispatch(scope, receive, send_and_note)
        except Exception as error:
            if not isinstance(error, TastemapError):
                log.exception("request failed")
            if not status:
                await (await error_response(Request(scope), error))(scope, receive, send_and_note)
        return self._record(scope, status, time.perf_counter() - started)

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Routing on the raw path keeps an id's %2F in one segment; the id is decoded afterwards.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        headers = dict(scope["headers"])
        scope["caller"] = await self.access.admit(scope, headers)
        length = int(headers.get(b"content-length", 0))
        if length > limits.BODY_BYTES and path.startswith("/v1/"):
            return await too_large()(scope, receive, send)
        has_json = length and headers.get(b"content-type") == b"application/json"
        # FastAPI's routing and injection would cut these routes' rate by up to 38%.
        for route in self.hot_routes:
            is_hot = route.methods == {scope["method"]} and (has_json or not route.body_field)
            if is_hot and (match := route.path_regex.match(path)):
                scope["app"], scope["route"] = self.app, route
                request, named = BoundedRequest(scope, receive), match.groupdict().items()
                given = [route.param_convertors[name].convert(text) for name, text in named]
                if route.body_field:
                    given.append(await request.checked(route.body_field.field_info.annotation))
                response = await route.endpoint(request, *given)
                return await response(scope, receive, send)  # type: ignore[no-any-return]
        return await self.app(scope, receive, send)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path_format", "other")  # never a user's id
        self.metrics.observe(scope["method"], route, status, seconds)
        level = logging.WARNING if status >= 500 or seconds > SLOW_SECONDS else logging.DEBUG
        if log.isEnabledFor(level):
            about = {"method": scope["method"], "route": route, "status": status}
            log.log(level, "request", extra=about | {"ms": round(seconds * 1000, 2)})
