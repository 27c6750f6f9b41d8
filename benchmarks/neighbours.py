"""How good similar items are, by co-liking: for rated items, and for new ones placed by text."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from benchmarks.data import imported
from benchmarks.harness import data_set, heading, report
from benchmarks.peers import TUNED_ALS, fit_als
from tastemap.engine.pipeline import Context, rank
from tastemap.engine.recommender import Recommender
from tastemap.engine.sources import similar
from tastemap.evaluation.metrics import co_liking
from tastemap.jobs.training_data import with_content
from tastemap.models.events import Events
from tastemap.models.fitting import fit_model
from tastemap.models.settings import Settings
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.lists import ListQuery
from tastemap.records import Ints, Ratings


def main() -> None:
    rated_items()
    long_tail()
    new_items()


def rated_items() -> None:
    heading("Similar items on MovieLens 100K: co-liking")
    with imported("ratings", data_set("ml-100k") / "u.data") as (_, data):
        train, fans = split_users(data.ratings)
    default, classic = (served(train, data.catalogue, Settings(r)) for r in ("auto", "classic"))
    ours, textbook = co_liking(default, fans), co_liking(classic, fans)
    als = co_liking(fit_als(train, TUNED_ALS["ml-100k"]).neighbours, fans)
    plain = co_liking(raw_cosine(train), fans)
    report("classic recipe", textbook)
    report("tuned implicit ALS", als)
    report("cosine of the raw columns", plain)
    report("default recipe", ours, at_least=max(als, plain))
    report("default / classic", ours / textbook, "x", at_least=1.25)
    report("items with 5 ratings that are in some list", coverage(default, train), at_least=0.9)


def long_tail() -> None:
    heading("Similar items on ml-latest-small, where half of the films have under 3 ratings")
    with imported("movielens", data_set("ml-latest-small")) as (_, data):
        train, fans = split_users(data.ratings)
    default, plain = served(train, data.catalogue, Settings()), raw_cosine(train)
    report("co-liking, cosine of the raw columns", co_liking(plain, fans))
    report("co-liking, default recipe", co_liking(default, fans))
    report("items with 5 ratings that are in some list", coverage(default, train))
    whole, counts = (
        served(data.ratings, data.catalogue, Settings()),
        np.bincount(data.ratings.items),
    )
    shown = np.concatenate([whole(key) for key in np.argsort(-counts)[:100]])
    one_offs = float(np.mean(np.append(counts, 0).take(shown, mode="clip") <= 2))
    report("neighbours of the 100 best-known with under 3 ratings", one_offs, at_most=0.02)


def raw_cosine(train: Ratings) -> Callable[[int], Ints]:
    columns = normalize(csr_array((train.values, (train.items, train.users))))

    def neighbours(key: int) -> Ints:
        if key >= columns.shape[0]:
            return np.empty(0, int)
        order = np.argsort(-(columns @ columns[[key]].T).toarray().ravel(), kind="stable")
        return order[order != key][:10]

    return neighbours


def coverage(neighbours: Callable[[int], Ints], train: Ratings) -> float:
    counts = np.bincount(train.items)
    shown = np.concatenate([neighbours(key) for key in np.flatnonzero(counts)])
    return float(np.isin(np.flatnonzero(counts >= 5), shown).mean())


def new_items() -> None:
    heading("New items on ml-latest-small, a tenth of the films withheld: co-liking")
    with imported("movielens", data_set("ml-latest-small")) as (_, data):
        train, fans = split_users(data.ratings)
    catalogue = data.catalogue
    is_new = np.random.default_rng(1).random(len(catalogue)) < 0.1
    train = train[~is_new[train.items]]
    counts = np.bincount(train.items, minlength=len(catalogue))
    genres = [set(item.genres) for item in catalogue.items]

    def by_genre(key: int) -> Ints:
        """Jaccard overlap, with the most rated first among equals: the strong form."""
        overlap = [len(genres[key] & each) / (len(genres[key] | each) or 1) for each in genres]
        order = np.lexsort((-counts, -np.array(overlap)))
        return order[order != key][:10]

    def judged(neighbours: Callable[[int], Ints]) -> float:
        return co_liking(lambda key: neighbours(key) if is_new[key] else np.empty(0, int), fans)

    baselines = {
        "genre overlap": judged(by_genre),
        "most rated items": judged(lambda _: np.argsort(-counts)[:10]),
    }
    for name, figure in baselines.items():
        report(name, figure)
    placed = judged(served(train, catalogue, Settings()))
    report("placed by title, genres and year", placed, at_least=max(baselines.values()))


def split_users(ratings: Ratings) -> tuple[Ratings, Ratings]:
    """Three quarters of the users to train on, and the fours and fives of the rest."""
    withheld = (np.random.default_rng(0).random(ratings.users.max() + 1) < 0.25)[ratings.users]
    return ratings[~withheld], ratings[withheld & (ratings.values >= 4)]


def served(train: Ratings, catalogue: Catalogue, settings: Settings) -> Callable[[int], Ints]:
    model = fit_model(Events.of(train), settings)
    context = Context(Recommender(catalogue, with_content(model, catalogue)), ListQuery())
    return lambda key: rank(context, similar(context, key)).keys


if __name__ == "__main__":
    main()
