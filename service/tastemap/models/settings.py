"""What a fit is told, as opposed to what it learns."""

from dataclasses import dataclass, replace
from typing import Any, Self

from tastemap.models import RecipeName
from tastemap.models.scale import Scale


@dataclass(frozen=True)
class Settings:
    """None leaves a size to the fit, which also shrinks any size that the data cannot fill."""

    recipe: RecipeName = "auto"
    dimensions: int | None = None
    clusters: int | None = None
    probes: int | None = None
    seed: int = 0
    scale: Scale | None = None  # None has the fit read it off the ratings

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), scale=Scale(**stored["scale"]))
