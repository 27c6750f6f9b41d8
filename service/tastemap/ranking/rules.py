"""Pins, boosts, burials and blocks, and what they come to for one catalogue at one time."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tastemap import limits
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.filters import Filters
from tastemap.records import Floats, Ints, Mask

Action = Literal["pin", "boost", "bury", "block"]

DEFAULT_BOOST = 1.0


class Rule(NamedTuple):
    rule_id: int
    action: Action
    items: Filters  # named ones are its `candidates`
    placement: str | None = None
    position: int | None = None
    strength: float | None = None
    starts_at: datetime | None = None
    ends_at: datetime | None = None

    def holds(self, placement: str | None, now: datetime) -> bool:
        has_begun = not self.starts_at or self.starts_at <= now
        is_over = bool(self.ends_at and self.ends_at <= now)
        return has_begun and not is_over and self.placement in (None, placement)


class Pin(NamedTuple):
    place: int  # from 0
    keys: Ints
    rule: Rule


class Effects:
    """Of the rules in force. For one item a block beats a pin, a pin a burial, and that a boost.

    Boosts and soft burials act on places and not on scores, so they mean the same on every list.
    """

    def __init__(self, rules: Sequence[Rule], catalogue: Catalogue, popularity: Floats) -> None:
        self._rules, self._whole, self._popularity = rules, catalogue, popularity

    @property
    def is_ready(self) -> bool:
        """If not, the first list has to go through the catalogue for each rule."""
        return {"catalogue", "pins", "_movers"} <= vars(self).keys()

    @cached_property
    def catalogue(self) -> Catalogue:
        """In which blocked items are not listed."""
        blocked = [self._whole.passing(rule.items) for rule in self._of("block")]
        return self._whole.without(np.logical_or.reduce(blocked)) if blocked else self._whole

    @cached_property
    def pins(self) -> list[Pin]:
        """By place, and then the older rule first. A filter pins its most popular items."""
        pins = []
        for rule in self._of("pin"):
            if rule.items.candidates is not None:
                keys = self.catalogue.keys(dict.fromkeys(rule.items.candidates))
            else:
                keys = np.flatnonzero(self.catalogue.passing(rule.items) & self.catalogue.listed)
                keys = keys[np.argsort(-self._popularity[keys], kind="stable")]
            pins.append(Pin((rule.position or 1) - 1, keys[: limits.PINNED_ITEMS], rule))
        return sorted(pins, key=lambda pin: pin.place)

    @cached_property
    def pinned(self) -> Ints:
        return np.concatenate([pin.keys for pin in self.pins])

    @cached_property
    def buried(self) -> Mask | None:
        """The items that come after all others."""
        numbers, rules, _ = self._movers
        outright = np.array([rule and _is_outright(rule) for rule in rules], bool)
        return outright[numbers] if outright.any() else None

    def depth(self, page_end: int) -> int:
        """How many of a list's best items may end up before `page_end`."""
        factors = self._movers[2]
        reach = (page_end * factors.max() + 2) / factors.min() if len(factors) > 1 else page_end
        return int(reach) + 1  # a pin takes a place for each that it frees

    def moved(self, keys: Ints) -> Ints:
        """The order of these keys, best first, once boosts and soft burials have moved them."""
        numbers, _, factors = self._movers
        own = factors[numbers[keys]]
        return np.argsort(
            np.arange(1, len(keys) + 1) * own + np.sign(own - 1) * 1.01, kind="stable"
        )

    def movers_of(self, keys: Ints) -> dict[int, Rule]:
        numbers, rules, _ = self._movers
        found = zip(keys.tolist(), numbers[keys].tolist(), strict=True)
        return {key: rule for key, number in found if (rule := rules[number])}

    @cached_property
    def _movers(self) -> tuple[Ints, list[Rule | None], Floats]:
        """Per key the number of the strongest rule that moves it; those rules; their factors."""
        boosts = sorted(self._of("boost"), key=lambda rule: rule.strength or DEFAULT_BOOST)
        burials = sorted(self._of("bury"), key=lambda rule: rule.strength or np.inf)
        numbers, rules = np.zeros(len(self._whole), np.uint16), [*boosts, *burials]
        for number, rule in enumerate(rules, 1):
            numbers[self._whole.passing(rule.items)] = number
        return numbers, [None, *rules], np.array([1, *map(_factor, rules)], float)

    def _of(self, action: Action) -> list[Rule]:
        return [rule for rule in self._rules if rule.action == action]


def _is_outright(rule: Rule) -> bool:
    return rule.action == "bury" and not rule.strength


def _factor(rule: Rule) -> float:
    """What its items' places are multiplied by."""
    if rule.action == "boost":
        return 1 / (1 + (rule.strength or DEFAULT_BOOST))
    return 1 + (rule.strength or 0)


def with_pins(keys: Ints, pins: Sequence[Pin], allowed: Mask) -> tuple[Ints, dict[int, Rule]]:
    """`allowed` has an entry for each of the pins' keys. A place that is taken yields the next."""
    rules: dict[int, Rule] = {}
    places, may_show = [-1], iter(allowed.tolist())
    for pin in pins:
        for key in pin.keys.tolist():
            if next(may_show) and key not in rules:
                rules[key] = pin.rule
                places.append(max(pin.place, places[-1] + 1))
    joined = [key for key in keys.tolist() if key not in rules]
    for key, place in zip(rules, places[1:], strict=True):
        joined.insert(place, key)
    return np.array(joined, np.intp), rules
