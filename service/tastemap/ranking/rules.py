"""Pins, boosts, burials and blocks, and what they come to for one catalogue at one time."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from tastemap import limits
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.filters import Filters
from tastemap.ranking.inheriting import inheriting
from tastemap.records import Floats, Ints, Mask

Action = Literal["pin", "boost", "bury", "block"]

DEFAULT_BOOST = 1.0
AT_LEAST_ONE_PLACE = 1.01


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
    key: int
    rule: Rule


class Effects:
    """Of the rules in force. For one item a block beats a pin, a pin a burial, and that a boost.

    Boosts and soft burials act on places and not on scores, so they mean the same on every list.
    """

    def __init__(self, rules: Sequence[Rule], catalogue: Catalogue, popularity: Floats) -> None:
        self._rules, self._whole, self._popularity = rules, catalogue, popularity

    def following(self, catalogue: Catalogue, popularity: Floats) -> Effects:
        """In a later catalogue. What its changes leave alone is not worked out again."""

        def hold(*actions: Action) -> bool:
            rules = (rule for rule in self._rules if rule.action in actions)
            return all(catalogue.agrees_with(self._whole, rule.items) for rule in rules)

        fresh = Effects(self._rules, catalogue, popularity)
        if catalogue.id_ranks is self._whole.id_ranks:  # there are no new items
            if hold("boost", "bury"):
                inheriting(fresh, self, "_movers", "buried", "_factor_range")
            if hold("block"):
                inheriting(fresh, self, "_blocked")
            same_order = popularity is self._popularity and catalogue.listed is self._whole.listed
            if same_order and hold("block", "pin"):
                inheriting(fresh, self, "pins", "pinned")
        return fresh

    @property
    def is_ready(self) -> bool:
        """If not, the first list has to go through the catalogue for each rule."""
        return {"_blocked", "pins", "_movers"} <= vars(self).keys()

    @cached_property
    def catalogue(self) -> Catalogue:
        """In which blocked items are not listed."""
        return self._whole if self._blocked is None else self._whole.without(self._blocked)

    @cached_property
    def _blocked(self) -> Mask | None:
        blocked = [self._whole.passing(rule.items) for rule in self._of("block")]
        return reduce(np.logical_or, blocked) if blocked else None

    @cached_property
    def pins(self) -> list[Pin]:
        """By place, and then the older rule first. A filter pins its most popular items."""
        pins = []
        for rule in self._of("pin"):
            if rule.items.candidates is not None:
                keys = self.catalogue.keys(dict.fromkeys(rule.items.candidates))
            else:
                keys = np.flatnonzero(self.catalogue.passing(rule.items, self.catalogue.listed))
                keys = keys[np.argsort(-self._popularity[keys], kind="stable")]
            place, pinned = (rule.position or 1) - 1, keys[: limits.PINNED_ITEMS].tolist()
            pins += [Pin(place, key, rule) for key in pinned]
        return sorted(pins, key=lambda pin: pin.place)

    @cached_property
    def pinned(self) -> Ints:
        return np.array([pin.key for pin in self.pins])

    @cached_property
    def buried(self) -> Mask | None:
        """The items that come after all others."""
        numbers, rules = self._movers
        outright = np.array([False, *(r.action == "bury" and not r.strength for r in rules)])
        return outright[numbers] if outright.any() else None

    def depth(self, page_end: int) -> int:
        """How many of a list's best items may end up before `page_end`."""
        least, most = self._factor_range
        return page_end if least == most else int((page_end * most + 2) / least) + 1

    def moved(self, keys: list[int]) -> tuple[list[int], dict[int, Rule]]:
        """These keys, best first, once boosts and soft burials have moved them; and the movers."""
        numbers, rules = self._movers
        found = zip(keys, numbers.take(keys).tolist(), strict=True)
        if not (movers := {key: rules[number - 1] for key, number in found if number}):
            return keys, movers
        places = {key: float(place) for place, key in enumerate(keys, 1)}
        for key, rule in movers.items():
            factor = _factor(rule)
            places[key] = places[key] * factor + AT_LEAST_ONE_PLACE * ((factor > 1) - (factor < 1))
        return sorted(keys, key=places.__getitem__), movers

    @cached_property
    def _factor_range(self) -> tuple[float, float]:
        factors = [1, *map(_factor, self._movers[1])]
        return min(factors), max(factors)

    @cached_property
    def _movers(self) -> tuple[Ints, list[Rule]]:
        """Per key the number, from 1, of the strongest rule that moves it; and those rules."""
        boosts = sorted(self._of("boost"), key=lambda rule: rule.strength or DEFAULT_BOOST)
        burials = sorted(self._of("bury"), key=lambda rule: rule.strength or np.inf)
        numbers, rules = np.zeros(len(self._whole), np.uint16), [*boosts, *burials]
        for number, rule in enumerate(rules, 1):
            numbers[self._whole.passing(rule.items)] = number
        return numbers, rules

    def _of(self, action: Action) -> list[Rule]:
        return [rule for rule in self._rules if rule.action == action]


def _factor(rule: Rule) -> float:
    """What its items' places are multiplied by."""
    if rule.action == "boost":
        return 1 / (1 + (rule.strength or DEFAULT_BOOST))
    return 1 + (rule.strength or 0)


def with_pins(keys: list[int], pins: Iterable[Pin]) -> tuple[list[int], dict[int, Rule]]:
    """A pin whose place is taken gets the next."""
    rules: dict[int, Rule] = {}
    places, last = [], -1
    for place, key, rule in pins:
        if key not in rules:
            rules[key] = rule
            places.append(last := place if place > last else last + 1)
    joined = [key for key in keys if key not in rules]
    for key, place in zip(rules, places, strict=True):
        joined.insert(place, key)
    return joined, rules
