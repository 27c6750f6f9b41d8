"""Item vectors laid out cluster by cluster, and the search for an item's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastemap.models import search_kernels
from tastemap.models.compiled import scratch
from tastemap.models.content import SETTLED_RATINGS, ContentEmbeddings
from tastemap.models.model import Model
from tastemap.models.vectors import (
    FOLLOWED_NEIGHBOURS,
    POOR_FIT,
    in_bytes,
    most_trust,
    trust_in,
    unit_rows,
)
from tastemap.ranking.filters import Eligible
from tastemap.ranking.hurry import QUICK_VECTORS, give_up_if
from tastemap.records import Floats, Ints, Mask

GUESS_RATINGS = 0.5  # in an item's vector, the guess from its text counts for so many ratings
GUESS_SUPPORT = 2  # and as a neighbour, an item placed by its text is trusted as if it had so many
SCAN_ALL_ITEMS = 2_500  # so few are as quick to scan whole as by cluster, and the answer is exact
UNSEARCHED_DISCOUNT = 2  # a cosine's whole range, so that unsearched clusters' items come last
BLENDED_AT_ONCE = 10_000


@dataclass(frozen=True)
class MapRows:
    """Some items, one row each: cluster by cluster, and in each the most trusted first."""

    keys: Ints
    cluster_ids: Ints
    vectors: Floats
    codes: Ints  # the vectors, rounded to a byte per number
    steps: Floats  # what 1 stands for in each row of codes
    trust: Floats
    most_trust: Floats
    from_content: Mask  # placed more by its text than by its ratings

    @cached_property
    def by_key(self) -> tuple[Ints, Ints]:
        """Each key's row and cluster, or −1."""
        rows, cluster_ids = np.full((2, self.keys.max(initial=0) + 1), -1, np.int32)
        rows[self.keys], cluster_ids[self.keys] = np.arange(len(self.keys)), self.cluster_ids
        return rows, cluster_ids

    @classmethod
    def of(cls, model: Model, from_text: ContentEmbeddings | None, keys: Ints) -> MapRows:
        """Those of ascending `keys` that ratings or text place. `from_text` has no others."""
        cluster_ids = np.where(keys < model.n_items, model.cluster_ids.take(keys, mode="clip"), -1)
        support = model.support_of(keys)
        guesses = np.full(len(keys), -1)  # each key's row in `from_text`
        if from_text:
            places = keys.searchsorted(from_text.keys)
            guesses[places], unlinked = np.arange(len(places)), support[places] == 0
            cluster_ids[places[unlinked]] = from_text.cluster_ids[unlinked]

        order = np.lexsort((-support, cluster_ids))[np.count_nonzero(cluster_ids < 0) :]
        keys, support, guesses = keys[order].astype(np.int32), support[order], guesses[order]
        vectors, guessed = model.vectors.take(keys, axis=0, mode="clip"), guesses >= 0
        blended = np.flatnonzero(guessed)
        for first in range(0, len(blended), BLENDED_AT_ONCE):
            assert from_text
            rows = blended[first : first + BLENDED_AT_ONCE]
            own = support[rows, None].astype(np.float32) * vectors[rows]
            vectors[rows] = unit_rows(own + GUESS_RATINGS * from_text.vectors[guesses[rows]])
        trusted = np.maximum(support, GUESS_SUPPORT * guessed)
        return cls(
            keys,
            cluster_ids[order].astype(np.int32),
            vectors,
            *in_bytes(vectors),
            trust_in(trusted),
            most_trust(trusted),
            guessed & (support < SETTLED_RATINGS / 2),
        )


class ItemMap:
    """The rows of the fit, which workers share, and after them those of items edited since."""

    def __init__(
        self, model: Model, fitted: MapRows, edited: MapRows, edited_keys: Ints, teachers: Ints
    ) -> None:
        self._teachers = teachers
        self.model, self.euclidean = model, model.recipe.euclidean
        self._vectors, n_fitted = (fitted.vectors, edited.vectors), len(fitted.keys)
        self._keys, self._trust, self._most_trust, self._from_content = (
            np.append(getattr(fitted, name), getattr(edited, name))
            for name in ("keys", "trust", "most_trust", "from_content")
        )
        self._rounded = fitted.codes, fitted.steps
        clusters = np.arange(len(model.centroids) + 1, dtype=np.int32)
        starts = fitted.cluster_ids.searchsorted(clusters)
        self._starts = np.stack([starts, edited.cluster_ids.searchsorted(clusters) + n_fitted])

        rows, cluster_ids = fitted.by_key
        spare = max(model.n_items, len(rows), edited_keys.max(initial=0) + 1) - len(rows)
        # One entry more, which stands for any newer key.
        self._rows = np.append(rows, np.full(spare + 1, -1, np.int32))
        self.cluster_ids: Ints = np.append(cluster_ids, np.full(spare, -1, np.int32))
        outdated = self._rows[edited_keys]
        self._keys[outdated[outdated >= 0]] = -1
        self._rows[edited_keys] = self.cluster_ids[edited_keys] = -1
        self._rows[edited.keys] = np.arange(n_fitted, len(self._keys))
        self.cluster_ids[edited.keys] = edited.cluster_ids

    @cached_property
    def members(self) -> list[Ints]:
        """Each cluster's keys."""
        found = (
            np.concatenate([self._keys[start:end] for start, end in self._starts[:, at : at + 2]])
            for at in range(len(self.model.centroids))
        )
        return [keys[keys >= 0] for keys in found]

    def has(self, keys: Ints) -> Mask:
        return self._rows.take(keys, mode="clip") >= 0

    def is_from_content(self, key: int) -> bool:
        return bool(self._from_content[self._rows[key]])

    def vectors(self, keys: Ints) -> Floats:
        """Keys × dimensions; zero for an item that is not on the map."""
        rows, (fitted, edited) = self._rows.take(keys, mode="clip"), self._vectors
        found = np.zeros((len(keys), fitted.shape[1]), np.float32)
        for vectors, own in (fitted, rows), (edited, rows - len(fitted)):
            is_here = (own >= 0) & (own < len(vectors))
            found[is_here] = vectors[own[is_here]]
        return found

    def dot(self, vector: Floats, size: int) -> Floats:
        """Per key up to `size`, the product of `vector` with the item's own."""
        by_row = np.concatenate([*(each @ vector for each in self._vectors), np.zeros(1, "f4")])
        return by_row[self._rows.take(np.arange(size), mode="clip")]

    def neighbours(
        self, key: int, eligible: Eligible, left_out: Ints, probes: int | None, needed: int
    ) -> tuple[Ints, Floats]:
        """Keys and scores of the best `needed` among the items searched, and of others, unsorted.

        An explicit `probes` is obeyed. Otherwise the search goes on until it has enough.
        """
        row, (fitted, edited), allowed = self._rows.item(key), self._vectors, eligible.mask
        target = fitted[row] if row < len(fitted) else edited[row - len(fitted)]
        kept = max(needed, FOLLOWED_NEIGHBOURS)
        if len(left_out):
            allowed = allowed.copy()
            allowed[left_out] = False

        def scan(rows: Ints) -> tuple[Ints, Floats]:
            give_up_if(len(rows) > QUICK_VECTORS * (1 if self.euclidean else 4))  # a byte a number
            terms = self._keys, self._trust, self._most_trust.item(row), allowed
            if not self.euclidean:
                rows = search_kernels.likely_rows(target, key, rows, self._rounded, *terms, kept)
            return search_kernels.scan(target, key, rows, self._vectors, *terms, self.euclidean)

        # The best of a narrow filter's items may be in any cluster.
        small = len(self._keys) <= SCAN_ALL_ITEMS and not self.model.settings.probes
        if (small or eligible.is_narrow) and probes is None and not self.euclidean:
            return scan(self._eligible_rows(eligible))

        cluster = self.cluster_ids.item(key)
        count = min(probes or self.model.probes, len(self.model.centroids))  # to fit a kernel's int
        near = search_kernels.rows_near(
            target, cluster, self.model.centroids, count, self._starts, self.euclidean
        )
        keys, scores = scan(near)
        if probes:
            return keys, scores
        if leads := self._leads(key, target, keys, scores):
            wider = np.concatenate([keys, *leads], dtype=np.int32)
            near = search_kernels.distinct_rows(wider, self._rows, scratch(len(self._rows)))
            keys, scores = scan(near)
        if len(keys) >= needed:
            return keys, scores
        rest, rest_scores = scan(np.setdiff1d(self._eligible_rows(eligible), near, True))
        return np.append(keys, rest), np.append(scores, rest_scores - UNSEARCHED_DISCOUNT)

    def _leads(self, key: int, target: Floats, found: Ints, scores: Floats) -> list[Ints]:
        """Keys of likely neighbours in clusters that were not probed."""
        model = self.model
        is_linked = key < model.n_items and model.support[key]
        # A guess from text is a blend of its teachers' vectors, wherever those lie.
        leads = [self._teachers] if len(self._teachers) and not is_linked else []
        links = model.search_links
        if links is None or target @ model.centroids[self.cluster_ids.item(key)] >= POOR_FIT:
            return leads
        best = search_kernels.best_rows(scores, FOLLOWED_NEIGHBOURS, self._rows, found)
        followed = np.append(found[best], key)
        # By support, which the read key's view sets to 0 where links are one person's history.
        return [*leads, links[:, followed[model.support_of(followed) > 0]].ravel()]

    def _eligible_rows(self, eligible: Eligible) -> Ints:
        """With others, if most items are eligible."""
        if not eligible.is_narrow:
            return np.arange(len(self._keys), dtype=np.int32)
        rows = self._rows.take(eligible.keys, mode="clip")
        return rows[rows >= 0]

    def distances(self, key: int, others: Ints) -> Floats:
        differences = self.vectors(others) - self.vectors(np.array([key]))
        return np.asarray(np.linalg.norm(differences, axis=1))
