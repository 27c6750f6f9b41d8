"""The Data view's counts and histograms."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import numpy as np

from tastemap.engine.describe import Document
from tastemap.engine.recommender import Recommender
from tastemap.records import Floats, Ints
from tastemap.store.census import Census

BARS = 12
TYPES = 6  # the rarer ones are counted together
PERIODS = 70  # days, weeks, months or years: the shortest of which so many cover the log


def describe_spreads(census: Census, recommender: Recommender) -> Document:
    per_item = recommender.serving.model.counts if recommender.serving else np.zeros(0, np.int32)
    return {
        "users": census.users,
        "items": int(recommender.catalogue.listed.sum()),
        "hidden_items": int(recommender.catalogue.hidden.sum()),
        "ratings": census.ratings,
        "estimated": census.estimated,
        "sampled_users": len(census.ratings_per_user) if census.sampled else None,
        "values": _by_value(census.values, census.value_counts),
        "per_user": _by_doubling(census.ratings_per_user),
        "per_item": _by_doubling(per_item[per_item > 0]),
    }


def describe_activity(counts: Mapping[tuple[int | None, str], int]) -> Document:
    """Per type, its total and a count for each period from the first to the last."""
    totals = Counter[str]()
    for (_, type_), count in counts.items():
        totals[type_] += count
    kept = [type_ for type_, _ in totals.most_common(TYPES - (len(totals) > TYPES))]
    rows = {type_: kept.index(type_) if type_ in kept else len(kept) for type_ in totals}
    dated = [(day, rows[type_], n) for (day, type_), n in counts.items() if day is not None]
    days, places, numbers = np.array(dated, np.int64).reshape(-1, 3).T
    unit, starts = _periods(days.astype("M8[D]"))
    heights = np.zeros((len(set(rows.values())), len(starts)), np.int64)
    np.add.at(heights, (places, starts.searchsorted(days.astype("M8[D]"), "right") - 1), numbers)
    sums = np.bincount(np.fromiter(rows.values(), int), [*totals.values()]).tolist()
    return {
        "unit": unit,
        "periods": starts.astype(str).tolist(),
        "undated": totals.total() - int(numbers.sum()),
        "types": [
            {"type": type_, "total": total, "counts": row}
            for type_, total, row in zip([*kept, "other types"], sums, heights, strict=False)
        ],
    }


def _periods(days: np.ndarray) -> tuple[str, np.ndarray]:
    """The unit, and each period's first day."""
    if not len(days):
        return "day", days
    first, last = days.min(), days.max()

    def starts(start: np.datetime64, count: int, unit: Literal["D", "M", "Y"]) -> np.ndarray:
        kind, one = f"M8[{unit}]", np.timedelta64(1, unit)
        return np.arange(start.astype(kind), last.astype(kind) + one, count * one).astype("M8[D]")

    monday = np.busday_offset(first, 0, "backward", weekmask="Mon")
    choices = {"day": starts(first, 1, "D"), "week": starts(monday, 7, "D")}
    choices |= {"month": starts(first, 1, "M"), "year": starts(first, 1, "Y")}
    unit = next((unit for unit, each in choices.items() if len(each) <= PERIODS), "year")
    return unit, choices[unit]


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


def _bars(labels: list[str], heights: np.ndarray) -> list[Document]:
    shares = (heights / max(heights.sum(), 1)).tolist()
    return [{"label": label, "share": share} for label, share in zip(labels, shares, strict=True)]
