"""How good similar items are, by co-liking: for rated items, and for new ones placed by text."""

from collections.abc import Callable

import numpy as np

from benchmarks.data import imported
from benchmarks.harness import data_set, heading, report
from benchmarks.peers import TUNED_ALS, fit_als
from tastemap.jobs.fitting import with_content
from tastemap.learning.choosing import choose_settings
from tastemap.learning.metrics import co_liking
from tastemap.learning.settings import Settings
from tastemap.learning.validation import fit_and_validate
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.lists import ListQuery
from tastemap.ranking.recommender import Recommender
from tastemap.records import Ints, Ratings


def main() -> None:
    rated_items()
    new_items()


def rated_items() -> None:
    heading("Similar items on MovieLens 100K: co-liking")
    with imported("ratings", data_set("ml-100k") / "u.data") as (_, data):
        train, fans = split_users(data.ratings)
    default, classic = (served(train, data.catalogue, Settings(r)) for r in ("auto", "classic"))
    ours, textbook = co_liking(default, fans), co_liking(classic, fans)
    als = co_liking(fit_als(train, TUNED_ALS["ml-100k"]).neighbours, fans)
    rated = np.unique(train.items)
    shown = np.unique(np.concatenate([default(key) for key in rated]))
    report("classic recipe", textbook)
    report("tuned implicit ALS", als)
    report("default recipe", ours, at_least=als)
    report("default / classic", ours / textbook, "x", at_least=1.25)
    report("share of items that appear in some list", len(shown) / len(rated), at_least=0.9)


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


def served(train: Ratings, catalogue: Catalogue, fixed: Settings) -> Callable[[int], Ints]:
    model, _ = fit_and_validate(train, choose_settings(train, fixed))
    recommender = Recommender(catalogue, with_content(model, catalogue))
    return lambda key: recommender.similar(catalogue.items[key].item_id, ListQuery()).keys


if __name__ == "__main__":
    main()
