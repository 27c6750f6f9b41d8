"""Names each cluster by what sets it apart from the others: genres, decades, words, or a title."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tastemap.records import Item

NAMING_ITEMS = 40  # of a cluster's most popular; the first ones count most
TYPICAL_ITEMS = 5  # one of these names a cluster that its traits do not
LEAST_SHARE = {"genre": 0.35, "decade": 0.5, "word": 0.15}  # of a cluster, for a trait to name it
LEAST_LIFT = 1.4  # over the trait's share of all clusters
WORD_ITEMS = 4  # a word, or a pair of words, must be in so many titles
PAIR_BONUS = 2  # "Alarm clock" says more than "Clock"
TITLE_CHARACTERS = 32

_WORD = re.compile(r"\w{1,24}(?:['’]s)?")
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
    traits = [_telling(each, overall) for each in shares]
    names = [[trait.text for trait in each] for each in traits]
    undescribed = [n for n, each in enumerate(traits) if all(t.kind == "decade" for t in each)]
    for number in {*_repeated(names), *undescribed}:
        items, wanted = clusters[number][:TYPICAL_ITEMS], set(traits[number])
        if items:
            typical = max(items, key=lambda item: len(wanted.intersection(_traits(item))))
            names[number].append(f"{'like' if names[number] else 'Like'} {_short_title(typical)}")
    for number in {*_repeated(names), *(n for n, name in enumerate(names) if not name)}:
        names[number].append(f"cluster {number}")
    return [" · ".join(name) for name in names]


def _repeated(names: Sequence[Sequence[str]]) -> list[int]:
    """In whatever order or case their parts are."""
    parts = [frozenset(" · ".join(name).casefold().split(" · ")) for name in names]
    uses = Counter(parts)
    return [number for number, each in enumerate(parts) if uses[each] > 1]


def _shares(items: Sequence[Item]) -> dict[Trait, float]:
    weights = [1 / (place + 3) for place in range(len(items))]
    total, shares, uses = sum(weights), dict[Trait, float](), Counter[Trait]()
    for item, weight in zip(items, weights, strict=True):
        uses.update(traits := _traits(item))
        for trait in traits:
            shares[trait] = shares.get(trait, 0) + weight / total
    return {t: share for t, share in shares.items() if t.kind != "word" or uses[t] >= WORD_ITEMS}


def _traits(item: Item) -> list[Trait]:
    words = _WORD.findall(_ASIDE.sub("", item.title or "").lower())
    words = [w if len(w) > 2 and w[0].isalpha() and w not in _FILLERS else "" for w in words]
    pairs = [" ".join(pair) for pair in pairwise(words) if all(pair)]
    phrases = dict.fromkeys([*pairs, *filter(None, words)])
    return [
        *(Trait("genre", genre) for genre in item.genres),
        *([Trait("decade", f"{item.year // 10}0s")] if item.year else []),
        *(Trait("word", phrase.capitalize()) for phrase in phrases),
    ]


def _telling(shares: dict[Trait, float], overall: dict[Trait, float]) -> list[Trait]:
    """Its two best genres, or words where it lacks those, and its decade.

    A trait is scored by its term in the cluster's Kullback-Leibler divergence from the whole.
    """
    scores = {
        trait: share * math.log(share / overall[trait]) * (PAIR_BONUS if _is_pair(trait) else 1)
        for trait, share in shares.items()
        if share >= max(LEAST_SHARE[trait.kind], LEAST_LIFT * overall[trait])
    }
    ranked = sorted(scores, key=lambda trait: -round(scores[trait], 9))
    genres, decades, words = ([t for t in ranked if t.kind == kind] for kind in LEAST_SHARE)
    used = set(words[0].text.lower().split() if words else ())
    words[1:] = [t for t in words[1:] if used.isdisjoint(t.text.lower().split())]
    return [*(genres or words)[:2], *decades[:1]]


def _is_pair(trait: Trait) -> bool:
    return trait.kind == "word" and " " in trait.text


def _short_title(item: Item) -> str:
    title = _ASIDE.sub("", item.title or "").strip() or item.item_id
    title = re.sub(r"(.+), (The|An?)$", r"\2 \1", title)  # as catalogues sort them
    for short in (title, title.partition(": ")[0]):
        if len(short) <= TITLE_CHARACTERS:
            return short
    return title[:TITLE_CHARACTERS].rsplit(" ", 1)[0].rstrip(" :,-") + "…"
