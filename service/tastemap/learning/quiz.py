"""Held-out rows as questions: given the rest of a user's history, find them."""

from typing import NamedTuple

import numpy as np

from tastemap.learning.metrics import LIST_LENGTH
from tastemap.records import Floats, History, Ints, Mask, Ratings


class Question(NamedTuple):
    history: History
    held_out: History


def make_questions(ratings: Ratings, held: Mask) -> list[Question]:
    """One for each user with a held-out row."""
    theirs = np.isin(ratings.users, ratings.users[held])
    histories = dict(ratings[theirs & ~held].histories())
    return [Question(histories[user], rows) for user, rows in ratings[held].histories()]


def answer(scores: Floats, seen: Ints) -> Ints:
    """The best LIST_LENGTH unseen items, best first. Overwrites `scores`."""
    scores[seen] = -np.inf
    length = min(LIST_LENGTH, len(scores))
    best = np.argpartition(scores, -length)[-length:]
    return best[np.argsort(-scores[best])]
