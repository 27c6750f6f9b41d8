"""Item vectors laid out cluster by cluster, and the search for an item's neighbours."""

import numpy as np

from tastemap.models.content import SETTLED_RATINGS, ContentEmbeddings
from tastemap.models.model import Model
from tastemap.models.vectors import most_trust, trust_in, unit_rows
from tastemap.ranking.filters import Eligible
from tastemap.records import Floats, Ints

GUESS_RATINGS = 0.5  # in an item's vector, the guess from its text counts for so many ratings
GUESS_SUPPORT = 2  # and as a neighbour, an item placed by its text is trusted as if it had so many
SCAN_ALL_ITEMS = 2_500  # so few are as quick to scan whole as by cluster, and the answer is exact
UNSEARCHED_DISCOUNT = 2  # a cosine's whole range, so that unsearched clusters' items come last


class ItemMap:
    def __init__(self, model: Model, from_text: ContentEmbeddings | None) -> None:
        self.model = model
        self.euclidean = model.recipe.euclidean
        size = max(model.n_items, int(from_text.keys.max(initial=0)) + 1 if from_text else 0)
        self.cluster_ids = np.pad(model.cluster_ids, (0, size - model.n_items), constant_values=-1)
        self.from_content = np.zeros(size, bool)
        support = np.pad(model.support, (0, size - model.n_items))
        if from_text:
            own = support[from_text.keys]
            self.cluster_ids[from_text.keys[own == 0]] = from_text.cluster_ids[own == 0]
            self.from_content[from_text.keys] = own < SETTLED_RATINGS / 2
            support[from_text.keys] = np.maximum(own, GUESS_SUPPORT)
        self._trust, self._most_trust = trust_in(support), most_trust(support)

        on_map = np.flatnonzero(self.cluster_ids >= 0)
        self.keys = on_map[np.argsort(self.cluster_ids[on_map], kind="stable")]
        self._rows = np.full(size + 1, -1)  # the spare last entry is for keys newer than the model
        self._rows[self.keys] = np.arange(len(self.keys))
        self.vectors = model.vectors.take(self.keys, axis=0, mode="clip")
        if from_text:
            rows, weights = self._rows[from_text.keys], own.astype(np.float32)[:, None]
            blend = GUESS_RATINGS * from_text.vectors + weights * self.vectors[rows]
            self.vectors[rows] = unit_rows(blend)

        starts = np.searchsorted(self.cluster_ids[self.keys], np.arange(1, len(model.centroids)))
        self.members = np.split(self.keys, starts)
        self._blocks = np.split(self.vectors, starts)

    def rows(self, keys: Ints) -> Ints:
        """Each key's row in `vectors`, or −1 for an item that is not on the map."""
        return self._rows.take(keys, mode="clip")

    def neighbours(
        self, key: int, eligible: Eligible, left_out: Ints, probes: int | None, needed: int
    ) -> tuple[Ints, Floats]:
        """Keys and scores of the items searched, unsorted; −inf for those that do not qualify.

        An explicit `probes` is obeyed. Otherwise at least `needed` qualify, if that many exist.
        """
        target, allowed = self.vectors[self._rows[key]], eligible.mask
        if len(left_out):
            allowed = allowed.copy()
            allowed[left_out] = False

        def qualifying(keys: Ints, scores: Floats) -> tuple[Ints, Floats]:
            if not self.euclidean:
                scores *= np.minimum(self._trust.take(keys), self._most_trust[key])
            scores[(keys == key) | ~allowed.take(keys)] = -np.inf
            return keys, scores

        def scan_eligible() -> tuple[Ints, Floats]:
            if not eligible.is_narrow:
                return qualifying(self.keys, self._closeness(self.vectors, target))
            rows = self.rows(eligible.keys)
            rows = rows[rows >= 0]
            return qualifying(self.keys[rows], self._closeness(self.vectors[rows], target))

        # The best of a narrow filter's items may be in any cluster.
        small = len(self.keys) <= SCAN_ALL_ITEMS and not self.model.settings.probes
        if (small or eligible.is_narrow) and probes is None and not self.euclidean:
            return scan_eligible()

        clusters = self._nearest_clusters(key, target, probes or self.model.probes)
        keys, scores = qualifying(
            np.concatenate([self.members[cluster] for cluster in clusters]),
            np.concatenate(
                [self._closeness(self._blocks[cluster], target) for cluster in clusters]
            ),
        )
        if probes or np.count_nonzero(scores > -np.inf) >= needed:
            return keys, scores
        rest, rest_scores = scan_eligible()
        rest_scores[np.isin(self.cluster_ids[rest], clusters)] = -np.inf
        return np.append(keys, rest), np.append(scores, rest_scores - UNSEARCHED_DISCOUNT)

    def _nearest_clusters(self, key: int, target: Floats, count: int) -> list[int]:
        """The item's own cluster, then those whose centroids are nearest to it."""
        closeness = self._closeness(self.model.centroids, target)
        nearest = [self.cluster_ids.item(key)]
        for _ in range(min(count, len(closeness)) - 1):  # for a few, quicker than a sort
            closeness[nearest[-1]] = -np.inf
            nearest.append(int(closeness.argmax()))
        return nearest

    def distances(self, key: int, others: Ints) -> Floats:
        return _distances(self.vectors[self._rows[others]], self.vectors[self._rows[key]])

    def _closeness(self, vectors: Floats, target: Floats) -> Floats:
        return 1 / (1 + _distances(vectors, target)) if self.euclidean else vectors.dot(target)


def _distances(vectors: Floats, target: Floats) -> Floats:
    differences = vectors - target
    distances: Floats = np.sqrt(np.einsum("ij,ij->i", differences, differences))
    return distances
