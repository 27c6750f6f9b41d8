"""Everything that differs between PostgreSQL and SQLite."""

from tastemap.store.dialects.column_types import IdText, Json, Moment, Vector

__all__ = ["IdText", "Json", "Moment", "Vector"]  # migrations import these from here
