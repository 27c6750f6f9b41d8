"""Lets a server try a list on its event loop, and take it to a thread if it turns out slow."""

from contextvars import ContextVar

QUICK_ITEMS = 150_000  # scoring more than this would hold other requests up for milliseconds
QUICK_VECTORS = 20_000

in_a_hurry = ContextVar("in_a_hurry", default=False)


class TooSlowError(Exception):
    """Never reaches a user."""


def give_up_if(is_slow: bool) -> None:
    if is_slow and in_a_hurry.get():
        raise TooSlowError
