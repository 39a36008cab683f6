"""The first format of the state."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def required(name: str, kind: sa.types.TypeEngine | type[sa.types.TypeEngine]) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def upgrade() -> None:
    op.create_table("aucmon_writer", sa.Column("token", sa.Text, primary_key=True))
    op.create_table(
        "aucmon_documents",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        required("body", sa.Text),
    )
    op.create_table(
        "aucmon_blobs",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        required("model", sa.Text),
        required("generation", sa.Integer),
        required("shelf", sa.Text),
        required("major", sa.BigInteger),
        required("minor", sa.BigInteger),
        required("checksum", sa.BigInteger),
        required("data", sa.LargeBinary),
    )
    op.create_index("aucmon_blobs_directory", "aucmon_blobs", ["model", "generation", "shelf", "major", "minor"])
    op.create_table(
        "aucmon_events",
        sa.Column("id", ID, primary_key=True),
        required("model", sa.Text),
        required("at", sa.BigInteger),
        required("body", sa.Text),
    )
    op.create_index("aucmon_events_by_model", "aucmon_events", ["model", "id"])
    op.create_table(
        "aucmon_requests",
        sa.Column("id", sa.Text, primary_key=True),
        required("at", sa.BigInteger),
        required("body", sa.Text),
        sa.Column("answer", sa.Text),
    )
    if op.get_bind().dialect.name == "postgresql":
        # The blobs are packed floats: trying to compress them takes many times longer than storing them.
        op.execute("ALTER TABLE aucmon_blobs ALTER COLUMN data SET STORAGE EXTERNAL")
