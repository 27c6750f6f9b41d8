from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import TypeAdapter

from tastemap.files.sample import load_sample
from tastemap.inputs import ItemChange
from tests.files.reading import rows_of

NOW = datetime(2025, 6, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def sample():
    ratings, items = load_sample(now=NOW)
    return SimpleNamespace(ratings=ratings, items=items)


def test_the_films_are_valid_and_distinct(sample):
    films = TypeAdapter(list[ItemChange]).validate_python(sample.items)
    assert (films[0]["item_id"], films[0]["title"]) == ("1", "Toy Story (1995)")
    assert len({film["title"] for film in films}) == len(sample.items) >= 300


def test_the_ratings_are_seeded_sorted_stars_up_to_now(sample):
    rows = rows_of(sample.ratings)
    assert [row[:2] for row in rows] == sorted({row[:2] for row in rows})
    assert {row[0] for row in rows} == {f"simulated-{n}" for n in range(1, 2001)}
    assert {row[2] for row in rows} == {1, 2, 3, 4, 5}
    assert max(row[3] for row in rows)[:10] in ("2025-05-31", "2025-06-01")
    assert rows_of(load_sample(now=NOW)[0]) == rows


@pytest.mark.parametrize(
    ("film", "neighbours"),
    [
        ("Toy Story", {"Toy Story 2", "Finding Nemo"}),
        ("Alien", {"Aliens", "The Thing"}),
        ("The Godfather", {"The Godfather Part II", "Goodfellas"}),
    ],
)
def test_films_share_viewers_with_their_kin(sample, film, neighbours):
    by_id = {change["item_id"]: change["title"][:-7] for change in sample.items}
    titles = [by_id[item_id] for item_id in sample.ratings.item_ids]
    (ratings,) = sample.ratings.batches()
    item_users = np.zeros((len(titles), len(sample.ratings.user_ids)))
    item_users[ratings.items, ratings.users] = ratings.values
    item_users /= np.linalg.norm(item_users, axis=1, keepdims=True)
    nearest = np.argsort(-item_users @ item_users[titles.index(film)])[1:9]
    assert neighbours <= {titles[row] for row in nearest}
