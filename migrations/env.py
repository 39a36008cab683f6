"""Runs on the connection that aucmon hands over at start, inside its transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="aucmon_version")
context.run_migrations()
