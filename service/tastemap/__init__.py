"""Tastemap: a recommendation service."""

# Before DuckDB or Arrow: they load the system's C++ library, which is too old for conda's SQLite.
import sqlite3  # noqa: F401
