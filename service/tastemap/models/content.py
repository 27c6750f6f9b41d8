"""Places items with few or no ratings on the map, from their title, genres and description."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tastemap.limits import FEWEST_PEOPLE
from tastemap.models import search_kernels
from tastemap.models.matrix import scaled, sparse_matmul
from tastemap.models.model import Model
from tastemap.models.parallel import on_every_core
from tastemap.models.vectors import unit_rows
from tastemap.records import Floats, Ints, Item

SETTLED_RATINGS = 5  # from this many on, an item's vector comes from its ratings alone
TEACHERS = 4_000  # the most rated items, whose vectors are the most reliable; bounds the solve
VOCABULARY = 30_000
RIDGE = 3.0
FEWEST_TEACHERS = 10
ANCHORS = 8
PLACED_AT_ONCE = 250

_WORD = re.compile(r"\w{2,40}")


@dataclass(frozen=True)
class ContentEmbeddings:
    """Where some items stand by their text alone, one row each."""

    keys: Ints
    vectors: Floats
    cluster_ids: Ints
    anchors: Ints  # rows × ANCHORS: the nearest rated items, whose scores an unrated item borrows

    def replacing(self, keys: Ints, fresh: ContentEmbeddings) -> ContentEmbeddings:
        """Without the rows of `keys`, and with those of `fresh`."""
        kept = ~np.isin(self.keys, keys)
        pairs = zip(vars(self).values(), vars(fresh).values(), strict=True)
        return ContentEmbeddings(*(np.concatenate([old[kept], new]) for old, new in pairs))


@dataclass(frozen=True)
class ContentModel:
    """Ridge regression from TF-IDF terms to item vectors. Placing does without scikit-learn."""

    vocabulary: NDArray[np.uint8]  # the terms as UTF-8, with a NUL between them
    rarities: Floats  # inverse document frequency per term
    coefficients: Floats  # terms × dimensions
    intercept: Floats
    teachers: Ints

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {t: row for row, t in enumerate(self.vocabulary.tobytes().decode().split("\0"))}

    def place(self, items: Sequence[Item], model: Model) -> ContentEmbeddings:
        """Those of `items` that are short of ratings and have a known term."""
        keys, placed = self.guess(items, model)
        anchors = self.teachers[_nearest(placed, model.vectors[self.teachers], ANCHORS)]
        clusters = _nearest(placed, unit_rows(model.centroids), 1)[:, 0]
        return ContentEmbeddings(keys, placed, clusters, anchors)

    def guess(self, items: Sequence[Item], model: Model) -> tuple[Ints, Floats]:
        """The keys and vectors of the same items."""
        known = self._rows
        rows = {
            item.key: found
            for item in short_of_ratings(items, model)
            if (found := [known[term] for term in terms(item) if term in known])
        }
        keys, columns = np.fromiter(rows, np.int32), np.fromiter(chain(*rows.values()), np.int32)
        starts = np.cumsum([0, *map(len, rows.values())])
        weights = csr_array((self.rarities[columns], columns, starts), (len(keys), len(known)))
        guesses = sparse_matmul(
            scaled(weights, weights.power(2).sum(axis=1) ** -0.5), self.coefficients
        )
        return keys, unit_rows(guesses + self.intercept)


def short_of_ratings(items: Sequence[Item], model: Model) -> list[Item]:
    support = model.support_of(np.array([item.key for item in items], np.intp))
    return [*compress(items, (support < SETTLED_RATINGS).tolist())]


def terms(item: Item) -> list[str]:
    found = set(_WORD.findall(f"{item.title or ''} {item.description or ''}".casefold()))
    found.update(f"genre:{genre.casefold()}" for genre in item.genres)
    if item.year is not None:  # two overlapping spans, so that close years always share one
        found.update([f"years:{item.year // 6}", f"later years:{(item.year + 3) // 6}"])
    return sorted(found)


def packed_terms(vocabulary: Iterable[str]) -> NDArray[np.uint8]:
    return np.frombuffer("\0".join(vocabulary).encode(), np.uint8)


def fit_content(items: Sequence[Item], model: Model) -> ContentModel | None:
    """None if the recipe uses no text, or there is none to learn from."""
    rated = [item for item in items if item.key < model.n_items and model.counts[item.key]]
    described = [item for item in rated if item.title or item.genres or item.description]
    by_ratings = sorted(described, key=lambda item: -model.counts[item.key])
    teachers = [item for item in by_ratings[:TEACHERS] if terms(item)]
    # The regression remembers each teacher's vector, which must not be one person's history.
    shared = [item for item in teachers if model.support[item.key] >= FEWEST_PEOPLE]
    if len(shared) >= FEWEST_TEACHERS:
        teachers = shared
    if not model.recipe.uses_text or len(teachers) < 2:
        return None

    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    keys = np.array([item.key for item in teachers], np.int32)
    vectorizer = TfidfVectorizer(analyzer=terms, max_features=VOCABULARY, dtype=np.float32)
    features = vectorizer.fit_transform(teachers)
    trust = model.counts[keys] / model.counts[keys].mean()
    intercept = np.average(model.vectors[keys], axis=0, weights=trust).astype(np.float32)
    ridge = Ridge(RIDGE, fit_intercept=False, solver="cholesky")
    ridge.fit(features, model.vectors[keys] - intercept, sample_weight=trust.astype(np.float32))
    return ContentModel(
        packed_terms(vectorizer.get_feature_names_out()),
        vectorizer.idf_.astype(np.float32),
        np.ascontiguousarray(ridge.coef_.reshape(len(intercept), -1).T, np.float32),
        intercept,
        keys,
    )


def _nearest(vectors: Floats, among: Floats, count: int) -> Ints:
    """Vectors × count: the rows of `among` with the highest cosine."""
    count = min(count, len(among))
    nearest = np.empty((len(vectors), count), np.int32)

    def fill(first: int) -> None:
        rows = slice(first, first + PLACED_AT_ONCE)
        search_kernels.best_columns(vectors[rows] @ among.T, nearest[rows])

    on_every_core(fill, range(0, len(vectors) if count else 0, PLACED_AT_ONCE))
    return nearest
