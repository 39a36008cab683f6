"""The state's tables as the newest migration leaves them. The prefix lets them share a database with others."""

import sqlalchemy as sa

metadata = sa.MetaData()

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

writer = sa.Table("aucmon_writer", metadata, sa.Column("token", sa.Text, primary_key=True))

documents = sa.Table(
    "aucmon_documents",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

blobs = sa.Table(
    "aucmon_blobs",
    metadata,
    sa.Column("id", _ID, primary_key=True, autoincrement=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("generation", sa.Integer, nullable=False),
    sa.Column("shelf", sa.Text, nullable=False),
    sa.Column("major", sa.BigInteger, nullable=False),
    sa.Column("minor", sa.BigInteger, nullable=False),
    sa.Column("checksum", sa.BigInteger, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Index("aucmon_blobs_directory", "model", "generation", "shelf", "major", "minor"),
)

events = sa.Table(
    "aucmon_events",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index("aucmon_events_by_model", "model", "id"),
)

TAKEN = "{}"
"""The answer to a request that the writer is working on."""

requests = sa.Table(
    "aucmon_requests",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("answer", sa.Text),
)
