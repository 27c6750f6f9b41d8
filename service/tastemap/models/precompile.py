"""`python -m tastemap.models.precompile` fills Numba's cache, so that the first fit need not."""

import numpy as np

from tastemap.models.borrowing import Borrowers
from tastemap.models.events import Events
from tastemap.models.fitting import fit_model
from tastemap.models.scorer import Taste
from tastemap.models.settings import Settings
from tastemap.records import DAY, Ratings


def precompile() -> None:
    users, items = np.nonzero(np.tri(6, dtype=np.int32))
    ratings = Ratings(users + 1, items + 1, 1.0 + items % 5, items * DAY)
    model = fit_model(Events.of(ratings), Settings())
    history = ratings[-1:].history()._replace(values=np.array([5.0]))
    taste = Taste(history, model.preferences(history))
    keys, _ = model.scorer(taste).candidates(taste, model.counts > 0, history.items)
    model.scorer(taste).terms(taste, keys)
    Borrowers(keys, keys[:, None], model.n_items).means(keys, np.ones(len(keys)), model.counts > 0)


if __name__ == "__main__":
    precompile()
