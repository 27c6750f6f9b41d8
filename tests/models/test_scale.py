import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tastemap.models.scale_reading import read_scale
from tastemap.records import Ratings
from tests.models.tastes import make_ratings

STARS = {1: 6, 2: 11, 3: 27, 4: 34, 5: 22}
TENS = {1: 1, 2: 1, 3: 2, 4: 3, 5: 10, 6: 9, 7: 18, 8: 25, 9: 16, 10: 15}
BARE = np.nan

SCALES = {  # how common each value is; those that count against an item; those that count for it
    "stars": (STARS, [-7, 1, 2], [3, 5, 1e9, BARE]),
    "half stars": ({n / 2: 1 + n for n in range(1, 11)}, [0.5, 2], [3, 5]),
    "reviews, with many angry ones": ({1: 25, 2: 6, 3: 8, 4: 14, 5: 47}, [1, 2], [3, 5]),
    "stars from 0": ({0: 4} | STARS, [0, 1], [3, 5]),
    "tens from 0": ({0: 1} | TENS, [0, 3], [5, 10]),
    "love or hate": ({1: 50, 5: 50}, [1], [5]),
    "only high": ({4: 70, 5: 30}, [1], [4, 5]),
    "equal": ({5: 1}, [1], [5]),
    "ones": ({1: 1}, [0], [1]),
    "zeros": ({0: 1}, [-1], [0]),
    "thumbs": ({0: 30, 1: 70}, [0], [1]),
    "thumbs, mostly down": ({0: 90, 1: 10}, [0], [1]),
    "signed thumbs, mostly down": ({-1: 80, 1: 20}, [-1], [1]),
    "down, up and love": ({-1: 20, 1: 60, 2: 20}, [-1], [1, 2]),
    "signed": (dict.fromkeys(range(-10, 11), 1), [-10, -1], [1, 10]),
    "weights with a penalty": ({-5: 5, 1: 70, 3: 15, 5: 10}, [-5], [1, 5]),
    "percent": (dict.fromkeys(range(1, 101), 1), [1, 30], [60, 100]),
    "bare": ({BARE: 1}, [1], [5, BARE]),
    "plays": ({1: 40, 2: 25, 3: 15, 5: 12, 9: 6, 200: 2}, [], [1, 2, 200]),
    "one or two": ({1: 90, 2: 10}, [], [1, 2]),
    "two or one": ({1: 40, 2: 60}, [], [1, 2]),
    "event weights": ({1: 70, 3: 10, 5: 20}, [], [1, 3, 5]),
    "fractions for weights": ({0.1: 70, 0.5: 20, 1: 10}, [], [0.1, 1]),
    "a funnel": ({1: 48, 2: 25, 3: 17, 4: 10}, [], [1, 4]),
    "events counted from 0": ({0: 80, 1: 15, 2: 5}, [], [0, 1, 2]),
    "mostly unrated": ({0: 180} | TENS, [1, 3], [0, 7, 10]),
    "often unrated": ({0: 30} | STARS, [1, 2], [0, 3, 5]),
    "zero, apart": ({0: 10, 6: 20, 7: 30, 8: 30, 9: 10}, [1], [0, 7]),
    "minus one and tens": ({-1: 20} | TENS, [1, 3], [-1, 7]),
    "minus one and stars": ({-1: 10} | STARS, [1, 2], [-1, 4]),
    "a survey's code": ({-99: 10} | STARS, [1, 2], [-99, 4]),
}


def drawn(shares, users=60, rows=10):
    chances = np.array([*shares.values()]) / sum(shares.values())
    values = np.random.default_rng(0).choice([*shares], users * rows, p=chances)
    return make_ratings(np.arange(users).repeat(rows), np.tile(np.arange(rows), users), values)


@pytest.mark.parametrize("name", SCALES)
def test_a_value_counts_for_or_against_as_its_author_meant(name):
    shares, against, in_favour = SCALES[name]
    scale = read_scale(ratings := drawn(shares))
    assert (scale.preferences(np.array(against, float)) < 0).all()
    assert (scale.preferences(np.array(in_favour, float)) > 0).all()
    assert not scale.is_stray(ratings.values).any()
    values = np.linspace(-200, 200, 4001)
    preferences = scale.preferences(values[~scale.is_unrated(values)])
    assert (np.diff(preferences) >= 0).all() and np.abs(preferences).max() <= 1


@given(
    name=st.sampled_from(["stars", "thumbs", "event weights", "mostly unrated", "bare"]),
    values=st.lists(st.sampled_from([-1e9, -1, 0, 0.01, 1, 6, 10, 20240325]), min_size=1),
    repeats=st.sampled_from([1, 120]),
)
def test_nothing_that_one_person_posts_moves_the_scale_of_300_rows(name, values, repeats):
    ratings, values = drawn(SCALES[name][0], users=30), values * repeats
    theirs = make_ratings(99, np.arange(len(values)), values)
    assert read_scale(Ratings.joined([ratings, theirs])) == read_scale(ratings)


def test_a_declared_scale_beats_the_data():
    mostly_angry = drawn({0: 5, 1: 70, 4: 10, 5: 15})
    preferences = read_scale(mostly_angry, "1..5").preferences(np.array([1.0, 0.0, 5.0]))
    assert np.sign(preferences).tolist() == [-1, 1, 1]
    assert (read_scale(drawn(STARS), "amounts").preferences(np.array([1.0, 5.0])) > 0).all()
