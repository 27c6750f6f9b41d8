"""The demo's data: real films, rated by simulated viewers.

In `sample_films.csv`, `fame` (1 to 3) and `tastes` (whom a film appeals to, its main audience
first) are model-labelled, as is the film that a sequel `follows`. They only steer the simulation,
and are not imported.
"""

import csv
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files

import numpy as np

from tastemap.inputs import ItemChange
from tastemap.records import DAY, Floats, Ratings, RatingSource, to_microseconds

VIEWERS = 2_000
USUAL_RATINGS = 36  # the median viewer's
HISTORY_MICROSECONDS = 365 * DAY
SEQUEL_CHANCE = 0.75  # that a viewer goes on to it


def load_sample(
    seed: int = 0, now: datetime | None = None
) -> tuple[RatingSource, list[ItemChange]]:
    """The same ratings for the same seed, dated over the year up to `now`."""
    text = files("tastemap.files").joinpath("sample_films.csv").read_text(encoding="utf-8")
    films = {str(n): film for n, film in enumerate(csv.DictReader(text.splitlines()), 1)}
    changes = [
        ItemChange(
            item_id=item_id,
            title=f"{film['title']} ({film['year']})",
            year=int(film["year"]),
            genres=film["genres"].split("|"),
        )
        for item_id, film in films.items()
    ]
    item_ids = sorted(films)
    user_ids = sorted(f"simulated-{n}" for n in range(1, VIEWERS + 1))
    rows = _simulate([films[item_id] for item_id in item_ids], seed, now or datetime.now(UTC))
    return RatingSource(user_ids, item_ids, len(rows), lambda: [rows]), changes


def _simulate(films: Sequence[dict[str, str]], seed: int, now: datetime) -> Ratings:
    """Each viewer loves a few films, and mostly watches famous ones and ones like those."""
    random = np.random.default_rng(seed)
    shape = (VIEWERS, len(films))
    fame = np.array([int(film["fame"]) for film in films]) + random.normal(0, 0.2, len(films))
    favourites = random.choice(len(films), (VIEWERS, 3), p=fame / fame.sum())
    devotion = random.uniform([1.0, 0.7, 0.3], [1.0, 1.0, 0.9], (VIEWERS, 3))
    affinity = (_likeness(films)[favourites] * devotion[..., None]).max(axis=1)

    # The largest of log-odds plus Gumbel noise are a weighted draw without replacement.
    appeal = 5.5 * affinity + 0.8 * fame + random.gumbel(size=shape)
    counts = random.lognormal(np.log(USUAL_RATINGS), 0.5, (VIEWERS, 1)).clip(8, 150)
    watched = (-appeal).argsort(axis=1).argsort(axis=1) < counts

    # Some films are watched more of late, so that trending differs from popular.
    recency = random.lognormal(0.2, 0.35, len(films))
    ages = HISTORY_MICROSECONDS * random.random(shape) ** recency
    for sequel, first in _sequels(films):
        goes_on = watched[:, first] & (random.random(VIEWERS) < SEQUEL_CHANCE)
        watched[:, sequel] |= goes_on
        later = np.maximum(ages[:, first] - random.exponential(DAY, VIEWERS), ages[:, first] / 2)
        ages[:, sequel] = np.where(watched[:, first], later, ages[:, sequel])

    generosity = random.normal(0, 0.35, (VIEWERS, 1))
    stars = 2.2 + 2.3 * affinity + 0.2 * fame + generosity + random.normal(0, 0.55, shape)
    users, items = np.nonzero(watched)
    times = to_microseconds(now) - ages[watched].astype(np.int64)
    return Ratings(users, items, stars[watched].round().clip(1, 5), times - times % 10**6)


def _sequels(films: Sequence[dict[str, str]]) -> list[tuple[int, int]]:
    """Each sequel's place and that of the film before it, the oldest sequel first."""
    places = {film["title"]: place for place, film in enumerate(films)}
    sequels = sorted((film for film in films if film["follows"]), key=lambda film: film["year"])
    return [(places[film["title"]], places[film["follows"]]) for film in sequels]


def _likeness(films: Sequence[dict[str, str]]) -> Floats:
    """(films, films) from 0 to 1: cosines of main audience, tastes and genres, and era."""
    tastes = [film["tastes"].split("|") for film in films]
    years = np.array([int(film["year"]) for film in films])
    same_era = np.exp(-np.abs(years[:, None] - years) / 15)
    likeness: Floats = (
        0.2 * _cosines([labels[:1] for labels in tastes])
        + 0.5 * _cosines(tastes)
        + 0.22 * _cosines([film["genres"].split("|") for film in films])
        + 0.08 * same_era
    )
    return likeness


def _cosines(labels: Sequence[Sequence[str]]) -> Floats:
    names = sorted(set().union(*labels))
    marks: Floats = np.array([[name in own for name in names] for own in labels], dtype=float)
    marks /= np.linalg.norm(marks, axis=1, keepdims=True)
    return marks @ marks.T
