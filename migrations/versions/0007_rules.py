"""Rules that pin, boost, bury or block items."""

import sqlalchemy as sa
from alembic import op

from tastemap.store.dialects import Json, Moment

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "rules",
        sa.Column("rule_id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("item_ids", Json),
        sa.Column("filters", Json),
        sa.Column("placement", sa.Text),
        sa.Column("position", sa.Integer),
        sa.Column("strength", sa.Double),
        sa.Column("starts_at", Moment),
        sa.Column("ends_at", Moment),
        sqlite_autoincrement=True,
    )
