"""Filters on attributes, written `max.price=20`, and the ways in which people nearly write them."""

import re
from collections.abc import Mapping
from typing import Any

PREFIXES = {"attr": "attributes", "min": "min", "max": "max", "not": "exclude_attributes"}
"""Each stands for the option that maps attribute names to values."""

_SIGNS = {
    "min": ">|min|gte?|from|above|over",
    "max": "<|max|lte?|to|below|under",
    "not": "!|not|ne",
}
_AFTER = r"(?:attr\.)?(?P<name>\w+?)(?:(?=[<>!])|__?|\.|\[)(?:{})(?:\]|(?<=[<>!])=?(?P<value>.*))?"
_BEFORE = r"(?:attr\.)?{}(?:_|-|(?=[A-Z]))(?P<name>\w+)(?P<value>)"


def is_attribute_filter(name: str) -> bool:
    prefix, dot, _ = name.partition(".")
    return bool(dot) and prefix in PREFIXES


def meant_filter(name: str, value: object) -> str | None:
    """`max.price=20` for `max_price`, `price[lte]` or `attr.price<20`."""
    for prefix, signs in _SIGNS.items():
        for pattern in (_AFTER.format(signs), _BEFORE.format(prefix)):
            if found := re.fullmatch(pattern, name[:200]):
                attribute = found["name"][0].lower() + found["name"][1:]
                return f"{prefix}.{attribute}={found['value'] or value}"
    return None


def with_filters_grouped(given: Mapping[str, Any]) -> dict[str, Any]:
    """`{"max.price": 20}` becomes `{"max": {"price": 20}}`."""
    groups: dict[str, dict[str, Any]] = {}
    for name in filter(is_attribute_filter, given):
        prefix, _, attribute = name.partition(".")
        values = given[name] if isinstance(given[name], list) else [given[name]]
        own = values[-1] if prefix in ("min", "max") and values else values
        groups.setdefault(PREFIXES[prefix], {})[attribute] = own
    return {name: value for name, value in given.items() if not is_attribute_filter(name)} | groups
