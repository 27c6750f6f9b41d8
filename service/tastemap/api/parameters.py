"""Ids in paths, and the query parameters of lists."""

from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import parse_qs, quote, unquote_to_bytes

from fastapi import Path, Request
from pydantic import TypeAdapter, ValidationError
from starlette.convertors import Convertor, register_url_convertor

from tastemap import limits
from tastemap.engine.filter_names import PREFIXES
from tastemap.engine.options import Options
from tastemap.errors import InputError
from tastemap.inputs import Id, describe_faults

CACHED_QUERY_BYTES = 500
EXAMPLE_VISITOR = "7f3a5c18e29b4d06"

_ID = TypeAdapter(Id)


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


def _path(example: object, **bounds: Any) -> Any:
    """`/docs` fills in `openapi_examples`, and not those of a schema."""
    return Path(openapi_examples={"example": {"value": example}}, **bounds)


_ENCODED = "Percent-encoded"
ItemId = Annotated[str, _path("1", description=_ENCODED)]
UserId = Annotated[str, _path("simulated-1", description=_ENCODED)]
VisitorId = Annotated[str, _path(EXAMPLE_VISITOR, description=_ENCODED)]
Number = Annotated[int, _path(1, ge=0, lt=2**31)]
# The examples change and delete only what other examples made.
NewItemId = Annotated[str, _path("new-film", description=_ENCODED)]
NewUserId = Annotated[str, _path("ann", description=_ENCODED)]


def options_of[Kind: Options](request: Request, kind: type[Kind]) -> Kind:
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
            | ({"example": about["examples"][0]} if "examples" in about else {})
            for name, about in schema["properties"].items()
            if name not in (*PREFIXES.values(), *in_path)
        ]
    }


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    plain = {name: part for name, part in schema.items() if name != "anyOf" and part is not None}
    return {**plain, **schema.get("anyOf", [{}])[0]}


def _parse(kind: type[Options], query: bytes) -> Any:
    names = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
    return kind.from_query(names, "query")


_parse_cached = lru_cache(1024)(_parse)
