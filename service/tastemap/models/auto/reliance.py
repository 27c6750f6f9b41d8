"""Which signals a ranker leans on: how far lists change when one family of them says nothing."""

from collections.abc import Iterable

import numpy as np

from tastemap.models.auto.columns import FAMILIES, NAMES
from tastemap.models.auto.ranker import Ranker
from tastemap.models.scorer import Taste
from tastemap.records import NO_HISTORY

TOP = 10


def reliance(ranker: Ranker, tastes: Iterable[Taste]) -> dict[str, float]:
    """Per family, the mean share of a top ten that changes if all candidates are equal in it."""
    families = np.array([[n.startswith(starts) for n in NAMES] for starts in FAMILIES.values()])
    everything, changes = np.ones(len(ranker.signals.lifts), bool), []
    for taste in tastes:
        rows, _ = ranker.signals.rows(taste)
        keys = ranker.signals.candidates(rows, taste.seen, everything, NO_HISTORY.items)
        if len(keys) <= TOP:
            continue
        inputs = ranker.signals.describe(rows, keys)
        levelled = [np.where(columns, inputs.mean(axis=0), inputs) for columns in families]
        whole, *others = (
            set(np.argsort(-ranker.scores(taste, each), kind="stable")[:TOP])
            for each in (inputs, *levelled)
        )
        changes.append([len(whole - top) / TOP for top in others])
    return dict(zip(FAMILIES, np.mean(changes, axis=0).tolist(), strict=True)) if changes else {}
