"""MovieLens, by GroupLens at the University of Minnesota, in each of its three layouts."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tastemap import limits
from tastemap.config import cache_folder
from tastemap.errors import InputError, UnavailableError
from tastemap.files.archives import Unpacked, unpack
from tastemap.files.export import replacing
from tastemap.files.items.fields import ITEMS
from tastemap.files.items.reading import ItemFiles
from tastemap.files.options import NO_OPTIONS, ReadOptions
from tastemap.files.ratings import RatingFiles, gather_ratings
from tastemap.files.tables.formats import open_table
from tastemap.files.workspace import Workspace, blaming, open_workspace
from tastemap.inputs import ItemChange
from tastemap.progress import Progress, no_progress

GROUPLENS_URL = "https://files.grouplens.org/datasets/movielens"
ARCHIVES = {"100k": "ml-100k", "small": "ml-latest-small", "1m": "ml-1m", "32m": "ml-32m"}
LAYOUTS = {"ratings.csv": "movies.csv", "ratings.dat": "movies.dat", "u.data": "u.item"}
FLAGGED_GENRES = (
    *("Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary"),
    *("Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi"),
    *("Thriller", "War", "Western"),
)  # the last columns of u.item


@dataclass(frozen=True)
class DataSet:
    ratings: RatingFiles
    items: ItemFiles


@contextmanager
def open_movielens(
    name_or_path: str, progress: Progress = no_progress, base_url: str = GROUPLENS_URL
) -> Iterator[DataSet]:
    """A published set by name (downloaded once), or its folder or zip file."""
    path = Path(name_or_path).expanduser()
    if name_or_path.lower() in ARCHIVES:
        path = _downloaded(f"{ARCHIVES[name_or_path.lower()]}.zip", progress, base_url)
    elif not path.exists():
        raise InputError(
            f"{name_or_path} is not a folder, a zip file or one of {', '.join(ARCHIVES)}"
        )
    with open_workspace() as workspace:
        ratings, films = find_files(path, workspace)
        yield DataSet(
            gather_ratings([ratings], workspace, NO_OPTIONS), _read_films(films, workspace)
        )


def _downloaded(archive: str, progress: Progress, base_url: str) -> Path:
    import httpx

    folder = cache_folder()
    path, url = folder / archive, f"{base_url.rstrip('/')}/{archive}"
    if zipfile.is_zipfile(path):
        return path
    with blaming(str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
    advice = (
        "Download it another way, and pass the path of the zip file in place of the name, as in "
        f"`tastemap import movielens {archive}` or `make demo MOVIELENS={archive}`."
    )
    with replacing(path) as file:
        try:
            with httpx.stream("GET", url, follow_redirects=True, timeout=20) as response:
                if not response.is_success:
                    raise UnavailableError(f"{url} answered {response.status_code}. {advice}")
                size = int(response.headers.get("content-length", 0))
                for block in response.iter_bytes():
                    file.write(block)
                    if file.tell() > limits.UNPACKED_BYTES:
                        raise UnavailableError(f"{url} is too large to be MovieLens. {advice}")
                    progress(f"Downloading {archive}", min(file.tell() / size, 1) if size else 0)
        # The others come from the machine's settings for certificates and proxies.
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
            raise UnavailableError(f"Could not download {url} ({error}). {advice}") from error
        file.flush()
        if not zipfile.is_zipfile(file.name):
            raise UnavailableError(f"{url} did not send a zip file. {advice}")
    return path


def find_files(path: Path, workspace: Workspace) -> tuple[Unpacked, Unpacked]:
    """Its ratings and its films."""
    names = {*LAYOUTS, *LAYOUTS.values()}
    if path.is_dir():
        inside = [file for file in path.glob("*") if file.name in names] or [
            file for file in path.glob("*/*") if file.name in names
        ]
        files = [Unpacked(str(file), file) for file in inside]
    else:
        files = unpack(path, workspace, lambda member: member.name in names)
    by_name = {PurePosixPath(Path(file.name).as_posix()): file for file in files}
    pairs = [
        (file, by_name[films])
        for name, file in by_name.items()
        if name.name in LAYOUTS and (films := name.with_name(LAYOUTS[name.name])) in by_name
    ]
    if len(pairs) != 1:
        expected = ", or ".join(f"{ratings} with {films}" for ratings, films in LAYOUTS.items())
        raise InputError(f"{path} holds {len(pairs)} MovieLens sets; expected one: {expected}")
    return pairs[0]


def _read_films(file: Unpacked, workspace: Workspace) -> ItemFiles:
    options = NO_OPTIONS
    if flagged := file.name.endswith("u.item"):
        columns = {"item_id": "1", "title": "2", "genres": "none"}
        options = ReadOptions(columns, delimiter="|", header=False)
    schema, items = ITEMS.choosing(options.columns), ItemFiles(workspace)
    with blaming(file.name):
        table = open_table(file, schema, workspace, options)
        if flagged and table.width > len(FLAGGED_GENRES) + 2:  # read as attributes, then folded
            table.header = [""] * (table.width - len(FLAGGED_GENRES)) + list(FLAGGED_GENRES)
        items.read(table, schema, _fold_flags if flagged else None)
    return items


def _fold_flags(change: ItemChange) -> None:
    flags = change.pop("attributes", None) or {}
    change["genres"] = [genre for genre, is_set in flags.items() if is_set]
