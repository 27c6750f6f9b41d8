"""Ratings into files and databases, as a user would bring them."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import timed
from tastemap.files.export import write_table
from tastemap.jobs.training_data import TrainingData, load_training_data
from tastemap.records import NO_TIME, Ratings
from tastemap.store.database import open_database

GENRES = 100  # so that one genre is 1% of a simulated catalogue

_ZEROS = itertools.cycle(range(100))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tastemap-bench-") as folder:
        yield Path(folder)


@contextmanager
def imported(*arguments: object) -> Iterator[tuple[str, TrainingData]]:
    """A new SQLite database after `tastemap import ...`: its URL and what it holds."""
    with scratch() as folder:
        url = f"sqlite:///{folder}/tastemap.db"
        timed(url, "import", *arguments)
        yield url, load_training_data(open_database(url))


def write_ratings_file(path: Path, ratings: Ratings) -> Path:
    """In order of time, like a log, with each key as its id."""
    by_time = np.argsort(ratings.times)
    parts = (ratings[rows] for rows in np.array_split(by_time, len(ratings) // 10**6 + 1))
    columns = {"user_id": "text", "item_id": "text", "rating": "number", "timestamp": "integer"}
    batches = (
        {
            "user_id": pa.array(part.users).cast(pa.string()),
            "item_id": pa.array(part.items).cast(pa.string()),
            "rating": part.values.astype(np.float64),
            "timestamp": pa.array(part.times // 10**6, mask=part.times == NO_TIME),
        }
        for part in parts
    )
    write_table(path, columns, batches)
    return path


def write_items_file(path: Path, n_items: int) -> Path:
    lines = (
        f"{n},Simulated film {n},genre-{n % GENRES},{1950 + n % 75}\n"
        for n in range(1, n_items + 1)
    )
    path.write_text("item_id,title,genres,year\n" + "".join(lines))
    return path


def random_paths(pattern: str, highest_id: int, count: int = 50_000, seed: int = 0) -> list[str]:
    ids = np.random.default_rng(seed).integers(1, highest_id + 1, count)
    return [pattern.format(id_) for id_ in ids.tolist()]


def unrepeated_similar(n_items: int, more: str = "") -> list[str]:
    """Default lists of similar items, spelled so that no answer is still cached when it recurs."""
    spellings = [f"limit={'0' * next(_ZEROS)}10{more}" for _ in range(100_000 // n_items + 1)]
    ids = np.random.default_rng(0).permutation(n_items)[:100_000] + 1
    return [f"/v1/items/{id_}/similar?{query}" for query in spellings for id_ in ids.tolist()]
