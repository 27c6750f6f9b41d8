"""How a long job says where it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told the name of the current stage and the share of the whole job that is done."""


def no_progress(stage: str, share: float) -> None:
    """For callers with nobody watching."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for one step that spans `start` to `end` of the whole."""
    return lambda stage, share: progress(stage, start + share * (end - start))
