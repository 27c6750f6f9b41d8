import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tastemap.models import implicit_feedback as feedback
from tastemap.records import NO_TIME, Ratings

TYPES = ["view", "cart", "purchase", "return", "like", "dislike", "wishlist"]


def entries(rows):
    """Rows of person, item, type, quantity and time."""
    people, items, types, quantities, times = zip(*rows, strict=True)
    return feedback.entries_of(people, items, [*map(feedback.kind_of, types)], quantities, times)


def implied(*acts, dated=True):
    """Of one pair, from types or (type, quantity) in order of time. None where no row is left."""
    acts = [(act, 1) if isinstance(act, str) else act for act in acts]
    rows = [(1, 1, *act, time if dated else NO_TIME) for time, act in enumerate(acts)]
    found = feedback.implied_ratings(feedback.roll_up(entries(rows))).implied
    return found[0] if len(found) else None


def test_a_purchase_says_more_than_any_number_of_carts_and_a_cart_than_views():
    assert implied("purchase") > implied(*["cart"] * 999) > implied("cart")
    assert implied("cart") > implied(*["view"] * 999) > implied("view") == implied("wishlist") > 0


def test_buying_again_counts_and_a_wholesale_quantity_does_not():
    assert implied("purchase") == implied(("purchase", 80_000)) == 1
    assert 1 < implied("purchase", "purchase") < implied(*["purchase"] * 999) < 2


@pytest.mark.parametrize(
    ("acts", "expected"),
    [
        ([("purchase", 4_282), ("return", 10)], 1),
        ([("purchase", 2), ("return", 2)], None),
        ([("purchase", 0.1), ("purchase", 0.2), ("return", 0.3)], None),
        (["purchase", "return", "purchase"], 1),
        (["purchase", ("return", 5), "purchase"], 1),
        ([("return", 10), ("purchase", 5), "return"], 1),  # the first is of an older purchase
        (["return"], None),
        (["view", "purchase", "return"], 0.25),
        (["like", "dislike"], -0.25),
        (["dislike", "like"], 1),
        (["purchase", "dislike", "view"], -0.25),
        (["dislike", "purchase"], 1),
        (["dislike", "purchase", "return"], -0.25),
    ],
)
def test_a_return_cancels_only_what_was_returned_and_the_later_opinion_stands(acts, expected):
    assert implied(*acts) == expected


def test_undated_returns_go_by_quantity():
    assert implied("return", "purchase", dated=False) is None
    assert implied("purchase", "return", "purchase", dated=False) == 1


rows = st.tuples(
    st.integers(-2, 2),
    st.integers(1, 3),
    st.sampled_from(TYPES),
    st.integers(1, 3),
    st.integers(0, 5),
)


@given(st.lists(st.lists(rows, min_size=1), min_size=1))
def test_rolling_up_in_parts_and_in_any_order_changes_nothing(parts):
    at_once = feedback.roll_up(entries([row for part in parts for row in part]))
    stepwise = at_once[:0]
    for part in reversed(parts):
        stepwise = feedback.roll_up(np.concatenate([stepwise, entries(part)]))
    one, other = map(feedback.implied_ratings, (at_once, stepwise))
    assert one.pairs().tolist() == other.pairs().tolist() == sorted({*one.pairs().tolist()})
    assert one.implied.tolist() == other.implied.tolist()


def test_only_a_persons_latest_views_are_kept_and_every_purchase():
    viewed = [(1, item, "view", 1, item) for item in range(2, 5_000)]
    rolled = feedback.roll_up(entries([(1, 1, "purchase", 1, 0), *viewed, (2, 2, "view", 1, 0)]))
    assert rolled["item"].tolist() == [1, *range(5_000 - feedback.BROWSING_ENTRIES, 5_000), 2]


def test_a_rating_has_the_last_word_and_one_with_no_value_beats_only_browsing():
    rated = Ratings(
        np.ones(4, int), np.arange(1, 5), np.array([1, *[np.nan] * 3]), np.zeros(4, int)
    )
    acts = [(1, 1, "purchase"), (1, 2, "view"), (1, 3, "dislike"), (1, 5, "cart")]
    acted = feedback.implied_ratings(feedback.roll_up(entries([(*act, 1, 9) for act in acts])))
    history = feedback.combined(rated, acted).history()
    np.testing.assert_array_equal(history.values, [1, *[np.nan] * 4])
    np.testing.assert_array_equal(history.implied, [np.nan, np.nan, -0.25, np.nan, 0.5])
    assert history.seen.tolist() == [1, 2, 3, 4]
