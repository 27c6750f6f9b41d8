"""What users send, as every layer sees it: ids, items and ratings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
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
from typing_extensions import TypedDict

from tastemap import limits

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

Progress = Callable[[str, float], None]
"""Told the name of the current stage and the share of the whole job that is done."""

NO_TIME = np.iinfo(np.int64).min  # in an array of microseconds: undated, older than any date
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def no_progress(stage: str, share: float) -> None:
    """For callers with nobody watching."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for one step that spans `start` to `end` of the whole."""
    return lambda stage, share: progress(stage, start + share * (end - start))


def to_microseconds(moment: datetime) -> int:
    """Since 1970; a time with no zone is UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return EPOCH + microseconds * MICROSECOND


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
        Scalar | Annotated[list[Scalar], Field(max_length=limits.VALUES_PER_ATTRIBUTE)] | None,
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


@dataclass(frozen=True, slots=True)
class Item:
    """A stored item. `key` is its number in the ratings table and its row in every array."""

    key: int
    item_id: str
    title: str | None = None
    genres: Sequence[str] = ()
    year: int | None = None
    description: str | None = None
    attributes: dict[str, Any] | None = None
    hidden: bool = False
    deleted: bool = False
    revision: int = 0  # the catalogue's version when it last changed


class History(NamedTuple):
    """One person's ratings: item keys, none twice, and values (NaN for "watched or bought")."""

    items: Ints
    values: Floats


NO_HISTORY = History(np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Ratings:
    """Ratings as parallel arrays, one row per user and item, each user's rows together.

    `values` is NaN for "watched or bought"; `times` is microseconds since 1970, or NO_TIME.
    """

    users: Ints
    items: Ints
    values: Floats
    times: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Mask | Ints | slice) -> "Ratings":
        return Ratings(self.users[rows], self.items[rows], self.values[rows], self.times[rows])

    @classmethod
    def joined(cls, blocks: Iterable["Ratings"]) -> "Ratings":
        nothing = cls(
            NO_HISTORY.items, NO_HISTORY.items, np.empty(0, np.float32), np.empty(0, np.int64)
        )
        columns = zip(*(vars(block).values() for block in [nothing, *blocks]), strict=True)
        return cls(*map(np.concatenate, columns))

    def pairs(self) -> NDArray[np.int64]:
        """Each row's user and item as one number, which sorts by user, then item."""
        return self.users.astype(np.int64) << 32 | self.items

    def without_repeats(self) -> "Ratings":
        """Sorted, one row per pair: a value beats none, then the latest time, then the last row."""
        pairs = self.pairs()
        order = np.lexsort((self.times, ~np.isnan(self.values), pairs))
        return self[order[np.diff(pairs[order], append=-1) != 0]]

    def histories(self) -> Iterator[tuple[int, History]]:
        starts = np.flatnonzero(np.diff(self.users, prepend=-1)).tolist()
        for start, end in zip(starts, [*starts[1:], len(self)], strict=False):
            yield int(self.users[start]), History(self.items[start:end], self.values[start:end])


class RatingSource(Protocol):
    """Checked ratings on their way in. `users` and `items` of a batch index the two id lists.

    The lists are distinct and sorted by code point, and the rows are sorted by user, then item,
    so that every writer takes its locks in the same order.
    """

    @property
    def user_ids(self) -> Sequence[str]: ...

    @property
    def item_ids(self) -> Sequence[str]: ...

    def __len__(self) -> int: ...

    def batches(self) -> Iterator[Ratings]: ...
