"""Tracked lists, clicks, their totals, experiments and rerankers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from tastemap.store.dialects import IdText, Json, Moment

revision = "0002"
down_revision = "0001"


def required(name: str, kind: Any, *details: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *details, nullable=False, **options)


def counts() -> list[sa.Column[Any]]:
    whole = [required(name, sa.BigInteger) for name in ("impressions", "clicks", "conversions")]
    return [*whole, required("value", sa.Double)]


def where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(condition)}


def upgrade() -> None:
    create_logs()
    create_totals()
    create_experiments_and_rerankers()


def create_logs() -> None:
    op.create_table("placements", sa.Column("placement", IdText, primary_key=True))
    op.create_table(
        "lists",
        sa.Column("list_id", IdText, primary_key=True),
        required("day", IdText),
        required("placement", IdText),
        required("model_id", sa.Integer),
        required("experiment_id", sa.Integer),
        required("variant", IdText),
        sa.Column("viewer", sa.LargeBinary, index=True),
        required("first_position", sa.Integer),
        required("length", sa.Integer),
        required("item_keys", sa.LargeBinary),
        sa.Column("model_keys", sa.LargeBinary),
        sa.Column("model_scores", sa.LargeBinary),
    )
    op.create_index("ix_lists_experiment", "lists", ["experiment_id"], **where("experiment_id > 0"))
    op.create_table(
        "clicks",
        required(
            "list_id", IdText, sa.ForeignKey("lists.list_id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("item_key", sa.Integer, primary_key=True),
        required("position", sa.Integer),
        required("clicked_at", Moment),
        required("converted", sa.Boolean),
        required("value", sa.Double),
        sa.Column("receipt", sa.LargeBinary),
    )


def create_totals() -> None:
    op.create_table(
        "daily_totals",
        sa.Column("day", IdText, primary_key=True),
        sa.Column("placement", IdText, primary_key=True),
        sa.Column("model_id", sa.Integer, primary_key=True),
        sa.Column("experiment_id", sa.Integer, primary_key=True),
        sa.Column("variant", IdText, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        *counts(),
    )
    op.create_table(
        "viewer_totals",
        sa.Column("experiment_id", sa.Integer, primary_key=True),
        sa.Column("variant", IdText, primary_key=True),
        sa.Column("viewer", sa.LargeBinary, primary_key=True, index=True),
        *counts(),
    )


def create_experiments_and_rerankers() -> None:
    op.create_table(
        "experiments",
        sa.Column("experiment_id", sa.Integer, primary_key=True),
        required("name", sa.Text),
        sa.Column("placement", IdText),
        required("metric", sa.Text),
        required("variants", Json),
        required("started_at", Moment),
        sa.Column("ended_at", Moment),
        sa.Column("promoted", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rerankers",
        sa.Column("reranker_id", sa.Integer, primary_key=True),
        required("created_at", Moment),
        required("kind", sa.Text),
        required("arrays", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
