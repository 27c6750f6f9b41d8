"""A page of shelves, as it is asked for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tastemap import limits
from tastemap.engine import options
from tastemap.engine.posted import SessionInteraction, VisitorRating
from tastemap.engine.requests import ListRequest
from tastemap.inputs import Id

Seen = Annotated[
    Literal["exclude", "include"], Field(description="What to do with what the person has seen")
]


class RecommendationsShelf(options.PersonalOptions):
    kind: Literal["recommendations"]


class BecauseShelf(options.SimilarOptions):
    """Like what they last liked, bought or looked at. A second such shelf goes one further back."""

    kind: Literal["because"]
    item_id: Id | None = Field(None, description="If that is not to be left to their history")
    seen: Seen = "exclude"


class SimilarShelf(options.SimilarOptions):
    kind: Literal["similar"]
    item_id: Id
    seen: Seen = "exclude"


class TogetherShelf(options.TogetherOptions):
    kind: Literal["together"]
    seen: Seen = "exclude"


class TrendingShelf(options.TrendingOptions):
    kind: Literal["trending"]
    seen: Seen = "exclude"


class PopularShelf(options.ListOptions):
    kind: Literal["popular"]
    seen: Seen = "exclude"


class NewestShelf(options.ListOptions):
    kind: Literal["newest"]
    seen: Seen = "exclude"


Shelf = Annotated[
    RecommendationsShelf
    | BecauseShelf
    | SimilarShelf
    | TogetherShelf
    | TrendingShelf
    | PopularShelf
    | NewestShelf,
    Field(discriminator="kind"),
]


class Page(options.Options):
    """For a user, a visitor, a posted session or no one. No shelf repeats an item from above."""

    user_id: Id | None = None
    visitor_id: Id | None = None
    ratings: list[VisitorRating] = Field([], max_length=limits.BATCH_ROWS, fail_fast=True)
    interactions: list[SessionInteraction] = Field(
        [], max_length=limits.BATCH_ROWS, fail_fast=True, description="Oldest first"
    )
    shelves: list[Shelf] = Field(min_length=1, max_length=limits.SHELVES, fail_fast=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.user_id and (self.ratings or self.interactions):
            raise ValueError("a page is for a user_id or for posted rows, not both")
        for shelf in self.shelves:
            if shelf.user_id or shelf.visitor_id:
                raise ValueError("user_id and visitor_id belong beside `shelves`, not in a shelf")
            if shelf.offset + shelf.limit > limits.SHELF_DEPTH:
                raise ValueError(
                    f"a shelf's offset and limit add up to {limits.SHELF_DEPTH} at most"
                )
        return self

    def requests(self) -> list[ListRequest]:
        return [*map(self._request, self.shelves)]

    def _request(self, shelf: Shelf) -> ListRequest:
        user_id, ratings, interactions = self.user_id, self.ratings, self.interactions
        is_personal = shelf.kind == "recommendations"
        return ListRequest(
            "personal" if shelf.kind == "recommendations" else shelf.kind,
            shelf.query._replace(
                visitor_id=self.visitor_id, user_id=None if is_personal else user_id
            ),
            item_id=(shelf.item_id or "") if shelf.kind in ("because", "similar") else "",
            basket=shelf.item_id if shelf.kind == "together" else (),
            user_ids=[user_id] if user_id and is_personal else (),
            ratings=ratings,
            interactions=interactions,
            for_visitor=bool(self.visitor_id and not (user_id or ratings or interactions)),
        )
