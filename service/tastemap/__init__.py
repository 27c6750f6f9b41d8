"""Tastemap: a recommendation service."""

# Before DuckDB or Arrow: they load the system's C++ library, which is too old for conda's SQLite.
import sqlite3  # noqa: F401
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tastemap.python_api import Tastemap as Tastemap


def __getattr__(name: str) -> object:
    """`Tastemap` is imported on first use, so that the command line starts quickly."""
    if name != "Tastemap":
        raise AttributeError(f"module 'tastemap' has no attribute {name!r}")
    from tastemap.python_api import Tastemap

    return Tastemap
