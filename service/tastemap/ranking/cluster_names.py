"""Names each cluster by what sets it apart from the others: genres, decades, words, or a title."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tastemap.records import Item

NAMING_ITEMS = 40  # of a cluster's most popular; the first ones count most
LEAST_SHARE = {"genre": 0.35, "decade": 0.5, "word": 0.15}  # of a cluster, for a trait to name it
LEAST_LIFT = 1.4  # over the trait's share of all clusters
WORD_ITEMS = 3  # a word must be in so many titles
TITLE_CHARACTERS = 32

_WORD = re.compile(r"[^\W\d_]{3,24}(?:['’]s)?")
_ASIDE = re.compile(r"(?<=.)\s*\([^()]*\)")  # a year, or a title in another language
_FILLERS = frozenset({"the", "and", "for", "with", "from", "part", "iii", "episode", "set", "pack"})


class Trait(NamedTuple):
    kind: str
    text: str


def name_clusters(clusters: Sequence[Sequence[Item]]) -> list[str]:
    """No two alike. Each cluster is given as its items, the most popular first."""
    shares = [_shares(items[:NAMING_ITEMS]) for items in clusters]
    overall = defaultdict[Trait, float](float)
    for each in shares:
        for trait, share in each.items():
            overall[trait] += share / len(shares)
    names = [" · ".join(_telling(each, overall)) for each in shares]
    for number in _unclear(names):
        lead = [_short_title(item) for item in clusters[number][:1]]
        names[number] = " · ".join(filter(None, [names[number], *(f"like {t}" for t in lead)]))
    for number in _unclear(names):
        names[number] = f"{names[number] or 'Cluster'} #{number}"
    return [name[0].upper() + name[1:] if name.startswith("like ") else name for name in names]


def _unclear(names: Sequence[str]) -> list[int]:
    uses = Counter(name.casefold() for name in names)
    return [number for number, name in enumerate(names) if not name or uses[name.casefold()] > 1]


def _shares(items: Sequence[Item]) -> dict[Trait, float]:
    weights = [1 / (place + 3) for place in range(len(items))]
    total, shares, uses = sum(weights), dict[Trait, float](), Counter[Trait]()
    for item, weight in zip(items, weights, strict=True):
        uses.update(traits := _traits(item))
        for trait in traits:
            shares[trait] = shares.get(trait, 0) + weight / total
    return {t: share for t, share in shares.items() if t.kind != "word" or uses[t] >= WORD_ITEMS}


def _traits(item: Item) -> list[Trait]:
    words = dict.fromkeys(_WORD.findall(_ASIDE.sub("", item.title or "").lower()))
    return [
        *(Trait("genre", genre) for genre in item.genres),
        *([Trait("decade", f"{item.year // 10}0s")] if item.year else []),
        *(Trait("word", word.capitalize()) for word in words if word not in _FILLERS),
    ]


def _telling(shares: dict[Trait, float], overall: dict[Trait, float]) -> list[str]:
    """Its two best genres, or words where it lacks those, and its decade.

    A trait is scored by its term in the cluster's Kullback-Leibler divergence from the whole.
    """
    scores = {
        trait: share * math.log(share / overall[trait])
        for trait, share in shares.items()
        if share >= max(LEAST_SHARE[trait.kind], LEAST_LIFT * overall[trait])
    }
    ranked = sorted(scores, key=lambda trait: -round(scores[trait], 9))
    genres, decades, words = ([t.text for t in ranked if t.kind == kind] for kind in LEAST_SHARE)
    return [*(genres or words)[:2], *decades[:1]]


def _short_title(item: Item) -> str:
    title = _ASIDE.sub("", item.title or "").strip() or item.item_id
    title = re.sub(r"(.+), (The|An?)$", r"\2 \1", title)  # as catalogues sort them
    if len(title) <= TITLE_CHARACTERS:
        return title
    return title[:TITLE_CHARACTERS].rsplit(" ", 1)[0].rstrip(" :,-") + "…"
