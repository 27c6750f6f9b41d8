"""What an id, a rating's value and an item may be, whether they come over HTTP or in a file."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from pydantic import (
    AfterValidator,
    AllowInfNan,
    ConfigDict,
    Field,
    GetPydanticSchema,
    Strict,
    StrictBool,
    StrictInt,
    StringConstraints,
    WithJsonSchema,
    with_config,
)
from pydantic_core import core_schema

from tastemap import limits
from tastemap.errors import needs_api_key

FAULTS_SHOWN = 5


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot contain a NUL character")
    return text


def _id_schema(*_: object) -> core_schema.CoreSchema:
    # Built from core parts so that a batch of ids is checked without calling back into Python.
    text = core_schema.str_schema(
        strict=True,
        max_length=limits.ID_CHARACTERS,
        pattern=r"^(?:\.{0,2}[^.\x00]|\.\.\.)[^\x00]*$",
    )
    number = core_schema.chain_schema(
        [
            core_schema.int_schema(strict=True),
            core_schema.str_schema(coerce_numbers_to_str=True, max_length=limits.ID_CHARACTERS),
        ]
    )
    return core_schema.union_schema(
        [text, number],
        mode="left_to_right",
        custom_error_type="id",
        custom_error_message=f"an id is a whole number or text of 1 to {limits.ID_CHARACTERS} "
        "characters with no NUL, and not '.' or '..'",
    )


def parse_scale(text: str) -> tuple[float, float] | None:
    """The ends of a scale declared as `LOW..HIGH`; None for `auto` and `amounts`."""
    if text in ("auto", "amounts"):
        return None
    number = r"(-?\d{1,9}(?:\.\d{1,9})?)"
    if (ends := re.fullmatch(rf"{number}\.\.{number}", text)) and float(ends[1]) < float(ends[2]):
        return float(ends[1]), float(ends[2])
    raise ValueError("a scale is auto, amounts, or a range of ratings such as 1..5 or -10..10")


def _checked_scale(text: str) -> str:
    parse_scale(text)
    return text


DeclaredScale = Annotated[str, AfterValidator(_checked_scale)]
NO_NUL = AfterValidator(_without_nul)
Id = Annotated[
    str,
    GetPydanticSchema(_id_schema),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string", "minLength": 1, "maxLength": limits.ID_CHARACTERS},
                {"type": "integer"},
            ]
        }
    ),
]
Label = Annotated[str, StringConstraints(min_length=1, max_length=limits.LABEL_CHARACTERS), NO_NUL]
Title = Annotated[str, StringConstraints(max_length=limits.TITLE_CHARACTERS), NO_NUL]
Description = Annotated[str, StringConstraints(max_length=limits.DESCRIPTION_CHARACTERS), NO_NUL]
Year = Annotated[int, Field(ge=-9999, le=9999)]
RatingValue = Annotated[
    float, Field(ge=-limits.RATING_MAGNITUDE, le=limits.RATING_MAGNITUDE, allow_inf_nan=False)
]
Scalar = (
    Annotated[str, StringConstraints(max_length=limits.ATTRIBUTE_CHARACTERS), NO_NUL]
    | StrictBool
    | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)]
    | Annotated[float, Strict(), AllowInfNan(False)]
)
Attributes = Annotated[
    dict[
        Label,
        Scalar
        | Annotated[list[Scalar], Field(max_length=limits.VALUES_PER_ATTRIBUTE, fail_fast=True)]
        | None,
    ],
    Field(max_length=limits.ATTRIBUTES_PER_ITEM),
]


@with_config(ConfigDict(extra="forbid"))
class ItemFields(TypedDict, total=False):
    """An omitted field stays as it is and `null` clears it. So does each attribute."""

    title: Title | None
    genres: Annotated[list[Label], Field(max_length=limits.GENRES_PER_ITEM)] | None
    year: Year | None
    description: Description | None
    attributes: Attributes | None
    hidden: bool | None


@with_config(ConfigDict(extra="forbid"))
class ItemChange(ItemFields):
    item_id: Id


def require_unguessable(visitor_id: str) -> None:
    """For the read key: whoever knows the id can see and shape that visitor's lists."""
    if len(visitor_id) < limits.PUBLIC_VISITOR_CHARACTERS:
        raise needs_api_key(
            f"A `visitor_id` of under {limits.PUBLIC_VISITOR_CHARACTERS} characters"
        )


def describe_faults(faults: Sequence[Mapping[str, Any]], *origin: str) -> str:
    """Names each field, and never repeats its value, which could be huge or not even JSON."""
    lines = []
    for fault in faults[:FAULTS_SHOWN]:
        steps = (
            f"[{s}]" if isinstance(s, int) else f".{s[:100]}" for s in (*origin, *fault["loc"])
        )
        place, message = "".join(steps).lstrip("."), fault["msg"].removeprefix("Value error, ")
        if isinstance(fault.get("input"), bytes):
            message = "send JSON, with the header Content-Type: application/json"
        lines.append(f"{place}: {message}" if place else message)
    more = f" (and {len(faults) - FAULTS_SHOWN} more)" if len(faults) > FAULTS_SHOWN else ""
    return "; ".join(lines).encode(errors="replace").decode() + more
