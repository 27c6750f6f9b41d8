"""The one way between a model's dataclasses and the named arrays that are stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args

import numpy as np

# As a field's metadata. By default, a nested part's arrays are named `field.array`.
UNPREFIXED = {"prefix": ""}
NOT_STORED = {"stored": False}

NamedArrays = Iterable[tuple[str, np.ndarray]]
Share = Callable[[str, Callable[[], NamedArrays]], Mapping[str, np.ndarray]]
"""Given a name for some arrays and a way to make them, gives them. They may exist already."""


def unshared(name: str, make: Callable[[], NamedArrays]) -> Mapping[str, np.ndarray]:
    return dict(make())


def to_arrays(part: object, prefix: str = "") -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, _, inner_prefix in _stored_fields(type(part), prefix):
        if is_dataclass(value := getattr(part, name)):
            arrays |= to_arrays(value, inner_prefix)
        elif value is not None:
            arrays[prefix + name] = np.atleast_1d(value)
    return arrays


def from_arrays[Part](kind: type[Part], arrays: Mapping[str, Any], prefix: str = "") -> Part:
    """`arrays` also supplies those fields that are not stored and have no default."""
    values = {
        name: arrays[prefix + name] for name in kind.__annotations__ if prefix + name in arrays
    }
    for name, annotation, inner_prefix in _stored_fields(kind, prefix):
        nested: Any = next(filter(is_dataclass, get_args(annotation) or [annotation]), None)
        if nested and any(stored.startswith(inner_prefix) for stored in arrays):
            values[name] = from_arrays(nested, arrays, inner_prefix)
        elif annotation is int:
            values[name] = int(values[name][0])
    return kind(**values)


def _stored_fields(kind: Any, prefix: str) -> Iterator[tuple[str, Any, str]]:
    for field in fields(kind):
        if field.metadata.get("stored", True):
            yield field.name, field.type, prefix + field.metadata.get("prefix", f"{field.name}.")
