"""What a list is asked to be, what it is, and how scores become one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tastemap.learning.vectors import contenders
from tastemap.ranking.filters import Filters
from tastemap.records import Floats, Ints

Source = Literal["model", "content", "popular"]
Seen = Literal["exclude", "include", "only"]
Rerank = Callable[[Ints, Floats], Floats]
"""Given the best keys and their scores, best first, says what each is worth: above 0."""

# How many of the best items may change places. Fixed, so that pages agree.
HEAD = 200  # for diversity
RERANKED = 50


class Popularity(NamedTuple):
    """Counted from live ratings, per item key."""

    likings: Floats = np.zeros(0, np.float32)
    people: Ints = np.zeros(0, np.int64)


class ListQuery(NamedTuple):
    limit: int = 10
    offset: int = 0
    filters: Filters = Filters()
    exclude: tuple[str, ...] = ()
    seen: Seen = "exclude"
    diversity: float = 0.0
    explain: bool = False
    probes: int | None = None
    rerank: Rerank | None = None

    @property
    def depth(self) -> int:
        """How many of the best items decide this page."""
        moving = HEAD if self.diversity else RERANKED if self.rerank else 0
        return max(self.offset + self.limit, moving)


@dataclass(slots=True)
class Ranked:
    """One page of a list, best first."""

    keys: Ints
    scores: Floats
    source: Source
    distances: Floats | None = None
    because: list[list[tuple[int, float]]] | None = None  # per item: rated keys and their terms


def best(
    scores: Floats, count: int, id_ranks: Ints, keys: Ints | None = None
) -> tuple[Ints, Floats]:
    """The `count` highest scores and their keys, ties by id. −inf never qualifies.

    Without `keys`, a score's position is its key.
    """
    rows = contenders(scores, count)
    found, scores = rows if keys is None else keys[rows], scores[rows]
    order = np.lexsort((id_ranks[found], -scores))[:count]
    return found[order], scores[order]


def reranked(keys: Ints, scores: Floats, rerank: Rerank, id_ranks: Ints) -> tuple[Ints, Floats]:
    """The first RERANKED items in the reranker's order, within the span of their old scores."""
    head = scores[:RERANKED]
    if len(head) < 2:
        return keys, scores
    worth = rerank(keys[:RERANKED], head)
    floor = _floor(head, RERANKED)
    moved = floor + (head[0] - floor) * worth / worth.max()
    return best(np.append(moved.astype(head.dtype), scores[RERANKED:]), len(keys), id_ranks, keys)


def spread(
    keys: Ints, scores: Floats, diversity: float, cluster_ids: Ints, id_ranks: Ints
) -> tuple[Ints, Floats]:
    """Each of the first HEAD items gives way by how many better ones its cluster already has."""
    head, clusters = scores[:HEAD], cluster_ids[keys[:HEAD]]
    if len(head) < 2:
        return keys, scores
    order = np.argsort(clusters, kind="stable")
    repeats = np.empty_like(head)
    repeats[order] = np.arange(len(head)) - np.searchsorted(clusters[order], clusters[order])
    floor = _floor(head, HEAD)
    moved = floor + (head - floor) / (1 + repeats * diversity / (1.001 - diversity))
    return best(np.append(moved, scores[HEAD:]), len(keys), id_ranks, keys)


def _floor(head: Floats, size: int) -> float:
    """The lowest score that a moved item may get: never below an item that follows the head."""
    return float(head[-1] if len(head) == size else head[-1] - (head[0] - head[-1]) / len(head))
