"""An experiment's plan, and which of its variants a viewer gets."""

import hashlib
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from tastemap import limits
from tastemap.inputs import Label
from tastemap.ranking.lists import ListQuery, Method
from tastemap.store.tracking import Viewer

Metric = Literal["ctr", "cvr", "conversions"]


class ListSettings(BaseModel):
    """For personal lists. What is left out stays as it is."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Method | None = None
    diversity: float | None = Field(None, ge=0, le=1)
    rerank: StrictBool | None = None


class Variant(ListSettings):
    """What is left out follows the active model and the defaults."""

    name: Label
    weight: float = Field(1, ge=0.001, le=1_000, description="Its share of users, in proportion")
    model_id: Annotated[int, Field(ge=1, lt=2**31)] | None = None


class Plan(BaseModel):
    """The first variant is the control."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Label
    placement: Label | None = Field(None, description="Left out, every placement takes part")
    metric: Metric = Field("ctr", description="`conversions` is per shown item")
    variants: list[Variant] = Field(min_length=2, max_length=limits.VARIANTS, fail_fast=True)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len({variant.name for variant in self.variants}) < len(self.variants):
            raise ValueError("each variant needs a name of its own")
        return self


class Assignment(NamedTuple):
    """Who sees a tracked list, and as part of which experiment."""

    viewer: Viewer | None = None
    experiment_id: int = 0
    variant: Variant | None = None


class Experiment:
    """A running one."""

    def __init__(self, experiment_id: int, variants: Sequence[Variant]) -> None:
        self.experiment_id, self.variants = experiment_id, variants
        self._bounds = list(accumulate(variant.weight for variant in variants))
        self._varied = {
            name
            for name in ListSettings.model_fields
            if any(getattr(variant, name) is not None for variant in variants)
        }

    def admits(self, query: ListQuery) -> bool:
        """A request that fixes a setting under test would only blur the difference."""
        return all(getattr(query, name) is None for name in self._varied)

    def variant_for(self, kind: str, id_: str) -> Variant:
        """The same on every worker and every day, and unrelated between experiments."""
        digest = hashlib.sha256(f"{self.experiment_id} {kind} {id_}".encode()).digest()
        share = int.from_bytes(digest[:6]) / 2**48
        return self.variants[bisect(self._bounds, share * self._bounds[-1])]
