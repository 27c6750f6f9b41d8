"""`python -m tastemap.models.precompile` fills Numba's cache, so that no fit or list has to."""

import numpy as np

from tastemap.engine.model_cache import try_out
from tastemap.engine.recommender import Recommender
from tastemap.jobs.training_data import with_content
from tastemap.models.events import Events
from tastemap.models.fitting import fit_model
from tastemap.models.settings import Settings
from tastemap.ranking.catalogue import Catalogue
from tastemap.records import DAY, Item, Ratings


def precompile() -> None:
    """Fits and tries a tiny model, with one item that no one has rated."""
    users, items = np.nonzero(np.tri(6, dtype=np.int32))
    ratings = Ratings(users + 1, items + 1, 5.0 - items % 5, items * DAY)
    catalogue = Catalogue().with_changes([Item(key, str(key), "A film") for key in range(1, 8)])
    serving = with_content(fit_model(Events.of(ratings), Settings()), catalogue)
    try_out(Recommender(catalogue, serving))


if __name__ == "__main__":
    precompile()
