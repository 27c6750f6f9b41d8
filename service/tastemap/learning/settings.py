"""What a fit is told, as opposed to what it learns."""

from dataclasses import dataclass
from typing import Literal

Recipe = Literal["auto", "classic"]


@dataclass(frozen=True)
class Settings:
    """None leaves a size to the fit, which also shrinks any size that the data cannot fill."""

    recipe: Recipe = "auto"
    dimensions: int | None = None
    clusters: int | None = None
    probes: int | None = None
    seed: int = 0
