"""The tables. A test checks that the migrations produce exactly these."""

from typing import Any

import numpy as np
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from tastemap.store.dialects import IdText, Json, Moment, Vector

REVISION = "0007"  # named here so that opening a database need not load Alembic

KEY, SCORE = np.dtype("<i4"), np.dtype("<f4")  # as packed in binary columns

metadata = MetaData()

users = Table(
    "users",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("user_id", IdText, nullable=False, unique=True),
    sqlite_autoincrement=True,  # an erased user's key must never pass to someone else
)

items = Table(
    "items",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("item_id", IdText, nullable=False, unique=True),
    Column("title", Text),
    Column("genres", Json),
    Column("year", Integer),
    Column("description", Text),
    Column("attributes", Json),
    Column("hidden_by", Text),  # see store.item_writes.Origin
    Column("deleted", Boolean, nullable=False, server_default=false()),
    Column("revision", BigInteger, index=True),  # null only inside the writing transaction
    sqlite_autoincrement=True,
)

# No foreign keys: their per-row triggers would make an import several times slower. Items are
# never removed, and erasure waits for writers (store.users).
ratings = Table(
    "ratings",
    metadata,
    Column("user_key", Integer, primary_key=True),
    Column("item_key", Integer, primary_key=True),
    Column("rating", Double),
    Column("rated_at", Moment),
    Column("import_id", Integer),  # null if it was posted
    Index("ix_ratings_rated_at", "rated_at", postgresql_using="brin").ddl_if(dialect="postgresql"),
    sqlite_with_rowid=False,
)

anonymous = Table(  # guests' orders and visitors. See store.people
    "anonymous",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("name", IdText, nullable=False, unique=True),
    sqlite_autoincrement=True,
)

interactions = Table(
    "interactions",
    metadata,
    Column("person_key", Integer, primary_key=True),  # a user's key, or minus one of `anonymous`
    Column("item_key", Integer, nullable=False),
    Column("fingerprint", BigInteger, primary_key=True),  # see store.fingerprints
    Column("occurred_at", Moment),
    Column("quantity", Double, nullable=False),
    Column("value", Double),
    Column("import_id", Integer),
    Column("type", Text, nullable=False),
    Column("order_id", Text),
    Column("event_id", Text),
    sqlite_with_rowid=False,
)

histories = Table(  # each person's interactions, rolled up. See store.histories
    "histories",
    metadata,
    Column("person_key", Integer, primary_key=True),
    Column("part", BigInteger, primary_key=True),
    Column("latest", Moment, index=True),
    Column("trusted", Boolean, nullable=False),  # false for what the read key posted
    Column("entries", LargeBinary, nullable=False),
)

imports = Table(
    "imports",
    metadata,
    Column("import_id", Integer, primary_key=True),
    Column("description", Text, nullable=False),
    Column("imported_at", Moment, nullable=False),
    Column("new_user_keys", LargeBinary),  # both are null once it is too old to be undone
    Column("new_item_keys", LargeBinary),
    sqlite_autoincrement=True,
)

replaced_ratings = Table(  # what would be in `ratings` without an import
    "replaced_ratings",
    metadata,
    Column("user_key", Integer, primary_key=True),
    Column("item_key", Integer, primary_key=True),
    Column("rating", Double),
    Column("rated_at", Moment),
    Column("import_id", Integer),
    Column("replaced_by", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

replaced_items = Table(
    "replaced_items",
    metadata,
    Column("replaced_by", Integer, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("changes", LargeBinary, nullable=False),  # see store.journal
)

rating_changes = Table(
    "rating_changes",
    metadata,
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("user_keys", LargeBinary, nullable=False),
)

removed_ratings = Table(
    "removed_ratings",
    metadata,
    Column("user_key", ForeignKey("users.key", ondelete="CASCADE"), primary_key=True),
    Column("item_key", Integer, primary_key=True),
    Column("removed_at", Moment, nullable=False),
)

erasures = Table(
    "erasures",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("erased_at", Moment, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("model_id", Integer, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("active", Boolean, nullable=False, server_default=false()),
    Column("pinned", Boolean, nullable=False, server_default=false()),
    Column("held_back", Text),  # why the fit did not activate it
    Column("recipe", Text, nullable=False),
    Column("dimensions", Integer, nullable=False),
    Column("clusters", Integer, nullable=False),
    Column("probes", Integer, nullable=False),
    Column("explained_variance", Double, nullable=False),
    Column("scores", Json, nullable=False),
    Column("users", Integer, nullable=False),
    Column("items", Integer, nullable=False),
    Column("ratings", BigInteger, nullable=False),
    Column("options", Json, nullable=False),  # what people asked for
    Column("settings", Json, nullable=False),  # that, and what the fit chose
    Column("ratings_version", BigInteger, nullable=False),
    Column("catalogue_version", BigInteger, nullable=False),
    Column("scale", Text),  # how the values were read, in words
    Column("retired_at", Moment),  # when it last stopped serving
    Index(
        "one_active_model",
        "active",
        unique=True,
        postgresql_where=text("active"),
        sqlite_where=text("active"),
    ),
    sqlite_autoincrement=True,
)


def _of_model() -> Column[int]:
    return Column("model_id", ForeignKey("models.model_id", ondelete="CASCADE"), primary_key=True)


model_items = Table(
    "model_items",
    metadata,
    _of_model(),
    Column("item_id", IdText, primary_key=True),
    Column("cluster_id", Integer, nullable=False),
    Column("vector", Vector, nullable=False),
)

model_arrays = Table(
    "model_arrays",
    metadata,
    _of_model(),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("dtype", Text, nullable=False),
    Column("shape", Json, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

user_vectors = Table(
    "user_vectors",
    metadata,
    _of_model(),
    Column("user_key", ForeignKey("users.key", ondelete="CASCADE"), primary_key=True, index=True),
    Column("vector", LargeBinary, nullable=False),
)

trainings = Table(
    "trainings",
    metadata,
    Column("training_id", Integer, primary_key=True),
    Column("state", Text, nullable=False, index=True),
    Column("trigger", Text, nullable=False),
    Column("tick", Moment, unique=True),  # so that many schedulers fire once
    Column("options", Json, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False, server_default="0"),
    Column("model_id", Integer),
    Column("error", Text),
    Column("queued_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    sqlite_autoincrement=True,
)

# Those that the API key has named. See store.engagement.
placements = Table("placements", metadata, Column("placement", IdText, primary_key=True))

# In the logs and their totals, 0 and "" stand for no model, no experiment and no variant.
lists = Table(
    "lists",
    metadata,
    Column("list_id", IdText, primary_key=True),  # sorts by time
    Column("day", IdText, nullable=False),
    Column("placement", IdText, nullable=False),
    Column("model_id", Integer, nullable=False),
    Column("experiment_id", Integer, nullable=False),
    Column("variant", IdText, nullable=False),
    Column("viewer", LargeBinary, index=True),  # see store.tracking.Viewer
    Column("first_position", Integer, nullable=False),
    Column("length", Integer, nullable=False),
    Column("item_keys", LargeBinary, nullable=False),
    Column("model_keys", LargeBinary),  # the model's own order, for the reranker to learn from
    Column("model_scores", LargeBinary),
    Index(
        "ix_lists_experiment",
        "experiment_id",
        postgresql_where=text("experiment_id > 0"),
        sqlite_where=text("experiment_id > 0"),
    ),
)

clicks = Table(
    "clicks",
    metadata,
    Column("list_id", ForeignKey("lists.list_id", ondelete="CASCADE"), primary_key=True),
    Column("item_key", Integer, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("clicked_at", Moment, nullable=False),
    Column("converted", Boolean, nullable=False),
    Column("value", Double, nullable=False),
)

orders = Table(  # purchases, and conversions with an event_id: each adds its value once
    "orders",
    metadata,
    Column("owner", LargeBinary, primary_key=True),  # the list's viewer, or else its id
    Column("item_key", Integer, primary_key=True),
    Column("receipt", LargeBinary, primary_key=True),  # a digest of the order's number
    Column("list_id", ForeignKey("lists.list_id", ondelete="CASCADE"), nullable=False, index=True),
    Column("value", Double, nullable=False, server_default="0"),
    Column("returned", Double, nullable=False, server_default="0"),  # of the value
    Column("from_purchase", Boolean, nullable=False, server_default=false()),
)


def _counts() -> list[Column[Any]]:
    whole = [
        Column(n, BigInteger, nullable=False) for n in ("impressions", "clicks", "conversions")
    ]
    return [*whole, Column("value", Double, nullable=False)]


daily_totals = Table(
    "daily_totals",
    metadata,
    Column("day", IdText, primary_key=True),
    Column("placement", IdText, primary_key=True),
    Column("model_id", Integer, primary_key=True),
    Column("experiment_id", Integer, primary_key=True),
    Column("variant", IdText, primary_key=True),
    Column("position", Integer, primary_key=True),
    *_counts(),
)

viewer_totals = Table(
    "viewer_totals",
    metadata,
    Column("experiment_id", Integer, primary_key=True),
    Column("variant", IdText, primary_key=True),
    Column("viewer", LargeBinary, primary_key=True, index=True),
    *_counts(),
)

experiments = Table(
    "experiments",
    metadata,
    Column("experiment_id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("placement", IdText),
    Column("metric", Text, nullable=False),
    Column("variants", Json, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("ended_at", Moment),
    Column("promoted", Text),
    Column("baseline", Json),  # the defaults and model that its variants fell back on, at its end
    sqlite_autoincrement=True,
)

rules = Table(
    "rules",
    metadata,
    Column("rule_id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("item_ids", Json),
    Column("filters", Json),
    Column("placement", Text),
    Column("position", Integer),
    Column("strength", Double),
    Column("starts_at", Moment),
    Column("ends_at", Moment),
    sqlite_autoincrement=True,
)

rerankers = Table(  # at most one row: the reranker that is switched on
    "rerankers",
    metadata,
    Column("reranker_id", Integer, primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("kind", Text, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

versions = Table(
    "versions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", BigInteger, nullable=False),
)

notes = Table(
    "notes", metadata, Column("name", Text, primary_key=True), Column("value", Json, nullable=False)
)
