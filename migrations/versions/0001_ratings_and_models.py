"""Users, items, ratings, models and the queue of fits."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

from tastemap.store.dialects import IdText, Json, Moment, Vector

revision = "0001"
down_revision = None


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def part_of_key(name: str, parent: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(parent, ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    create_catalogue_and_ratings()
    create_models()
    create_shared_state()
    if op.get_bind().dialect.name == "postgresql":
        op.create_index("ix_ratings_rated_at", "ratings", ["rated_at"], postgresql_using="brin")
        op.execute("ALTER TABLE model_arrays ALTER data SET STORAGE EXTERNAL")  # floats pack badly


def create_catalogue_and_ratings() -> None:
    op.create_table(
        "users",
        sa.Column("key", sa.Integer, primary_key=True),
        required("user_id", IdText, unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "items",
        sa.Column("key", sa.Integer, primary_key=True),
        required("item_id", IdText, unique=True),
        sa.Column("title", sa.Text),
        sa.Column("genres", Json),
        sa.Column("year", sa.Integer),
        sa.Column("description", sa.Text),
        sa.Column("attributes", Json),
        sa.Column("hidden_by", sa.Text),
        required("deleted", sa.Boolean, server_default=sa.false()),
        sa.Column("revision", sa.BigInteger, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "ratings",
        sa.Column("user_key", sa.Integer, primary_key=True),
        sa.Column("item_key", sa.Integer, primary_key=True),
        sa.Column("rating", sa.Double),
        sa.Column("rated_at", Moment),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "removed_ratings",
        part_of_key("user_key", "users.key"),
        sa.Column("item_key", sa.Integer, primary_key=True),
        required("removed_at", Moment),
    )
    op.create_table(
        "erasures",
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        required("erased_at", Moment),
    )


def create_models() -> None:
    op.create_table(
        "models",
        sa.Column("model_id", sa.Integer, primary_key=True),
        required("format", sa.Integer),
        required("created_at", Moment),
        required("active", sa.Boolean, server_default=sa.false()),
        required("pinned", sa.Boolean, server_default=sa.false()),
        sa.Column("held_back", sa.Text),
        required("recipe", sa.Text),
        required("dimensions", sa.Integer),
        required("clusters", sa.Integer),
        required("probes", sa.Integer),
        required("explained_variance", sa.Double),
        required("scores", Json),
        required("users", sa.Integer),
        required("items", sa.Integer),
        required("ratings", sa.BigInteger),
        required("options", Json),
        required("settings", Json),
        required("settings_ratings", sa.BigInteger),
        required("ratings_version", sa.BigInteger),
        required("catalogue_version", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    only_active = sa.text("active")
    op.create_index(
        "one_active_model",
        "models",
        ["active"],
        unique=True,
        postgresql_where=only_active,
        sqlite_where=only_active,
    )
    op.create_table(
        "model_items",
        part_of_key("model_id", "models.model_id"),
        sa.Column("item_id", IdText, primary_key=True),
        required("cluster_id", sa.Integer),
        required("vector", Vector),
    )
    op.create_table(
        "model_arrays",
        part_of_key("model_id", "models.model_id"),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        required("dtype", sa.Text),
        required("shape", Json),
        required("data", sa.LargeBinary),
    )
    op.create_table(
        "user_vectors",
        part_of_key("model_id", "models.model_id"),
        part_of_key("user_key", "users.key"),
        required("vector", sa.LargeBinary),
    )
    op.create_index("ix_user_vectors_user_key", "user_vectors", ["user_key"])
    op.create_table(
        "trainings",
        sa.Column("training_id", sa.Integer, primary_key=True),
        required("state", sa.Text, index=True),
        required("trigger", sa.Text),
        sa.Column("tick", Moment, unique=True),
        required("options", Json),
        sa.Column("stage", sa.Text),
        required("progress", sa.Double, server_default="0"),
        sa.Column("model_id", sa.Integer),
        sa.Column("error", sa.Text),
        required("queued_at", Moment),
        sa.Column("started_at", Moment),
        sa.Column("finished_at", Moment),
        sqlite_autoincrement=True,
    )


def create_shared_state() -> None:
    versions = op.create_table(
        "versions", sa.Column("name", sa.Text, primary_key=True), required("version", sa.BigInteger)
    )
    op.bulk_insert(
        versions, [{"name": n, "version": 0} for n in ("ratings", "catalogue", "models")]
    )
    notes = op.create_table(
        "notes", sa.Column("name", sa.Text, primary_key=True), required("value", Json)
    )
    op.bulk_insert(notes, [{"name": "secret", "value": secrets.token_hex(32)}])
