"""Orders, what a rollback and a promotion go back to, model format 2, and no ids in statistics."""

from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

from tastemap.store.dialects import IdText, Json, Moment

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("models", sa.Column("scale", sa.Text))
    op.add_column("models", sa.Column("retired_at", Moment))
    op.add_column("experiments", sa.Column("baseline", Json))
    create_orders()
    convert_models()
    fill_baselines()
    op.execute(
        "UPDATE models SET held_back = NULL WHERE held_back LIKE 'Model % is pinned.%' "
        "AND NOT EXISTS (SELECT 1 FROM models WHERE pinned)"
    )
    if op.get_bind().dialect.name == "postgresql":
        # Statistics hold sample ids, which would outlive erasure. Restating the type drops them.
        op.execute('ALTER TABLE users ALTER user_id TYPE text COLLATE "C"')
        op.execute("ALTER TABLE users ALTER user_id SET STATISTICS 0")


def create_orders() -> None:
    list_key = sa.ForeignKey("lists.list_id", ondelete="CASCADE")
    op.create_table(
        "orders",
        sa.Column("owner", sa.LargeBinary, primary_key=True),
        sa.Column("item_key", sa.Integer, primary_key=True),
        sa.Column("receipt", sa.LargeBinary, primary_key=True),
        sa.Column("list_id", IdText, list_key, nullable=False, index=True),
    )
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    id_as_bytes = "CAST(list_id AS BLOB)" if on_sqlite else "convert_to(list_id, 'UTF8')"
    op.execute(
        f"INSERT INTO orders SELECT coalesce(viewer, {id_as_bytes}), item_key, receipt, list_id "
        "FROM clicks JOIN lists USING (list_id) WHERE receipt IS NOT NULL ON CONFLICT DO NOTHING"
    )
    op.execute("ALTER TABLE clicks DROP COLUMN receipt")


def convert_models() -> None:
    """Format 2 keeps the scale among the settings, and has each item's `support`."""
    connection = op.get_bind()
    models = sa.Table("models", sa.MetaData(), autoload_with=connection)
    arrays = sa.Table("model_arrays", sa.MetaData(), autoload_with=connection)
    stored = sa.select(models.c.model_id, models.c.settings).where(models.c.format == 1)
    for model_id, settings in connection.execute(stored).all():
        own = arrays.c.model_id == model_id
        of_scale = own & arrays.c.name.in_(["scale", "liking_curve.values", "liking_curve.likings"])
        found = {
            row.name: np.frombuffer(row.data, row.dtype).tolist()
            for row in connection.execute(sa.select(arrays).where(of_scale))
        }
        if len(found) < 3:  # damaged: it stays as it is, and is refused as before
            continue
        scale, words = scale_of(found["scale"], found["liking_curve.values"])
        connection.execute(sa.delete(arrays).where(of_scale))
        if not found["scale"]:  # format 1 stored an empty predictor where there was none
            connection.execute(sa.delete(arrays).where(own, arrays.c.name.like("predictor.%")))
        name = sa.func.replace(arrays.c.name, "placement.", "content_embeddings.")
        name = sa.func.replace(name, "extras.layout.", "layout.")
        connection.execute(sa.update(arrays).where(own, arrays.c.name != name).values(name=name))
        renamed = [sa.literal("support") if c.name == "name" else c for c in arrays.columns]
        counts = sa.select(*renamed).where(own, arrays.c.name == "counts")
        connection.execute(sa.insert(arrays).from_select(arrays.columns.keys(), counts))
        # Format 1 mixed ratings into the places guessed from text. With version 0, loading guesses
        # every place afresh, and the next scheduled run fits a model under the current rules.
        changes = {"settings": settings | {"scale": scale}, "scale": words, "catalogue_version": 0}
        connection.execute(
            sa.update(models).where(models.c.model_id == model_id).values(format=2, **changes)
        )


def scale_of(ends: list[float], knots: list[float]) -> tuple[dict[str, Any], str]:
    """The scale that gives the same curve through `knots`, and its description."""
    if not ends:
        return {"kind": "none"}, "Rows have no values."
    if len(knots) == 3:
        scale = {"kind": "amounts", "low": knots[1], "high": knots[2] / 0.4}
        return scale, "Values are read as amounts."
    scale = {"kind": "ratings", "low": max(ends[0], knots[0]), "high": knots[-1]}
    return scale, f"Values are read as ratings from {knots[0]:g} to {knots[-1]:g}."


def fill_baselines() -> None:
    """What an ended experiment ran under was not kept; the built-in defaults are the likeliest."""
    baseline = {"method": "auto", "diversity": 0.0, "rerank": True, "model_id": 0, "pinned": False}
    experiments = sa.table("experiments", sa.column("baseline", Json), sa.column("ended_at"))
    ended = sa.update(experiments).where(experiments.c.ended_at.is_not(None))
    op.get_bind().execute(ended.values(baseline=baseline))
