"""A route needs the API key, unless it is marked `for_anyone`, `for_read_key` or `for_token`."""

import hmac
import ipaddress
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.routing import iter_route_contexts
from starlette.types import Scope

from tastemap.api.parameters import IdConvertor
from tastemap.api.tokens import Tokens
from tastemap.config import Config
from tastemap.errors import ForbiddenError, needs_api_key

HOW_TO_SET_A_KEY = (
    "With no key set, Tastemap serves this machine only. To serve others, start it with "
    "TASTEMAP_API_KEY set to a long random text, such as the output of `openssl rand -hex 32`."
)

_PROXY_HEADERS = frozenset(
    b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto "
    b"x-forwarded-prefix x-forwarded-server x-real-ip x-client-ip true-client-ip cf-connecting-ip "
    b"cf-ray cdn-loop fastly-client-ip x-amzn-trace-id x-envoy-expected-rq-timeout-ms".split()
)

Headers = dict[bytes, bytes]


class Caller(NamedTuple):
    has_api_key: bool
    user_id: str | None = None  # by their token

    def require_own(self, user_ids: Iterable[str | None]) -> None:
        if not self.has_api_key and set(user_ids) - {None, self.user_id}:
            raise needs_api_key("Naming another user" if self.user_id else "Naming a user")


OWNER, ANYONE = Caller(True), Caller(False)


def for_anyone[Endpoint: Callable[..., Any]](endpoint: Endpoint) -> Endpoint:
    vars(endpoint)["key"] = "none"
    return endpoint


def for_read_key[Endpoint: Callable[..., Any]](endpoint: Endpoint) -> Endpoint:
    vars(endpoint)["key"] = "read"
    return endpoint


def for_token[Endpoint: Callable[..., Any]](endpoint: Endpoint) -> Endpoint:
    """A `user_id` in its path must be the token's. One elsewhere is the endpoint's to check."""
    vars(endpoint)["key"] = "token"
    return endpoint


class Access:
    """Decides before FastAPI sees a request, so that a refused one's body is never read."""

    def __init__(self, config: Config, app: FastAPI, tokens: Tokens) -> None:
        self._tokens = tokens
        self._marked = [
            (route.methods or (), route.path_regex, key)
            for route in iter_route_contexts(app.routes)
            if (key := getattr(route.endpoint, "key", None))
        ]
        self._api_key = (config.api_key or "").encode()
        self._read_key = (config.read_key or "").encode()
        self._origins = {origin.encode() for origin in config.cors_origins}

    async def admit(self, scope: Scope, headers: Headers) -> Caller:
        """Raises if the caller may not ask at all."""
        if not self._api_key:
            _require_this_machine(scope, headers)
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        trusted = not self._api_key or hmac.compare_digest(key, self._api_key)
        foreign = self._from_another_site(headers)
        if trusted and not foreign:
            return OWNER
        needed, in_path = self._key_for(scope["method"], scope["path"])
        if needed == "none":
            return ANYONE
        if foreign:
            raise ForbiddenError("Pages on other origins must be listed in TASTEMAP_CORS_ORIGINS.")
        has_read_key = self._read_key and hmac.compare_digest(key, self._read_key)
        caller = ANYONE if has_read_key else Caller(False, await self._tokens.user_of(key))
        if needed == "api" or (needed == "token" and has_read_key):
            raise needs_api_key("This")
        if "user_id" in in_path:
            caller.require_own([IdConvertor().convert(in_path["user_id"])])
        return caller

    def _key_for(self, method: str, path: str) -> tuple[str, dict[str, str]]:
        """And the parameters in the path."""
        method = "GET" if method == "HEAD" else method
        for methods, regex, key in self._marked:
            if method in methods and (match := regex.match(path)):
                return key, match.groupdict()
        return "api", {}

    def _from_another_site(self, headers: Headers) -> bool:
        origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
        if origin in self._origins or b"*" in self._origins:
            return False
        if site:  # the browser's own verdict, which also covers images and links with no Origin
            return site not in (b"same-origin", b"none")
        own_hosts = headers.get(b"host"), headers.get(b"x-forwarded-host")
        return origin is not None and origin.partition(b"://")[2] not in own_hosts


def _require_this_machine(scope: Scope, headers: Headers) -> None:
    # Checking the Host header stops a web page whose name was rebound to this machine.
    if not _names_loopback(headers.get(b"host", b"")):
        raise ForbiddenError(HOW_TO_SET_A_KEY)
    # Out of the box, nginx adds no header and rewrites Host. Only its HTTP/1.0 gives it away.
    sign = "HTTP/1.0" if scope["http_version"] == "1.0" else None
    if named := _PROXY_HEADERS.intersection(headers):
        sign = f"the header {min(named).decode()}"
    if sign:
        raise ForbiddenError(f"This came through a proxy, to judge by {sign}. {HOW_TO_SET_A_KEY}")


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


def has_api_key(request: Request) -> bool:
    return caller_of(request).has_api_key


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(16)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host_header.decode("latin-1")).hostname or "")
    except ValueError:
        return False
