"""The commands. Each imports what it needs when it runs, so that `--help` stays quick."""

import gc
import signal
import sys

import typer

from tastemap.cli import engagement, exports, imports, lists, models, rules, serving
from tastemap.errors import TastemapError

YOUNG_OBJECTS = 50_000  # between collections: Python's 2,000 add a quarter to loading a catalogue

app = typer.Typer(
    help="Ratings in; similar items, similar people and personal lists out.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(serving.app)
app.add_typer(imports.app, name="import")
app.add_typer(models.app)
app.add_typer(lists.app)
app.add_typer(rules.app, name="rules")
app.add_typer(exports.app)
app.add_typer(engagement.app)


def main() -> None:
    # An exit, unlike the signal's default, rolls back and removes temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        app(prog_name="tastemap")
    except TastemapError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # or Python would spend a third of a second collecting on its way out
