"""What a request may say, checked alike for HTTP and Python."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache, cached_property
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
    dict[Label, Annotated[list[AttributeValue], FailFast()]],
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
    def meant(cls, name: str, value: object) -> str | None:
        """The option that an unknown name is nearly that of."""
        names = cls.model_fields.keys() - {name, *PREFIXES.values()}
        return next(iter(get_close_matches(name[:50], list(names), 1, cutoff=0.8)), None)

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


class FilterOptions(PageOptions):
    genre: Many[Label] = _many("Items with any of these genres")
    min_year: Year | None = None
    max_year: Year | None = None
    attributes: AttributeFilters = Field({}, description="As `attr.NAME=value` in a URL")
    exclude_genre: Many[Label] = _many("Items with none of these genres")
    exclude_attributes: AttributeFilters = Field({}, description="As `not.NAME=value` in a URL")
    min: Bounds = Field({}, description="As `min.NAME=value` in a URL: a number or an ISO date")
    max: Bounds = Field({}, description="As `max.NAME=value` in a URL")
    exclude: Many[Id] = _many("Items to leave out")
    candidate: Many[Id] | None = Field(None, description="Repeatable. Rank only these items")
    user_id: Id | None = Field(None, description="Leave out what this user has seen")

    @classmethod
    def meant(cls, name: str, value: object) -> str | None:
        near = super().meant(name, value)
        return near if near and "year" in name.lower() else meant_filter(name, value) or near

    @model_validator(mode="before")
    @classmethod
    def _group_filters(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in given.keys() - cls.model_fields.keys():
            value = (
                given[name][-1] if isinstance(given[name], list) and given[name] else given[name]
            )
            compares = not is_attribute_filter(name) or not {*"<>!"}.isdisjoint(name)
            if compares and (meant := meant_filter(name, value)):
                raise ValueError(f"{name} is no filter. Did you mean {meant}?")
        return with_filters_grouped(given)

    @cached_property
    def query(self) -> ListQuery:
        filters = Filters(
            tuple(self.genre),
            tuple((name, tuple(values)) for name, values in self.attributes.items()),
            self.min_year,
            self.max_year,
            None if self.candidate is None else tuple(self.candidate),
            tuple(self.exclude_genre),
            tuple((name, tuple(values)) for name, values in self.exclude_attributes.items()),
            tuple(Range(n, self.min.get(n), self.max.get(n)) for n in self.min | self.max),
        )
        own = {name: value for name, value in self if name in ListQuery._fields}
        return ListQuery(**own, filters=filters)


class SearchOptions(FilterOptions):
    q: str = Field("", max_length=limits.TITLE_CHARACTERS, description="Words of the title")
    hidden: bool = Field(False, description="List the hidden items instead")


class ListOptions(FilterOptions):
    fields: Annotated[Many[ItemField], BeforeValidator(_split_commas)] = _many("More of each item")
    placement: Label | None = Field(None, description="Where it is shown. The list is then tracked")
    visitor_id: Id | None = Field(None, description="Who sees a tracked list, if not a user")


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
    diversity: float | None = Field(None, ge=0, le=1, description="Spread the list over clusters")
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
