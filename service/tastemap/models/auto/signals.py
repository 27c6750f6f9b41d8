"""What is known of items, and the candidates and signals that it gives for a history."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastemap.models.auto import kernels
from tastemap.models.auto.arrays import Embeddings, Rows, Tables
from tastemap.models.compiled import scratch
from tastemap.models.implicit_feedback import times_bought
from tastemap.models.scorer import Seen, Taste
from tastemap.records import Floats, Ints, Mask, is_browsing

CANDIDATES, LINKED_CANDIDATES = 200, 180  # the others are popular now
OWN_CANDIDATES = 100
OWN_FADE_DAYS = 90


@dataclass(frozen=True, eq=False)
class Signals:
    """Per-item arrays are indexed by item key. See `arrays` for their shapes."""

    targets: Ints
    weights: Floats
    vectors: Ints
    scales: Floats
    gains: Floats
    sequence: Ints
    facts: Floats  # items × FACTS
    lifts: Floats  # per item: how far it sells above its usual share
    popular: Ints  # the rated items' keys, the most popular now first
    most_rows: int  # of a history
    most_links: int  # that a history looks up in a table

    def rows(self, taste: Taste) -> tuple[Rows, Ints]:
        """The history as the kernels take it, and where each row came from."""
        items, _, implied, times = taste.history
        times = np.zeros(len(items), np.int64) if times is None else times
        counted = min(len(items), self.most_rows)
        order, items, preferences, shares, since = kernels.oldest_first(
            np.asarray(items, np.int32), np.asarray(taste.preferences, np.float32), times, counted
        )
        return Rows(
            items,
            preferences,
            np.ones(len(items), np.float32) if implied is None else times_bought(preferences),
            np.ones(len(items), bool) if implied is None else ~is_browsing(implied[order]),
            shares,
            since,
            len(items) - counted,
            min(self.targets.shape[2], self.most_links // max(counted, 1)),
        ), order

    def linked(self, rows: Rows) -> tuple[Ints, Floats]:
        return kernels.linked(rows, self._tables, self._slots)

    def candidates(self, rows: Rows, seen: Seen, allowed: Mask, left_out: Ints) -> Ints:
        """Items new to the history, the likeliest first, and then some of its own."""
        keys = rows.items[:0]
        if seen != "only":
            known = np.asarray(left_out[left_out < len(self.lifts)], np.int32)
            barred = np.concatenate([rows.items, known]) if len(known) else rows.items
            counts = LINKED_CANDIDATES, CANDIDATES
            keys = kernels.pick(
                rows, self._tables, self.lifts, self.popular, allowed, barred, counts, self._slots
            )
        if seen == "exclude" and rows.seen.all():
            return keys
        own = (rows.preferences > 0) & allowed[rows.items]
        if seen != "include":
            own &= rows.seen == (seen == "only")
        if len(left_out):
            own &= ~np.isin(rows.items, left_out)
        odds = rows.purchases * self.lifts[rows.items] / (1 + rows.since[:, 0] / OWN_FADE_DAYS)
        return np.append(keys, rows.items[own][np.argsort(-odds[own])[:OWN_CANDIDATES]])

    def describe(self, rows: Rows, keys: Ints) -> Floats:
        return kernels.describe(rows, keys, self._tables, self._embeddings, self.facts, self._slots)

    def describe_each_row(self, rows: Rows, keys: Ints) -> Floats:
        return kernels.describe_each_row(rows, keys, self._tables, self._embeddings, self._slots)

    def check(self) -> None:
        """The kernels do not check their bounds, so a damaged model must not reach them."""
        n_items, per_item = len(self.lifts), (self.vectors, self.scales, self.sequence, self.facts)
        fits = self.targets.shape == self.weights.shape and self.targets.shape[1] == n_items
        fits &= all(len(array) == n_items for array in per_item)
        keys = (self.targets, self.popular)
        if not fits or any(each.view(np.uint32).max(initial=0) >= n_items for each in keys):
            raise ValueError("its arrays do not fit each other")

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.targets, self.weights)

    @cached_property
    def _embeddings(self) -> Embeddings:
        return Embeddings(self.vectors, self.scales, self.gains, self.sequence)

    @property
    def _slots(self) -> Ints:
        return scratch(len(self.lifts))
