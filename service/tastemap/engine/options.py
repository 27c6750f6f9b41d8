"""What a request may say, checked alike for HTTP and Python."""

import json
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from tastemap import limits
from tastemap.engine.filter_names import (
    PREFIXES,
    is_attribute_filter,
    meant_filter,
    with_filters_grouped,
)
from tastemap.errors import InputError
from tastemap.inputs import DeclaredScale, Id, Label, Year, describe_faults
from tastemap.models import RecipeName
from tastemap.models.scorer import Seen
from tastemap.ranking.filters import Filters, Range, position_of, spelled
from tastemap.ranking.lists import ListQuery, Method

Value = TypeVar("Value")
Many = Annotated[list[Value], Field(max_length=limits.FILTER_VALUES, fail_fast=True)]
ItemField = Literal["title", "genres", "year", "description", "attributes", "cluster_id", "hidden"]

_QUERY_FIELDS = frozenset(ListQuery._fields)


def _split_commas(values: object) -> object:
    if isinstance(values, list):
        return [name for value in values for name in str(value).split(",") if name]
    return values


def _many(description: str) -> Any:
    return Field(default_factory=list, description=f"Repeatable. {description}")


def _few_values(filters: object) -> object:
    lists = filters.values() if isinstance(filters, dict) else ()
    if sum(len(values) for values in lists if isinstance(values, list)) > limits.FILTER_VALUES:
        raise ValueError(f"filters on attributes take at most {limits.FILTER_VALUES} values in all")
    return filters


def _listed(values: object) -> object:
    return [values] if isinstance(values, str | int | float) else values


def _spelled(value: object) -> object:
    return spelled(value) if isinstance(value, int | float) else value


def _number_or_date(text: str) -> str:
    if position_of(text) is None:
        raise ValueError("must be a number, or an ISO date such as 2024-03-25")
    return text


AttributeValue = Annotated[
    str, StringConstraints(max_length=limits.ATTRIBUTE_CHARACTERS), BeforeValidator(_spelled)
]
Bounds = Annotated[
    dict[Label, Annotated[AttributeValue, AfterValidator(_number_or_date)]],
    Field(max_length=limits.ATTRIBUTES_PER_ITEM),
]
AttributeFilters = Annotated[
    dict[Label, Annotated[list[AttributeValue], FailFast(), BeforeValidator(_listed)]],
    Field(max_length=limits.ATTRIBUTES_PER_ITEM),
    BeforeValidator(_few_values),
]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls, given: Mapping[str, Any], *place: str) -> Self:
        """`place` says, in an error, where the values came from."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(describe_faults(error.errors(), *place)) from None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            return cls.checked(json.loads(path.read_bytes()))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}") from None

    @classmethod
    def from_query(
        cls, query: Mapping[str, list[str]], place: str, *, strict: bool = False
    ) -> Self:
        """From the names and values of a URL. Unless `strict`, a cache-buster may pass."""
        fields, unknown = cls.names(), 0
        given: dict[str, Any] = {}
        for name, values in query.items():
            if name in fields and name not in PREFIXES.values():
                given[name] = values if name in cls.repeatable() else values[-1]
            elif "attributes" in fields and is_attribute_filter(name):
                given[name] = values
            elif (unknown := unknown + 1) > limits.UNKNOWN_PARAMETERS:
                raise InputError(f"{place}: over {limits.UNKNOWN_PARAMETERS} unknown parameters.")
            elif meant := cls.meant(name, values[-1]) or (strict and f"attr.{name}={values[-1]}"):
                raise InputError(f"{place}.{name}: no such parameter. Did you mean {meant}?")
        return cls.checked(given, place)

    @classmethod
    def meant(cls, name: str, value: object) -> str | None:
        """The option that an unknown name is nearly that of."""
        names = cls.model_fields.keys() - {name, *PREFIXES.values()}
        return next(iter(get_close_matches(name[:50], list(names), 1, cutoff=0.8)), None)

    @classmethod
    @cache
    def names(cls) -> frozenset[str]:
        return frozenset(cls.model_fields)

    @classmethod
    @cache
    def repeatable(cls) -> set[str]:
        """The names of the options that take a list."""
        schemas = cls.model_json_schema()["properties"].items()
        return {name for name, schema in schemas if "items" in schema.get("anyOf", [schema])[0]}


class PageOptions(Options):
    limit: int = Field(10, ge=1, le=limits.LIST_LENGTH)
    offset: int = Field(0, ge=0, le=limits.LIST_OFFSET)


class RowPageOptions(PageOptions):
    limit: int = Field(100, ge=1, le=limits.LIST_LENGTH)


class FilterOptions(Options):
    genre: Many[Label] = _many("Items with any of these genres")
    min_year: Year | None = None
    max_year: Year | None = None
    attributes: AttributeFilters = Field(
        default_factory=dict, description="As `attr.NAME=value` in a URL"
    )
    exclude_genre: Many[Label] = _many("Items with none of these genres")
    exclude_attributes: AttributeFilters = Field(
        default_factory=dict, description="As `not.NAME=value` in a URL"
    )
    min: Bounds = Field(
        default_factory=dict, description="As `min.NAME=value` in a URL: a number or an ISO date"
    )
    max: Bounds = Field(default_factory=dict, description="As `max.NAME=value` in a URL")

    @classmethod
    def meant(cls, name: str, value: object) -> str | None:
        near = super().meant(name, value)
        return near if near and "year" in name.lower() else meant_filter(name, value) or near

    @model_validator(mode="before")
    @classmethod
    def _group_filters(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        others = given.keys() - cls.names()
        for name in others:
            value = (
                given[name][-1] if isinstance(given[name], list) and given[name] else given[name]
            )
            compares = not is_attribute_filter(name) or not {*"<>!"}.isdisjoint(name)
            if compares and (meant := meant_filter(name, value)):
                raise ValueError(f"{name} is no filter. Did you mean {meant}?")
        lists = cls.repeatable().intersection(given)
        given = given | {
            name: [given[name]] for name in lists if isinstance(given[name], str | int)
        }
        return with_filters_grouped(given) if others else given

    def filters(self, candidates: Sequence[str] | None = None) -> Filters:
        return Filters(
            tuple(self.genre),
            tuple((name, tuple(values)) for name, values in self.attributes.items()),
            self.min_year,
            self.max_year,
            None if candidates is None else tuple(candidates),
            tuple(self.exclude_genre),
            tuple((name, tuple(values)) for name, values in self.exclude_attributes.items()),
            tuple(Range(n, self.min.get(n), self.max.get(n)) for n in self.min | self.max),
        )


class QueryOptions(FilterOptions, PageOptions):
    exclude: Many[Id] = _many("Items to leave out")
    candidate: Many[Id] | None = Field(None, description="Repeatable. Rank only these items")
    user_id: Id | None = Field(None, description="Leave out what this user has seen")

    @cached_property
    def query(self) -> ListQuery:
        named = self.model_fields_set
        given = {name: getattr(self, name) for name in named & _QUERY_FIELDS}
        if self.candidate is not None or not named.isdisjoint(FilterOptions.names()):
            given["filters"] = self.filters(self.candidate)
        return ListQuery(**given)


class BrowseOptions(QueryOptions):
    q: str = Field("", max_length=limits.TITLE_CHARACTERS, description="Words of the title")
    hidden: bool = Field(False, description="List the hidden items instead")


class ListOptions(QueryOptions):
    fields: Annotated[Many[ItemField], BeforeValidator(_split_commas)] = _many("More of each item")
    diversity: float | None = Field(None, ge=0, le=1, description="Spread the list over clusters")
    placement: Label | None = Field(None, description="Where it is shown. The list is then tracked")
    visitor_id: Id | None = Field(None, description="Who sees a tracked list, if not a user")


class SearchOptions(ListOptions):
    q: str = Field(max_length=limits.SEARCH_CHARACTERS, description="As typed", examples=["toy"])
    user_id: Id | None = Field(None, description="This user's taste breaks ties")


class SimilarOptions(ListOptions):
    probes: int | None = Field(None, ge=1, description="Clusters to search; 1 is the item's own")


class TogetherOptions(ListOptions):
    item_id: list[Id] = Field(
        min_length=1,
        max_length=limits.BASKET_ITEMS,
        description="Repeatable, for a basket",
        examples=[["1"]],
    )


class TrendingOptions(ListOptions):
    days: int = Field(7, ge=1, le=365, description="Count ratings from this many days back")


class PersonalOptions(ListOptions):
    """Left out, `method`, `rerank` and `diversity` follow the viewer's variant or the defaults."""

    method: Method | None = None
    rerank: bool | None = Field(None, description="Reorder a tracked list by clicks")
    explain: bool = Field(False, description="Add the ratings that count most for each item")
    seen: Seen = Field(
        "exclude", description="What to do with what was rated, bought, liked or disliked"
    )


class SimilarUserOptions(PageOptions):
    metric: Literal["taste", "pearson", "euclidean"] = "taste"


class PredictionOptions(Options):
    item_id: Many[Id] = Field(min_length=1, examples=[["1"]])


class TrainingRequest(Options):
    """What is left out is inherited from the active model. Naming a recipe starts afresh."""

    recipe: RecipeName | None = None
    dimensions: int | None = Field(None, ge=1, le=limits.DIMENSIONS)
    clusters: int | None = Field(None, ge=1, le=limits.CLUSTERS)
    scale: DeclaredScale | None = Field(
        None, description="`1..5`, `amounts` or `auto`: how to read values, from now on"
    )
