"""Interactions, their roll-up, and what it takes to undo an import."""

import sqlalchemy as sa
from alembic import op

from tastemap.store.dialects import IdText, Moment

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    create_interactions()
    create_journal()
    for name in ("value", "returned"):
        op.add_column("orders", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.add_column(
        "orders", sa.Column("from_purchase", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE orders SET value = (SELECT clicks.value FROM clicks "
        "WHERE clicks.list_id = orders.list_id AND clicks.item_key = orders.item_key)"
    )
    if op.get_bind().dialect.name == "postgresql":
        # Statistics hold sample values, which would outlive erasure.
        op.execute("ALTER TABLE anonymous ALTER name SET STATISTICS 0")
        op.execute("ALTER TABLE interactions ALTER order_id SET STATISTICS 0")
        op.execute("ALTER TABLE interactions ALTER event_id SET STATISTICS 0")
        op.execute("ALTER TABLE histories ALTER entries SET STATISTICS 0")
        op.execute("ALTER TABLE histories ALTER entries SET STORAGE EXTERNAL")  # not compressed


def create_interactions() -> None:
    op.create_table(
        "anonymous",
        sa.Column("key", sa.Integer, primary_key=True),
        sa.Column("name", IdText, nullable=False, unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "interactions",
        sa.Column("person_key", sa.Integer, primary_key=True),
        sa.Column("item_key", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.BigInteger, primary_key=True),
        sa.Column("occurred_at", Moment),
        sa.Column("quantity", sa.Double, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("import_id", sa.Integer),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("event_id", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "histories",
        sa.Column("person_key", sa.Integer, primary_key=True),
        sa.Column("part", sa.BigInteger, primary_key=True),
        sa.Column("latest", Moment, index=True),
        sa.Column("trusted", sa.Boolean, nullable=False),
        sa.Column("entries", sa.LargeBinary, nullable=False),
    )


def create_journal() -> None:
    op.add_column("ratings", sa.Column("import_id", sa.Integer))
    op.create_table(
        "imports",
        sa.Column("import_id", sa.Integer, primary_key=True),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("imported_at", Moment, nullable=False),
        sa.Column("new_user_keys", sa.LargeBinary),
        sa.Column("new_item_keys", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "replaced_ratings",
        sa.Column("user_key", sa.Integer, primary_key=True),
        sa.Column("item_key", sa.Integer, primary_key=True),
        sa.Column("rating", sa.Double),
        sa.Column("rated_at", Moment),
        sa.Column("import_id", sa.Integer),
        sa.Column("replaced_by", sa.Integer, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "replaced_items",
        sa.Column("replaced_by", sa.Integer, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("changes", sa.LargeBinary, nullable=False),
    )
