"""Who may ask what. Everything needs the API key unless it is named here."""

import hmac
import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import Request
from starlette.types import Scope

from tastemap.config import Config
from tastemap.errors import ForbiddenError, UnauthorizedError

HOW_TO_SET_A_KEY = (
    "With no key set, Tastemap serves this machine only. To serve others, start it with "
    "TASTEMAP_API_KEY set to a long random text, such as the output of `openssl rand -hex 32`."
)

_PROXY_HEADERS = frozenset(
    b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto "
    b"x-forwarded-prefix x-forwarded-server x-real-ip x-client-ip true-client-ip cf-connecting-ip "
    b"cf-ray cdn-loop fastly-client-ip x-amzn-trace-id x-envoy-expected-rq-timeout-ms".split()
)
_OPEN = re.compile(r"(GET|HEAD) /(|docs|openapi\.json|healthz|readyz|static/.*)")
_FOR_READ_KEY = re.compile(
    r"(GET|HEAD) /v1/(items(/[^/]+(/similar)?)?|popular|trending|clusters(/[^/]+)?)"
    r"|POST /v1/(recommendations|events)"
)

Headers = dict[bytes, bytes]


class Access:
    def __init__(self, config: Config) -> None:
        self._api_key = (config.api_key or "").encode()
        self._read_key = (config.read_key or "").encode()
        self._origins = {origin.encode() for origin in config.cors_origins}

    def admit(self, scope: Scope, headers: Headers) -> bool:
        """Whether the caller has the API key's rights. Raises if it may not ask at all."""
        if not self._api_key:
            _require_this_machine(scope, headers)
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        trusted = not self._api_key or hmac.compare_digest(key, self._api_key)
        foreign = self._from_another_site(headers)
        if trusted and not foreign:
            return True
        route = f"{scope['method']} {scope['path']}"
        if _OPEN.fullmatch(route):
            return False
        if foreign:
            raise ForbiddenError("Pages on other origins must be listed in TASTEMAP_CORS_ORIGINS.")
        if not (self._read_key and hmac.compare_digest(key, self._read_key)):
            raise UnauthorizedError("Send a valid key in the header `Authorization: Bearer KEY`.")
        if not _FOR_READ_KEY.fullmatch(route):
            raise ForbiddenError("This needs the API key; the read key is not enough.")
        return False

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


def has_api_key(request: Request) -> bool:
    return bool(request.scope["has_api_key"])


def require_api_key(request: Request, what: str) -> None:
    """For the parts of a read-key route that would reveal or touch a stored user."""
    if not has_api_key(request):
        raise ForbiddenError(f"{what} needs the API key; the read key is not enough.")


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
