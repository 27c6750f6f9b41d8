"""`tastemap import`."""

import sys
from collections.abc import Callable, Sequence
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
    from tastemap.store.journal import Kind

app = typer.Typer(
    help="Load ratings, interactions or items, whole or not at all.", no_args_is_help=True
)

Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, JSON, Parquet or xlsx; gzip or zip too.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show how the files were understood.")]


@app.command()
@with_file_options
def ratings(options: ReadOptions, files: Files, dry_run: DryRun = False) -> None:
    """Import rows of user, item and, where known, rating and time."""
    _import("ratings", files, options, dry_run)


@app.command()
@with_file_options
def interactions(options: ReadOptions, files: Files, dry_run: DryRun = False) -> None:
    """Import orders, returns, views, carts, likes and dislikes."""
    _import("interactions", files, options, dry_run)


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
    _import("items", files, options, dry_run, partial(_confirm, yes) if missing == "hide" else None)


@app.command()
def movielens(
    name_or_path: Annotated[str, typer.Argument(help="100k, small, 1m, 32m, a folder or a zip.")],
) -> None:
    """Import a MovieLens set, by GroupLens. A name is downloaded once."""
    from tastemap.jobs.imports import import_data_set

    with progress_bar("Reading") as progress:
        done = import_data_set(connect(), name_or_path, progress)
    _report(done)


@app.command()
def undo() -> None:
    """Take back the latest import. Run it again for the one before."""
    from tastemap.store.undo import undo_import

    for sentence in undo_import(connect()).sentences():
        say(sentence)
    say("If a model has learned from it, run `tastemap train`.")


def _import(
    kind: Kind,
    files: Sequence[Path],
    options: ReadOptions,
    dry_run: bool,
    hide_missing: Callable[[str], None] | None = None,
) -> None:
    from tastemap.config import load_config
    from tastemap.jobs.imports import import_files

    database = None if dry_run else connect()
    # A bar would draw over the question about hiding.
    with nullcontext(no_progress) if hide_missing else progress_bar("Reading") as progress:
        done = import_files(database, load_config(), kind, files, options, progress, hide_missing)
    _report(done, dry_run)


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


def _report(done: Imported, dry_run: bool = False) -> None:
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
    if rows := done.interactions:
        say(
            f"Imported {rows.received:,} interactions: {rows.added:,} new, with "
            f"{rows.new_users:,} new users and {rows.new_items:,} new items."
        )
        if known := rows.received - rows.added - rows.erased:
            say(f"{known:,} were stored already.")
        if rows.erased:
            say(f"Left out {rows.erased:,} of people who were erased since.")
        if rows.conversions:
            say(f"Credited {rows.conversions:,} to clicks on tracked lists.")
