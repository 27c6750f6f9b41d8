"""The import job, for the command, the dashboard's upload and Python: all rows or none."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tastemap.config import Config
from tastemap.errors import InputError
from tastemap.files.interactions import read_interactions
from tastemap.files.items.reading import read_items
from tastemap.files.movielens import open_movielens
from tastemap.files.options import NO_OPTIONS, Reading, ReadOptions
from tastemap.files.ratings import read_ratings
from tastemap.files.sample import load_sample
from tastemap.files.sample_shop import write_sample_shop
from tastemap.progress import Progress, no_progress
from tastemap.store.database import Database
from tastemap.store.interaction_writes import InteractionCounts, write_interactions
from tastemap.store.item_writes import ItemCounts, ItemSource, missing_items, write_items
from tastemap.store.journal import Kind
from tastemap.store.rating_writes import RatingCounts, write_data_set, write_ratings


class Imported(NamedTuple):
    readings: list[Reading]
    ratings: RatingCounts | None = None
    items: ItemCounts | None = None
    interactions: InteractionCounts | None = None


def import_files(
    database: Database | None,
    config: Config,
    kind: Kind,
    paths: Sequence[Path],
    options: ReadOptions = NO_OPTIONS,
    progress: Progress = no_progress,
    hide_missing: Callable[[str], object] | None = None,
) -> Imported:
    """With no database, the files are only read.

    With `hide_missing`, items that the files do not list are hidden. If that is most items, it is
    called with a warning first, and may raise.
    """
    names = _named(paths)
    if kind == "ratings":
        with read_ratings(paths, options) as ratings:
            if not database:
                return Imported(ratings.readings)
            counts = write_ratings(database, ratings, names, progress)
        return Imported(ratings.readings, counts)
    if kind == "interactions":
        with read_interactions(paths, options) as rows:
            if not database:
                return Imported(rows.readings)
            added = write_interactions(database, rows, config.conversion_window, names, progress)
        return Imported(rows.readings, interactions=added)
    with read_items(paths, options) as items:
        if not database:
            return Imported(items.readings)
        to_hide: list[str] = []
        if hide_missing:
            if any(reading.skipped for reading in items.readings):
                raise InputError("Nothing was imported: the skipped rows' items would be hidden.")
            to_hide, visible = missing_items(database, items.batches())
            if len(to_hide) > visible / 2:
                hide_missing(f"This would hide {len(to_hide):,} of {visible:,} items.")
        written = write_items(
            database, ItemSource(len(items), items.batches()), names, to_hide, progress
        )
    return Imported(items.readings, items=written)


def import_data_set(database: Database, movielens: str | None, progress: Progress) -> Imported:
    """MovieLens by its name or path, or else the sample."""
    if movielens:
        return import_movielens(database, movielens, progress)
    ratings, films = load_sample()
    return Imported(
        [], *write_data_set(database, "the sample", ratings, ItemSource.of(films), progress)
    )


def import_movielens(
    database: Database | None, name_or_path: str, progress: Progress = no_progress
) -> Imported:
    """With no database, it is only read."""
    with open_movielens(name_or_path, progress) as data:
        if not database:
            return Imported([*data.ratings.readings, *data.items.readings])
        name = f"MovieLens {Path(name_or_path).name}"
        items = ItemSource(len(data.items), data.items.batches())
        return Imported([], *write_data_set(database, name, data.ratings, items, progress))


def import_sample_shop(database: Database, config: Config, progress: Progress) -> None:
    with TemporaryDirectory(prefix="tastemap-shop-") as folder:
        products, orders = write_sample_shop(Path(folder), datetime.now(UTC))
        import_files(database, config, "items", [products])
        import_files(database, config, "interactions", [orders], progress=progress)


def _named(paths: Sequence[Path]) -> str:
    """For `import undo` to show. A file's name need not be valid text."""
    names = ", ".join(path.name for path in paths[:3]) + (" and more" if paths[3:] else "")
    return names.encode(errors="replace").decode()
