"""Rules as people write them, and those that are in force for a list."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self
from weakref import WeakKeyDictionary

from pydantic import AfterValidator, Field, model_validator

from tastemap import limits
from tastemap.engine.filter_names import is_attribute_filter
from tastemap.engine.options import FilterOptions, Options
from tastemap.engine.posted import Time
from tastemap.engine.recommender import Recommender
from tastemap.errors import InputError
from tastemap.inputs import Id, Label
from tastemap.ranking.filters import Filters
from tastemap.ranking.rules import Action, Effects, Rule
from tastemap.store.rows import RuleRow


def _in_utc(time: datetime) -> datetime:
    if not 1900 <= time.year < 9999:
        raise ValueError("must be from 1900 to 9998")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _filters_of(given: Mapping[str, Any]) -> Filters:
    for name in given.keys() - FilterOptions.model_fields.keys():
        if not is_attribute_filter(name):
            meant = FilterOptions.meant(name, "…") or f"attr.{name}"
            raise ValueError(f"{name} is no filter. Did you mean {meant.removesuffix('=…')}?")
    try:
        filters = FilterOptions.checked(given).filters()
    except InputError as error:
        raise ValueError(str(error)) from None
    named = (*filters.attributes, *filters.excluded_attributes)
    if filters == Filters() or not all(values for _, values in named):
        raise ValueError("an empty filter would take in every item")
    return filters


def _checked_filters(given: dict[str, Any]) -> dict[str, Any]:
    _filters_of(given)
    return given


class RuleChange(Options):
    """What is left out stays as it is, and `null` clears it."""

    name: Label | None = None
    action: Action | None = None
    item_ids: list[Id] | None = Field(
        None, min_length=1, max_length=limits.FILTER_VALUES, fail_fast=True
    )
    filters: Annotated[dict[Label, Any], AfterValidator(_checked_filters)] | None = Field(
        None, description='As on a list, such as {"attr.in_stock": false, "max.price": 20}'
    )
    placement: Label | None = Field(None, description="Left out, it holds on every list")
    position: int | None = Field(
        None, ge=1, le=limits.LIST_LENGTH, description="Of a pin; 1 is first"
    )
    strength: float | None = Field(
        None, gt=0, le=limits.RULE_STRENGTH, description="Of a boost: 1 halves an item's place"
    )
    starts_at: Annotated[Time, AfterValidator(_in_utc)] | None = None
    ends_at: Annotated[Time, AfterValidator(_in_utc)] | None = None

    def applied_to(self, stored: dict[str, Any]) -> dict[str, Any]:
        return NewRule.checked(stored | self.model_dump(exclude_unset=True)).model_dump()


class NewRule(RuleChange):
    """It names its items by `item_ids` or by `filters`."""

    name: Label
    action: Action

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.item_ids is None) == (self.filters is None):
            raise ValueError("a rule needs either item_ids or filters")
        if self.position and self.action != "pin":
            raise ValueError("only a pin has a position")
        if self.strength and self.action not in ("boost", "bury"):
            raise ValueError("only a boost or a burial has a strength")
        if self.action == "pin" and len(self.item_ids or ()) > limits.PINNED_ITEMS:
            raise ValueError(f"a rule pins at most {limits.PINNED_ITEMS} items")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValueError("ends_at must be after starts_at")
        return self

    @property
    def items(self) -> Filters:
        return _items(self.item_ids, self.filters)


class RuleBook:
    """All stored rules. Their effects are kept until the model changes or a date passes."""

    def __init__(self, rules: Sequence[Rule] = ()) -> None:
        self._rules = rules
        self._placements = {rule.placement for rule in self._rules}
        self._dates = sorted({at for r in self._rules for at in (r.starts_at, r.ends_at) if at})
        self._effects = WeakKeyDictionary[Recommender, dict[object, Effects | None]]()

    @classmethod
    def of(cls, rows: Sequence[RuleRow]) -> Self:
        return cls([*map(_rule, rows)])

    def with_trial(self, new: NewRule) -> RuleBook:
        """With one more, which has the id 0 and holds whatever its dates."""
        rule = Rule(0, new.action, new.items, new.placement, new.position, new.strength)
        return RuleBook([*self._rules, rule])

    def follow(self, earlier: Recommender, later: Recommender) -> None:
        """Hands effects on to the same recommender with a later catalogue."""
        self._effects[later] = {
            key: effects and effects.following(later.catalogue, later.popularity)
            for key, effects in list(self._effects.get(earlier, {}).items())
        }

    def in_force(self, recommender: Recommender, placement: str | None) -> Effects | None:
        if not self._rules:
            return None
        now, known = datetime.now(UTC), self._effects.setdefault(recommender, {})
        placement = placement if placement in self._placements else None
        if (key := (placement, bisect(self._dates, now))) not in known:
            rules = [rule for rule in self._rules if rule.holds(placement, now)]
            known[key] = (
                Effects(rules, recommender.catalogue, recommender.popularity) if rules else None
            )
        return known[key]


def _items(item_ids: Sequence[str] | None, filters: Mapping[str, Any] | None) -> Filters:
    return _filters_of(filters) if filters else Filters(candidates=tuple(item_ids or ()))


def _rule(row: RuleRow) -> Rule:
    return Rule(
        row["rule_id"],
        row["action"],
        _items(row["item_ids"], row["filters"]),
        row["placement"],
        row["position"],
        row["strength"],
        row["starts_at"],
        row["ends_at"],
    )
