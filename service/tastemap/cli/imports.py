"""`tastemap import`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tastemap.cli.file_options import with_file_options
from tastemap.cli.terminal import connect, print_table, progress_bar, say
from tastemap.errors import InputError
from tastemap.files.options import Reading, ReadOptions

if TYPE_CHECKING:
    from tastemap.store.items import ItemCounts
    from tastemap.store.rating_writes import RatingCounts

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
    from tastemap.files.ratings import read_ratings
    from tastemap.store.rating_writes import write_ratings

    database = None if dry_run else connect()
    with progress_bar("Reading") as progress, read_ratings(files, options) as source:
        counts = database and write_ratings(database, source, from_file=True, progress=progress)
    _report_readings(source.readings, dry_run)
    if counts:
        _report_ratings(counts)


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
    from tastemap.files.items import read_items
    from tastemap.store.items import missing_items, write_items

    with read_items(files, options) as source:
        _report_readings(source.readings, dry_run)
        if dry_run:
            return
        database, to_hide = connect(), list[str]()
        if missing == "hide":
            if any(reading.skipped for reading in source.readings):
                raise InputError("Nothing was imported: the skipped rows' items would be hidden.")
            to_hide, visible = missing_items(database, source.batches())
            if len(to_hide) > visible / 2 and not yes:
                _confirm(f"This would hide {len(to_hide):,} of {visible:,} items.")
        with progress_bar() as progress:
            counts = write_items(database, source.batches, "file", to_hide, progress)
    _report_items(counts)


@app.command()
def movielens(
    name_or_path: Annotated[str, typer.Argument(help="100k, small, 1m, 32m, a folder or a zip.")],
) -> None:
    """Import a MovieLens set, by GroupLens. A name is downloaded once."""
    from tastemap.files.movielens import open_movielens
    from tastemap.store.rating_writes import write_data_set

    database = connect()
    with progress_bar("Reading") as progress, open_movielens(name_or_path, progress) as data:
        rating_counts, item_counts = write_data_set(
            database, data.ratings, data.items.batches, progress
        )
    _report_items(item_counts)
    _report_ratings(rating_counts)


def _confirm(warning: str) -> None:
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
        if reading.skipped:
            say(f"{reading.name}: skipped {reading.skipped:,} bad rows")
            for problem in reading.problems:
                say(f"  {problem}")
    if in_full:
        say("Dry run: nothing was imported.")


def _report_ratings(counts: "RatingCounts") -> None:
    say(
        f"Imported {counts.received:,} ratings: {counts.changed:,} new or changed, with "
        f"{counts.new_users:,} new users and {counts.new_items:,} new items."
    )
    if counts.erased:
        say(f"Left out {counts.erased:,} that were erased or deleted since.")


def _report_items(counts: "ItemCounts") -> None:
    say(f"Imported {counts.received:,} items: {counts.created:,} new, {counts.changed:,} changed.")
    if counts.hidden_as_missing:
        say(f"Hid {counts.hidden_as_missing:,} that the files no longer list.")
    if counts.kept_out:
        say(f"{counts.kept_out:,} stay out of lists, as they were hidden or deleted over HTTP.")
