"""How a long job says where it is."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]
"""Told the name of the current stage and the share of the whole job that is done."""


def no_progress(stage: str, share: float) -> None:
    """For callers with nobody watching."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for one step that spans `start` to `end` of the whole."""
    return lambda stage, share: progress(stage, start + share * (end - start))


@contextmanager
def progress_bar(first_stage: str = "") -> Iterator[Progress]:
    """On standard error: a bar in a terminal, and a line per stage in a log or a notebook."""
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bars

    console = Console(stderr=True, force_jupyter=False)
    stage_column = TextColumn("{task.description}", markup=False)
    columns = stage_column, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, stages = bar.add_task(first_stage, total=None), set()

        def show(stage: str, share: float) -> None:
            bar.update(task, description=stage, completed=share, total=1)
            if not console.is_terminal and stage not in stages:
                stages.add(stage)
                print(f"{stage}...", file=sys.stderr, flush=True)

        yield show
