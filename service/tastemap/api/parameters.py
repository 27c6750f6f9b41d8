"""Ids in paths, and the query parameters of lists."""

from functools import lru_cache
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qs, quote, unquote_to_bytes

from fastapi import Path, Request
from pydantic import TypeAdapter, ValidationError
from starlette.convertors import Convertor, register_url_convertor

from tastemap import limits
from tastemap.engine.filter_names import PREFIXES, is_attribute_filter
from tastemap.engine.options import Options
from tastemap.errors import InputError
from tastemap.inputs import Id, describe_faults

CACHED_QUERY_BYTES = 500

_ID = TypeAdapter(Id)
Kind = TypeVar("Kind", bound=Options)


class IdConvertor(Convertor[str]):
    """`{name:id}` in a route: one raw path segment, percent-decoded once."""

    regex = "[^/]+"

    def convert(self, value: str) -> str:
        if value.isascii() and value.isalnum() and len(value) <= limits.ID_CHARACTERS:
            return value  # most ids: nothing to decode, and nothing to refuse
        try:
            return _ID.validate_python(unquote_to_bytes(value.encode("latin-1")).decode())
        except UnicodeDecodeError:
            raise InputError("path: an id must be percent-encoded UTF-8") from None
        except ValidationError as error:
            raise InputError("path" + describe_faults(error.errors())) from None

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("id", IdConvertor())

ItemId = Annotated[str, Path(description="Percent-encoded", examples=["1"])]
UserId = Annotated[str, Path(description="Percent-encoded", examples=["simulated-1"])]
VisitorId = Annotated[str, Path(description="Percent-encoded", examples=["7f3a5c18e29b4d06"])]
Number = Annotated[int, Path(ge=0, lt=2**31, examples=[1])]


def options_of(request: Request, kind: type[Kind]) -> Kind:
    """Not left to FastAPI, which takes longer to parse a query than a list takes to make."""
    query = request.scope["query_string"]
    options: Kind = (_parse_cached if len(query) <= CACHED_QUERY_BYTES else _parse)(kind, query)
    return options


def documented(kind: type[Options], *in_path: str) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    schema = kind.model_json_schema()
    return {
        "parameters": [
            {"name": name, "in": "query", "description": about.get("description", "")}
            | {"required": name in schema.get("required", ()), "schema": _not_null(about)}
            for name, about in schema["properties"].items()
            if name not in (*PREFIXES.values(), *in_path)
        ]
    }


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    plain = {name: part for name, part in schema.items() if name != "anyOf" and part is not None}
    return {**plain, **schema.get("anyOf", [{}])[0]}


def _parse(kind: type[Options], query: bytes) -> Any:
    fields, given, unknown = kind.model_fields, dict[str, Any](), 0
    for name, values in parse_qs(query.decode(errors="replace"), keep_blank_values=True).items():
        if name in fields and name not in PREFIXES.values():
            given[name] = values if name in kind.repeatable() else values[-1]
        elif "attributes" in fields and is_attribute_filter(name):
            given[name] = values
        elif (unknown := unknown + 1) > limits.UNKNOWN_PARAMETERS:
            raise InputError(f"query: over {limits.UNKNOWN_PARAMETERS} unknown parameters.")
        elif meant := kind.meant(name, values[-1]):
            # A misspelt filter must not pass for no filter; a cache-buster may pass.
            raise InputError(f"query.{name}: no such parameter. Did you mean {meant}?")
    return kind.checked(given, "query")


_parse_cached = lru_cache(1024)(_parse)
