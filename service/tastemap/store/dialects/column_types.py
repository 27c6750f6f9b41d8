"""Column types that differ between PostgreSQL and SQLite."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql

from tastemap.records import from_microseconds, to_microseconds

IdText = sql.Text().with_variant(sql.Text(collation="C"), "postgresql")  # code point order
Json = sql.JSON(none_as_null=True)
Vector = sql.Text().with_variant(postgresql.ARRAY(sql.REAL), "postgresql")


class Moment(sql.TypeDecorator[datetime]):
    """`timestamptz`; on SQLite, which has no zones, microseconds since 1970."""

    impl = sql.DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: sql.Dialect) -> sql.types.TypeEngine[Any]:
        return sql.BigInteger() if dialect.name == "sqlite" else self.impl_instance

    def process_bind_param(self, value: datetime | None, dialect: sql.Dialect) -> Any:
        return to_microseconds(value) if value and dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sql.Dialect) -> datetime | None:
        if value is None:
            return None
        return from_microseconds(value) if dialect.name == "sqlite" else value.astimezone(UTC)
