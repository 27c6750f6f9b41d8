"""Real data sets are read in place: MovieLens may not be redistributed."""

import os
from pathlib import Path

import pytest

DATA_FOLDER = Path(os.environ.get("TASTEMAP_TEST_DATA", Path(__file__).parents[2] / "shared/data"))


def shared_data(name):
    path = DATA_FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is not in {DATA_FOLDER}; set TASTEMAP_TEST_DATA to its folder")
    return path
