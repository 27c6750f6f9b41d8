"""What a list is asked to be, what it is, and how scores become one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tastemap.models import search_kernels
from tastemap.models.scorer import Seen, Taste
from tastemap.ranking.filters import Filters
from tastemap.ranking.rules import Rule
from tastemap.records import NO_HISTORY, Floats, Ints, Mask

Source = Literal["model", "content", "popular", "orders", "sittings", "similar", "search", "newest"]
Method = Literal["auto", "neighbours"]
Rerank = Callable[[Ints, Floats], Floats]
"""Given the best keys and their scores, best first, says what each is worth: above 0."""

# How many of the best items may change places. Fixed, so that pages agree.
DIVERSIFIED = 200
RERANKED = 50
CHART_TOP = 500


@dataclass(frozen=True, eq=False)
class Popularity:
    """Counted from live ratings, per item key."""

    preferences: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    people: Ints = field(default_factory=lambda: np.zeros(0, np.int64))


class ListQuery(NamedTuple):
    """How a list is to be. `engine.options` describes the fields; None follows the defaults."""

    limit: int = 10
    offset: int = 0
    filters: Filters = Filters()
    exclude: Sequence[str] = ()
    user_id: str | None = None
    fields: Sequence[str] = ()
    placement: str | None = None
    visitor_id: str | None = None
    probes: int | None = None
    days: int = 7
    seen: Seen = "exclude"
    explain: bool = False
    method: Method | None = None
    diversity: float | None = None
    rerank: bool | None = None


@dataclass(slots=True)
class Ranked:
    """Items with their scores: a list in the making, and at last one page of it, best first."""

    keys: Ints
    scores: Floats
    source: Source
    seen: Ints | None = None  # what the list's people have rated
    bases: Sequence[tuple[Source, Taste]] = ()  # per person, the rows behind the scores
    filtered: bool = False  # the source has applied the filters itself
    like: int = 0  # of similar items, the key of the item that they are like
    barred: Ints = field(default_factory=lambda: NO_HISTORY.items)  # what no rule may add to it
    only: Mask | None = None  # per key, all that a rule may add: the matches of a search
    buried: Ints | None = None  # set aside, for where the others run out
    moved_by: dict[int, Rule] = field(default_factory=dict)  # by key
    seed: int = 0  # of "because you watched", that item's key
    model_order: tuple[Ints, Floats] | None = None  # the best, before any stage moved them
    reranked: bool = False
    distances: Floats | None = None
    because: list[list[tuple[int, float]]] | None = None  # per item: rated keys and their terms


def best(scores: Floats, count: int, id_ranks: Ints, keys: Ints) -> tuple[Ints, Floats]:
    """The `count` highest scores and their keys, ties by id. −inf never qualifies."""
    rows = search_kernels.best_rows(scores, count, id_ranks, np.asarray(keys, np.int32))
    return keys[rows], scores[rows]


class Chart:
    """Scores per key that are the same for everyone, with their top kept in order."""

    def __init__(self, scores: Floats, id_ranks: Ints) -> None:
        self.scores, self._id_ranks = scores, id_ranks

    @cached_property
    def top(self) -> tuple[Ints, Floats]:
        return best(self.scores, CHART_TOP, self._id_ranks, np.arange(len(self.scores)))


def reranked(keys: Ints, scores: Floats, rerank: Rerank, id_ranks: Ints) -> tuple[Ints, Floats]:
    """The first RERANKED items in the reranker's order, within the span of their old scores."""
    head = scores[:RERANKED]
    worth = rerank(keys[:RERANKED], head)
    floor = _floor(head, RERANKED)
    moved = floor + (head[0] - floor) * worth / worth.max()
    return best(np.append(moved.astype(head.dtype), scores[RERANKED:]), len(keys), id_ranks, keys)


def diversified(
    keys: Ints, scores: Floats, diversity: float, cluster_ids: Ints, id_ranks: Ints
) -> tuple[Ints, Floats]:
    """Each of the first DIVERSIFIED items loses score for each better one from its cluster."""
    head, clusters = scores[:DIVERSIFIED], cluster_ids[keys[:DIVERSIFIED]]
    order = np.argsort(clusters, kind="stable")
    repeats = np.empty_like(head)
    repeats[order] = np.arange(len(head)) - np.searchsorted(clusters[order], clusters[order])
    floor = _floor(head, DIVERSIFIED)
    moved = floor + (head - floor) / (1 + repeats * diversity / (1.001 - diversity))
    return best(np.append(moved, scores[DIVERSIFIED:]), len(keys), id_ranks, keys)


def _floor(head: Floats, size: int) -> float:
    """The lowest score that a moved item may get: never below an item that follows the head."""
    return float(head[-1] if len(head) == size else head[-1] - (head[0] - head[-1]) / len(head))
