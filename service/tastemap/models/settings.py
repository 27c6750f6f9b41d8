"""What a fit is told, as opposed to what it learns."""

from dataclasses import dataclass, replace
from typing import Any, Self

from tastemap.models import RecipeName
from tastemap.models.scale import Scale


@dataclass(frozen=True)
class Settings:
    """None leaves a size to the fit, which also shrinks any size that the data cannot fill.

    The numbers are relative to the data's own size, so they stay good as it grows.
    """

    recipe: RecipeName = "auto"
    dimensions: int | None = None
    clusters: int | None = None
    probes: int | None = None
    seed: int = 0
    scale: Scale | None = None  # None has the fit read it off the ratings

    ridge: float = 2.5  # the penalty on item weights, in ratings of an average user
    mix: float = 0.8  # the weight of the low-rank term beside the item weights
    detail: float = 0.7  # the rank at which that term fades, as a share of what the data supports
    prior: float = 0.0  # the weight of plain popularity, which helps where histories say little
    target_power: float = -0.1  # an item's score is scaled by its count to this power
    source_power: float = 0.0  # an item's weight in a history is scaled by its count to this power

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), scale=Scale(**stored["scale"]))
