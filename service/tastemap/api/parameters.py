"""Ids in paths, and the query parameters of lists."""

from difflib import get_close_matches
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import parse_qs, quote, unquote_to_bytes

from fastapi import Path, Request
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from starlette.convertors import Convertor, register_url_convertor

from tastemap import limits
from tastemap.api.problems import describe_faults
from tastemap.errors import InputError
from tastemap.inputs import Id, Label, Year
from tastemap.ranking.experiments import Method
from tastemap.ranking.filters import Filters
from tastemap.ranking.lists import ListQuery, Seen

ATTRIBUTE_PREFIX = "attr."
CACHED_QUERY_BYTES = 500

_ID = TypeAdapter(Id)

Value = TypeVar("Value")
Many = Annotated[list[Value], Field(max_length=limits.FILTER_VALUES, fail_fast=True)]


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
VisitorId = Annotated[str, Path(description="Percent-encoded", examples=["7f3a5c18"])]
Number = Annotated[int, Path(ge=0, lt=2**31, examples=[1])]

ItemField = Literal["title", "genres", "year", "description", "attributes", "cluster_id", "hidden"]


def _split_commas(values: object) -> object:
    if isinstance(values, list):
        return [name for value in values for name in str(value).split(",") if name]
    return values


def _many(description: str) -> Any:
    return Field([], description=f"Repeatable. {description}")


def _few_values(filters: object) -> object:
    lists = filters.values() if isinstance(filters, dict) else ()
    if sum(len(values) for values in lists if isinstance(values, list)) > limits.FILTER_VALUES:
        raise ValueError(f"filters on attributes take at most {limits.FILTER_VALUES} values in all")
    return filters


AttributeValue = Annotated[str, StringConstraints(max_length=limits.ATTRIBUTE_CHARACTERS)]
AttributeFilters = Annotated[
    dict[Label, Annotated[list[AttributeValue], FailFast()]],
    Field(max_length=limits.ATTRIBUTES_PER_ITEM),
    BeforeValidator(_few_values),
]


class QueryOptions(BaseModel):
    """Parsed here, not by FastAPI, so that a query seen before costs one look-up."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def of(cls, request: Request) -> Self:
        query = request.scope["query_string"]
        parse = _parse_cached if len(query) <= CACHED_QUERY_BYTES else _parse
        options: Self = parse(cls, query)
        return options

    @cached_property
    def given(self) -> set[str]:
        """The parameters that were set. A null is as good as left out."""
        return {name for name in self.model_fields_set if getattr(self, name) is not None}

    @classmethod
    def documented(cls) -> dict[str, Any]:
        """For a route's `openapi_extra`."""
        schema = cls.model_json_schema()
        return {
            "parameters": [
                {"name": name, "in": "query", "description": about.get("description", "")}
                | {"required": name in schema.get("required", ()), "schema": _not_null(about)}
                for name, about in schema["properties"].items()
                if name != "attributes"
            ]
        }


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    plain = {name: part for name, part in schema.items() if name != "anyOf" and part is not None}
    return {**plain, **schema.get("anyOf", [{}])[0]}


def _parse(kind: type[QueryOptions], query: bytes) -> Any:
    fields, given, unknown = kind.model_fields, dict[str, Any](), 0
    for name, values in parse_qs(query.decode(errors="replace"), keep_blank_values=True).items():
        if name.startswith(ATTRIBUTE_PREFIX) and "attributes" in fields:
            given.setdefault("attributes", {})[name.removeprefix(ATTRIBUTE_PREFIX)] = values
        elif name in fields and name != "attributes":
            given[name] = values if name in _repeatable(kind) else values[-1]
        elif (unknown := unknown + 1) > limits.UNKNOWN_PARAMETERS:
            raise InputError(f"query: over {limits.UNKNOWN_PARAMETERS} unknown parameters.")
        elif meant := get_close_matches(name[:50], list(fields.keys() - {name}), 1, cutoff=0.8):
            # A misspelt filter must not pass for no filter; a cache-buster may pass.
            raise InputError(f"query.{name}: no such parameter. Did you mean {meant[0]}?")
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        faults = [fault | {"loc": ("query", *fault["loc"])} for fault in error.errors()]
        raise InputError(describe_faults(faults)) from None


@cache
def _repeatable(kind: type[QueryOptions]) -> set[str]:
    parameters = kind.documented()["parameters"]
    return {each["name"] for each in parameters if each["schema"].get("type") == "array"}


_parse_cached = lru_cache(1024)(_parse)


class PageOptions(QueryOptions):
    limit: int = Field(10, ge=1, le=limits.LIST_LENGTH)
    offset: int = Field(0, ge=0, le=limits.LIST_OFFSET)


class FilterOptions(PageOptions):
    genre: Many[Label] = _many("Items with any of these genres")
    min_year: Year | None = None
    max_year: Year | None = None
    attributes: AttributeFilters = Field({}, description="As `attr.NAME=value` in a URL")
    exclude: Many[Id] = _many("Items to leave out")
    candidate: Many[Id] | None = Field(None, description="Repeatable. Rank only these items")
    user_id: Id | None = Field(None, description="Leave out what this user has seen")

    @cached_property
    def query(self) -> ListQuery:
        filters = Filters(
            tuple(self.genre),
            tuple((name, tuple(values)) for name, values in self.attributes.items()),
            self.min_year,
            self.max_year,
            None if self.candidate is None else tuple(self.candidate),
        )
        own = {
            name: value for name, value in self if name in ListQuery._fields and value is not None
        }
        return ListQuery(**own)._replace(filters=filters, exclude=tuple(self.exclude), rerank=None)


class SearchOptions(FilterOptions):
    q: str = Field("", max_length=limits.TITLE_CHARACTERS, description="Words of the title")
    hidden: bool = Field(False, description="List the hidden items instead")


class ListOptions(FilterOptions):
    fields: Annotated[Many[ItemField], BeforeValidator(_split_commas)] = _many("More of each item")
    placement: Label | None = Field(None, description="Where it is shown. The list is then tracked")
    visitor_id: Id | None = Field(None, description="Who sees a tracked list, if not a user")


class SimilarOptions(ListOptions):
    probes: int | None = Field(None, ge=1, description="Clusters to search; 1 is the item's own")


class TrendingOptions(ListOptions):
    days: int = Field(7, ge=1, le=365, description="Count ratings from this many days back")


class PersonalOptions(ListOptions):
    """Left out, `method`, `rerank` and `diversity` follow the viewer's variant or the defaults."""

    method: Method | None = None
    rerank: bool | None = Field(
        None, description="Let what clicks have taught reorder a tracked list"
    )
    explain: bool = Field(False, description="Add the ratings that count most for each item")
    diversity: float | None = Field(None, ge=0, le=1, description="Spread the list over clusters")
    seen: Seen = Field("exclude", description="What to do with items already rated")
