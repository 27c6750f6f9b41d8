"""The Data view's counts and histograms."""

import numpy as np

from tastemap.engine.describe import Document
from tastemap.engine.recommender import Recommender
from tastemap.records import Floats, Ints
from tastemap.store.census import COUNTED_RATINGS, Census

BARS = 12


def describe_spreads(census: Census, recommender: Recommender) -> Document:
    per_item = recommender.serving.model.counts if recommender.serving else np.zeros(0, np.int32)
    return {
        "users": census.users,
        "items": int(recommender.catalogue.listed.sum()),
        "hidden_items": int(recommender.catalogue.hidden.sum()),
        "ratings": census.ratings,
        "interactions": min(census.interactions, COUNTED_RATINGS),
        "more_interactions": census.interactions > COUNTED_RATINGS,
        "estimated": census.estimated,
        "sampled_users": len(census.ratings_per_user) if census.sampled else None,
        "values": _by_value(census.values, census.value_counts),
        "per_user": _by_doubling(census.ratings_per_user),
        "per_item": _by_doubling(per_item[per_item > 0]),
    }


def _by_value(values: Floats, counts: Ints) -> list[Document]:
    """A bar per value, or per range where there are many, and one for rows with no value."""
    bare = np.isnan(values)
    distinct, groups = np.unique_inverse(values[~bare])
    if len(distinct) <= BARS:
        labels = [f"{value:g}" for value in distinct]
        heights = np.bincount(groups, counts[~bare])
    else:
        heights, edges = np.histogram(values[~bare], BARS, weights=counts[~bare])
        labels = [f"{edges[n]:.4g} to {edges[n + 1]:.4g}" for n in range(BARS)]
    if bare.any():
        return _bars([*labels, "no value"], np.append(heights, counts[bare].sum()))
    return _bars(labels, heights)


def _by_doubling(counts: Ints) -> list[Document]:
    """Bars for 1, 2–3, 4–7 and so on."""
    doublings = np.log2(counts).astype(int)
    least = int(doublings.min()) if len(counts) else 0
    heights = np.bincount(doublings - least)
    lows = [2**n for n in range(least, least + len(heights))]
    return _bars([f"{low:,}–{2 * low - 1:,}" if low > 1 else "1" for low in lows], heights)


def _bars(labels: list[str], heights: Floats | Ints) -> list[Document]:
    shares = (heights / max(heights.sum(), 1)).tolist()
    return [{"label": label, "share": share} for label, share in zip(labels, shares, strict=True)]
