"""What a user may say about a file, and what Tastemap says back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]
Shape = Literal["rows", "grid", "baskets"]

PREVIEW_ROWS = 5
PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class ReadOptions:
    """Each settles one ambiguity; None leaves it to be read from the file."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a name, a position or "none"
    delimiter: str | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    header: bool | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False
    shape: Shape | None = None
    type: str | None = None  # of the interactions that name none


NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Reading:
    """How one file was understood. `rows` counts its good rows, repeats included."""

    name: str
    rows: int
    skipped: int
    facts: dict[str, str]
    problems: list[str]
    preview: list[dict[str, Any]]
    notes: list[str]  # what was assumed, merged or left out, and why; shown after every import
