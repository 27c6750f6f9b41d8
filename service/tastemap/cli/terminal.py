"""What the commands share: the database, tables and JSON."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tastemap import limits

if TYPE_CHECKING:
    from tastemap.store.database import Database

Command = Callable[..., None]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=limits.LIST_LENGTH, help="Items per list.")]
Seen = Annotated[
    Literal["exclude", "include", "only"],
    typer.Option(help="What they have bought or rated: `include` is their next basket."),
]
Method = Annotated[Literal["auto", "neighbours"] | None, typer.Option(help="If not the default.")]

_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def with_options(gather: Callable[..., object]) -> Callable[[Command], Command]:
    """Shows a command's first parameter as the options of `gather`, which makes its value."""
    added = inspect.signature(gather).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**given: Any) -> None:
            command(gather(**{name: given.pop(name) for name in added}), **given)

        parameters = [*[*inspect.signature(command).parameters.values()][1:], *added.values()]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def connect() -> Database:
    from tastemap.config import load_config
    from tastemap.store.database import open_database

    return open_database(load_config().database_url)


def printable(text: object) -> str:
    """Users' text without the characters that a terminal would obey."""
    return str(text).translate(_CONTROLS)


def say(text: str) -> None:
    typer.echo(printable(text))


def print_json(document: object) -> None:
    import orjson

    typer.echo(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # a pipe gets one line per row
    console.print(table)


def _cell(value: object) -> str:
    import numpy as np

    if isinstance(value, float | np.floating):
        return f"{value:.4f}"
    return "" if value is None else printable(value)
