"""`tastemap import`."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tastemap.cli.file_options import with_file_options
from tastemap.cli.terminal import connect, print_table, say
from tastemap.errors import InputError
from tastemap.files.options import Reading, ReadOptions
from tastemap.progress import no_progress, progress_bar

if TYPE_CHECKING:
    from tastemap.jobs.imports import Imported

app = typer.Typer(
    help="Load ratings or items. An import lands whole or not at all.", no_args_is_help=True
)

Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, JSON, Parquet or xlsx; gzip or zip too.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show how the files were understood.")]


@app.command()
@with_file_options
def ratings(options: ReadOptions, files: Files, dry_run: DryRun = False) -> None:
    """Import rows of user, item and, where known, rating and time."""
    from tastemap.jobs.imports import import_files

    with progress_bar("Reading") as progress:
        done = import_files(None if dry_run else connect(), "ratings", files, options, progress)
    _report(done, dry_run)


@app.command()
@with_file_options
def items(
    options: ReadOptions,
    files: Files,
    dry_run: DryRun = False,
    missing: Annotated[
        Literal["keep", "hide"], typer.Option(help="What becomes of items the files do not list.")
    ] = "keep",
    yes: Annotated[
        bool, typer.Option("--yes", help="Hide them even if that is most items.")
    ] = False,
) -> None:
    """Import titles, genres, years, descriptions and attributes."""
    from tastemap.jobs.imports import import_files

    database = None if dry_run else connect()
    hide_missing = partial(_confirm, yes) if missing == "hide" else None
    may_ask = hide_missing and not yes  # a bar would draw over the question
    with nullcontext(no_progress) if may_ask else progress_bar("Reading") as progress:
        done = import_files(database, "items", files, options, progress, hide_missing)
    _report(done, dry_run)


@app.command()
def movielens(
    name_or_path: Annotated[str, typer.Argument(help="100k, small, 1m, 32m, a folder or a zip.")],
) -> None:
    """Import a MovieLens set, by GroupLens. A name is downloaded once."""
    from tastemap.jobs.imports import import_data_set

    with progress_bar("Reading") as progress:
        done = import_data_set(connect(), name_or_path, progress)
    _report(done)


def _confirm(yes: bool, warning: str) -> None:
    if yes:
        return
    typer.echo(f"{warning} Go on? [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError(f"{warning} Nothing was imported. Pass --yes if that is what you want.")


def _report_readings(readings: Sequence[Reading], in_full: bool) -> None:
    for reading in readings:
        if in_full:
            say(f"{reading.name}: {reading.rows:,} rows")
            for name, fact in reading.facts.items():
                say(f"  {name}: {fact}")
            header = list({name: None for row in reading.preview for name in row})
            print_table(header, ([row.get(name) for name in header] for row in reading.preview))
        for note in reading.notes:
            say(f"{reading.name}: {note}")
        if reading.skipped:
            say(f"{reading.name}: skipped {reading.skipped:,} bad rows")
            for problem in reading.problems:
                say(f"  {problem}")
    if in_full:
        say("Dry run: nothing was imported.")


def _report(done: "Imported", dry_run: bool = False) -> None:
    _report_readings(done.readings, dry_run)
    if items := done.items:
        say(f"Imported {items.received:,} items: {items.created:,} new, {items.changed:,} changed.")
        if items.hidden_as_missing:
            say(f"Hid {items.hidden_as_missing:,} that the files no longer list.")
        if items.kept_out:
            say(f"{items.kept_out:,} stay out of lists, as they were hidden or deleted over HTTP.")
    if ratings := done.ratings:
        say(
            f"Imported {ratings.received:,} ratings: {ratings.changed:,} new or changed, with "
            f"{ratings.new_users:,} new users and {ratings.new_items:,} new items."
        )
        if ratings.erased:
            say(f"Left out {ratings.erased:,} that were erased or deleted since.")
