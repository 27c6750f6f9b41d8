"""What a request may say, checked alike for HTTP and Python."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    StringConstraints,
    ValidationError,
)

from tastemap import limits
from tastemap.errors import InputError
from tastemap.inputs import DeclaredScale, Id, Label, Year, describe_faults
from tastemap.models import RecipeName
from tastemap.ranking.filters import Filters
from tastemap.ranking.lists import ListQuery, Method, Seen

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


AttributeValue = Annotated[str, StringConstraints(max_length=limits.ATTRIBUTE_CHARACTERS)]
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
