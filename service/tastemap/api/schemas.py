"""The shapes of responses. Hot routes serialise by hand, and tests hold them to these."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, with_config

from tastemap.ranking.lists import Source
from tastemap.ranking.rules import Action
from tastemap.store import rows

TOY_STORY = {"item_id": "1", "title": "Toy Story (1995)"}
FINDING_NEMO = {"item_id": "4", "title": "Finding Nemo (2003)"}


def example(**values: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [values]})


class ItemName(BaseModel):
    item_id: str
    title: str | None


class ItemDetails(ItemName):
    model_config = example(
        **TOY_STORY,
        genres=["Animation", "Comedy"],
        year=1995,
        description=None,
        attributes={"studio": "Pixar"},
        hidden=False,
        cluster_id=3,
    )

    genres: list[str]
    year: int | None
    description: str | None
    attributes: dict[str, Any]
    hidden: bool
    cluster_id: int | None


class ItemPage(BaseModel):
    items: list[ItemDetails]
    total: int


class Reason(ItemName):
    weight: float


class ListedItem(ItemName):
    """Also holds whatever `fields` asked for."""

    model_config = ConfigDict(extra="allow")

    score: float
    distance: float | None = None
    because: list[Reason] | None = None
    rule: Action | None = Field(None, description="If a rule moved it")
    rule_id: int | None = None


class ItemList(BaseModel):
    model_config = example(
        model_id=7, source="model", list_id=None, items=[FINDING_NEMO | {"score": 0.83}]
    )

    model_id: int | None
    source: Source
    list_id: str | None
    variant: str | None = Field(None, description="Of a tracked list, in an experiment")
    reranked: bool = Field(False, description="Of a tracked list")
    because: ItemName | None = Field(None, description="Of a `because` shelf: what it is like")
    items: list[ListedItem]


class Shelves(BaseModel):
    shelves: list[ItemList]


@with_config(
    example(
        rule_id=1,
        name="Sold out",
        action="block",
        filters={"attr.in_stock": False},
        **dict.fromkeys(["item_ids", "placement", "position", "strength", "starts_at", "ends_at"]),
    )
)
class Rule(rows.RuleRow):
    pass


class Rules(BaseModel):
    rules: list[Rule]


class Token(BaseModel):
    model_config = example(token="eyJhbGciOi…", expires_at="2026-05-01T21:15:00Z")

    token: str
    expires_at: datetime


class Merged(BaseModel):
    """How many were handed over."""

    model_config = example(interactions=3, lists=1)

    interactions: int
    lists: int


class PersonalData(BaseModel):
    """Also `replaced_ratings`, `removed_ratings`, `user_vectors`, `orders` and `experiments`."""

    model_config = example(user_id="ann", ratings=[], interactions=[], lists=[], clicks=[]) | {
        "extra": "allow"
    }

    user_id: str
    ratings: list[dict[str, Any]]
    interactions: list[dict[str, Any]]
    lists: list[dict[str, Any]]
    clicks: list[dict[str, Any]]


@with_config(example(**TOY_STORY, rating=4.5, rated_at="2026-05-01T20:15:00Z"))
class StoredRating(rows.StoredRating):
    pass


class RatingPage(BaseModel):
    items: list[StoredRating]
    total: int


@with_config(
    example(
        **FINDING_NEMO,
        type="purchase",
        quantity=1,
        order_id="1001",
        value=9.99,
        occurred_at="2026-05-01T20:15:00Z",
        event_id=None,
    )
)
class StoredInteraction(rows.StoredInteraction):
    pass


class InteractionPage(BaseModel):
    items: list[StoredInteraction]
    total: int


class SimilarUser(BaseModel):
    model_config = example(user_id="simulated-42", score=0.91)

    user_id: str
    score: float


class SimilarUsers(BaseModel):
    users: list[SimilarUser]


class Prediction(ItemName):
    model_config = example(**TOY_STORY, predicted_rating=4.3)

    predicted_rating: float


class Predictions(BaseModel):
    """For a user with no ratings, these are everyone's levels: `personal` is false."""

    model_id: int
    source: Source
    personal: bool
    items: list[Prediction]


class Cluster(BaseModel):
    model_config = example(
        cluster_id=3, name="Animation · 1990s", size=24, genres=["Animation"], items=[TOY_STORY]
    )

    cluster_id: int
    name: str = Field(description="What sets it apart. No two of a model's clusters share one")
    size: int
    genres: list[str]
    items: list[ItemName]


class Clusters(BaseModel):
    model_id: int | None
    clusters: list[Cluster]


@with_config(
    example(
        model_id=7,
        created_at="2026-05-01T20:00:04Z",
        active=True,
        pinned=False,
        held_back=None,
        recipe="auto",
        dimensions=64,
        clusters=41,
        probes=5,
        explained_variance=0.41,
        scores={"recall": 0.36, "ndcg": 0.43, "popular_recall": 0.17, "popular_ndcg": 0.21},
        users=943,
        items=1682,
        ratings=100_000,
        scale="Values are read as ratings from 1 to 5: one below 2.6 counts against its item, "
        "and one above that for it.",
        settings={"recipe": "auto"},
    )
)
class ModelSummary(rows.ModelSummary):
    """`scale` says in words how the values were read."""


class Models(BaseModel):
    models: list[ModelSummary]


@with_config(
    example(
        training_id=12,
        state="running",
        trigger="request",
        stage="Reading ratings",
        progress=0.1,
        model_id=None,
        error=None,
        queued_at="2026-05-01T20:00:00Z",
        started_at="2026-05-01T20:00:01Z",
        finished_at=None,
        scheduler_alive=True,
        message=None,
    )
)
class Training(rows.TrainingSummary):
    scheduler_alive: bool
    message: str | None


class Trainings(BaseModel):
    trainings: list[Training]
    scheduler_alive: bool
    next_run_at: datetime | None


class RatingsWritten(BaseModel):
    model_config = example(received=2, changed=2, new_users=1, new_items=0)

    received: int
    changed: int
    new_users: int
    new_items: int


class InteractionsWritten(BaseModel):
    """`added` leaves out what was stored already. `conversions` were credited to a click."""

    model_config = example(received=2, added=2, new_users=1, new_items=0, conversions=0)

    received: int
    added: int
    new_users: int
    new_items: int
    conversions: int


class ItemsWritten(BaseModel):
    model_config = example(received=2, created=1, changed=1)

    received: int
    created: int
    changed: int


class Health(BaseModel):
    model_config = example(status="ok", model_id=7)

    status: Literal["ok"]
    model_id: int | None
