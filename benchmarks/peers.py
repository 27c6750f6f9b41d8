"""The peers that Tastemap is measured against: implicit's ALS and Surprise's SVD++."""

import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from surprise import Dataset, Reader, SVDpp
from threadpoolctl import threadpool_limits

from tastemap.evaluation.metrics import LIST_LENGTH, ndcg, recall
from tastemap.evaluation.splits import hold_out
from tastemap.models.scale_reading import read_scale
from tastemap.records import Floats, Ints, Ratings


class AlsSettings(NamedTuple):
    factors: int
    regularization: float
    alpha: float
    iterations: int = 15


TUNED_ALS = {
    "ml-100k": AlsSettings(32, 10, 0.5),  # for similar items
    "citeulike-split": AlsSettings(256, 15, 16),
    "ml-1m-split": AlsSettings(64, 30, 2),
    "gowalla-split": AlsSettings(256, 60, 40),
    "large": AlsSettings(128, 60, 4),  # not tuned: the usual size, for timing at scale
}
ALS_GRID = [AlsSettings(*each) for each in product((16, 48, 128), (3, 15, 60), (1, 4, 16))]


@dataclass(frozen=True)
class Als:
    """A fitted ALS model, indexed by user and item key."""

    model: Any
    user_items: csr_matrix
    seconds: float

    def lists(self, users: Ints, length: int = LIST_LENGTH) -> Ints:
        """Users × length: each one's best unseen items, by implicit's batch `recommend`."""
        with threadpool_limits(1, "blas"):
            return self.model.recommend(users, self.user_items[users], N=length)[0]

    def neighbours(self, item: int, length: int = 10) -> Ints:
        if item >= self.user_items.shape[1]:
            return np.empty(0, np.int32)
        return self.model.similar_items(item, N=length, filter_items=[item])[0]

    def recall_and_ndcg(self, relevant: Ratings) -> tuple[float, float]:
        """Means over the users that have relevant rows and were in the fit."""
        known = relevant[np.isin(relevant.users, np.flatnonzero(np.diff(self.user_items.indptr)))]
        wanted = dict(known.histories())
        rows = [
            (recall(ranked, history.items), ndcg(ranked, history.items))
            for ranked, history in zip(
                self.lists(np.array(list(wanted))), wanted.values(), strict=True
            )
        ]
        return tuple(np.mean(rows, axis=0).tolist())


def liked(train: Ratings, test: Ratings) -> Ratings:
    """The test rows that a list should find."""
    return test[read_scale(train).preferences(test.values) > 0]


def fit_als(train: Ratings, settings: AlsSettings) -> Als:
    """Confidence follows Tastemap's own reading of the ratings, so a low one counts against."""
    preferences = read_scale(train).preferences(train.values)
    user_items = csr_matrix((preferences, (train.users, train.items)))
    with threadpool_limits(1, "blas"):  # as implicit asks: it runs its own threads
        model = AlternatingLeastSquares(**settings._asdict(), random_state=0)
        start = time.perf_counter()
        model.fit(user_items, show_progress=False)
    return Als(model, user_items, time.perf_counter() - start)


def tune_als(
    train: Ratings, grid: list[AlsSettings] = ALS_GRID, *, by_time: bool = False
) -> AlsSettings:
    """The best of the grid on a validation split of `train`."""
    held = hold_out(train, 0.2, by_time)
    rest, validation = train[~held], train[held]
    relevant = liked(rest, validation)
    return max(grid, key=lambda each: sum(fit_als(rest, each).recall_and_ndcg(relevant)))


def svdpp_predictions(train: Ratings, test: Ratings) -> tuple[Floats, float]:
    """SVD++ at its defaults: a prediction for each test row, and the seconds its fit took."""
    reader = Reader(rating_scale=(float(train.values.min()), float(train.values.max())))
    with tempfile.TemporaryDirectory() as folder:  # Surprise reads files or pandas frames only
        path = Path(folder) / "train.txt"
        np.savetxt(path, np.column_stack([train.users, train.items, train.values]), "%d %d %g")
        trainset = Dataset.load_from_file(str(path), reader).build_full_trainset()
    start = time.perf_counter()
    model = SVDpp(random_state=0).fit(trainset)
    seconds = time.perf_counter() - start
    pairs = zip(test.users.tolist(), test.items.tolist(), strict=True)
    return np.array([model.predict(str(user), str(item)).est for user, item in pairs]), seconds
